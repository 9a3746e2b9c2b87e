"""The stored decisions and owners, as every surface reads them."""

from bq_assets.features.decisions.tables import DECISION_WARNINGS, DECISIONS, OWNERS, Decided, Decision
from bq_assets.warehouse.database import Database


def read_decided(db: Database) -> Decided:
    """As the last run found it."""
    return Decided(read_decisions(db), [row.text for row in db.read(DECISION_WARNINGS)])


def read_decisions(db: Database) -> dict[str, Decision]:
    """Each benchmark's latest decision, in the state that the last run found."""
    return {row.benchmark: row for row in db.read(DECISIONS, "ORDER BY benchmark")}


def read_owners(db: Database) -> dict[str, str]:
    return {row.benchmark: row.owner for row in db.read(OWNERS)}
