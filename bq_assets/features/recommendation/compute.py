"""Gathering every feature's findings. `run`, `score` and past days all come here, so they cannot disagree."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from bq_assets.config.settings import MetricSettings
from bq_assets.features.items.findings import Doubts, doubts_of, item_findings
from bq_assets.features.leakage.findings import leakage_findings, thin_leaks
from bq_assets.features.leakage.tables import Leak
from bq_assets.features.quality.errored_trials import error_findings
from bq_assets.features.quality.findings import (
    broken_run_findings,
    inversion_finding,
    inversions_of,
    peer_findings,
)
from bq_assets.features.quality.tables import Quality
from bq_assets.features.recommendation.advice import Advice
from bq_assets.features.recommendation.overlaps import reconciled
from bq_assets.features.recommendation.rule import recommend
from bq_assets.features.saturation.compute import MIN_MODELS
from bq_assets.features.saturation.findings import saturation_findings
from bq_assets.features.saturation.score_words import span_of
from bq_assets.features.training.compute import Assessment, assess
from bq_assets.features.training.findings import training_findings
from bq_assets.findings import Finding
from bq_assets.metrics import Benchmark, Member, ResultMatrix, ScoreSample
from bq_assets.metrics.cbrc import PeerTau, peer_taus
from bq_assets.metrics.gaps import gap_between, scale_fault


@dataclass(frozen=True)
class Examination:
    """What a benchmark's own results show."""

    findings: Sequence[Finding]
    # The reason to keep it, if nothing counts against it.
    merit: str
    lower_is_better: bool = False


@dataclass(frozen=True)
class Corroboration:
    """How well the other benchmarks' scores bear out a benchmark's leaks and its low CBRC."""

    thin_leaks: Sequence[Leak]
    # Empty unless CBRC is below its threshold.
    taus: Sequence[PeerTau]


def examine(
    matrix: ResultMatrix,
    breaches: Mapping[str, float],
    members: Mapping[str, Member],
    settings: MetricSettings,
    doubts: Doubts | None = None,
) -> Examination:
    """`breaches` holds the benchmark's DS and CAD, each only if it is below its threshold.

    The items are audited here, unless their `doubts` are given.
    """
    training = assess(matrix)
    findings = list(_own_findings(matrix, breaches, members, settings, training, doubts or doubts_of(matrix)))
    return Examination(
        findings,
        f"{_merit(matrix.benchmark, training)}, and nothing found counts against it.",
        matrix.benchmark.lower_is_better,
    )


def corroborate(
    quality: Quality,
    leaks: Sequence[Leak],
    suite: Mapping[str, ScoreSample],
    domain: Collection[str],
    members: Mapping[str, Member],
    settings: MetricSettings,
) -> Corroboration:
    """`suite` holds every benchmark's scores, and `domain` names those of this one's domain."""
    sample = suite[quality.benchmark]
    peers = [suite[name] for name in domain] if "cbrc" in quality.breaches(settings.low_cbrc) else []
    return Corroboration(
        thin_leaks(leaks, sample, suite.values(), members), peer_taus(sample, peers, settings)
    )


def advise(
    own: Examination,
    quality: Quality,
    leaks: Sequence[Leak],
    models: Sequence[str],
    members: Mapping[str, Member],
    settings: MetricSettings,
    support: Corroboration,
) -> Advice:
    """Add what the other benchmarks show of this one, and apply the rule."""
    found = [
        *own.findings,
        *leakage_findings(leaks, models, members, support.thin_leaks, lower_is_better=own.lower_is_better),
        *peer_findings(quality, settings.low_cbrc, support.taus),
    ]
    breaches = {metric: quality.values[metric] or 0 for metric in quality.breaches(settings.low_cbrc)}
    findings = reconciled(found, breaches)
    return Advice(recommend(quality.benchmark, findings, own.merit), findings)


def _own_findings(
    matrix: ResultMatrix,
    breaches: Mapping[str, float],
    members: Mapping[str, Member],
    settings: MetricSettings,
    training: Assessment,
    doubts: Doubts,
) -> Iterator[Finding]:
    yield from matrix.remarks.findings
    yield from error_findings(matrix, members, breaches.get("cad"), settings.tie)
    yield from broken_run_findings(matrix, members)
    yield from saturation_findings(matrix, breaches.get("ds"), is_followed=training.n_sure > 0)
    if "cad" in breaches and (report := inversions_of(matrix, members, settings)):
        yield inversion_finding(matrix.name, report, has_answers=matrix.answers is not None)
    yield from item_findings(matrix, doubts)
    yield from training_findings(training)


def _merit(benchmark: Benchmark, training: Assessment) -> str:
    """What speaks for it, as a clause. It claims to tell models apart only where a test shows that."""
    scores, models = benchmark.scores, f"{len(benchmark.models):,} models"
    if len(scores) < MIN_MODELS and training.n_sure:
        return f"Its score improves over {training.n_sure:,} checkpoints of training"
    if not len(scores):
        return "It has no scores"
    if scale_fault(benchmark):
        return f"Its {models} score {span_of(benchmark)} on an open scale"
    gap = gap_between(benchmark, int(scores.argmax()), int(scores.argmin()))
    if gap and gap.is_real(len(scores) - 1):
        return f"It tells {models} apart, {span_of(benchmark)}"
    return f"Its {models} score {span_of(benchmark)}"
