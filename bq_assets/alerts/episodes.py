"""When an episode opens and ends. No I/O, and no clock but the one passed in."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal

from bq_assets.alerts.ids import stable_id
from bq_assets.alerts.records import Episode, Observation
from bq_assets.metrics.status import is_below


@dataclass(frozen=True)
class Change:
    """An episode as it should now be stored. With no kind, there is nothing to tell."""

    episode: Episode
    kind: Literal["degraded", "recovered", "closed"] | None
    observation: Observation | None


def advance(
    episodes: Sequence[Episode], observations: Sequence[Observation], now: datetime, margin: float = 0.02
) -> list[Change]:
    """What the observations change, given every stored episode, past ones included."""
    observed = {_subject(observation): observation for observation in observations}
    ongoing = {_subject(episode): episode for episode in episodes if episode.state == "open"}
    earlier = Counter(_subject(episode) for episode in episodes)
    changes = [
        _follow(ongoing[subject], observed.get(subject), now, margin)
        if subject in ongoing
        else _open(observed[subject], earlier[subject] + 1, now)
        for subject in sorted(observed.keys() | ongoing.keys())
    ]
    return [change for change in changes if change]


def _subject(record: Episode | Observation) -> tuple[str, str, str]:
    return record.benchmark, record.metric, record.cohort


def _open(seen: Observation, ordinal: int, now: datetime) -> Change | None:
    if seen.value is None or math.isnan(seen.value) or not is_below(seen.value, seen.threshold):
        return None
    episode = Episode(
        id=f"{stable_id(*_subject(seen), length=12)}-{ordinal}",
        benchmark=seen.benchmark,
        metric=seen.metric,
        cohort=seen.cohort,
        state="open",
        value=seen.value,
        threshold=seen.threshold,
        opened_at=now,
        resolved_at=None,
        announced_value=seen.value,
    )
    return Change(episode, "degraded", seen)


def _follow(episode: Episode, seen: Observation | None, now: datetime, margin: float) -> Change | None:
    if seen is None:
        return Change(replace(episode, state="closed", resolved_at=now), "closed", None)
    if seen.value is None or math.isnan(seen.value):
        return None
    current = replace(episode, value=seen.value, threshold=seen.threshold)
    # Judged by the stricter of the two thresholds: moving the bar is no recovery.
    if not is_below(seen.value, max(episode.threshold, seen.threshold) + margin):
        return Change(replace(current, state="resolved", resolved_at=now), "recovered", seen)
    if seen.threshold < episode.threshold and not is_below(seen.value, seen.threshold):
        return Change(replace(current, state="closed", resolved_at=now), "closed", seen)
    return None if current == episode else Change(current, None, seen)
