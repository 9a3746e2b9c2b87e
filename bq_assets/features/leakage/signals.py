"""Running every test of leakage on a suite, and keeping the gaps that stand out."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np

from bq_assets.features.capability.placement import Placement, score_column
from bq_assets.features.leakage.compute import Gap, above_ability, above_twin, after_release, flagged
from bq_assets.features.leakage.tables import Leak
from bq_assets.intake.project import Config
from bq_assets.metrics import Floats, Member, ResultMatrix, ScoreSample


@dataclass(frozen=True)
class Tests:
    """The gaps that one kind of test finds on one benchmark."""

    benchmark: str
    signal: str
    models: Sequence[str]
    gaps: list[Gap]
    # What the score is higher than, and an innocent cause.
    comparison: str
    other_cause: str


def tests_by_date(matrix: ResultMatrix, released: Mapping[str, date]) -> list[Tests]:
    """Whether a model does better on the items from before its release than on later ones."""
    if (
        matrix.remarks.item_problem
        or matrix.remarks.scale_problem
        or not any(i.item_date for i in matrix.items)
    ):
        return []
    models = matrix.benchmark.models
    item_days = _days([item.item_date for item in matrix.items if item.in_item_set])
    release_days = _days([released.get(model) for model in models])
    gaps, n_controls = after_release(matrix.benchmark.results, item_days, release_days)
    comparison = "on items from before its release than on later ones"
    if n_controls:
        comparison += ", net of the drop in models released outside the items' dates"
    return [Tests(matrix.name, "after_release", models, gaps, comparison, "a rise in difficulty")]


def find_leaks(
    samples: Mapping[str, ScoreSample],
    placed: Placement,
    dated: Sequence[Tests],
    members: Mapping[str, Member],
    config: Config,
) -> list[Leak]:
    """The gaps that stand out once the number of tests on all benchmarks is allowed for."""
    tests = [*_by_ability(placed, members), *_by_twin(samples, config, members), *dated]
    turned = {name for name, sample in samples.items() if sample.lower_is_better}
    n_tests = sum(len(each.gaps) for each in tests)
    return [row for each in tests for row in _rows(each, n_tests, members, each.benchmark in turned)]


def _families(models: Sequence[str], members: Mapping[str, Member]) -> list[str | None]:
    """Each model's family, or None where it has none."""
    return [members[model].family if model in members else None for model in models]


def _by_ability(placed: Placement, members: Mapping[str, Member]) -> Iterator[Tests]:
    """For each benchmark on the capability scale, the scores' leads over what ability predicts."""
    models = list(placed.models)
    families = _families(models, members)
    for name, column in placed.benchmarks.items():
        assert placed.scale
        gaps = above_ability(placed.scale, column, families)
        comparison = "than its other benchmarks predict"
        yield Tests(name, "above_ability", models, gaps, comparison, "a specialist skill")


def _by_twin(
    samples: Mapping[str, ScoreSample], config: Config, members: Mapping[str, Member]
) -> Iterator[Tests]:
    """For each benchmark with a twin, its mean lead over the twin, and each model's lead beyond that."""
    usable = {
        name for name, sample in samples.items() if not (sample.scale_problem or sample.ability_problem)
    }
    pairs = {(name, config.benchmark(twin).name) for name in usable if (twin := config.benchmark(name).twin)}
    for name, twin in sorted(pairs | {(twin, name) for name, twin in pairs}):
        if name != twin and {name, twin} <= usable:
            models = list(samples[name].models)
            twin_scores = score_column(samples[twin], models)
            gaps = above_twin(samples[name].scores, twin_scores, _families(models, members))
            yield Tests(name, "twin_gap", models, gaps[:1], f"than on its twin {twin}", "a harder twin")
            comparison = f"than its score on the twin {twin} predicts"
            yield Tests(name, "twin_gap", models, gaps[1:], comparison, "a difference of format")


def _days(dates: Sequence[date | None]) -> Floats:
    """Dates as day numbers, with NaN for one that is unknown."""
    return np.array([day.toordinal() if day else np.nan for day in dates], float)


def _rows(tests: Tests, n_tests: int, members: Mapping[str, Member], lower_is_better: bool) -> Iterator[Leak]:
    """A row for each gap that stands out among `n_tests` tests."""
    for gap in tests.gaps:
        if found := flagged(gap, n_tests):
            models = [tests.models[row] for row in gap.rows]
            model = models[0] if len(models) == 1 else None
            family = _families(models, members)[0] if models else None
            who = model or (f"The family {family}" if family else "The average model")
            evidence = (
                f"{who} scores {100 * gap.size:.1f} points ({100 * found.low:.1f} to {100 * found.high:.1f}) "
                f"{'better' if lower_is_better else 'higher'} {tests.comparison}. "
                f"A signal, not proof: {tests.other_cause} can look the same."
            )
            yield Leak(
                benchmark=tests.benchmark,
                signal=tests.signal,
                model=model,
                family=family,
                gap=gap.size,
                **found._asdict(),
                evidence=evidence,
            )
