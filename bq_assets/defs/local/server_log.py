"""The log of Dagster's servers, kept to a fixed size."""

import logging
import os
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from logging.handlers import RotatingFileHandler
from pathlib import Path

from bq_assets.config.limits import MIB

LOG_BYTES = 5 * MIB
_LONGEST_LINE = 65_536
_SECONDS_TO_DRAIN = 2


@contextmanager
def rotating_log(path: Path) -> Iterator[int]:
    """Yield a file descriptor for children to write to. A full log moves to NAME.1, in place of the last one."""
    handler = RotatingFileHandler(path, maxBytes=LOG_BYTES, backupCount=1, encoding="utf-8")
    handler.terminator = ""
    # A write that fails loses its line in silence: the pipe must be emptied, or the servers would block.
    handler.handleError = lambda record: None  # type: ignore[method-assign]
    source, sink = os.pipe()

    def copy() -> None:
        with closing(handler), os.fdopen(source, encoding="utf-8", errors="replace") as lines:
            for line in iter(partial(lines.readline, _LONGEST_LINE), ""):
                handler.handle(logging.makeLogRecord({"msg": line}))

    copier = threading.Thread(target=copy, daemon=True)
    copier.start()
    try:
        yield sink
    finally:
        os.close(sink)
        copier.join(_SECONDS_TO_DRAIN)
