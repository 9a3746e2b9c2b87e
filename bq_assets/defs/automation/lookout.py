"""A sensor's costly work: done only when something has changed, and never for longer than a tick may wait."""

import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from bq_assets.config.directory import WAREHOUSE_DIR
from bq_assets.errors import InputError
from bq_assets.intake.catalog.subsets import SELECTIONS_DIR
from bq_assets.intake.discovery.files import scan, stamp_of
from bq_assets.intake.gate.suites.files import SUITES_DIR
from bq_assets.warehouse.database import FILE_NAME
from bq_assets.warehouse.opening import log_of

T = TypeVar("T")

# Nothing is kept for longer. This covers the calendar, and a file system whose stamps miss a change.
KEPT_SECONDS = 600.0
# Dagster gives up on a tick after 60 s.
WAIT_SECONDS = 30.0
STUCK_SECONDS = 900.0
_STUCK = "Reading the data directory has taken over 15 minutes. Check its disk, its mounts and its buckets."


class StillWorking(Exception):
    """The work has outlasted this tick. It goes on, and a later tick gets its result."""


@dataclass
class Kept(Generic[T]):
    """A value that is worked out again when its stamps change. It lives in the code server's memory."""

    _entry: tuple[object, float, T] | None = None

    def get(self, stamps: object, work: Callable[[], T], seconds: float = KEPT_SECONDS) -> T:
        """The caller takes the stamps before the work, so that a change during it is seen at the next call."""
        now, entry = time.time(), self._entry
        if entry is None or entry[0] != stamps or not 0 <= now - entry[1] < seconds:
            self._entry = None
            self._entry = entry = (stamps, now, work())
        return entry[2]


class Errand(Generic[T]):
    """Work that may be slow, such as listing a bucket, done on a thread that can outlast a tick."""

    def __init__(self, work: Callable[[], T]) -> None:
        self._work = work
        self._pending: Future[T] | None = None
        self._started = 0.0

    def result(self) -> T:
        """Start the work unless it is under way. Raises StillWorking if it does not end in time."""
        if (pending := self._pending) is None:
            self._pending = pending = Future()
            self._started = time.monotonic()
            # A pool would keep the process alive for work that never ends.
            threading.Thread(target=self._run, args=[pending], daemon=True).start()
        if not wait([pending], WAIT_SECONDS).done:
            if time.monotonic() - self._started > STUCK_SECONDS:
                raise InputError(_STUCK)
            raise StillWorking
        self._pending = None
        return pending.result()

    def _run(self, pending: Future[T]) -> None:
        try:
            pending.set_result(self._work())
        except BaseException as error:
            pending.set_exception(error)


def declared_stamps(root: Path) -> object:
    """Changes whenever the settings or another of the user's own files may have, the drops aside."""
    names = None
    with suppress(OSError):
        names = {path.name: stamp_of(path) for path in root.iterdir() if path.suffix in (".csv", ".toml")}
    return names, os.path.isdir(root / "drops"), scan(root / SELECTIONS_DIR), scan(root / SUITES_DIR)  # noqa: PTH112


def warehouse_stamps(root: Path) -> object:
    path = root / WAREHOUSE_DIR / FILE_NAME
    return stamp_of(path), stamp_of(log_of(path))
