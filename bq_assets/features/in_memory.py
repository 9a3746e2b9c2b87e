"""The numbers straight from files: no Dagster, and nothing stored."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from bq_assets.assumptions import Assumption
from bq_assets.config.settings import MetricSettings, Thresholds
from bq_assets.errors import InputError
from bq_assets.features.decisions.tables import Decided
from bq_assets.features.ingest.files import Progress, fresh_admission
from bq_assets.features.ingest.held_facts import hold_facts
from bq_assets.features.quality.compute import Measured, breaches_of, measure, quality_rows, thresholds_of
from bq_assets.features.quality.tables import Quality
from bq_assets.features.recommendation.advice import Advice
from bq_assets.intake.catalog.roster import Roster
from bq_assets.intake.discovery.files import Found
from bq_assets.intake.gate.admission import Accepted, Admission
from bq_assets.intake.gate.changed_files import Examined
from bq_assets.intake.gate.inspection import within_limits
from bq_assets.intake.project import Config, Project
from bq_assets.intake.results.assumed import all_assumptions
from bq_assets.intake.results.fact_store import FactStore, Source
from bq_assets.metrics.matrix import Remarks
from bq_assets.readers.rows import Reading
from bq_assets.workers import Workers, open_workers

# `--metrics-only` starts sooner without the code behind the findings, so that is imported where it is used.
if TYPE_CHECKING:
    from bq_assets.features.recommendation.suite import ExaminedBenchmark


@dataclass(frozen=True)
class Scored:
    """The rows of `quality`, with the reason for each rejected file, and what was said or assumed in reading."""

    rows: list[Quality]
    rejections: list[str]
    warnings: list[str]
    assumptions: list[Assumption]
    # By benchmark. Empty if only the metrics were asked for.
    advice: dict[str, Advice]
    facts: FactStore = field(repr=False, compare=False)


def score_files(
    files: Sequence[Found],
    config: Config,
    progress: Progress = lambda text: None,
    *,
    metrics_only: bool = False,
    drops_of: Project | None = None,
) -> Scored:
    """Read and measure these files in memory. Raises InputError if they hold no result.

    If they are the `drops_of` a data directory, what has been withdrawn there is left out.
    """
    warehouse_dir = drops_of.warehouse_dir if drops_of and drops_of.warehouse_dir.is_dir() else None

    def score(*, skims_parts: bool) -> Scored | None:
        admission = fresh_admission(config, progress)
        admission.examiner.skims_parts = skims_parts
        batches = admission.admit_files(files)
        if warehouse_dir:
            # This loads DuckDB, which would slow each `score`.
            from bq_assets.features.ingest.withdrawal import without_withdrawn

            batches = without_withdrawn(admission, batches, warehouse_dir)
        with open_workers(config.settings) as admission.workers:
            scored = _score(
                admission, batches, config, admission.workers, progress, metrics_only=metrics_only
            )
        return None if admission.has_unproven_copy() else scored

    scored = score(skims_parts=not warehouse_dir) or score(skims_parts=False)
    assert scored
    return scored


def score_reading(name: str, reading: Reading, config: Config) -> Scored:
    """As `score_files`, for rows that have been read already, such as those of a DataFrame."""
    admission = fresh_admission(config, lambda text: None)
    batch = admission.admit([Examined(Found(name, name, ""), within_limits(reading))])
    admission.warnings += admission.cautions()
    with open_workers(config.settings) as workers:
        return _score(admission, [batch], config, workers, lambda text: None)


def decisions_on(scored: Scored, project: Project, *, are_all: bool) -> Decided:
    """The data directory's decisions, set against what was scored. `are_all` if that is all of its drops."""
    if not (project.decisions.rows or project.decisions.fault):
        return Decided()
    # These load DuckDB and every feature, which would slow each `score`.
    from bq_assets.engine.session import utc_now
    from bq_assets.features.decisions.judging import Cover
    from bq_assets.features.decisions.unstored import judge_scored
    from bq_assets.features.registry import GRAPH, judge_now
    from bq_assets.warehouse.opening import open_warehouse

    def covers() -> dict[str, Cover]:
        # `score` needs no warehouse, so one that is missing or damaged is no error.
        with suppress(InputError), open_warehouse(project.warehouse_dir, GRAPH.tables) as db:
            return judge_now(db, project)[1]
        return {}

    today = utc_now().date()
    return judge_scored(project, scored.facts, scored.rows, scored.advice, covers, today, are_all=are_all)


def _measure(
    source: Source, roster: Roster, settings: MetricSettings, thresholds: Thresholds | None
) -> tuple[Measured, Remarks, "ExaminedBenchmark | None"] | None:
    """All that can be had of a benchmark alone, or None if it has no results. With thresholds, it is examined too."""
    if (matrix := source.matrix()) is None:
        return None
    measured, examined = measure(matrix, roster.members, settings), None
    if thresholds:
        from bq_assets.features.recommendation.suite import examine_alone

        breaches = breaches_of(measured.ds.value, measured.cad.value, thresholds.ds, thresholds.cad)
        examined = examine_alone(matrix, breaches, roster, settings)
    return measured, matrix.remarks, examined


def _score(
    admission: Admission,
    batches: Iterable[Accepted],
    config: Config,
    workers: Workers,
    progress: Progress,
    *,
    metrics_only: bool = False,
) -> Scored:
    """Gather the accepted rows by benchmark, and measure each one."""
    store = hold_facts(admission, batches, config)
    measured: dict[str, Measured] = {}
    remarks: dict[str, Remarks] = {}
    examined: dict[str, ExaminedBenchmark] = {}
    warnings = [*admission.warnings, *store.warnings()]
    sources = (
        (
            store.source(name),
            store.roster,
            config.settings.metrics,
            None if metrics_only else thresholds_of(config.benchmark(name), config.settings),
        )
        for name in store.benchmarks
    )
    for name, found in zip(store.benchmarks, workers.map(_measure, sources), strict=True):
        progress(f"Measuring {name}")
        if found:
            measured[name], remarks[name], own = found
            examined |= {name: own} if own else {}
            warnings += [f"{name}: {warning}" for warning in remarks[name].warnings]
    rejections = [version.reason or version.path for version in admission.ledger.rejected()]
    if not measured:
        ignored = [
            f"{v.path}: {v.reason}" for v in admission.ledger.versions.values() if v.status == "ignored"
        ]
        nothing = "No results were found. Give files with a model column and scores, or folders of them."
        raise InputError("\n".join(rejections or [nothing, *warnings, *ignored[:5]]))
    rows = quality_rows(measured, config, workers)
    advice = {}
    if not metrics_only:
        from bq_assets.features.recommendation.suite import advise_all

        advice = advise_all(examined, rows, store.roster, config)
    return Scored(rows, rejections, warnings, all_assumptions(store, remarks), advice, store)
