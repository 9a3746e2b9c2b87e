"""The stored advice, as every surface reads it."""

from bq_assets.engine import Figures, Session
from bq_assets.engine.snapshots import MEASURED, Snapshot
from bq_assets.features.recommendation.advice import Advice
from bq_assets.features.recommendation.step import as_finding
from bq_assets.features.recommendation.tables import ALL_FINDINGS, RECOMMENDATIONS
from bq_assets.grouping import grouped
from bq_assets.warehouse.database import Database
from bq_assets.warehouse.state import State

# What `recommendations` was last computed from.
ADVISED: State[Snapshot | None] = State("snapshot:recommendations", Snapshot | None)


def note_advised(session: Session) -> Figures:
    """Record that the recommendations fit `quality`. A run of `quality` alone leaves them behind."""
    ADVISED.write(session.db, MEASURED.read(session.db))
    return {}


def read_advice(db: Database) -> dict[str, Advice]:
    """Each benchmark's recommendation and findings. It is empty unless they fit the stored `quality`."""
    if not ((advised := ADVISED.read(db)) and advised.has_sources_of(MEASURED.read(db))):
        return {}
    findings = grouped((row.benchmark, as_finding(row)) for row in db.read(ALL_FINDINGS, "ORDER BY rowid"))
    return {row.benchmark: Advice(row, findings[row.benchmark]) for row in db.read(RECOMMENDATIONS)}
