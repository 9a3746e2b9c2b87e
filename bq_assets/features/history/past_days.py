"""Adding days to the history that no run observed."""

from collections.abc import Callable, Collection
from datetime import date

from bq_assets.engine import Session
from bq_assets.engine.ledger import read_revision, stored_facts
from bq_assets.engine.snapshots import Snapshot, read_snapshots, save_config
from bq_assets.engine.views import AsOfView
from bq_assets.errors import InputError
from bq_assets.features.history.replay import replay
from bq_assets.features.history.storage import forget_replays, save_day
from bq_assets.features.history.tables import DRIFT
from bq_assets.features.quality.compute import cohort_rows, measure, measure_cohorts, quality_rows
from bq_assets.features.quality.tables import Quality
from bq_assets.intake.results.fact_store import end_of
from bq_assets.wording import count, listing


def rebuild_day(session: Session, day: date) -> list[Quality]:
    """The quality on a past day, from the dates of the results. It is stored unless that day has a snapshot."""
    db, config = session.db, session.config
    view = AsOfView(stored_facts(db, config), end_of(day))
    roster, measured, cohorts = view.store.roster, {}, []
    for name in view.store.benchmarks:
        if matrix := view.matrix(name):
            measured[name] = measure(matrix, roster.members, config.settings.metrics)
            own = measure_cohorts(matrix, roster.members, roster.released, config.settings)
            cohorts += cohort_rows(own, view.peers(name), config.settings.metrics)
    rows = quality_rows(measured, config)
    if rows and day not in read_snapshots(db):
        save_day(db, _prepare_snapshot(session, day, "evaluated"), rows, cohorts)
        session.notes.rebuilt_days.append(day)
    return rows


def replay_history(
    session: Session,
    basis: str,
    only: Collection[date] | None = None,
    progress: Callable[[str], None] = lambda text: None,
) -> list[date]:
    """Replace earlier replays, on these days or on all. What was observed stays. Returns the days written."""
    db = session.db
    store = stored_facts(db, session.config)
    undated = sorted({*store.roster.canonical.values()} - store.roster.released.keys())
    if basis == "released" and not store.roster.released:
        raise InputError("No model has a release date. Give each one in the `released` column of models.csv.")
    if basis == "released" and undated:
        session.warnings.append(
            f"The replay leaves out {count(len(undated), 'model')} with no release date: {listing(undated)}."
        )
    snapshots = read_snapshots(db)
    observed = {day for day, snapshot in snapshots.items() if snapshot.basis == "observed"}
    asked_for = [day for day, snapshot in snapshots.items() if snapshot.basis == basis]
    until = min(session.now.date(), max(only or [date.max]))
    days = replay(store, basis, until, also=asked_for if basis == "evaluated" else (), progress=progress)
    forget_replays(db, only)
    written = []
    for day, rows in days.items():
        if only is not None and day not in only:
            continue
        # From the first observed day on, the causes that runs observed are kept instead.
        if day <= min(observed, default=date.max):
            db.insert(DRIFT, rows.drift)
        if day not in observed:
            save_day(db, _prepare_snapshot(session, day, basis), rows.quality, rows.cohorts)
            written.append(day)
    session.notes.rebuilt_days += written
    return written


def _prepare_snapshot(session: Session, day: date, basis: str) -> Snapshot:
    """The snapshot of a rebuilt day. This also stores the config that it refers to."""
    cutoff = end_of(day) if basis == "evaluated" else None
    return Snapshot(day, basis, read_revision(session.db), cutoff, save_config(session.db, session.config))
