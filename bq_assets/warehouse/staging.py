"""Writing without ever being half done: work on a copy, then swap it in with one rename."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from bq_assets.errors import InputError
from bq_assets.warehouse.database import FILE_NAME, Database, open_warehouse
from bq_assets.warehouse.schema import creation_script

LOCK_WAIT_SECONDS = 3600


class Staging:
    """The one writer's private copy of the warehouse."""

    def __init__(self, directory: Path) -> None:
        self._published = directory / FILE_NAME
        self._folder = directory / "staging"
        self._lock = FileLock(directory / "write.lock", thread_local=False)
        try:
            directory.mkdir(exist_ok=True)
            self._lock.acquire(timeout=LOCK_WAIT_SECONDS)
            self.db = self._copy()
        except BaseException as error:
            self._release()
            if isinstance(error, Timeout):
                raise InputError(
                    f"Another run has been writing to {directory} for an hour. End it."
                ) from None
            if isinstance(error, OSError):
                raise InputError(
                    f"{directory} cannot be written ({error.strerror}). Free some space, or check permissions."
                ) from None
            raise

    def _copy(self) -> Database:
        directory = self._published.parent
        if not (directory / ".gitignore").exists():
            (directory / ".gitignore").write_text("*\n")
        # A killed run leaves its copy and its log behind.
        shutil.rmtree(self._folder, ignore_errors=True)
        self._folder.mkdir()
        if is_existing := self._published.exists():
            with open_warehouse(directory):
                shutil.copyfile(self._published, self._folder / FILE_NAME)
        database = Database(self._folder / FILE_NAME, read_only=False)
        # One transaction for the whole run spares a sync after each statement.
        database.execute("BEGIN")
        if not is_existing:
            database.execute(creation_script())
        return database

    def publish(self) -> None:
        self.db.execute("COMMIT; CHECKPOINT")
        self.db.connection.close()
        copy = self._folder / FILE_NAME
        with copy.open("rb+") as stream:
            os.fsync(stream.fileno())
        # Another program's log of the old file would be replayed onto the new one.
        self._published.with_name(FILE_NAME + ".wal").unlink(missing_ok=True)
        copy.replace(self._published)
        # Windows cannot sync a folder.
        with suppress(OSError):
            folder = os.open(self._published.parent, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)

    def close(self) -> None:
        try:
            self.db.connection.close()
        finally:
            self._release()

    def _release(self) -> None:
        if self._lock.is_locked:
            shutil.rmtree(self._folder, ignore_errors=True)
            self._lock.release()
