"""Processes that take pure Python work off the threads, of which only one can run Python at a time."""

import gc
import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from bq_assets.workers.suspects import import_path

Result = TypeVar("Result")
LARGEST_REUSED_BYTES = 31 << 20
# Not multiprocessing, whose child would run the user's main script again.
_CHILD = "from bq_assets.workers.side_processes import _serve; _serve()"


class SideProcesses:
    """A process for each thread that is calling. They start when needed, and end with `close` or with this one."""

    def __init__(self) -> None:
        self._idle: list[subprocess.Popen[bytes]] = []

    def __reduce__(self) -> tuple[type["SideProcesses"], tuple[()]]:
        # A task that is tried in a process of its own cannot share these.
        return SideProcesses, ()

    def call(self, task: Callable[..., Result], *arguments: Any) -> Result:
        """Return a pure task's result. If it fails there in any way it is run here, so that it fails as usual."""
        with suppress(OSError, EOFError, pickle.PickleError):
            return self._call_aside(task, arguments)
        return task(*arguments)

    def close(self) -> None:
        """End the processes that are idle. A later call starts another."""
        while self._idle:
            _end(self._idle.pop())

    def _call_aside(self, task: Callable[..., Result], arguments: tuple[Any, ...]) -> Result:
        try:
            process = self._idle.pop()
        except IndexError:
            process = _start()
        assert process.stdin
        assert process.stdout
        try:
            pickle.dump((task, arguments), process.stdin)
            process.stdin.flush()
            result: Result = pickle.load(process.stdout)
        except BaseException:
            _end(process)
            raise
        self._idle.append(process)
        return result


def _start() -> subprocess.Popen[bytes]:
    # Each has one core's work, so pools of threads and of memory would only take room.
    frugal = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1", "ARROW_DEFAULT_MEMORY_POOL": "system"}
    environment = os.environ | frugal | {"PYTHONPATH": import_path()}
    return subprocess.Popen(
        [sys.executable, "-P", "-c", _CHILD],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=environment,
        # Ctrl-C is for the caller. If it ended a process, the task would start again in a thread.
        process_group=0,
    )


def _end(process: subprocess.Popen[bytes]) -> None:
    with suppress(OSError), process:
        process.kill()


def _serve() -> None:
    """Answer each request on standard input. Its end, or any error, ends this process."""
    replies = os.fdopen(os.dup(1), "wb")
    # Nothing that a library prints may get among the replies.
    os.dup2(2, 1)
    # As in the caller, freed memory is reused and the collector runs seldom.
    bytes(LARGEST_REUSED_BYTES)
    gc.set_threshold(50_000, 20, 50)
    while True:
        task, arguments = pickle.load(sys.stdin.buffer)
        pickle.dump(task(*arguments), replies)
        replies.flush()
