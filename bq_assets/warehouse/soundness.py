"""Telling a damaged warehouse from a sound one, before a run builds on it."""

import hashlib
from contextlib import suppress
from pathlib import Path

import duckdb

from bq_assets.files import write_whole
from bq_assets.warehouse.database import Database, damaged
from bq_assets.warehouse.schema import PRIVATE_TABLES, PUBLIC_TABLES

SEAL_NAME = "warehouse.sha256"


def require_sound(db: Database) -> None:
    """DuckDB checks a block only when it reads it, and a run leaves most of the history unread."""
    public = [table.name for table in PUBLIC_TABLES if not table.query]
    try:
        for table in [*public, *(f"internal.{name}" for name in PRIVATE_TABLES)]:
            db.column(f"SELECT max(hash(each)) FROM {table} AS each")
    except (duckdb.OutOfMemoryException, duckdb.InterruptException):
        raise
    except duckdb.Error as error:
        raise damaged(db.shown_as, error) from None


def digest_of(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def seal(directory: Path, digest: str) -> None:
    """Spares the next run that reading. Without a seal that matches, it is only slower."""
    with suppress(OSError):
        write_whole(directory / SEAL_NAME, digest)


def is_sealed(directory: Path, digest: str) -> bool:
    try:
        return (directory / SEAL_NAME).read_bytes() == digest.encode()
    except OSError:
        return False
