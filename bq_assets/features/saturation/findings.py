"""What a benchmark's scores show about its place between the floor and the ceiling.

A low DS has three causes: the ceiling, the floor, or a narrow spread between them. Only the first retires it.
"""

from collections.abc import Iterator
from statistics import NormalDist

import numpy as np

from bq_assets.features.saturation.compute import MIN_MODELS, ranked, tied_with_best
from bq_assets.features.saturation.score_words import quoted, span_of
from bq_assets.findings import Finding, Weight, command
from bq_assets.known.benchmarks import known_benchmark
from bq_assets.metrics import Benchmark, ResultMatrix
from bq_assets.metrics.gaps import critical_z, gap_between, scale_fault, size_behind
from bq_assets.metrics.intervals import wilson_bound
from bq_assets.metrics.irt import guessing_floor
from bq_assets.metrics.status import ROUNDING_ERROR
from bq_assets.wording import count, percent

# A few items in a hundred of any benchmark are flawed, so a score this high leaves little that is real to win.
RETIRE_FROM = 0.93
# With about twice that headroom left, it is time to choose the next benchmark.
WATCH_FROM = 0.85
# A best score further than this ahead of all others may be a human baseline, a leak or a slip.
LONE_LEAD = 0.15
# The share of the way from chance to a perfect score that the best model must have come. It is where the stage
# "too hard to rank" ends.
LEAST_PROGRESS = 0.1
# The top is crowded if the best model cannot be told from the one in this place.
CROWD = 5
# Without the size of the test, a smaller spread may be all noise: it is two standard errors on 400 items.
LEAST_SPREAD = 0.05
# One-sided.
_ALPHA = 0.05
_ADD_ITEMS = "Add items or repeats before you rank models by it."


def saturation_findings(
    matrix: ResultMatrix, low_ds: float | None, *, is_followed: bool
) -> Iterator[Finding]:
    """Yield what the scores show. `low_ds` is the benchmark's DS if that is below its threshold.

    If it `is_followed` over enough checkpoints of training, those make up for having few models.
    """
    benchmark, chance = matrix.benchmark, guessing_floor(matrix, matrix.remarks.chance)
    order, n_models = ranked(benchmark), len(benchmark.models)
    has_scale = n_models > 0 and not scale_fault(benchmark)
    has_ends = has_scale and _ends_matter(benchmark)
    # One model is enough to show the ceiling. Else adding weak models could bring a retirement.
    ends = list(_ceiling(benchmark, order)) if has_ends else []
    if any(each.weight is Weight.DECISIVE for each in ends):
        yield from ends
    elif n_models < MIN_MODELS and not is_followed:
        yield _too_few_models(benchmark, len(matrix.runs) - n_models)
    elif has_ends and _may_be_guessing(benchmark, chance):
        yield _floor(benchmark, order, chance)
    elif n_models < MIN_MODELS:
        yield from ends
    elif has_scale:
        yield from ends
        yield from _spread(benchmark, order, low_ds, is_near_ceiling=bool(ends))
    elif not benchmark.rank_problem and np.ptp(benchmark.scores) == 0:
        text = f"All its {n_models:,} models have the same score."
        yield Finding("top_tied", Weight.CAUTION, text, _ADD_ITEMS, benchmark.models)


def _ends_matter(benchmark: Benchmark) -> bool:
    """A model should be near one end of a measure of bias, and the best of any models has a high relative score."""
    return not (benchmark.measures_bias or benchmark.is_relative)


def _too_few_models(benchmark: Benchmark, n_left_out: int) -> Finding:
    n_models = len(benchmark.models)
    text = f"It has results that count from {count(n_models, 'model')}, which is too few to judge it by."
    step = f"Add the results of at least {count(MIN_MODELS - n_models, 'more model')}."
    if n_left_out and (not n_models or n_models + n_left_out >= MIN_MODELS):
        text = (
            f"It leaves out {count(n_left_out, 'model')}, so {'too few' if n_models else 'no'} results count."
        )
        step = f"See why with {command('explain', benchmark.name)}, and change that setting or complete the runs."
    return Finding("too_little_data", Weight.DECISIVE, text, step, explains="ds")


def is_at_chance(benchmark: Benchmark, chance: float) -> bool:
    """Whether no model has clearly left the floor, which is what guessing scores."""
    if (
        not (benchmark.models and _ends_matter(benchmark))
        or benchmark.written_bounds
        or scale_fault(benchmark)
    ):
        return False
    # If luck can take a model half of the way to a perfect score, the test is too small to say.
    return _may_be_guessing(benchmark, chance) and float(benchmark.scores.max()) < (1 + chance) / 2


def _may_be_guessing(benchmark: Benchmark, chance: float) -> bool:
    row = int(benchmark.scores.argmax())
    best, size = float(benchmark.scores[row]), size_behind(benchmark, row)
    # The best of several guessing models was lucky, so it must clear chance by more than one model would.
    z = NormalDist().inv_cdf(_ALPHA / len(benchmark.models))
    may_be_luck = size is not None and chance > 0 and wilson_bound(best, size, z) <= chance
    return bool(best - chance < LEAST_PROGRESS * (1 - chance) - ROUNDING_ERROR or may_be_luck)


def _floor(benchmark: Benchmark, order: list[int], chance: float) -> Finding:
    best = f"the best of {count(len(order), 'model')} scores {quoted(benchmark, benchmark.scores[order[0]])}"
    if len(order) == 1:
        best = f"{benchmark.models[0]} scores {quoted(benchmark, benchmark.scores[0])}"
    if benchmark.written_bounds:
        text = f"Your models are near the worst end of its scale: {best}."
        step = "Read some outputs before you rank by it, since such a score may be usual for this metric."
        return Finding("at_chance", Weight.CAUTION, text, step, benchmark.models, "ds")
    if not is_at_chance(benchmark, chance):
        text = f"It has too few items to tell its models from guessing, although {best}."
        return Finding("too_little_data", Weight.DECISIVE, text, _ADD_ITEMS, explains="ds")
    text = f"Your models are at the floor: {best}."
    if chance:
        place = "at or below" if benchmark.scores[order[0]] < chance else "at or near"
        text = f"Your models are {place} chance: {best}, where guessing scores {chance:.0%}."
    step = "Do not rank by it yet. Keep it for stronger models, and use an easier set until then."
    return Finding("at_chance", Weight.DECISIVE, text, step, benchmark.models, "ds")


def _ceiling(benchmark: Benchmark, order: list[int]) -> Iterator[Finding]:
    """The best score decides, unless it stands alone. The finding names the models that score as high as it says."""

    def reaching(score: float) -> list[int]:
        return [row for row in order if benchmark.scores[row] >= score - ROUNDING_ERROR]

    def is_sure(row: int) -> bool:
        """On a small test a high score may be luck, so its whole 95% interval must be high."""
        size, z = size_behind(benchmark, row), -critical_z(1)
        return size is None or wilson_bound(float(benchmark.scores[row]), size, z) >= WATCH_FROM

    high = reaching(RETIRE_FROM)
    solvers = high if _all_solve(benchmark) else [row for row in high if is_sure(row)]
    if not (rows := high if benchmark.written_bounds else solvers or reaching(WATCH_FROM)):
        return
    models, best = tuple(benchmark.models[row] for row in rows), float(benchmark.scores.max())
    # Equal scores count as one, so a copy of a model does not bear it out.
    behind = benchmark.scores[benchmark.scores < best - ROUNDING_ERROR]
    second = float(behind.max()) if len(behind) else best
    score = f"{models[0]} scores {quoted(benchmark, benchmark.scores[rows[0]], 1)}"
    weight, step = Weight.CAUTION, "Choose a harder benchmark to follow it."
    if benchmark.written_bounds:
        text = f"{score}, which is near the best end of its scale."
        step = "Check that gaps between the best models still matter, since this metric has no known ceiling."
    elif high and second < min(WATCH_FROM, best - LONE_LEAD) - ROUNDING_ERROR:
        models = tuple(benchmark.models[row] for row in high)
        text = f"It may be saturated: {models[0]} scores {percent(best)}, but the next score is only {percent(second)}."
        step = f"Check the run of {models[0]}. If that is a model's real score, choose a harder benchmark."
    elif solvers:
        weight, text = Weight.DECISIVE, f"{score}, which leaves too little headroom to rank the next models."
        step = "Move to a harder benchmark, and keep this one only as a check against regressions."
        if _is_bare_total(benchmark, rows[0]):
            step += (
                " But if its scores are mean win rates or the like, set its kind to arena in benchmarks.csv."
            )
    elif high:
        text = f"It may be saturated: {score}, on only {count(size_behind(benchmark, rows[0]) or 0, 'item')}."
    else:
        text = f"It is nearly saturated: {score}."
    yield Finding("saturated", weight, text, step, models, "ds")


def _is_bare_total(benchmark: Benchmark, row: int) -> bool:
    """Whether nothing shows that a score is a share of items: neither the test's size nor a well-known name."""
    return size_behind(benchmark, row) is None and known_benchmark(benchmark.name) is None


def _all_solve(benchmark: Benchmark) -> bool:
    """Whether every one of several models is at the ceiling, so that together they make up for a small test."""
    scores = benchmark.scores
    if len(scores) < MIN_MODELS or scores.min() < RETIRE_FROM - ROUNDING_ERROR:
        return False
    size = sum(size_behind(benchmark, row) or 0 for row in range(len(scores)))
    return size > 0 and wilson_bound(float(scores.mean()), size, -critical_z(1)) >= WATCH_FROM


def _spread(
    benchmark: Benchmark, order: list[int], low_ds: float | None, *, is_near_ceiling: bool
) -> Iterator[Finding]:
    """Whether the models, and the best of them, can be told apart."""
    best, worst = (float(benchmark.scores[row]) for row in (order[0], order[-1]))
    span, tied = span_of(benchmark), tied_with_best(benchmark, order)
    if tied is None and best - worst < LEAST_SPREAD - ROUNDING_ERROR and not is_near_ceiling:
        text = f"Its models all score {span}, and without the size of the test any gap may be noise."
        step = "Give its number of items in the `items` column of benchmarks.csv, or add item-level results."
        yield Finding("too_little_data", Weight.DECISIVE, text, step, explains="ds")
        return
    if tied and len(tied) == len(order):
        text = f"None of its {len(order):,} models, which score {span}, can be told from the best."
        yield Finding("top_tied", Weight.CAUTION, text, _ADD_ITEMS, tuple(tied), "ds")
        return
    if (
        tied
        and len(tied) >= CROWD
        and (gap := gap_between(benchmark, order[0], order[CROWD - 1]))
        and not gap.is_real()
    ):
        text = f"The top {len(tied):,} of its {len(order):,} models cannot be told apart."
        step = "Treat those models as tied, and check any gap between two of them with `bq-assets compare`."
        yield Finding("top_tied", Weight.CAUTION, text, step, tuple(tied))
    if (
        tied is None
        and len(level := [row for row in order if benchmark.scores[row] >= best - ROUNDING_ERROR]) >= CROWD
    ):
        text = f"The top {len(level):,} of its {len(order):,} models have the same score."
        models = tuple(benchmark.models[row] for row in level)
        yield Finding("top_tied", Weight.CAUTION, text, "Treat those models as tied.", models)
    if low_ds is not None and not is_near_ceiling:
        text = f"DS is {low_ds:.2f} because most scores lie close together ({span.removeprefix('from ')})"
        if tied is not None:
            text += ", but the gap between its best and worst models is real"
        elif _ends_matter(benchmark):
            text += ", but the best is at neither the floor nor the ceiling"
        yield Finding("narrow", Weight.NOTE, f"{text}.", explains="ds")
