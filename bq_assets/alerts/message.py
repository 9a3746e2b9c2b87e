"""Notices, and the title and body of the digest that carries them."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime

from bq_assets.alerts.episodes import Change
from bq_assets.alerts.ids import stable_id
from bq_assets.alerts.records import FACTS, RECOMMENDATION_KINDS, Details, Extra, Facts, Notice, facts_of
from bq_assets.alerts.sentences import as_lines, describe
from bq_assets.grouping import grouped
from bq_assets.wording import count, printable

# The noun and verb that a title uses for each kind of notice, the most urgent kind first.
_HEADLINES = {
    "failed_run": ("run", "failed"),
    "failed_sensor": ("sensor", "failed"),
    "lost": ("stored file", "lost"),
    "stale": ("pipeline", "gone stale"),
    "faulty_decisions": ("file of decisions", "unreadable"),
    "decision_worse": ("decision", "overtaken by worse results"),
    "decision_expired": ("decision", "expired"),
    "fix": ("recommendation", "to fix"),
    "retire": ("recommendation", "to retire"),
    "degraded": ("benchmark", "degraded"),
    "worse": ("benchmark", "worse"),
    "uncomputable": ("metric", "no longer computable"),
    "broken_run": ("breach", "hidden by a broken run"),
    "stray_score": ("breach", "hidden by a doubtful score"),
    "rejected_drop": ("drop", "rejected"),
    "unsilenced": ("alert", "still open after a silence"),
    "still_open": ("alert", "still open after a decision"),
    "baseline": ("benchmark", "already below the threshold"),
    "redefined": ("benchmark", "below a threshold after a change of settings"),
    "corrected_below": ("benchmark", "below a threshold after a correction"),
    "corrected_advice": ("recommendation", "changed by a correction"),
    "recommended": ("recommendation", "from the new release"),
    "item_set": ("item set", "changed"),
    "selection": ("selection", "no longer tracking"),
    "recovered": ("alert", "resolved"),
    "closed": ("alert", "closed"),
    "corrected_away": ("alert", "closed by a correction"),
    "computable": ("metric", "computable again"),
    "corrected": ("benchmark", "corrected by a new release"),
    "more_corrected": ("list", "of further corrections"),
    "digest": ("digest", "sent"),
    "digest_due": ("review", "due"),
    "digest_changed": ("change", "seen"),
    "digest_open": ("problem", "open"),
    "test": ("test message", "sent"),
}
_URL = re.compile(r"\b[a-z][a-z0-9+]{0,30}://\S+", re.IGNORECASE)
_LONGEST_ERROR = 400
_LINKS = ("run_url", "report_url")
_STEPS = ("next_step", "other_step")
# Ever shorter forms of a line: the details that it leaves out, and how many characters it keeps.
_FORMS = (
    ((), None),
    (_STEPS, None),
    ((*_STEPS, "cause"), None),
    ((*_STEPS, "cause"), 400),
    (Details._fields, None),
    (Details._fields, 200),
)


def notices_for(
    changes: Sequence[Change],
    run_key: str,
    now: datetime,
    *,
    links: Facts | None = None,
    baseline: str | None = None,
    extra: Sequence[Extra] = (),
) -> list[Notice]:
    """One digest of a run's changes and extra news. Empty if there is nothing to notify.

    `baseline` is the summary of a first run, whose breaches are reported as already there. Ids depend on
    `run_key` and the text, so repeating a run makes the same notices. `links` has `run_url` and `report_url`.
    """
    notices = []
    for change in changes:
        if change.kind:
            episode, seen = change.episode, change.observation
            at_baseline = baseline is not None and change.kind in ("degraded", "redefined")
            text = describe(change, at_baseline=at_baseline)
            kind = "baseline" if at_baseline else change.kind
            notice_id = f"{episode.id}/{stable_id(run_key, text)}"
            domain = seen.domain if seen else None
            facts = facts_of(seen) if seen else facts_of(episode) | {"value": None}
            notices.append(Notice(notice_id, "", now, kind, text, episode.benchmark, domain, facts=facts))
    if not notices and not extra:
        return []
    frame = [Extra("summary", baseline)] if baseline else []
    if links:
        frame.append(Extra("link", link_text(links), facts=links))
    for each in dict.fromkeys([*extra, *frame]):
        notice_id = stable_id(run_key, each.kind, each.text, each.benchmark or "")
        notice_id = f"{each.episode_id}/{notice_id}" if each.episode_id else notice_id
        text = as_lines(each.text, *each.details)
        notices.append(
            Notice(notice_id, "", now, each.kind, text, each.benchmark, each.domain, facts=each.facts)
        )
    return as_digest(notices)


def link_text(links: Facts) -> str:
    return " Report: ".join(str(links[name]) for name in _LINKS if links.get(name))


def as_digest(notices: Sequence[Notice]) -> list[Notice]:
    """The notices, the most urgent first, under one digest id that is derived from their own ids."""
    digest_id = stable_id(*sorted(notice.id for notice in notices), length=12)
    return [replace(notice, digest_id=digest_id) for notice in sorted(notices, key=_order)]


def lone_notice(kind: str, event_id: str, text: str, now: datetime) -> Notice:
    """A notice that is a digest by itself. Repeats of one kind and `event_id` are sent only once."""
    notice_id = stable_id(kind, event_id, length=12)
    return Notice(notice_id, notice_id, now, kind, printable(text.strip()))


def failed_run_notice(
    run_id: str, error: str, now: datetime, *, key: str | None = None, is_published: bool = False
) -> Notice:
    """A notice of a failed run, with URLs hidden. Failures that share a `key` are sent only once."""
    effect = (
        "after it had stored its numbers and alerts"
        if is_published
        else "so numbers and alerts may be out of date"
    )
    return lone_notice("failed_run", key or run_id, f"Run {run_id} failed, {effect}. {_quoted(error)}", now)


def failed_sensor_notice(fault_id: str, error: str, now: datetime) -> Notice:
    text = f"A sensor cannot do its work, so numbers and alerts may be out of date. {_quoted(error)}"
    return lone_notice("failed_sensor", fault_id, text, now)


def _quoted(error: str) -> str:
    return _clip(" ".join(_URL.sub("(URL hidden)", error).split()), _LONGEST_ERROR)


def marked_as_delayed(digest: Sequence[Notice], since: datetime) -> list[Notice]:
    """The digest with a first line that dates it, so that nobody takes old news for today's."""
    text, digest_id = f"Delayed: this has waited since {since:%Y-%m-%d %H:%M} UTC.", digest[0].digest_id
    return [Notice(digest_id, digest_id, since, "delay", text), *digest]


def title(notices: Sequence[Notice]) -> str:
    """A digest's title. It has counts and no names, since some services always read markup in a title."""
    parts = []
    kinds = dict.fromkeys(notice.kind for notice in sorted(notices, key=_order) if notice.is_news)
    for kind in (kind for kind in kinds if kind != "digest"):
        noun, verb = _HEADLINES.get(kind, ("notice", f"({kind.replace('_', ' ')})"))
        counted = {n.benchmark if noun == "benchmark" else n.id for n in notices if n.kind == kind}
        parts.append(f"{count(len(counted), noun)} {verb}")
    if any(kind.startswith("digest") for kind in kinds):
        return f"bq-assets digest: {', '.join(parts) or 'all is quiet'}"
    is_baseline = any(notice.kind in ("baseline", "summary") for notice in notices)
    return f"bq-assets{' baseline' if is_baseline else ''}: {', '.join(parts)}"


def body(notices: Sequence[Notice], fits: Callable[[str], bool] = lambda _: True) -> str:
    """A digest's body: a line for each notice, or each that are joined, the most urgent first.

    Until `fits` accepts the text, all notices are shortened. Only then are some left out.
    """
    news = _joined([notice for notice in sorted(notices, key=_order) if notice.is_news])
    summary = [notice.text for notice in notices if notice.kind in ("delay", "summary")]
    link = [_link_line(notice) for notice in notices if notice.kind == "link"]

    def showing(shown: list[str]) -> str:
        cut = len(news) - len(shown)
        rest = [f"{cut:,} more: see alerts.log or run bq-assets alerts list"] if cut else []
        return "\n".join([*summary, *dict.fromkeys(shown), *rest, *link, f"Message {notices[0].digest_id}"])

    for form in _FORMS:
        lines = [_entry(own, *form) for own in news]
        if fits(whole := showing(lines)):
            return whole
    if not fits(showing(lines[:1])):
        summary, link = [], []
    kept: list[str] = []
    for line in lines:
        if fits(showing([*kept, line])):
            kept.append(line)
    if kept:
        return showing(kept)
    stubs = (showing([_clip(lines[0], length)]) for length in range(190, 10, -10))
    return next(filter(fits, stubs), showing([]))


def fields(notices: Sequence[Notice]) -> list[Facts]:
    """A digest for programs: an object for each piece of news, ready for JSON. What is not known is null."""
    links = next((notice.facts for notice in notices if notice.kind == "link"), {})
    return [
        {name: getattr(notice, name) for name in ("id", "kind", "benchmark", "domain", "owner")}
        | dict.fromkeys(FACTS)
        | links
        | notice.facts
        | {"text": _entry([notice], (), None)}
        for notice in sorted(notices, key=_order)
        if notice.is_news
    ]


def _link_line(link: Notice) -> str:
    """The link to the run and the report. A digest that no run made has the report's alone."""
    return f"{'Report' if link.text == link.facts.get('report_url') else 'Run'}: {link.text}"


def _joined(news: Sequence[Notice]) -> list[list[Notice]]:
    """The notices of each line. All those of a benchmark share one if any gives its recommendation.

    They are stored apart, so that a silence can hold back one and let the others through.
    """
    advised = {notice.benchmark for notice in news if notice.details.recommendation}
    by_line = grouped(
        (notice.benchmark if notice.benchmark in advised else place, notice)
        for place, notice in enumerate(news)
    )
    return list(by_line.values())


def _entry(notices: Sequence[Notice], left_out: Sequence[str], length: int | None) -> str:
    """One line that says each thing once: what happened, the recommendation and its step, and then the causes."""
    prefix, blanks = f"{printable(notices[0].benchmark or '')}: ", dict.fromkeys(left_out, "")
    values, advice, rest = [], [], []
    for place, notice in enumerate(sorted(notices, key=lambda each: each.kind in RECOMMENDATION_KINDS)):
        what, details = notice.what, notice.details._replace(**blanks)
        if place:
            what = what.removeprefix(prefix)
            what = what[:1].upper() + what[1:]
        if notice.kind in RECOMMENDATION_KINDS:
            advice = [what, details.recommendation, details.next_step, details.cause, details.other_step]
        else:
            values += [what, details.meaning]
            advice = [details.recommendation, details.next_step] if details.recommendation else advice
            rest += [details.cause, details.other_step]
    parts = dict.fromkeys(filter(None, [*values, *advice, *rest]))
    owner = f" Owner: {printable(notices[0].owner)}" if notices[0].owner else ""
    return _clip(printable(" ".join(parts)), length) + owner


def _clip(text: str, length: int | None) -> str:
    return text if length is None or len(text) <= length else f"{text[:length]}…"


def _order(notice: Notice) -> tuple[int, str, str]:
    urgency = list(_HEADLINES).index(notice.kind) if notice.kind in _HEADLINES else len(_HEADLINES)
    # The lines of a period's digest come in an order of their own, which a stable sort keeps.
    return urgency, notice.kind, "" if notice.kind.startswith("digest") else notice.text
