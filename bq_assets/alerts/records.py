"""The inputs and outputs of alerting."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Annotated, Literal, NamedTuple

from bq_assets.findings import Finding
from bq_assets.metrics.status import ROUNDING_ERROR

# The kinds of notice that tell of a recommendation, and not of a value.
RECOMMENDATION_KINDS = ("fix", "retire", "recommended", "corrected_advice")
# Those that are the first to tell of an episode, and those that tell of its end.
OPENING_KINDS = ("degraded", "redefined", "baseline", "corrected_below")
ENDING_KINDS = ("recovered", "closed", "corrected_away")
FACTS = ("metric", "cohort", "value", "threshold", "recommendation", "run_url", "report_url")
Facts = dict[str, str | float | None]


@dataclass(frozen=True)
class Recommended:
    """A benchmark's stored recommendation, with the findings that notices quote."""

    # It is to the notices of a `fix` or `retire` what an episode's id is to those of a breach.
    id: str
    benchmark: str
    recommendation: str
    reason: str
    next_step: str
    # The findings that make it `fix` or `retire`. Any other recommendation has none.
    causes: tuple[Finding, ...] = ()
    # By metric, the finding that says what a low value means here.
    explaining: Mapping[str, Finding] = field(default_factory=dict)

    @property
    def metric(self) -> str | None:
        """The metric that all its causes account for, if there is one. A silence of that metric covers it."""
        metrics = {each.explains for each in self.causes}
        return metrics.pop() if len(metrics) == 1 else None


@dataclass(frozen=True)
class Observation:
    """The current value of one metric, for one benchmark and cohort, beside its alert threshold."""

    benchmark: str
    domain: str | None
    metric: str
    cohort: str
    value: float | None
    low: float | None
    high: float | None
    threshold: float
    # How much of its change since the last run is due to edited settings, families or exclusions.
    settings_shift: float = 0.0
    # Why this value must not resolve an episode, such as a run that looks broken.
    hold: str | None = None
    # What moved it, as a sentence, and what to do about that, beside the recommendation's next step.
    cause: str | None = None
    advice: str | None = None
    # Why the value is null, as a sentence.
    why_null: str | None = None
    recommended: Recommended | None = None

    @property
    def explained_metric(self) -> str | None:
        """The metric, unless it is a cohort's: findings are about all models."""
        return self.metric if self.cohort == "all" else None


@dataclass(frozen=True)
class Correction:
    """One metric as it was stored, and as a new release computes it from the same files and settings."""

    benchmark: str
    domain: str | None
    metric: str
    cohort: str
    before: float | None
    after: float | None
    release: str = ""
    # Set if only one of the two releases finds this benchmark in the files.
    presence: Literal["new", "gone"] | None = None

    @property
    def change(self) -> float | None:
        return None if self.before is None or self.after is None else self.after - self.before

    @property
    def is_change(self) -> bool:
        """Whether the two values differ by more than rounding error."""
        return self.before != self.after if self.change is None else abs(self.change) > ROUNDING_ERROR


@dataclass(frozen=True)
class Episode:
    """One stretch of time in which a metric is below its threshold: a row of the `alerts` table."""

    id: Annotated[str, "The episode's stable id."]
    benchmark: Annotated[str, "The benchmark's name, after aliases."]
    metric: Annotated[str, "The metric that the rule watches."]
    cohort: Annotated[str, "The models that it is computed on."]
    state: Annotated[
        Literal["open", "resolved", "closed"], "open, resolved, or closed when its benchmark or rule is gone."
    ]
    value: Annotated[float, "The metric's last known value in the episode."]
    threshold: Annotated[float, "The threshold that it is held to."]
    opened_at: Annotated[datetime, "When a run first found the breach."]
    resolved_at: Annotated[datetime | None, "When it was resolved or closed."]
    # It is adjusted for settings edited since. A further fall is measured from it.
    announced_value: Annotated[float, "The value that was last announced."]


def subject(record: Observation | Correction | Episode) -> str:
    """What an episode is about. Only one episode about a subject is open at a time."""
    return subject_of(record.metric, record.cohort, record.benchmark)


def subject_of(metric: str, cohort: str, benchmark: str) -> str:
    return f"{metric} {cohort} {benchmark}"


def facts_of(record: Observation | Episode) -> Facts:
    return {name: getattr(record, name) for name in ("metric", "cohort", "value", "threshold")}


class Details(NamedTuple):
    """What a notice says after what happened. Any of it may be empty."""

    cause: str = ""
    # What the breach means for this benchmark.
    meaning: str = ""
    recommendation: str = ""
    # The recommendation's next step, and any that follows from the cause.
    next_step: str = ""
    other_step: str = ""


@dataclass(frozen=True)
class Extra:
    """News that is no ordinary change of an episode, such as a "rejected_drop". Its text must stand alone."""

    kind: str
    text: str
    benchmark: str | None = None
    domain: str | None = None
    details: Details = field(default_factory=Details)
    # The episode or the recommendation that it is about, if any.
    episode_id: str | None = None
    facts: Facts = field(default_factory=dict, hash=False)


@dataclass(frozen=True)
class Notice:
    """One piece of news for the user. Notices that share a digest id are sent as one message, a digest."""

    id: str
    digest_id: str
    created_at: datetime
    # Such as "degraded", "recovered" or "failed_run".
    kind: str
    # What happened, and then a line for each of its details. They are sent as one.
    text: str
    benchmark: str | None = None
    domain: str | None = None
    # The benchmark's owner in benchmarks.csv.
    owner: str | None = None
    # What it says, for programs: any of the `FACTS`.
    facts: Facts = field(default_factory=dict, hash=False)

    @property
    def what(self) -> str:
        return self.text.partition("\n")[0]

    @property
    def details(self) -> Details:
        return Details(*self.text.split("\n")[1:])

    @property
    def episode_id(self) -> str | None:
        """The episode or recommendation that this is about, if any. Such a notice has the id "<its id>/<suffix>"."""
        return self.id.rpartition("/")[0] or None

    @property
    def is_news(self) -> bool:
        """False for a link, a summary or word of a delay, which is only sent along with other notices."""
        return self.kind not in ("link", "summary", "delay")


@dataclass(frozen=True)
class Failure:
    """Why one attempt to send a digest failed."""

    # Safe to show: it never quotes the URL.
    reason: str
    # The service objected to the request itself, so waiting may not help.
    is_refusal: bool = False
