"""What was known against a benchmark at an earlier time, computed again from the facts."""

from collections.abc import Sequence
from dataclasses import replace

from bq_assets.engine.views import AsOfView
from bq_assets.features.decisions.worsening import Level, Standing, causes_among
from bq_assets.features.history.differences import values_in
from bq_assets.features.quality.compute import breaches_of, thresholds_of
from bq_assets.features.recommendation.compute import examine
from bq_assets.intake.project import Config
from bq_assets.metrics.quality import METRICS, values_of


def name_in(view: AsOfView, name: str, config: Config) -> str | None:
    """What the view calls the benchmark that has this name under `config`, or None if it has no results there."""
    entry = config.benchmark(name)
    # It was renamed since, by a new alias or by the removal of one.
    former = [each for each in view.store.benchmarks if config.benchmark(each).name == name]
    former += [view.store.config.benchmark(each).name for each in (name, *entry.aliases)]
    return next((each for each in dict.fromkeys([name, *former]) if view.matrix(each)), None)


def standing_in(view: AsOfView, name: str, watched: Sequence[Level]) -> Standing:
    """The benchmark's causes and these metrics, as they were. A signal cannot be had again, and stays as given."""
    matrix, config, members = view.matrix(name), view.store.config, view.store.roster.members
    assert matrix is not None
    # DS and CAD need no peers, whose results are costly to resolve.
    own = values_of(matrix.benchmark, members, [], config.settings.metrics)
    bars = thresholds_of(config.benchmark(name), config.settings)

    def then(level: Level) -> Level:
        if level.has_recovered:
            return level
        if level.cohort == "all" and level.metric in ("ds", "cad"):
            threshold = getattr(bars, level.metric) if level.is_usual else level.threshold
            return replace(level, value=own[level.metric], threshold=threshold)
        if level.metric in METRICS:
            return replace(level, value=values_in(view, name, level.cohort)[level.metric])
        return level

    breaches = breaches_of(own["ds"], own["cad"], bars.ds, bars.cad)
    findings = examine(matrix, breaches, members, config.settings.metrics).findings
    return Standing([*map(then, watched)], causes_among(findings))
