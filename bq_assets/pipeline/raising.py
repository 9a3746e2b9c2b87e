"""The step that opens and resolves episodes, and writes what is to be told."""

from datetime import datetime

from bq_assets.alerts.episodes import Change, advance
from bq_assets.alerts.message import notices_for
from bq_assets.alerts.records import Notice, Observation
from bq_assets.keys import content_key
from bq_assets.pipeline.session import Session, StepResult
from bq_assets.warehouse.alerts import add_notices, read_episodes, save_episodes
from bq_assets.warehouse.database import Database


def pending_changes(db: Database, now: datetime) -> list[Change]:
    observations = [
        Observation(
            row["benchmark"],
            row["domain"],
            metric,
            "all",
            row[metric],
            row[f"{metric}_low"],
            row[f"{metric}_high"],
            row[f"min_{metric}"],
        )
        for row in db.rows("SELECT * FROM quality")
        for metric in ("ds", "cad")
    ]
    return advance(read_episodes(db), observations, now)


def raise_alerts(session: Session) -> StepResult:
    db = session.db
    changes = pending_changes(db, session.now)
    save_episodes(db, [change.episode for change in changes])
    notices = notices_for(changes, session.run_id, session.now)
    digest_id = notices[0].digest_id if notices else content_key(session.run_id)[:12]
    for name, text in db.recall("untold", []):
        domain = session.config.benchmark(name).domain
        notices.append(
            Notice(
                content_key(digest_id, name, text),
                digest_id,
                session.now,
                "item_set",
                f"{name}: {text}",
                name,
                domain,
            )
        )
    db.remember("untold", [])
    add_notices(db, notices)
    table = db.rows(
        "SELECT benchmark, metric, cohort, value, threshold FROM alerts WHERE state = 'open' ORDER BY ALL"
    )
    return StepResult(db.count("alerts"), {"open": len(table), "new notices": len(notices)}, table)
