"""The steps from current results to scores, the four metrics, and each benchmark's status."""

from dataclasses import replace
from typing import Annotated

import numpy as np

from bq_assets.config.settings import Settings
from bq_assets.engine import Figures, Scope, Session, across, derived, rows_of, settings_sections
from bq_assets.engine.snapshots import CURRENT, MEASURED
from bq_assets.features.ingest.inputs import Entry, Matrix, Members, MetricOptions, Released
from bq_assets.features.quality.compute import cohort_rows, measure_cohorts, outline, quality_row, worst_first
from bq_assets.features.quality.inputs import DomainPeers, Scores
from bq_assets.features.quality.tables import (
    ESTIMATES,
    OUTLINES,
    OWN_COHORTS,
    Cohort,
    CohortQuality,
    FamilyCad,
    Outline,
    Quality,
    Score,
    StoredEstimate,
)
from bq_assets.metrics import Estimate, ScoreSample
from bq_assets.metrics.cad import family_cads, measure_cad
from bq_assets.metrics.cbrc import measure_cbrc
from bq_assets.metrics.ds import measure_ds
from bq_assets.metrics.quality import Metrics, assemble
from bq_assets.metrics.resampling import resample_scores

Cbrc = Annotated[list[StoredEstimate], rows_of(ESTIMATES["cbrc"])]
Ds = Annotated[list[StoredEstimate], rows_of(ESTIMATES["ds"])]
Cad = Annotated[list[StoredEstimate], rows_of(ESTIMATES["cad"])]
Bqs = Annotated[list[StoredEstimate], rows_of(ESTIMATES["bqs"])]


def scores(matrix: Matrix) -> list[Score | Outline]:
    """Each counted model's mean result."""
    benchmark = matrix.benchmark
    sizes = (~np.isnan(benchmark.results)).sum(axis=1).tolist()
    rows = zip(benchmark.models, benchmark.scores.tolist(), sizes, strict=True)
    means = [Score(model=m, benchmark=matrix.name, score=mean, n_items=n or None) for m, mean, n in rows]
    return [outline(matrix), *means]


def resampled(sample: Scores, matrix: Matrix, settings: MetricOptions) -> ScoreSample:
    """The scores, with the scores on each bootstrap resample of the items. Both list the models by name."""
    return replace(sample, resampled=resample_scores(matrix.benchmark, settings.resamples))


Resampled = Annotated[ScoreSample, derived(resampled, costly=True)]


def cbrc(
    domain: Annotated[dict[str, ScoreSample], across(Scope.DOMAIN, Resampled)], settings: MetricOptions
) -> list[StoredEstimate]:
    """The CBRC of every benchmark in one domain."""
    return [_stored(name, each) for name, each in measure_cbrc([*domain.values()], settings).items()]


def ds(sample: Scores, matrix: Matrix, settings: MetricOptions) -> list[StoredEstimate]:
    return [_stored(sample.name, measure_ds(resampled(sample, matrix, settings), settings))]


def cad(matrix: Matrix, members: Members, settings: MetricOptions) -> list[StoredEstimate | FamilyCad]:
    families = family_cads(matrix.benchmark, members, settings)
    return [
        _stored(matrix.name, measure_cad(matrix.benchmark, members, settings)),
        *(FamilyCad(benchmark=matrix.name, family=family, cad=value) for family, value in families.items()),
    ]


def bqs(cbrc: Cbrc, ds: Ds, cad: Cad, settings: MetricOptions) -> list[StoredEstimate]:
    """BQS, whose interval comes from the stored resamples of the other three metrics."""
    metrics = assemble(_estimate(cbrc), _estimate(ds), _estimate(cad), settings)
    return [_stored(ds[0].benchmark, replace(metrics.bqs, resamples=None))]


def own_quality(
    outlines: Annotated[list[Outline], rows_of(OUTLINES)],
    cbrc: Cbrc,
    ds: Ds,
    cad: Cad,
    bqs: Bqs,
    entry: Entry,
    settings: Annotated[Settings, settings_sections("thresholds", "metrics")],
) -> Quality:
    """One benchmark's row of `quality`, from its stored metrics."""
    return quality_row(outlines[0], Metrics(*map(_estimate, (cbrc, ds, cad, bqs))), entry, settings)


def quality(
    rows: Annotated[dict[str, Quality], across(Scope.SUITE, derived(own_quality, costly=True))],
) -> list[Quality]:
    """Every benchmark's row. The table is written whole, so that it lists the worst benchmark first."""
    return worst_first(rows.values())


def note_measured(session: Session) -> Figures:
    """Record that `quality` fits the current results, so that commands can read the two together."""
    MEASURED.write(session.db, CURRENT.read(session.db))
    return {}


def cohorts(
    matrix: Matrix,
    members: Members,
    released: Released,
    settings: Annotated[Settings, settings_sections("metrics", "cohorts")],
) -> list[Cohort]:
    """The benchmark among its recent models, and among its top ones. A change in its peers does not repeat this."""
    return measure_cohorts(matrix, members, released, settings)


def cohort_quality(
    own: Annotated[list[Cohort], rows_of(OWN_COHORTS)], peers: DomainPeers, settings: MetricOptions
) -> list[CohortQuality]:
    """The benchmark's metrics among its recent models, and among its top ones."""
    return cohort_rows(own, peers, settings)


def _stored(name: str, estimate: Estimate) -> StoredEstimate:
    """An estimate as the row that stores it."""
    resamples = None if estimate.resamples is None else estimate.resamples.tolist()
    return replace(StoredEstimate(benchmark=name, **vars(estimate)), resamples=resamples)


def _estimate(rows: list[StoredEstimate]) -> Estimate:
    """The estimate that a benchmark's one stored row holds."""
    [row] = rows
    resamples = np.array(row.resamples) if row.resamples else None
    return Estimate(row.value, row.low, row.high, row.reason, tuple(row.notes), resamples)
