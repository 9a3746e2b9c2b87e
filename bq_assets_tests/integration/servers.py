"""Real servers on loopback, each a child process that ends with its fixture."""

import os
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

HOST = "127.0.0.1"
ROOT = Path(__file__).parents[2]


def free_ports(n):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server((HOST, 0))).getsockname()[1] for _ in range(n)]


def wait_for(condition, what, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"Gave up waiting for {what}."
        time.sleep(0.05)


def listens(port):
    with suppress(OSError), socket.create_connection((HOST, port), timeout=1):
        return True
    return False


@contextmanager
def running(command, log, **options):
    with log.open("ab") as output:
        process = subprocess.Popen(
            list(map(str, command)), stdout=output, stderr=output, cwd=log.parent, **options
        )
    try:
        yield process
    finally:
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(25)
        process.kill()
        process.wait()


def dask(*words):
    return [
        sys.executable,
        "-m",
        "dask",
        *words,
        "--host",
        HOST,
        "--no-dashboard",
        "--dashboard-address",
        f"{HOST}:0",
    ]


def unprivileged():
    """Postgres refuses to run as root."""
    return {"user": "nobody"} if os.geteuid() == 0 else {}
