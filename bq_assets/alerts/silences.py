"""Silences: for a while, a benchmark's notices go to the log alone."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

from bq_assets.alerts.ids import stable_id
from bq_assets.alerts.message import as_digest, link_text
from bq_assets.alerts.outbox import Outbox, State
from bq_assets.alerts.recommendation_words import breach_details, line_about
from bq_assets.alerts.records import (
    ENDING_KINDS,
    OPENING_KINDS,
    Episode,
    Facts,
    Notice,
    Recommended,
    facts_of,
)
from bq_assets.alerts.sentences import as_lines
from bq_assets.wording import beside, printable


@dataclass(frozen=True)
class Silence:
    """A period in which notices about a benchmark, or one of its metrics, are not sent."""

    benchmark: str
    # None for every metric.
    metric: str | None
    # Seconds since the epoch.
    until: float
    reason: str = ""
    # Notices and episodes may still have a name that the benchmark has given up.
    former_names: tuple[str, ...] = ()

    def is_about(self, benchmark: str | None) -> bool:
        return benchmark in (self.benchmark, *self.former_names)

    def covers(self, benchmark: str | None, metric: object) -> bool:
        return self.is_about(benchmark) and self.metric in (None, metric)

    @property
    def sentence(self) -> str:
        """The line that tells a user of this silence."""
        return self.said_with("is")

    def said_with(self, verb: str) -> str:
        about = f"{self.benchmark} ({self.metric.upper()})" if self.metric else self.benchmark
        end = f"{datetime.fromtimestamp(self.until, UTC):%Y-%m-%d %H:%M} UTC"
        return f"{about} {verb} silenced until {end}{f': {self.reason}' if self.reason else '.'}"


@dataclass(frozen=True)
class Withheld:
    """The latest notice about a silenced episode or recommendation, to be sent if that outlasts the silence."""

    id: str
    text: str
    domain: str | None
    benchmark: str | None = None
    owner: str | None = None
    links: Facts = field(default_factory=dict)
    # Whether people have been told of the episode in spite of the silence.
    was_heard: bool = True


# A known weakness of the benchmark excuses neither lost data nor a metric that can no longer be watched. The
# end of a decision and a digest have no episode that could bring them back after the silence.
_LAPSES = ("decision_worse", "decision_expired")
_NEVER_SILENCED = (
    *("rejected_drop", "uncomputable", "computable", *_LAPSES),
    *("digest_due", "digest_changed", "digest_open"),
)
# The latest one for each benchmark and metric. It is kept after its end, for the digest to tell of that.
_SILENCES: State[list[Silence]] = State("silences", list[Silence], [])
# By the id of the episode or recommendation.
_WITHHELD: State[dict[str, Withheld]] = State("withheld", dict[str, Withheld], {})


def in_force(outbox: Outbox, now: float) -> list[Silence]:
    return [silence for silence in outbox.read(_SILENCES) if silence.until > now]


def follow_renames(outbox: Outbox, name_today: Callable[[str], str]) -> list[Silence]:
    """Move each silence to the name that its benchmark has today. Returns them all, ended or not."""

    def moved(silence: Silence) -> Silence:
        name = name_today(silence.benchmark)
        former = {silence.benchmark, *silence.former_names} - {name}
        return replace(silence, benchmark=name, former_names=tuple(sorted(former)))

    # Looked at first, so that someone who may only read the folder can list the silences.
    if any(moved(each) != each for each in outbox.read(_SILENCES)):
        with outbox.transaction():
            outbox.write(_SILENCES, [moved(each) for each in outbox.read(_SILENCES)])
    return outbox.read(_SILENCES)


def add_silence(outbox: Outbox, silence: Silence, now: float) -> None:
    """Store a silence, replacing any for the same benchmark and metric."""
    with outbox.transaction():
        before = outbox.read(_SILENCES)
        same = [each for each in before if each.is_about(silence.benchmark) and each.metric == silence.metric]
        former = tuple(name for each in same if each.until > now for name in each.former_names)
        others = [each for each in before if each not in same]
        outbox.write(_SILENCES, [*others, replace(silence, former_names=former)])


def clear_silences(outbox: Outbox, benchmark: str, metric: str | None, now: float) -> int:
    """End the benchmark's silence for this metric, or all of them for None. Returns how many ended."""
    with outbox.transaction():
        ended = [s for s in in_force(outbox, now) if s.is_about(benchmark) and metric in (None, s.metric)]
        outbox.write(_SILENCES, [each for each in outbox.read(_SILENCES) if each not in ended])
    return len(ended)


def withhold(
    outbox: Outbox,
    digest: Sequence[Notice],
    episodes: Sequence[Episode],
    now: float,
    recommended: Sequence[Recommended] = (),
) -> list[Notice]:
    """Hold back a new digest's silenced notices, and return those that may be sent.

    The latest notice about each silenced episode or recommendation is stored for `release`. The end of an
    episode is sent if its start was, with or without a silence.
    """
    silences, withheld = in_force(outbox, now), outbox.read(_WITHHELD)
    metrics: Facts = {episode.id: episode.metric for episode in episodes}
    metrics |= {each.id: each.metric for each in recommended}
    links = next((notice.facts for notice in digest if notice.kind == "link"), {})
    # The end of a decision tells of the fault too, and passes any silence.
    lapsed, to_send = {notice.benchmark for notice in digest if notice.kind in _LAPSES}, []
    for notice in digest:
        about = notice.episode_id or ""
        kept, metric = withheld.pop(about, None), about and metrics.get(about, notice.facts.get("metric"))
        was_heard = kept.was_heard if kept else notice.kind not in OPENING_KINDS
        if notice.kind in ENDING_KINDS:
            to_send += [notice] if was_heard else []
        elif notice.kind in _NEVER_SILENCED or not any(s.covers(notice.benchmark, metric) for s in silences):
            to_send.append(notice)
        elif about:
            was_heard |= notice.benchmark in lapsed
            text, name = notice.text, f"{printable(notice.benchmark or '')}: "
            if notice.kind == "worse" and not was_heard:
                text = f"{name}an alert opened during a silence. {text.removeprefix(name)}"
            withheld[about] = Withheld(
                notice.id, text, notice.domain, notice.benchmark, notice.owner, links, was_heard
            )
    outbox.write(_WITHHELD, withheld)
    return to_send if any(notice.is_news for notice in to_send) else []


def release(
    outbox: Outbox, episodes: Sequence[Episode], now: float, recommended: Sequence[Recommended] = ()
) -> list[Notice]:
    """Clear the withheld notices whose silence has ended. Returns a digest of what still holds.

    It has today's recommendations, and not those that the notices had when they were held back. A notice about
    none of `episodes` and `recommended` stays withheld.
    """
    silences, withheld = in_force(outbox, now), outbox.read(_WITHHELD)
    moment, due = datetime.fromtimestamp(now, UTC), []
    by_benchmark = {each.benchmark: each for each in recommended}

    def take(about: Episode | Recommended) -> Withheld | None:
        is_silenced = any(silence.covers(about.benchmark, about.metric) for silence in silences)
        return None if is_silenced else withheld.pop(about.id, None)

    def send(about: Episode | Recommended, kept: Withheld, kind: str, text: str, facts: Facts) -> None:
        notice_id, advice = f"{about.id}/{stable_id(kept.id)}", by_benchmark.get(about.benchmark)
        facts = kept.links | facts | {"recommendation": advice.recommendation if advice else None}
        due.append(Notice(notice_id, "", moment, kind, text, about.benchmark, kept.domain, kept.owner, facts))

    for episode in episodes:
        if episode.state == "open" and (kept := take(episode)):
            what, cause, *_ = f"{kept.text}\n".split("\n")
            if kept.benchmark:
                what = episode.benchmark + what.removeprefix(printable(kept.benchmark))
            what += (
                f" Its silence has ended, and it now stands at {beside(episode.value, episode.threshold)}."
            )
            metric = episode.metric if episode.cohort == "all" else None
            details = breach_details(by_benchmark.get(episode.benchmark), metric, cause)
            send(episode, kept, "unsilenced", as_lines(what, *details), facts_of(episode))
    # One that has gone stays withheld: it may return too soon to get a notice of its own.
    for each in recommended:
        if each.causes and (kept := take(each)):
            what = f"after a silence, the recommendation is {each.recommendation}"
            line = line_about(each, kept.domain, each.recommendation, what)
            send(each, kept, line.kind, as_lines(line.text, *line.details), {})
    outbox.write(_WITHHELD, withheld)
    # The notices come from several runs, so only the report is linked to.
    if report := next(filter(None, (notice.facts.get("report_url") for notice in due)), None):
        links: Facts = {"report_url": report}
        due.append(Notice(stable_id("link", due[0].id), "", moment, "link", link_text(links), facts=links))
    return as_digest(due)
