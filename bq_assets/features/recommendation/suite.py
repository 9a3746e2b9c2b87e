"""Recommendations for a whole suite in memory, for `score` and for past days."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from bq_assets.config.settings import MetricSettings
from bq_assets.features.capability.placement import place
from bq_assets.features.leakage.signals import Tests, find_leaks, tests_by_date
from bq_assets.features.quality.tables import Quality
from bq_assets.features.recommendation.advice import Advice
from bq_assets.features.recommendation.compute import Examination, advise, corroborate, examine
from bq_assets.grouping import grouped
from bq_assets.intake.catalog.roster import Roster
from bq_assets.intake.project import Config
from bq_assets.metrics import ResultMatrix, ScoreSample
from bq_assets.metrics.quality import plain_sample


@dataclass(frozen=True)
class ExaminedBenchmark:
    """All that is kept of a benchmark until the others have been examined too."""

    own: Examination
    sample: ScoreSample
    dated_tests: list[Tests]


def examine_alone(
    matrix: ResultMatrix, breaches: Mapping[str, float], roster: Roster, settings: MetricSettings
) -> ExaminedBenchmark:
    own = examine(matrix, breaches, roster.members, settings)
    return ExaminedBenchmark(own, plain_sample(matrix.benchmark), tests_by_date(matrix, roster.released))


def advise_all(
    examined: Mapping[str, ExaminedBenchmark], quality: Sequence[Quality], roster: Roster, config: Config
) -> dict[str, Advice]:
    """The advice on each benchmark that has a row in `quality`, by name."""
    samples = {name: examined[name].sample for name in sorted(examined)}
    dated = [each for name in samples for each in examined[name].dated_tests]
    found = find_leaks(samples, place(samples, config), dated, roster.members, config)
    leaks = grouped((leak.benchmark, leak) for leak in found)
    domains = grouped((row.domain, row.benchmark) for row in quality)
    members, settings, advice = roster.members, config.settings.metrics, {}
    for row in quality:
        name = row.benchmark
        support = corroborate(row, leaks[name], samples, domains[row.domain], members, settings)
        advice[name] = advise(
            examined[name].own, row, leaks[name], samples[name].models, members, settings, support
        )
    return advice
