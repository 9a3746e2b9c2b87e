"""From matrices to the rows of `quality` and `cohort_quality`. `score`, `run` and past days all come here."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from itertools import starmap
from typing import Any

import numpy as np

from bq_assets.config.settings import MetricSettings, Settings, Thresholds
from bq_assets.features.quality.broken_runs import broken_runs, stray_scores
from bq_assets.features.quality.cohorts import COHORTS, cohort_models
from bq_assets.features.quality.tables import Cohort, CohortQuality, Outline, Quality
from bq_assets.grouping import grouped
from bq_assets.intake.catalog.entries import BenchmarkEntry
from bq_assets.intake.project import Config
from bq_assets.metrics import Estimate, Member, ResultMatrix, ScoreSample
from bq_assets.metrics.cad import measure_cad
from bq_assets.metrics.cbrc import Peers, measure_cbrc
from bq_assets.metrics.ds import measure_ds
from bq_assets.metrics.quality import Metrics, assemble
from bq_assets.metrics.resampling import sample_scores
from bq_assets.metrics.status import WORST_FIRST, is_below, status_of
from bq_assets.wording import listing, printable
from bq_assets.workers import Workers

SYMPTOMS = {
    "ds": "models score too much alike",
    "cad": "small models beat larger siblings",
    "cbrc": "ranks models unlike its peers",
}


@dataclass(frozen=True)
class Measured:
    """All that is kept of a benchmark until its peers have been measured too."""

    outline: Outline
    sample: ScoreSample
    ds: Estimate
    cad: Estimate


def outline(matrix: ResultMatrix) -> Outline:
    """The benchmark's size, its repeats and missing results, and the notes on how it was read."""
    benchmark = matrix.benchmark
    from_items = ~np.isnan(benchmark.results).all(axis=1)
    repeats = [run.repeats for run in matrix.runs if run.counted and run.reported is None]
    broken = [f"{model} ({why})" for model, why in broken_runs(matrix).items()]
    notes = [f"Looks broken, and resolves no alert: {listing(broken, 3)}."] if broken else []
    notes += [*matrix.remarks.warnings, *matrix.remarks.notes]
    if repeats and max(repeats) >= 1.5:
        span = " to ".join(
            dict.fromkeys(f"{n:.2g}" if n < 10 else f"{n:.0f}" for n in (min(repeats), max(repeats)))
        )
        notes.append(f"Results are means of {span} repeats, which raises CAD.")
    return Outline(
        benchmark=matrix.name,
        n_models=len(benchmark.models),
        n_items=len(benchmark.items) or benchmark.declared_items,
        n_repeats=float(np.mean(repeats)) if repeats else None,
        n_missing=int(np.isnan(benchmark.results[from_items]).sum()) if repeats else None,
        notes=notes,
        has_broken_run=bool(broken or stray_scores(matrix)),
    )


def measure(matrix: ResultMatrix, members: Mapping[str, Member], settings: MetricSettings) -> Measured:
    """All that can be measured of a benchmark without its peers."""
    sample = sample_scores(matrix.benchmark, settings)
    cad = measure_cad(matrix.benchmark, members, settings)
    return Measured(outline(matrix), sample, measure_ds(sample, settings), cad)


def peer_groups(names: Iterable[str], config: Config) -> list[list[str]]:
    """The benchmarks of each domain."""
    return list(grouped((config.benchmark(name).domain, name) for name in names).values())


def quality_rows(
    measured: Mapping[str, Measured], config: Config, workers: Workers | None = None
) -> list[Quality]:
    """Add CBRC to what was measured of each benchmark alone. The worst benchmark comes first."""
    settings = config.settings
    groups = peer_groups(measured, config)
    domains = (([measured[name].sample for name in peers], settings.metrics) for peers in groups)
    rows = []
    for domain in workers.map(measure_cbrc, domains) if workers else starmap(measure_cbrc, domains):
        for name, cbrc in domain.items():
            own = measured[name]
            metrics = assemble(cbrc, own.ds, own.cad, settings.metrics)
            rows.append(quality_row(own.outline, metrics, config.benchmark(name), settings))
    return worst_first(rows)


def thresholds_of(entry: BenchmarkEntry, settings: Settings) -> Thresholds:
    """A benchmark's own thresholds, or else the usual ones."""
    own = {"ds": entry.min_ds, "cad": entry.min_cad}
    return settings.thresholds.model_copy(update={m: value for m, value in own.items() if value is not None})


def breaches_of(ds: float | None, cad: float | None, min_ds: float, min_cad: float) -> dict[str, float]:
    """DS and CAD by name, each only if it is below its threshold."""
    pairs = {"ds": (ds, min_ds), "cad": (cad, min_cad)}
    return {
        metric: value for metric, (value, bar) in pairs.items() if value is not None and is_below(value, bar)
    }


def quality_row(outlined: Outline, metrics: Metrics, entry: BenchmarkEntry, settings: Settings) -> Quality:
    """A benchmark's row of `quality`, with its status under its own thresholds or else the usual ones."""
    thresholds = thresholds_of(entry, settings)
    notes = [*_null_notes(metrics), *(note for each in metrics for note in each.notes), *outlined.notes]
    row = Quality(
        benchmark=outlined.benchmark,
        domain=entry.domain,
        **_columns(metrics),
        n_models=outlined.n_models,
        n_items=outlined.n_items,
        status=status_of(metrics.ds.value, metrics.cad.value, thresholds),
        notes="\n".join(map(printable, notes)) or None,
        finding=None,
        n_repeats=outlined.n_repeats,
        n_missing=outlined.n_missing,
        min_ds=thresholds.ds,
        min_cad=thresholds.cad,
    )
    breaches = row.breaches(settings.metrics.low_cbrc)
    finding = "; ".join(f"{m.upper()} below {bar:g}: {SYMPTOMS[m]}" for m, bar in breaches.items())
    return replace(row, finding=finding or None)


def measure_cohorts(
    matrix: ResultMatrix, members: Mapping[str, Member], released: Mapping[str, date], settings: Settings
) -> list[Cohort]:
    """The benchmark measured again, without its peers, on its recent models and on its top ones."""
    cohorts = []
    for cohort in COHORTS:
        some = matrix.among(set(cohort_models(matrix, cohort, released, settings)))
        ds = measure_ds(sample_scores(some, settings.metrics), settings.metrics)
        cad = measure_cad(some, members, settings.metrics)
        cohorts.append(
            Cohort(
                benchmark=matrix.name,
                cohort=cohort,
                models=list(some.models),
                scores=some.scores.tolist(),
                ds=[ds.value, ds.low, ds.high],
                cad=[cad.value, cad.low, cad.high],
                ds_reason=ds.reason,
                cad_reason=cad.reason,
            )
        )
    return cohorts


def cohort_rows(cohorts: Iterable[Cohort], peers: Peers, settings: MetricSettings) -> list[CohortQuality]:
    """Add CBRC and BQS to what was measured of each cohort. `peers` holds their benchmarks too."""
    rows = []
    for own in cohorts:
        whole = peers.samples[peers.rows[own.benchmark]]
        sample = replace(whole, models=tuple(own.models), scores=np.array(own.scores), resampled=None)
        ds = Estimate(own.ds[0], own.ds[1], own.ds[2], own.ds_reason)
        cad = Estimate(own.cad[0], own.cad[1], own.cad[2], own.cad_reason)
        metrics = assemble(peers.cbrc(sample, settings), ds, cad, settings)
        notes = "\n".join(_null_notes(metrics)) or None
        if own.cohort == "recent" and not own.models:
            notes = "No model has a date: give `released` in models.csv, or date the drops."
        row = partial(CohortQuality, benchmark=own.benchmark, cohort=own.cohort, n_models=len(own.models))
        rows.append(row(**_columns(metrics), models=own.models, notes=notes))
    return rows


def worst_first(rows: Iterable[Quality]) -> list[Quality]:
    """By status, then by whether anything is wrong, then by how near DS or CAD is to its threshold."""

    def badness(row: Quality) -> tuple[int, bool, float, str]:
        pairs = ((row.ds, row.min_ds), (row.cad, row.min_cad))
        margins = [value / threshold for value, threshold in pairs if value is not None and threshold]
        return WORST_FIRST.index(row.status), not row.finding, min(margins, default=0), row.benchmark

    return sorted(rows, key=badness)


def _null_notes(metrics: Metrics) -> list[str]:
    """A sentence for each null metric that says why it is null."""
    return [
        f"{name.upper()} is null: {each.reason}." for name, each in metrics._asdict().items() if each.reason
    ]


def _columns(metrics: Metrics) -> dict[str, Any]:
    """The metrics as keyword arguments for the columns of `Estimates`."""
    return {
        metric + end: value
        for metric, estimate in metrics._asdict().items()
        for end, value in (("", estimate.value), ("_low", estimate.low), ("_high", estimate.high))
    }
