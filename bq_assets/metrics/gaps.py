"""Whether a gap between two models' scores is real. Its p-value and its interval always agree."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from bq_assets.metrics.records import Benchmark, Floats, Ints
from bq_assets.metrics.resampling import ScoreSample

ALPHA = 0.05
POWER = 0.8
_CELLS_IN_CACHE = 1 << 16


@dataclass(frozen=True)
class Gap:
    """The mean and the variance of the differences on single items, each from -1 to 1.

    A true gap at a distance t from the mean is tested by (t - 1/n) / sqrt(v/n), with v the larger of
    variance + t² and t(1 - t). On right-or-wrong results, a true gap of 0 makes this McNemar's test with
    a continuity correction. The second term allows for rare differences that the items happened to miss.
    """

    mean: float
    variance: float
    n_items: int

    def p_value(self, n_tests: int = 1) -> float:
        """The two-sided p-value against a true gap of 0, with Bonferroni's correction for `n_tests`."""
        distance = abs(self.mean)
        if (excess := distance - 1 / self.n_items) <= 0:
            return 1.0
        spread = max(self.variance + distance**2, distance * (1 - distance))
        return min(1.0, n_tests * math.erfc(excess / math.sqrt(2 * spread / self.n_items)))

    def is_real(self, n_tests: int = 1) -> bool:
        return self.p_value(n_tests) < ALPHA

    def interval(self, n_tests: int = 1) -> tuple[float, float]:
        """The true gaps that the test would not reject, within -1 to 1."""
        margin = self._margin(critical_z(n_tests))
        return max(-1.0, self.mean - margin), min(1.0, self.mean + margin)

    def detectable(self, n_tests: int = 1) -> float | None:
        """The smallest true gap that the test finds four times in five. None if the items are too few."""
        gap = self._margin(critical_z(n_tests) + NormalDist().inv_cdf(POWER))
        return gap if gap <= 1 else None

    def _margin(self, z: float) -> float:
        """The distance from the mean at which the statistic reaches `z`. Infinite if it never does."""
        n, square = self.n_items, z * z
        if n <= square:
            return math.inf
        return max(
            _larger_root(n * (n - square), 2 * n, 1 - square * n * self.variance),
            _larger_root(n * (n + square), n * (2 + square), 1),
        )


def ranks_of(scores: Floats, tie: float) -> Ints:
    """One more than the number of higher scores, so that tied entries share a rank. NaN comes last."""
    scores = np.nan_to_num(scores, nan=-np.inf)
    return len(scores) + 1 - np.searchsorted(np.sort(scores), scores + tie, side="right")


def critical_z(n_tests: int) -> float:
    """The two-sided critical value of a standard normal at `ALPHA`, shared among `n_tests` tests."""
    return NormalDist().inv_cdf(1 - ALPHA / 2 / n_tests)


def paired_gap(a: Floats, b: Floats) -> Gap | None:
    """The gap a - b between two models' results, on the items that both have. None if there are none."""
    differences = a - b
    differences = differences[~np.isnan(differences)]
    if not len(differences):
        return None
    return Gap(float(differences.mean()), float(differences.var()), len(differences))


def unpaired_gap(a: float, b: float, n_items: int) -> Gap:
    """The gap a - b from two scores alone, as if the models erred independently."""
    return Gap(a - b, a * (1 - a) + b * (1 - b), n_items)


def run_noise(item: Ints, repeat: Ints, scores: Floats) -> float | None:
    """The standard deviation of a model's score from one run to the next.

    The three arrays have an entry for each trial. None unless most items were repeated.
    """
    items, cell, counts = np.unique(item, return_inverse=True, return_counts=True)
    repeated = counts > 1
    if 2 * repeated.sum() <= len(items):
        return None
    residuals = scores - (np.bincount(cell, scores) / counts)[cell]
    variances = np.bincount(cell, residuals**2)[repeated] / (counts[repeated] - 1)
    noise = math.sqrt(variances.mean() / len(items))
    # A seed can move all items together, which only the spread of whole runs shows.
    _, run, sizes = np.unique(repeat, return_inverse=True, return_counts=True)
    shifts = (np.bincount(run, residuals) / sizes)[2 * sizes > len(items)]
    return max(noise, float(shifts.std(ddof=1))) if len(shifts) > 1 else noise


def _larger_root(a: float, b: float, c: float) -> float:
    """The larger root of a·t² - b·t + c."""
    return (b + math.sqrt(b * b - 4 * a * c)) / (2 * a)


def scale_fault(benchmark: Benchmark | ScoreSample) -> str | None:
    """Why the scores cannot be read as shares of items."""
    is_outside = ((benchmark.scores < 0) | (benchmark.scores > 1)).any()
    problem = benchmark.rank_problem or benchmark.scale_problem
    return problem or ("its scores lie outside 0 to 1" if is_outside else None)


def size_behind(benchmark: Benchmark, row: int) -> int | None:
    """The number of items behind a model's score, if it is known."""
    return int((~np.isnan(benchmark.results[row])).sum()) or benchmark.listed_size(row)


def sizes_behind(benchmark: Benchmark) -> Ints:
    """`size_behind` for every model, with 0 where it is unknown."""
    sizes: Ints = (~np.isnan(benchmark.results)).sum(axis=1)
    for row in np.flatnonzero(sizes == 0).tolist():
        sizes[row] = benchmark.listed_size(row) or 0
    return sizes


def is_pairable(benchmark: Benchmark, a: int, b: int) -> bool:
    """Whether two models have results on some of the very same items."""
    return not benchmark.item_problem and not np.isnan(benchmark.results[a] - benchmark.results[b]).all()


def gap_between(benchmark: Benchmark, a: int, b: int) -> Gap | None:
    """Paired where it can be. None where the number of items behind a score is unknown."""
    if not benchmark.item_problem and (gap := paired_gap(benchmark.results[a], benchmark.results[b])):
        return gap
    size = min(size_behind(benchmark, a) or 0, size_behind(benchmark, b) or 0)
    return unpaired_gap(float(benchmark.scores[a]), float(benchmark.scores[b]), size) if size else None


def gaps_between(benchmark: Benchmark, pairs: Sequence[tuple[int, int]]) -> list[Gap | None]:
    """What `gap_between` gives for each pair. Pairs that lack no result are computed together."""
    n_items = benchmark.results.shape[1]
    if benchmark.item_problem or not n_items:
        return [gap_between(benchmark, *pair) for pair in pairs]
    gaps, step = [], max(1, _CELLS_IN_CACHE // n_items)
    for start in range(0, len(pairs), step):
        some = pairs[start : start + step]
        a, b = np.array(some).T
        # Rows that are contiguous are summed in the same order as a single one.
        differences = np.subtract(benchmark.results[a], benchmark.results[b], order="C")
        means, variances = differences.mean(axis=1).tolist(), differences.var(axis=1).tolist()
        gaps += [
            gap_between(benchmark, *pair) if math.isnan(mean) else Gap(mean, variance, n_items)
            for pair, mean, variance in zip(some, means, variances, strict=True)
        ]
    return gaps
