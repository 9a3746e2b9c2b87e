"""Storing daily snapshots, each with what it takes to compute it again."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime

from bq_assets.keys import content_key
from bq_assets.project import Config
from bq_assets.warehouse.database import Database, Row


@dataclass(frozen=True)
class Snapshot:
    as_of: date
    basis: str
    revision: int
    cutoff: datetime | None
    config_key: str


def save_config(db: Database, config: Config) -> str:
    text = config.as_json()
    key = content_key(text)
    db.replace("internal.configs", "key", [key], [{"key": key, "config": text}])
    return key


def read_snapshots(db: Database) -> dict[date, Snapshot]:
    return {
        row["as_of"]: Snapshot(**row) for row in db.rows("SELECT * FROM internal.snapshots ORDER BY as_of")
    }


def save_snapshot(db: Database, snapshot: Snapshot, rows: Sequence[Row]) -> None:
    stamped = [{"as_of": snapshot.as_of, **row, "basis": snapshot.basis} for row in rows]
    db.replace("quality_history", "as_of", [snapshot.as_of], stamped)
    db.replace("internal.snapshots", "as_of", [snapshot.as_of], [vars(snapshot)])
