"""The steps that test each benchmark's agreement with itself, and with the others."""

from typing import Annotated

from bq_assets.engine import Scope, across, derived, rows_of
from bq_assets.features.agreement.reliability import split_half
from bq_assets.features.agreement.study import Method, Study
from bq_assets.features.agreement.tables import AGREEMENT_PAIRS, RELIABILITIES, Agreement, Reliability
from bq_assets.features.ingest.inputs import Declarations, Matrix, MetricOptions, Names
from bq_assets.features.quality.inputs import AllScores
from bq_assets.warehouse.table import Batch


def reliability(matrix: Matrix, settings: MetricOptions) -> list[Reliability]:
    """The benchmark's split-half agreement with itself, by each kind of correlation."""
    found = split_half(matrix.benchmark, settings.tie)
    return [Reliability(benchmark=matrix.name, kendall=found["kendall"], pearson=found["pearson"])]


def overlaps(names: Names, config: Declarations) -> dict[str, list[str]]:
    """For each aggregate, the benchmarks that it holds or is held by."""
    return {
        name: [other for other in names if other != name and config.overlap(name, other)]
        for name in names
        if config.benchmark(name).parts
    }


def agreement(
    samples: AllScores,
    overlapping: Annotated[dict[str, list[str]], derived(overlaps)],
    reliabilities: Annotated[dict[str, list[Reliability]], across(Scope.SUITE, rows_of(RELIABILITIES))],
    settings: MetricOptions,
) -> list[Agreement | Batch]:
    """Every benchmark's agreement with the others together, and with each of them."""
    study = Study(samples, overlapping, [row for [row] in reliabilities.values()], Method(), settings.tie)
    return [*study.rows, Batch(AGREEMENT_PAIRS, study.all_pairs)]
