"""The step that opens and resolves episodes, and writes what is to be told."""

import os
from collections import Counter
from collections.abc import Sequence
from datetime import datetime

from bq_assets.alerts.episodes import Change, advance
from bq_assets.alerts.message import Extra, notices_for
from bq_assets.alerts.records import Observation
from bq_assets.pipeline.observing import observe, subject
from bq_assets.pipeline.session import Session, StepResult
from bq_assets.project import Config
from bq_assets.settings import AlertSettings
from bq_assets.warehouse.alerts import add_notices, read_episodes, save_episodes
from bq_assets.warehouse.database import Database
from bq_assets.warehouse.drops import read_ledger
from bq_assets.warehouse.history import last_event
from bq_assets.wording import count

# By kind of change, what `run` calls a benchmark; the gravest first. Any other degraded one is steady.
LABELS = {"degraded": "new", "worse": "worse"}


def pending_changes(db: Database, config: Config, now: datetime) -> tuple[list[Change], list[Observation]]:
    episodes, settings = read_episodes(db), config.settings.alerts
    observations = observe(db, config, episodes)
    return advance(episodes, observations, now, settings.resolve_margin, settings.worse_by), observations


def ui_url(settings: AlertSettings) -> str:
    is_chosen = "ui_url" in settings.model_fields_set
    return (settings.ui_url if is_chosen else os.environ.get("BQ_ASSETS_UI_URL", settings.ui_url)).rstrip("/")


def raise_alerts(session: Session) -> StepResult:
    db = session.db
    changes, observations = pending_changes(db, session.config, session.now)
    save_episodes(db, [change.episode for change in changes])
    statuses = Counter(db.column("SELECT status FROM quality"))
    baseline = None
    if statuses and not db.recall("has_baseline"):
        baseline = (
            f"{count(statuses.total(), 'benchmark')}: {', '.join(f'{n} {s}' for s, n in statuses.items())}."
        )
        db.remember("has_baseline", True)
    link = f"{ui_url(session.config.settings.alerts)}/runs/{session.run_id}"
    notices = notices_for(
        changes, session.run_id, session.now, link=link, baseline=baseline, extra=_extras(session)
    )
    add_notices(db, notices)
    _remember(session, changes, observations, is_baseline=baseline is not None)
    table = db.rows(
        "SELECT benchmark, metric, cohort, value, threshold FROM alerts WHERE state = 'open' ORDER BY ALL"
    )
    return StepResult(db.count("alerts"), {"open": len(table), "new notices": len(notices)}, table)


def _extras(session: Session) -> list[Extra]:
    db = session.db
    extras = [
        Extra("item_set", f"{name}: {text}", name, session.config.benchmark(name).domain)
        for name, text in db.recall("untold", [])
    ]
    told, rejected = db.recall("told_rejections", []), read_ledger(db).rejected()
    extras += [
        Extra("rejected_drop", f"Rejected: {drop.problems[0][1]}") for drop in rejected if drop.id not in told
    ]
    db.remember("untold", [])
    db.remember("told_rejections", sorted({*told, *(drop.id for drop in rejected)}))
    return extras


def _remember(
    session: Session, changes: Sequence[Change], observations: Sequence[Observation], is_baseline: bool
) -> None:
    db, event = session.db, last_event(session.db)
    told = db.recall("alerting", {"told": {}})["told"] | {
        subject(c.episode): event for c in changes if c.kind
    }
    db.remember(
        "alerting",
        {"thresholds": {subject(o): o.threshold for o in observations}, "event": event, "told": told},
    )
    db.remember("cohort_shifts", [])
    db.remember("last_run", session.now.isoformat())
    labels = {
        change.episode.benchmark: "baseline" if is_baseline else label
        for kind, label in reversed(LABELS.items())
        for change in changes
        if change.kind == kind
    }
    session.note("labels", labels)
