"""The digest of a period: what is due, what changed, and what is open."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from typing import Any, Literal

from bq_assets.alerts.message import notices_for
from bq_assets.alerts.records import Extra, Facts, Notice, facts_of, subject
from bq_assets.alerts.sentences import metric_name, where_it_stands
from bq_assets.alerts.silences import Silence
from bq_assets.engine import Session
from bq_assets.features.alerting.decided import how_to_clear, how_to_renew, weak_benchmarks
from bq_assets.features.alerting.notice_store import completed, links_of, read_notices
from bq_assets.features.alerting.observations import read_memory
from bq_assets.features.alerting.tables import ALERTS, WEEKLY, Advice, WeeklyDigest
from bq_assets.features.decisions.reading import read_decisions
from bq_assets.features.decisions.tables import DECISIONS
from bq_assets.features.recommendation.tables import RECOMMENDATION_HISTORY, RECOMMENDATIONS
from bq_assets.intake.project import Config
from bq_assets.warehouse.database import Database
from bq_assets.wording import beside, printable

TABLES = (RECOMMENDATIONS, RECOMMENDATION_HISTORY, DECISIONS)
COLUMNS = (
    *("section", "kind", "benchmark", "domain", "owner", "date"),
    *("metric", "cohort", "value", "threshold", "recommendation", "text"),
)
SECTIONS = ("due", "changed", "open")
NOTHING = "Nothing is due, has changed or is open."
WEEK = timedelta(days=7)
# Two weekly digests give warning of each end.
_SOON = 2 * WEEK
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
# The changes that only their notices record.
_OTHER_NEWS = ("worse", "uncomputable", "computable", "rejected_drop", "item_set", "selection")


@dataclass(frozen=True)
class Entry:
    """One line of a digest."""

    section: Literal["due", "changed", "open"]
    kind: str
    benchmark: str | None
    # When it is due, changed or opened.
    date: date | None
    text: str
    facts: Facts = field(default_factory=dict)


def digest_rows(
    db: Database,
    config: Config,
    silences: Sequence[Silence],
    since: datetime,
    now: datetime,
    earlier: Advice | None = None,
) -> list[dict[str, Any]]:
    """A row for each line. `earlier` is the advice at `since`, where the days in the tables are too coarse."""
    advised, earlier = _advice(db).recommendations, earlier or _advice_before(db, since.date())
    entries = [
        *_of_decisions(db, _renamed(earlier.decisions, config), advised, now.date()),
        *_of_silences(silences, since, now),
        *_changed_alerts(db, config, since),
        *_changed_advice(_renamed(earlier.recommendations, config), advised),
        *_open(db, config, [each for each in silences if each.until > now.timestamp()]),
    ]
    domains = {row["benchmark"]: row["domain"] for row in db.rows("SELECT benchmark, domain FROM quality")}
    rows = []
    for each in entries:
        row = vars(each) | each.facts
        if each.benchmark:
            listed = config.benchmark(each.benchmark)
            row |= {
                "benchmark": listed.name,
                "domain": domains.get(listed.name, listed.domain),
                "owner": listed.owner,
                "recommendation": advised.get(listed.name),
            }
        rows.append({column: row.get(column) for column in COLUMNS})
    return sorted(rows, key=lambda row: (SECTIONS.index(row["section"]), row["benchmark"] or ""))


def digest_notices(
    rows: Sequence[Mapping[str, Any]], since: datetime, now: datetime, links: Facts
) -> list[Notice]:
    """The rows as one message. Each is a notice, so that a route gets its own."""
    period = f"From {since:%Y-%m-%d} to {now:%Y-%m-%d}."
    lines = [Extra("digest", period if rows else f"{period} {NOTHING}")]
    for row in rows:
        facts = {name: row[name] for name in ("metric", "cohort", "value", "threshold")}
        text = f"{row['section'].capitalize()}: {row['text']}"
        lines.append(Extra(f"digest_{row['section']}", text, row["benchmark"], row["domain"], facts=facts))
    return notices_for([], f"digest {now.isoformat()}", now, links=links, extra=lines)


def take_weekly_digest(session: Session, silences: Sequence[Silence]) -> list[Notice]:
    """Return the weekly digest if its day has come since the last one, and mark it as made."""
    db, now, today = session.db, session.now, session.now.date()
    if not (weekday := session.config.settings.alerts.digest):
        # Turned on again, it must not make up for the months in which nobody wanted it.
        WEEKLY.write(db, None)
        return []
    last = WEEKLY.read(db)
    # A day far ahead was given by a wrong clock, and must not hold up the digests until then.
    if last is None or last.covered > today + WEEK:
        WEEKLY.write(db, last := WeeklyDigest(covered=today - timedelta(days=1)))
    if today - timedelta(days=(today.weekday() - _WEEKDAYS.index(weekday)) % 7) <= last.covered:
        return []
    since = last.made_at or now - WEEK
    rows = digest_rows(db, session.config, silences, since, now, last.advice)
    WEEKLY.write(db, WeeklyDigest(covered=today, made_at=now, advice=_advice(db)))
    notices = digest_notices(rows, since, now, links_of(session.project, session.run_id))
    return completed(db, session.config, notices)


def _advice(db: Database) -> Advice:
    return Advice(
        recommendations={row.benchmark: row.recommendation for row in db.read(RECOMMENDATIONS)},
        decisions={name: each.summary for name, each in read_decisions(db).items()},
    )


def _advice_before(db: Database, day: date) -> Advice:
    """The last recommendations before this day, or else the first of all, and the decisions made by then."""
    eve = "WHERE as_of = (SELECT coalesce(max(as_of) FILTER (as_of < ?), min(as_of)) FROM recommendation_history)"
    return Advice(
        recommendations={r.benchmark: r.recommendation for r in db.read(RECOMMENDATION_HISTORY, eve, day)},
        decisions={
            n: each.summary for n, each in read_decisions(db).items() if (each.date or date.min) < day
        },
    )


def _renamed(by_name: Mapping[str, str], config: Config) -> dict[str, str]:
    return {config.benchmark(name).name: value for name, value in by_name.items()}


def _of_decisions(
    db: Database, earlier: Mapping[str, str], advised: Mapping[str, str], today: date
) -> Iterator[Entry]:
    weak = weak_benchmarks(db.read(ALERTS, "WHERE state = 'open'"), advised)
    for name, each in read_decisions(db).items():
        text = f"{name}: {each.summary}"
        if not each.holds or (each.until and each.until <= today + _SOON):
            # One that has turned worse is due at once, whatever its last day.
            day = None if each.state == "worse" else each.until
            is_needless = each.state == "expired" and each.decision == "accept" and name not in weak
            step = how_to_clear(each) if is_needless else how_to_renew(each)
            yield Entry("due", "decision", name, day, f"{text} {step}")
        elif each.summary != earlier.get(name):
            yield Entry("changed", "decision", name, each.date, text)


def _of_silences(silences: Sequence[Silence], since: datetime, now: datetime) -> Iterator[Entry]:
    for each in silences:
        if since < (end := datetime.fromtimestamp(each.until, UTC)) <= now + _SOON:
            text = each.sentence if end > now else each.said_with("was")
            # A reason is free text, and the owner's name follows it.
            text = text if text.endswith((".", "!", "?")) else f"{text}."
            yield Entry("due", "silence", each.benchmark, end.date(), text, {"metric": each.metric})


def _changed_alerts(db: Database, config: Config, since: datetime) -> list[Entry]:
    """What happened, the earliest first, each under the name that its benchmark has today."""
    events: list[tuple[datetime, str, str | None, str, Facts]] = []
    for each in db.read(ALERTS, "WHERE coalesce(resolved_at, opened_at) > ? ORDER BY opened_at, id", since):
        metric, facts = metric_name(each), facts_of(each)
        if each.opened_at > since:
            # The value with which it opened is not kept.
            what = f"an alert opened, as {metric} was below {each.threshold:g}."
            events.append((each.opened_at, "opened", each.benchmark, what, facts | {"value": None}))
        if each.resolved_at:
            what = f"the alert on {metric} was closed."
            if each.state == "resolved":
                what = f"the alert on {metric} was resolved, at {beside(each.value, each.threshold)}."
            events.append((each.resolved_at, each.state, each.benchmark, what, facts))
    for told in read_notices(db, "created_at > ? AND kind IN (SELECT unnest(?))", since, list(_OTHER_NEWS)):
        what = told.what.removeprefix(f"{printable(told.benchmark or '')}: ")
        events.append((told.created_at, told.kind, told.benchmark, what, told.facts))
    entries = []
    for moment, kind, name, what, facts in sorted(events, key=lambda event: event[0]):
        about = f"{config.benchmark(name).name}, " if name else ""
        entries.append(Entry("changed", kind, name, moment.date(), f"{about}{moment.date()}: {what}", facts))
    return entries


def _changed_advice(earlier: Mapping[str, str], advised: Mapping[str, str]) -> Iterator[Entry]:
    # With nothing to compare with, every benchmark would be listed as new.
    for name in {**earlier, **advised} if earlier else ():
        was, current = earlier.get(name), advised.get(name)
        if was is None:
            text = f"it is new, and the recommendation is {current}"
        elif current is None:
            text = "it has no results any more"
        else:
            text = f"the recommendation went from {was} to {current}"
        if was != current:
            yield Entry("changed", "recommendation", name, None, f"{name}: {text}.")


def _open(db: Database, config: Config, silences: Sequence[Silence]) -> Iterator[Entry]:
    decided = {name: each.decision for name, each in read_decisions(db).items() if each.holds}
    lost = read_memory(db, config).lost

    def cover(name: str, metric: str | None) -> str:
        if name in decided:
            return f" The decision to {decided[name]} it holds."
        return " It is silenced." if any(each.covers(name, metric) for each in silences) else ""

    for each in db.read(ALERTS, "WHERE state = 'open' ORDER BY opened_at, id"):
        name, day, value = (
            each.benchmark,
            each.opened_at.date(),
            None if subject(each) in lost else each.value,
        )
        text = f"{name}: the alert on {metric_name(each)} has been open since {day}. "
        text += where_it_stands(value, each.threshold) + cover(name, each.metric)
        yield Entry("open", "alert", name, day, text, facts_of(each) | {"value": value})
    for row in db.read(RECOMMENDATIONS, "WHERE recommendation IN ('fix', 'retire')"):
        text = f"{row.benchmark}: the recommendation is {row.recommendation}. {row.reason}"
        yield Entry("open", "recommendation", row.benchmark, None, text + cover(row.benchmark, None))
