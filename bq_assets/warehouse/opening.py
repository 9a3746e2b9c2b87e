"""Opening a stored warehouse, whatever its format, its state, or the program that holds it."""

import json
import shutil
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from bq_assets.errors import InputError
from bq_assets.warehouse.database import FILE_NAME, Database, damaged
from bq_assets.warehouse.migrations import current_format, migration_script


def open_warehouse(directory: Path) -> Database:
    """The published warehouse, read-only. It never blocks a run, and never sees half of one."""
    path = directory / FILE_NAME
    try:
        path.stat()
        # A notebook that opened it for writing holds a lock, and its log may belong to an earlier file.
        return (None if log_of(path).exists() else _open_in_place(path)) or _open_private_copy(path)
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(f"There is no warehouse in {directory} yet. Make it with `bq-assets run`.") from None
    except OSError as error:
        raise InputError(
            f"{path} cannot be read ({error.strerror}). Check its permissions, and the room in the temp folder."
        ) from None


def _open_in_place(path: Path) -> Database | None:
    try:
        database = Database(path, read_only=True)
    except (duckdb.Error, UnicodeError):
        return None
    with ExitStack() as closing:
        closing.callback(database.close)
        if _format_of(database) < current_format():
            return None
        closing.pop_all()
    return database


def _open_private_copy(path: Path) -> Database:
    """An older format is migrated here for this reader alone. The next run does it for good."""
    with ExitStack() as cleanup:
        copy = Path(cleanup.enter_context(TemporaryDirectory()), FILE_NAME)
        shutil.copyfile(path, copy)
        draft, found = open_copy(copy, shown_as=path)
        with draft:
            if found < current_format():
                draft.execute(migration_script(found))
        database = Database(copy, read_only=True, shown_as=path)
        database.on_close = cleanup.pop_all()
    return database


def open_copy(copy: Path, shown_as: Path) -> tuple[Database, int]:
    """A copy of a warehouse, open for writing, and its format."""
    try:
        database = Database(copy, read_only=False, shown_as=shown_as)
    except (duckdb.Error, UnicodeError) as error:
        if "version number" in str(error) and "newer version" in str(error):
            raise _too_new(shown_as, "was written by a newer DuckDB") from None
        raise damaged(shown_as, str(error).replace(str(copy), str(shown_as))) from None
    try:
        return database, _format_of(database)
    except BaseException:
        database.close()
        raise


def _format_of(database: Database) -> int:
    try:
        found = database.recall("format_version")
    except (duckdb.Error, json.JSONDecodeError) as error:
        raise damaged(database.shown_as, error) from None
    if not isinstance(found, int) or found < 1:
        raise damaged(database.shown_as, "it names no format")
    if found > current_format():
        raise _too_new(
            database.shown_as, f"has format {found}, and this bq-assets reads up to {current_format()}"
        )
    return found


def log_of(path: Path) -> Path:
    return path.with_name(f"{path.name}.wal")


def _too_new(path: Path, how: str) -> InputError:
    return InputError(f"{path} {how}. It is untouched. Upgrade bq-assets.")
