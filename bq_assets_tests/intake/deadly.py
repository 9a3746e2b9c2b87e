"""A reader that dies as one does when memory runs out, on any file that has "deadly" in it."""

import os
import signal
from pathlib import Path

from bq_assets.intake.gate import inspection
from bq_assets.intake.gate.changed_files import _inspect
from bq_assets.readers.dispatch import read_file


def read_or_die(path, options):
    if b"deadly" in path.read_bytes():
        with Path(os.environ["DEATHS"]).open("a") as deaths:
            deaths.write(f"{path.name}\n")
        os.kill(os.getpid(), signal.SIGKILL)
    return read_file(path, options)


def inspect_or_die(*arguments):
    """In place of `changed_files._inspect`. It is pickled by name, so it brings the fault to any process."""
    inspection.read_file = read_or_die
    return _inspect(*arguments)
