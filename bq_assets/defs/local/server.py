"""Dagster's UI and daemon, as child processes that end with ours."""

import errno
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException
from ipaddress import IPv4Address, IPv6Address, ip_address
from pathlib import Path
from typing import Self

from bq_assets.config.links import served_at
from bq_assets.defs.local.home import prepare_dagster_home
from bq_assets.defs.local.server_log import rotating_log
from bq_assets.errors import InputError
from bq_assets.intake.project import Project

SECONDS_TO_STOP = 20
WORKSPACE = Path(__file__).with_name("workspace.yaml")
# Kills its process group when its stdin closes. That happens when our process ends, even by SIGKILL.
WATCHDOG = "import os, signal; os.read(0, 1); os.killpg(0, signal.SIGKILL)"


@dataclass(frozen=True)
class Address:
    """The IP address and port on which the UI listens."""

    host: IPv4Address | IPv6Address
    port: int

    @classmethod
    def parse(cls, host: str, port: int) -> Self:
        try:
            return cls(ip_address("127.0.0.1" if host == "localhost" else host.strip("[]")), port)
        except ValueError:
            raise InputError(
                f"--host {host!r} is no IP address. Give one of this machine's, such as 127.0.0.1, "
                "or 0.0.0.0 for all of them. The port goes in --port."
            ) from None

    @property
    def local(self) -> str:
        """The address at which this machine itself reaches the UI."""
        loopback = "::1" if self.host.version == 6 else "127.0.0.1"
        return loopback if self.host.is_unspecified else str(self.host)

    @property
    def url(self) -> str:
        host = f"[{self.local}]" if self.host.version == 6 else self.local
        return f"http://{host}:{self.port}"

    @property
    def shared_url(self) -> str:
        """The address to give to others. Where the UI listens on every address, it has the machine's name."""
        return f"http://{socket.gethostname()}:{self.port}" if self.host.is_unspecified else self.url

    def require_free(self) -> None:
        """Raise InputError unless this machine can listen on the address."""
        family = socket.AF_INET6 if self.host.version == 6 else socket.AF_INET
        try:
            socket.create_server((str(self.host), self.port), family=family).close()
        except OSError as error:
            if error.errno in (errno.EADDRINUSE, errno.EACCES):
                why = os.strerror(error.errno).lower()
                raise InputError(
                    f"Port {self.port} cannot be used: {why}. Choose another with --port."
                ) from None
            raise InputError(
                f"This machine cannot listen on {self.host}. Give --host one of its own addresses."
            ) from None


@contextmanager
def process_group() -> Iterator[int]:
    """A new process group, all of which is killed when the block or this process ends."""
    command = [sys.executable, "-I", "-S", "-c", WATCHDOG]
    with subprocess.Popen(command, stdin=subprocess.PIPE, process_group=0) as watchdog:
        try:
            yield watchdog.pid
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(watchdog.pid, signal.SIGKILL)


@contextmanager
def serving(project: Project, address: Address, log: Path) -> Iterator[subprocess.Popen[bytes]]:
    """Run Dagster's UI and daemon until the block ends, with their output added to `log`."""
    home = prepare_dagster_home(project)
    command = [sys.executable, "-m", "bq_assets.defs.internals", "dev", "--workspace", str(WORKSPACE)]
    environment = {
        **os.environ,
        "DAGSTER_HOME": str(home),
        "DAGSTER_DISABLE_TELEMETRY": "1",
        "BQ_ASSETS_DATA": str(project.root),
    }
    # Code servers and runs outlive their parent unless the whole group is ended.
    with (
        served_at(project.warehouse_dir, address.shared_url),
        rotating_log(log) as output,
        process_group() as group,
    ):
        server = subprocess.Popen(
            [*command, "--host", str(address.host), "--port", str(address.port)],
            cwd=home,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            process_group=group,
        )
        try:
            yield server
        finally:
            server.terminate()
            with suppress(subprocess.TimeoutExpired):
                server.wait(SECONDS_TO_STOP)


def wait_until_ready(server: subprocess.Popen[bytes], address: Address) -> bool:
    """Wait until the UI answers, and return True. Return False if the server ends first."""
    while server.poll() is None:
        connection = HTTPConnection(address.local, address.port, timeout=5)
        try:
            connection.request("GET", "/server_info")
            connection.getresponse()
            return True
        except (OSError, HTTPException):
            time.sleep(0.25)
        finally:
            connection.close()
    return False
