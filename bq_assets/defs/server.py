"""Dagster's UI and daemon, as child processes that end with ours."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path

from bq_assets.defs.home import dagster_home
from bq_assets.errors import InputError
from bq_assets.project import Project

HOST = "127.0.0.1"
SECONDS_TO_STOP = 20


def require_free(port: int) -> None:
    try:
        socket.create_server((HOST, port)).close()
    except OSError as error:
        why = os.strerror(error.errno or 0).lower()
        raise InputError(f"Port {port} cannot be used: {why}. Choose another with --port.") from None


@contextmanager
def serving(project: Project, port: int, log: Path) -> Iterator[subprocess.Popen[bytes]]:
    home = dagster_home(project)
    command = [sys.executable, "-m", "dagster", "dev", "--module-name", "bq_assets.definitions"]
    environment = {
        **os.environ,
        "DAGSTER_HOME": str(home),
        "DAGSTER_DISABLE_TELEMETRY": "1",
        "BQ_ASSETS_DATA": str(project.root),
    }
    with log.open("ab") as output:
        server = subprocess.Popen(
            [*command, "--host", HOST, "--port", str(port)],
            cwd=home,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        yield server
    finally:
        try:
            server.terminate()
            with suppress(subprocess.TimeoutExpired):
                server.wait(SECONDS_TO_STOP)
        finally:
            # Code servers and runs outlive their parent unless the whole group is ended.
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(server.pid, signal.SIGKILL)
            server.wait()


def wait_until_ready(server: subprocess.Popen[bytes], port: int) -> bool:
    """False if the server ends before it answers."""
    while server.poll() is None:
        connection = HTTPConnection(HOST, port, timeout=5)
        try:
            connection.request("GET", "/server_info")
            connection.getresponse()
            return True
        except (OSError, HTTPException):
            time.sleep(0.25)
        finally:
            connection.close()
    return False
