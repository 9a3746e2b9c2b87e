"""The step that opens and resolves episodes, and writes the notices about them."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta

from bq_assets.alerts.correction_words import correction_lines
from bq_assets.alerts.message import notices_for
from bq_assets.alerts.outbox import OUTBOX_FAULTS, open_outbox
from bq_assets.alerts.recommendation_words import recommendation_line
from bq_assets.alerts.records import Extra, Notice, Observation, facts_of, subject
from bq_assets.alerts.silences import Silence, follow_renames
from bq_assets.engine import Figures, Session
from bq_assets.engine.ledger import read_ledger, read_revision
from bq_assets.features.alerting import tables
from bq_assets.features.alerting.digest import take_weekly_digest
from bq_assets.features.alerting.notice_store import (
    BOOKMARK,
    completed,
    links_of,
    prune_notices,
    store_notices,
)
from bq_assets.features.alerting.observations import (
    Pending,
    pending_changes,
    read_memory,
    under_current_names,
)
from bq_assets.features.alerting.rules import Signals, refused_cohorts
from bq_assets.features.alerting.tables import ALERTS, read_episodes
from bq_assets.features.alerting.unsound_values import why_unsound
from bq_assets.features.history.corrections import WAITING_UPGRADES
from bq_assets.features.history.step import COHORT_SHIFTS, WAITING_NEWS, News
from bq_assets.features.history.storage import last_event
from bq_assets.features.quality.broken_runs import broken_runs
from bq_assets.features.quality.reader import WarehouseReader
from bq_assets.features.quality.tables import OUTLINES
from bq_assets.features.recommendation.rule import RECOMMENDATIONS
from bq_assets.features.selection.lines import stopped_selections
from bq_assets.metrics.quality import METRICS
from bq_assets.metrics.status import is_below
from bq_assets.wording import count

# By kind of change, what `run` calls a benchmark; the gravest first. Any other degraded one is steady.
LABELS = {"degraded": "new", "worse": "worse", "decision_worse": "worse", "still_open": "new"}
# Release 0.1 ended each notice of a masked breach with this, and remembered it by its whole text.
_OLD_ADVICE = " Run it again, or withdraw it."
LOST = "The warehouse was gone, and is made anew without its history. If that was not meant, restore it."


def raise_alerts(signals: Signals, session: Session) -> Figures:
    """Bring the episodes in line with the tables. Their notices are sent once the run is published."""
    db = session.db
    session.warnings += refused_cohorts(session.project, signals)
    stored = read_episodes(db)
    renamed = [each for each in under_current_names(stored, session.config) if each not in stored]
    pending = pending_changes(db, session.config, signals, session.now)
    for episodes in (renamed, pending.episodes):
        db.replace(ALERTS, "id", [episode.id for episode in episodes], episodes)
    advised = Counter(db.column("SELECT recommendation FROM recommendations"))
    baseline = None
    if advised and not tables.HAS_BASELINE.read(db):
        counts = ", ".join(f"{advised[name]} {name}" for name in RECOMMENDATIONS if advised[name])
        baseline = f"{count(advised.total(), 'benchmark')}: {counts}."
        tables.HAS_BASELINE.write(db, True)
    notices = completed(db, session.config, _news(session, pending, baseline))
    store_notices(db, notices)
    weekly = take_weekly_digest(session, _tend_outbox(session))
    store_notices(db, weekly)
    notices += weekly
    if notices:
        # Before they are published: an outbox made days after a crash would take them for history.
        with suppress(*OUTBOX_FAULTS), open_outbox(session.project.warehouse_dir) as outbox:
            outbox.begin(session.now.timestamp())
    _remember(session, pending)
    session.notes.alert_labels = _labels(pending, is_baseline=baseline is not None)
    return {"open": sum(each.state == "open" for each in read_episodes(db)), "new notices": len(notices)}


def _news(session: Session, pending: Pending, baseline: str | None) -> list[Notice]:
    """The digest of all that this run has to tell, and that no decision holds back."""
    decided = pending.decided
    undecided = [seen for seen in pending.observations if seen.benchmark not in decided.holding]
    extra = [*_take_other_news(session), *_take_masked_breaches(session, undecided)]
    extra += [*correction_lines(pending.corrected), *pending.losses.lines, *decided.lines]
    extra += map(recommendation_line, pending.recommendations.news)
    return notices_for(
        [c for c in pending.changes if decided.lets_through(c.kind, c.episode.benchmark, c.episode.id)],
        session.run_id,
        session.now,
        links=links_of(session.project, session.run_id),
        baseline=baseline,
        extra=[each for each in extra if decided.lets_through(each.kind, each.benchmark, each.episode_id)],
    )


def _tend_outbox(session: Session) -> list[Silence]:
    """Delete the old notices that the outbox has taken, and return its silences under today's names."""
    config = session.config
    with suppress(*OUTBOX_FAULTS), open_outbox(session.project.warehouse_dir) as outbox:
        if bookmark := outbox.read(BOOKMARK):
            # The next weekly digest quotes those since the last one, however long ago that was.
            weekly = tables.WEEKLY.read(session.db) if config.settings.alerts.digest else None
            expiry = session.now - timedelta(days=config.settings.retention.days)
            prune_notices(session.db, bookmark, min(expiry, (weekly and weekly.made_at) or expiry))
        return follow_renames(outbox, lambda name: config.benchmark(name).name)
    return []


def _labels(pending: Pending, *, is_baseline: bool) -> dict[str, str]:
    """What `run` calls each benchmark that there is news of. The gravest label stands."""
    labels = {each.correction.benchmark: "corrected" for each in pending.corrected if each.observation}
    labels |= dict.fromkeys(pending.losses.worsened, LABELS["worse"])
    kinds: list[tuple[str, str | None]] = [(c.episode.benchmark, c.kind) for c in pending.changes]
    kinds += [(line.benchmark or "", line.kind) for line in pending.decided.lines]
    labels |= {
        name: "baseline" if is_baseline else label
        for grave, label in reversed(LABELS.items())
        for name, kind in kinds
        if kind == grave
    }
    return {name: label for name, label in labels.items() if name not in pending.decided.holding}


def _take_other_news(session: Session) -> list[Extra]:
    """Return the waiting news that is about no episode, and mark it as notified."""
    db = session.db
    stopped, known = stopped_selections(db), tables.NOTIFIED_SELECTIONS.read(db)
    tables.NOTIFIED_SELECTIONS.write(db, [row.name for row in stopped])
    news = [News(row.benchmark, row.notes or "", "selection") for row in stopped if row.name not in known]
    extras = [
        Extra(kind, f"{name}: {text}", name, session.config.benchmark(name).domain)
        for name, text, kind in [*WAITING_NEWS.read(db), *news]
    ]
    notified, rejected = tables.NOTIFIED_REJECTIONS.read(db), read_ledger(db).rejected()
    extras += [
        Extra("rejected_drop", f"Rejected: {d.short_reason}") for d in rejected if d.content not in notified
    ]
    fault = session.project.decisions.fault
    if fault and fault != tables.NOTIFIED_DECISIONS_FAULT.read(db):
        extras.append(Extra("faulty_decisions", fault))
    tables.NOTIFIED_DECISIONS_FAULT.write(db, fault)
    if session.staging.was_gone:
        extras.append(Extra("lost", LOST))
    WAITING_NEWS.write(db, [])
    tables.NOTIFIED_REJECTIONS.write(db, sorted({*notified, *(drop.content for drop in rejected)}))
    return extras


def _take_masked_breaches(session: Session, observations: Sequence[Observation]) -> list[Extra]:
    """Return a notice for each breach that a broken run newly hides, and mark it as notified.

    Such a breach opens no episode, so nobody would hear of it otherwise.
    """
    db, reader = session.db, WarehouseReader(session.db)
    ongoing = {subject(episode) for episode in read_episodes(db) if episode.state == "open"}
    with_broken_run = {row.benchmark for row in db.read(OUTLINES, "WHERE has_broken_run")}
    masked = {
        f"{seen.benchmark}: {seen.metric.upper()} holds only because {why}.": seen
        for seen in observations
        if seen.value is not None and subject(seen) not in ongoing and seen.metric in METRICS
        if seen.benchmark in with_broken_run and (why := why_unsound(reader, seen, seen.threshold))
    }
    notified = {text.removesuffix(_OLD_ADVICE) for text in tables.NOTIFIED_MASKED.read(db)}
    tables.NOTIFIED_MASKED.write(db, list(masked))
    return [
        Extra(
            "broken_run" if broken_runs(reader.matrix(o.benchmark)) else "stray_score",
            text,
            o.benchmark,
            o.domain,
            facts=facts_of(o),
        )
        for text, o in masked.items()
        if text not in notified
    ]


def _remember(session: Session, pending: Pending) -> None:
    """Store what this run saw, for the next run to compare with."""
    db, changes, observations = session.db, pending.changes, pending.observations
    memory, revision = read_memory(db, session.config), read_revision(db)
    memory.event, memory.thresholds = last_event(db), {subject(o): o.threshold for o in observations}
    memory.notified |= {subject(change.episode): memory.event for change in changes if change.kind}
    memory.breached_in |= {subject(o): revision for o in observations if is_below(o.value, o.threshold)}
    memory.last_known, memory.lost = pending.losses.last_known, pending.losses.lost
    tables.MEMORY.write(db, memory)
    tables.TOLD.write(db, pending.recommendations.told)
    decided = pending.decided.memory
    if session.project.decisions.fault:
        # Once the file is corrected, a lapse that has been told is no news.
        lapses = {name: own for name, own in tables.DECIDED.read(db).states.items() if "holds" not in own}
        decided = decided.model_copy(update={"states": lapses})
    tables.DECIDED.write(db, decided)
    WAITING_UPGRADES.write(db, [])
    COHORT_SHIFTS.write(db, [])
    tables.LAST_RUN.write(db, session.now.isoformat())
