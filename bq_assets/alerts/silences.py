"""Silences: for a while, a benchmark's notices go to the log alone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from bq_assets.alerts.ids import stable_id
from bq_assets.alerts.message import as_digest
from bq_assets.alerts.outbox import Outbox
from bq_assets.alerts.records import Episode, Notice
from bq_assets.wording import beside


@dataclass(frozen=True)
class Silence:
    benchmark: str
    # None for every metric.
    metric: str | None
    # Seconds since the epoch.
    until: float
    reason: str = ""

    def covers(self, benchmark: str | None, metric: str | None) -> bool:
        return self.benchmark == benchmark and self.metric in (None, metric)


def in_force(outbox: Outbox, now: float) -> list[Silence]:
    return [Silence(**fields) for fields in outbox.recall("silences", []) if fields["until"] > now]


def add_silence(outbox: Outbox, silence: Silence, now: float) -> None:
    """It replaces one for the same benchmark and metric."""
    with outbox.transaction():
        subject = (silence.benchmark, silence.metric)
        others = [each for each in in_force(outbox, now) if (each.benchmark, each.metric) != subject]
        outbox.remember("silences", [vars(each) for each in [*others, silence]])


def clear_silences(outbox: Outbox, benchmark: str, metric: str | None, now: float) -> int:
    """Ends the benchmark's silence for this metric, or with none all that it has. Gives how many."""
    with outbox.transaction():
        before = in_force(outbox, now)
        kept = [each for each in before if each.benchmark != benchmark or metric not in (None, each.metric)]
        outbox.remember("silences", [vars(each) for each in kept])
    return len(before) - len(kept)


def withhold(
    outbox: Outbox, digest: Sequence[Notice], episodes: Sequence[Episode], now: float
) -> list[Notice]:
    """What may be sent of a new digest. The last word on each silenced episode is kept for later."""
    silences, withheld = in_force(outbox, now), outbox.recall("withheld", {})
    metrics: dict[str | None, str] = {episode.id: episode.metric for episode in episodes}
    audible = []
    for notice in digest:
        # A rejected drop is lost data, which a known weakness of the benchmark does not excuse.
        if notice.kind == "rejected_drop" or not any(
            silence.covers(notice.benchmark, metrics.get(notice.episode_id)) for silence in silences
        ):
            audible.append(notice)
            withheld.pop(notice.episode_id, None)
        elif notice.episode_id:
            withheld[notice.episode_id] = {"id": notice.id, "text": notice.text, "domain": notice.domain}
    outbox.remember("withheld", withheld)
    return audible if any(notice.is_news for notice in audible) else []


def release(outbox: Outbox, episodes: Sequence[Episode], now: float) -> list[Notice]:
    """A digest of the episodes that outlasted their silence, or none."""
    silences, withheld = in_force(outbox, now), outbox.recall("withheld", {})
    moment, due = datetime.fromtimestamp(now, UTC), []
    for episode in episodes:
        if episode.id not in withheld or any(s.covers(episode.benchmark, episode.metric) for s in silences):
            continue
        kept = withheld.pop(episode.id)
        if episode.state == "open":
            first, *rest = kept["text"].split("\n")
            update = (
                f"Its silence has ended, and it now stands at {beside(episode.value, episode.threshold)}."
            )
            text = "\n".join([f"{first} {update}", *rest])
            notice = Notice(f"{episode.id}/{stable_id(kept['id'])}", "", moment, "unsilenced", text)
            due.append(replace(notice, benchmark=episode.benchmark, domain=kept["domain"]))
    outbox.remember("withheld", withheld)
    return as_digest(due)
