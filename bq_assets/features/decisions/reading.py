"""The stored decisions and owners, as every surface reads them."""

from bq_assets.features.decisions.tables import DECISIONS, OWNERS, Decision
from bq_assets.warehouse.database import Database


def read_decisions(db: Database) -> dict[str, Decision]:
    """Each benchmark's latest decision, in the state that the last run found."""
    return {row.benchmark: row for row in db.read(DECISIONS, "ORDER BY benchmark")}


def read_owners(db: Database) -> dict[str, str]:
    return {row.benchmark: row.owner for row in db.read(OWNERS)}
