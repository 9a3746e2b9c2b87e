"""Writing without ever being half done: work on a copy, then swap it in with one rename."""

import logging
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from bq_assets.errors import InputError
from bq_assets.faults import machine_fault
from bq_assets.files import DRAFTS, drafting, swap_in, write_whole
from bq_assets.warehouse import soundness
from bq_assets.warehouse.database import FILE_NAME, Database
from bq_assets.warehouse.memory import MemoryBudget
from bq_assets.warehouse.migrations import FORMAT, current_format
from bq_assets.warehouse.opening import log_of, upgrade_copy
from bq_assets.warehouse.schema import create_warehouse
from bq_assets.warehouse.state import State
from bq_assets.warehouse.table import Table

LOCK_NAME = "write.lock"
LOCK_WAIT_SECONDS = 3600
TABLE_SIZES: State[dict[str, list[int]]] = State("memory_budget", dict[str, list[int]], "{}")


class Staging:
    """The one writer's private copy of the warehouse."""

    def __init__(self, directory: Path, tables: Sequence[Table[Any]]) -> None:
        self.warnings: list[str] = []
        # Whether an earlier run left a warehouse that is no longer there.
        self.was_gone = False
        self._budget = MemoryBudget()
        self._directory = directory
        self._published = directory / FILE_NAME
        self._copy = directory / "staging" / FILE_NAME
        self._lock = FileLock(directory / LOCK_NAME, thread_local=False)
        self._db: Database | None = None
        try:
            directory.mkdir(exist_ok=True)
            self._take_turn()
            self._clear()
            self._begin(tables)
        except BaseException as error:
            self.close()
            if isinstance(error, OSError):
                why = machine_fault(error) or f"{error}. Correct that, then run again."
                raise InputError(f"The warehouse in {directory} cannot be written. {why}") from None
            raise

    @property
    def db(self) -> Database:
        assert self._db
        return self._db

    def _take_turn(self) -> None:
        try:
            self._lock.acquire(timeout=1)
        except Timeout:
            logging.getLogger("bq_assets").warning("Waiting for another run on this data directory to end.")
            try:
                self._lock.acquire(timeout=LOCK_WAIT_SECONDS)
            except Timeout:
                raise InputError(
                    f"Another run has been writing to {self._directory} for an hour. "
                    "Let it finish or end it, then run again."
                ) from None

    def _clear(self) -> None:
        """Removes what a killed run left behind."""
        shutil.rmtree(self._copy.parent, ignore_errors=True)
        for draft in self._directory.glob(DRAFTS):
            draft.unlink(missing_ok=True)
        self._copy.parent.mkdir()
        if not (self._directory / ".gitignore").exists():
            write_whole(self._directory / ".gitignore", "*\n")

    def _begin(self, tables: Sequence[Table[Any]]) -> None:
        # One transaction for the whole run spares a sync after each statement.
        if not self._published.exists():
            self._db = Database(self._copy, read_only=False)
            self.db.execute("BEGIN")
            create_warehouse(self.db, tables)
            FORMAT.write(self.db, current_format())
            self.db.limit_memory(self._budget)
            self.was_gone = (self._directory / soundness.SEAL_NAME).exists()
            if self.was_gone:
                self.warnings.append(
                    f"{self._published} was gone, so it is made anew, without its history. "
                    "If that was not meant, put a backup in its place."
                )
            return
        # Copied without being opened, since a notebook may hold it.
        shutil.copyfile(self._published, self._copy)
        digest = soundness.digest_of(self._copy)
        self._db, found = upgrade_copy(self._copy, self._published, tables)
        self._budget.tables = TABLE_SIZES.read(self.db)
        self.db.limit_memory(self._budget)
        if not soundness.is_sealed(self._directory, digest):
            soundness.require_sound(self.db)
        if found < current_format():
            self._back_up(found, digest)
        self.db.execute("BEGIN")

    def _back_up(self, found: int, digest: str) -> None:
        backup = self._directory / f"warehouse-format-{found}-{digest[:8]}.duckdb"
        with drafting(backup) as draft:
            shutil.copyfile(self._published, draft)
        self.warnings.append(
            f"The warehouse moves from format {found} to {current_format()}. The old one is kept as {backup}."
        )

    def publish(self) -> None:
        """Put the copy in the warehouse's place. The lock is held until `close`."""
        TABLE_SIZES.write(self.db, self._budget.tables)
        self.db.execute("COMMIT; CHECKPOINT")
        self.db.close()
        digest = soundness.digest_of(self._copy)
        # Another program's log of the old file would be replayed onto the new one.
        log_of(self._published).unlink(missing_ok=True)
        swap_in(self._copy, self._published)
        soundness.seal(self._directory, digest)

    def close(self) -> None:
        try:
            if self._db:
                self._db.close()
        finally:
            if self._lock.is_locked:
                shutil.rmtree(self._copy.parent, ignore_errors=True)
                self._lock.release()
