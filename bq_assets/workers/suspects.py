"""Finding the task that killed a process without Dask, where threads and their caller die together.

Each task under way has a marker on disk. A marker that outlives its process proves nothing, since the kill may
have come from outside, so the next run gives that task a process of its own and sees whether that dies too.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

from bq_assets.keys import content_key

Result = TypeVar("Result")
# One death may be an outside kill again.
TRIES = 2
_CHILD = "import sys; from bq_assets.workers.suspects import _serve; _serve(sys.argv[1])"


class Killed(Exception):
    """A task ended its process each time that it was tried, even with no other task beside it."""


class Markers:
    """A folder with an empty file for each named task that is under way, or was when its process died."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def mark(self, name: str) -> bool:
        """Mark a task as under way, and return whether an earlier process had left it so."""
        self._folder.mkdir(exist_ok=True)
        try:
            (self._folder / content_key(name)).touch(exist_ok=False)
        except FileExistsError:
            return True
        return False

    def clear(self, name: str) -> None:
        (self._folder / content_key(name)).unlink(missing_ok=True)

    def close(self) -> None:
        """Remove the folder, unless it holds a marker."""
        with suppress(OSError):
            self._folder.rmdir()


def import_path() -> str:
    """Return the PYTHONPATH with which a new process imports what this one does."""
    # A script may have added a Path, which imports pass over.
    return os.pathsep.join(entry for entry in sys.path if isinstance(entry, str))


def in_own_process(task: Callable[..., Result], arguments: tuple[Any, ...]) -> Result:
    """Return a task's result from a new Python process, or raise what it raised. Raises Killed if it dies."""
    # Not multiprocessing, whose child would run the user's main script again.
    for _ in range(TRIES):
        with TemporaryDirectory(prefix="bq-assets-") as folder:
            request, reply = Path(folder, "request"), Path(folder, "reply")
            request.write_bytes(pickle.dumps((task, arguments)))
            environment = os.environ | {"PYTHONPATH": import_path(), "TMPDIR": folder}
            done = subprocess.run([sys.executable, "-P", "-c", _CHILD, folder], env=environment, check=False)
            if reply.exists():
                outcome: Result | Exception = pickle.loads(reply.read_bytes())
                if isinstance(outcome, Exception):
                    raise outcome
                return outcome
            if not Path(folder, "running").exists():
                # It failed before or after the task, so the task is not to blame.
                raise ChildProcessError(
                    f"A process for reading one file ended with status {done.returncode}."
                )
    raise Killed


def _serve(folder: str) -> None:
    """Run the task in this folder's request, and leave its outcome as the reply."""
    task, arguments = pickle.loads(Path(folder, "request").read_bytes())
    running, draft = Path(folder, "running"), Path(folder, "draft")
    running.touch()
    try:
        outcome = task(*arguments)
    except Exception as error:
        outcome = error
    running.unlink()
    draft.write_bytes(pickle.dumps(outcome))
    draft.rename(Path(folder, "reply"))
