"""The step that keeps one snapshot of `quality` for each day."""

from datetime import date, datetime

from bq_assets.pipeline.corpus import end_of, stored_corpus
from bq_assets.pipeline.quality import measure, quality_rows
from bq_assets.pipeline.session import Session, StepResult
from bq_assets.warehouse.drops import read_revision
from bq_assets.warehouse.history import Snapshot, read_snapshots, save_config, save_snapshot


def take_snapshot(session: Session) -> StepResult:
    db = session.db
    if session.as_of and session.is_past:
        _rebuild_day(session, session.as_of)
    elif view := db.recall("results_view"):
        cutoff = view["cutoff"] and datetime.fromisoformat(view["cutoff"])
        today = Snapshot(
            session.now.date(), "observed", view["revision"], cutoff, save_config(db, session.config)
        )
        save_snapshot(db, today, db.rows("SELECT * FROM quality"))
    table = db.rows(
        """SELECT as_of::VARCHAR AS day, basis, count(*) AS benchmarks,
        count(*) FILTER (status = 'degraded') AS degraded
        FROM quality_history GROUP BY ALL ORDER BY day DESC LIMIT 30"""
    )
    return StepResult(db.count("quality_history"), {"days": db.count("internal.snapshots")}, table)


def _rebuild_day(session: Session, day: date) -> None:
    db, config = session.db, session.config
    corpus = stored_corpus(db, config)
    measured = {
        name: measure(sheet, corpus.roster.members, config.settings.metrics)
        for name in corpus.benchmarks
        if (sheet := corpus.sheet(name, end_of(day)))
    }
    rows = quality_rows(measured, config)
    db.remember("past_day", rows)
    if rows and day not in read_snapshots(db):
        save_snapshot(
            db, Snapshot(day, "evaluated", read_revision(db), end_of(day), save_config(db, config)), rows
        )
