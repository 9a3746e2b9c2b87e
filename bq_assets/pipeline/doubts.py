"""Whether a value holds only because of broken runs or missing results."""

from dataclasses import replace

from bq_assets.alerts.records import Observation
from bq_assets.analysis.blends import Blend, Cause
from bq_assets.analysis.broken import broken_runs
from bq_assets.analysis.cohorts import cohort_models
from bq_assets.analysis.values import values_of
from bq_assets.metrics.records import Benchmark
from bq_assets.metrics.status import is_below
from bq_assets.pipeline.standing import Standing
from bq_assets.pipeline.stored import stored_corpus
from bq_assets.wording import listing


def doubt(standing: Standing, seen: Observation, goal: float, breached_in: int | None = None) -> str | None:
    """Why the value would not reach the goal on sound data. `breached_in` is a revision to compare with."""
    sheet, settings, roster = standing.sheet(seen.benchmark), standing.config.settings, standing.roster
    cohort = set(cohort_models(sheet, seen.cohort, roster.released, settings))

    def falls_short(benchmark: Benchmark, models: set[str]) -> bool:
        rows = [row for row, model in enumerate(benchmark.models) if model in models]
        names = tuple(benchmark.models[row] for row in rows)
        some = replace(
            benchmark, models=names, scores=benchmark.scores[rows], results=benchmark.results[rows]
        )
        value = values_of(some, roster.members, standing.peers(seen.benchmark), settings.metrics)[seen.metric]
        return is_below(value, goal) or (value is None and breached_in is not None)

    if (broken := broken_runs(sheet)) and falls_short(sheet.benchmark, cohort - broken.keys()):
        return f"the run of {listing(broken)} looks broken"
    has_gaps = standing.quality[seen.benchmark]["n_missing"] or not all(run.counted for run in sheet.runs)
    if breached_in is None or not has_gaps:
        return None
    then = stored_corpus(standing.db, standing.config, breached_in).under(
        standing.config, standing.viewpoint.corpus
    )
    if seen.benchmark in then.benchmarks and (before := then.sheet(seen.benchmark)):
        blend = Blend(before, sheet)
        lost = {*cohort_models(before, seen.cohort, roster.released, settings)} - {*sheet.benchmark.models}
        if Cause.MISSING in blend.causes and falls_short(
            blend.state(blend.causes - {Cause.MISSING}), cohort | lost
        ):
            return "results are missing"
    return None
