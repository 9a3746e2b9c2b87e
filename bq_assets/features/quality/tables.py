"""The tables of scores, of the four metrics, and of each benchmark's status."""

from typing import Annotated

from bq_assets.metrics import Estimate
from bq_assets.metrics.quality import METRICS, Values
from bq_assets.metrics.status import certainty, is_below
from bq_assets.warehouse.table import BenchmarkName, ModelName, Record, Table
from bq_assets.wording import beside

MEANINGS = {
    "cbrc": "Cross-benchmark ranking consistency: the mean Kendall tau-b with the domain's other benchmarks",
    "ds": "Discriminability score: how well it tells models apart",
    "cad": "Capability alignment deviation: 1 if no smaller model of a family beats a larger one on any item",
    "bqs": "Benchmark quality score: a weighted sum of the other three",
}
_VALUE = {metric: f"{meaning}. If null, notes says why." for metric, meaning in MEANINGS.items()}


class Score(Record):
    """One row for each model that counts on a benchmark."""

    model: ModelName
    benchmark: BenchmarkName
    score: Annotated[float, "Higher is better. From 0 to 1, unless the scale is open or unclear."]
    n_items: Annotated[int | None, "The results behind it; null for a leaderboard's score."]


class Outline(Record):
    """What `quality` says of a benchmark apart from its metrics."""

    benchmark: str
    n_models: int
    n_items: int | None
    n_repeats: float | None
    n_missing: int | None
    notes: list[str]
    has_broken_run: bool


class MetricValue(Record):
    """One metric of one benchmark."""

    benchmark: BenchmarkName
    value: Annotated[float | None, "The metric. If null, reason says why."]
    low: Annotated[float | None, "The low end of its bootstrap interval."]
    high: Annotated[float | None, "The high end of its bootstrap interval."]
    reason: Annotated[str | None, "Why the value is null."]


class StoredEstimate(MetricValue):
    """One metric of one benchmark, with the resamples from which BQS gets its interval."""

    notes: list[str]
    resamples: list[float] | None


class FamilyCad(Record):
    benchmark: str
    family: str
    cad: float


class Estimates(Record):
    """The columns of the four metrics and their intervals."""

    cbrc: Annotated[float | None, _VALUE["cbrc"]]
    ds: Annotated[float | None, _VALUE["ds"]]
    cad: Annotated[float | None, _VALUE["cad"]]
    bqs: Annotated[float | None, _VALUE["bqs"]]
    cbrc_low: Annotated[float | None, "The low end of the bootstrap interval of cbrc."]
    cbrc_high: Annotated[float | None, "The high end of the bootstrap interval of cbrc."]
    ds_low: Annotated[float | None, "The low end of the bootstrap interval of ds."]
    ds_high: Annotated[float | None, "The high end of the bootstrap interval of ds."]
    cad_low: Annotated[float | None, "The low end of the bootstrap interval of cad."]
    cad_high: Annotated[float | None, "The high end of the bootstrap interval of cad."]
    bqs_low: Annotated[float | None, "The low end of the bootstrap interval of bqs."]
    bqs_high: Annotated[float | None, "The high end of the bootstrap interval of bqs."]

    def estimate(self, metric: str) -> Estimate:
        return Estimate(*(getattr(self, metric + end) for end in ("", "_low", "_high")))

    @property
    def values(self) -> Values:
        return {metric: getattr(self, metric) for metric in METRICS}


class _InDomain(Record):
    benchmark: BenchmarkName
    domain: Annotated[
        str | None, "Its domain in benchmarks.csv. Benchmarks without one are each other's peers."
    ]


# A record's columns start with those of its last base.
class Quality(Estimates, _InDomain):
    """One row for each benchmark."""

    n_models: Annotated[int, "The models that count."]
    n_items: Annotated[int | None, "The size of the item set; for a leaderboard, as declared, else null."]
    status: Annotated[str, "degraded, healthy, partial (one of DS and CAD is null) or unknown (both are)."]
    notes: Annotated[str | None, "Why a value is null, and what else to know. One note a line."]
    finding: Annotated[str | None, "What is wrong, in words; null if nothing is."]
    n_repeats: Annotated[float | None, "Repeats behind a result, on average. More repeats raise CAD."]
    n_missing: Annotated[int | None, "Results in the item set that counted models lack."]
    min_ds: Annotated[float, "The threshold that DS is held to."]
    min_cad: Annotated[float, "The threshold that CAD is held to."]

    def thresholds(self, low_cbrc: float) -> dict[str, float]:
        return {"ds": self.min_ds, "cad": self.min_cad, "cbrc": low_cbrc}

    def breaches(self, low_cbrc: float) -> dict[str, float]:
        """The metrics that are too low, each with its threshold."""
        return {m: bar for m, bar in self.thresholds(low_cbrc).items() if is_below(self.values[m], bar)}

    def breach_in_words(self, metric: str, threshold: float) -> str:
        """A clause such as "DS 0.12 is below 0.2 (clear)"."""
        value, high = beside(self.values[metric] or 0, threshold), self.estimate(metric).high
        return f"{metric.upper()} {value} is below {threshold:g} ({certainty(high, threshold)})"

    @property
    def note_lines(self) -> list[str]:
        return self.notes.split("\n") if self.notes else []

    @property
    def null_notes(self) -> dict[str, str]:
        """The note that says why each null metric is null. These notes come first, in the metrics' order."""
        nulls = (metric for metric, value in self.values.items() if value is None)
        return dict(zip(nulls, self.note_lines, strict=False))


class _InCohort(Record):
    benchmark: BenchmarkName
    cohort: Annotated[str, "recent (by release date, else by first result) or frontier (by score)."]


class CohortQuality(Estimates, _InCohort):
    """One row for each benchmark and cohort of its models."""

    n_models: Annotated[int, "The size of the cohort."]
    models: Annotated[list[str], "Its models."]
    notes: Annotated[str | None, "Why a value is null."]


class Cohort(_InCohort):
    """All of a row of `cohort_quality` that does not depend on the benchmark's peers."""

    models: list[str]
    scores: list[float]
    # Each holds the value and the two ends of its interval.
    ds: list[float | None]
    cad: list[float | None]
    ds_reason: str | None
    cad_reason: str | None


OWN_COHORTS = Table("internal.cohorts", Cohort)
SCORES, OUTLINES = Table("scores", Score), Table("internal.outlines", Outline)
ESTIMATES = {metric: Table(f"internal.{metric}", StoredEstimate) for metric in METRICS}
METRIC_VIEWS = {
    metric: Table(
        metric,
        MetricValue,
        f"SELECT benchmark, value, low, high, reason FROM internal.{metric}",
        f"One row for each benchmark. {MEANINGS[metric]}.",
    )
    for metric in METRICS
}
FAMILY_CADS = Table("internal.family_cads", FamilyCad)
QUALITY, COHORT_QUALITY = Table("quality", Quality), Table("cohort_quality", CohortQuality)
