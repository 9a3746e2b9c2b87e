"""What a decision covers, and when a benchmark is worse than that. No I/O, and no clock."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from bq_assets.alerts.episodes import resolving_at
from bq_assets.config.settings import AlertSettings
from bq_assets.features.quality.tables import Quality
from bq_assets.findings import Finding, Weight
from bq_assets.metrics.quality import METRICS
from bq_assets.metrics.status import is_below
from bq_assets.wording import beside

# These name the models that happen to lead or to be outvoted, which change while the cause stays.
_OF_THE_WHOLE_BENCHMARK = ("saturated", "inverted", "mixed_keys", "at_chance", "too_little_data")


class Cause(NamedTuple):
    """One finding that is enough to decide a recommendation."""

    kind: str
    model: str = ""


@dataclass(frozen=True)
class Level:
    """A metric or a signal, with the threshold that it is held to."""

    metric: str
    cohort: str
    value: float | None
    threshold: float
    # False if only an alert rule holds it to this threshold.
    is_usual: bool = True
    # True if it was accepted below its threshold, and this is the value to which it recovered later.
    has_recovered: bool = False

    @property
    def name(self) -> str:
        metric = self.metric.upper() if self.metric in METRICS else self.metric
        return metric if self.cohort == "all" else f"{metric} of the {self.cohort} models"

    @property
    def subject(self) -> str:
        return self.name if self.is_usual else f"rule on {self.name}"


@dataclass(frozen=True)
class Standing:
    """What is known against a benchmark at one time."""

    levels: list[Level]
    causes: list[Cause]


def usual_levels(row: Quality) -> list[Level]:
    return [Level("ds", "all", row.ds, row.min_ds), Level("cad", "all", row.cad, row.min_cad)]


def causes_among(findings: Iterable[Finding]) -> list[Cause]:
    """Every decisive finding, whichever of them gives the recommendation."""
    return [
        Cause(each.kind, model)
        for each in findings
        if each.weight is Weight.DECISIVE
        for model in (() if each.kind in _OF_THE_WHOLE_BENCHMARK else each.models) or [""]
    ]


def after_recoveries(covered: Standing, now: Standing, margin: float) -> Standing:
    """What is still covered. A breach that has ended is not, since the team was told that it is over."""
    today = {level.subject: level for level in now.levels}

    def kept(then: Level) -> Level:
        level = today.get(then.subject)
        if not (level and level.value is not None and is_below(then.value, then.threshold)):
            return then
        # As for an alert, lowering a threshold is no recovery.
        goal = resolving_at(level.metric, max(then.threshold, level.threshold), margin)
        return then if is_below(level.value, goal) else replace(level, has_recovered=True)

    return replace(covered, levels=[*map(kept, covered.levels)])


def worsenings(
    covered: Standing,
    now: Standing,
    settings: AlertSettings,
    model_names: Mapping[str, str],
    found_before: Collection[str] = (),
) -> dict[str, str]:
    """A clause for each way in which the benchmark is worse, by its subject.

    `found_before` holds the last run's subjects. Those must recover fully, so that noise cannot flip them.
    """
    then = {level.subject: level for level in covered.levels}
    falls = {
        level.subject: _fall(then[level.subject], level, settings, was_worse=level.subject in found_before)
        for level in now.levels
    }
    known = {Cause(kind, model_names.get(model, model)) for kind, model in covered.causes}
    return {name: text for name, text in falls.items() if text} | dict(_new_causes(now.causes, known))


def _fall(then: Level, now: Level, settings: AlertSettings, *, was_worse: bool) -> str | None:
    margin, value = settings.resolve_margin, now.value
    if value is None:
        return f"{now.name} fell, and can no longer be computed" if was_worse else None
    if not is_below(value, resolving_at(now.metric, now.threshold, margin) if was_worse else now.threshold):
        return None
    below = f"{now.name} {beside(value, now.threshold)} is below {now.threshold:g}"
    if then.value is None:
        return below if is_below(value, now.threshold) else f"{now.name} is barely above {now.threshold:g}"
    if is_below(then.value, then.threshold):
        # Agreement is a z-score, which moves by more than `worse_by` on noise alone.
        fall, least = 0.0 if now.metric == "agreement" else then.value - value, settings.worse_by
    else:
        fall, least = (then.value - then.threshold) - (value - now.threshold), margin
    if not is_below(0, fall) or (is_below(fall, least) and not was_worse):
        return None
    if not is_below(value, then.value):
        return f"the threshold of {now.name} rose to {now.threshold:g}"
    return f"{now.name} fell from {beside(then.value, value)} to {beside(value, then.value)}"


def _new_causes(causes: Iterable[Cause], known: Collection[Cause]) -> Iterator[tuple[str, str]]:
    for cause in causes:
        if cause not in known:
            subject = f"{cause.kind} ({cause.model})" if cause.model else cause.kind
            yield subject, f"the finding {subject} is new"
