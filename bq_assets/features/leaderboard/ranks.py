"""Each entry's rank, and the range of ranks that it could hold."""

from collections.abc import Iterator

import numpy as np

from bq_assets.metrics import Benchmark, Bools, Floats, Ints
from bq_assets.metrics.gaps import ALPHA, ranks_of, sizes_behind

# Entries are set against all the others this many at a time, which bounds the memory.
BLOCK = 256


def rank_ranges(benchmark: Benchmark, tie: float) -> tuple[Ints, Ints]:
    """The best and the worst rank that each entry could hold. Each range holds at the level `ALPHA` by itself."""
    n = len(benchmark.models)
    best, worst = ranks_of(benchmark.scores, tie), n + 1 - ranks_of(-benchmark.scores, tie)
    if n < 2 or not sizes_behind(benchmark).any():
        return np.ones_like(best), np.full_like(worst, n)
    for rows, gaps, p_values in pairwise_tests(benchmark):
        is_rival = np.arange(n) != rows[:, None]
        gaps, p_values = (each[is_rival].reshape(len(rows), n - 1) for each in (gaps, p_values))
        n_above, n_below = surely_different(p_values, gaps < 0, gaps > 0)
        # Where results are missing, a pair's shared items can order it otherwise than the scores do.
        best[rows], worst[rows] = np.minimum(best[rows], 1 + n_above), np.maximum(worst[rows], n - n_below)
    return best, worst


def surely_different(p_values: Floats, *groups: Bools) -> list[Ints]:
    """For each row of tests and each group of them, how many of the group's gaps are surely real.

    This is closed testing with Simes's test, by the shortcut of Goeman, Meijer, Krebs and Solari (2019). It finds
    at least as many as Holm's method, since it need not say which they are, and never more than the number that
    are significant alone.
    """
    order = np.argsort(p_values, axis=1)
    ordered = np.take_along_axis(p_values, order, axis=1)
    n = ordered.shape[1]
    is_small, n_larger = ordered < ALPHA, np.arange(n)[::-1]
    # Each p-value rejects the set of the largest ones once that set has this size.
    sizes = np.maximum(n_larger + 1, np.ceil(n_larger * ALPHA / np.where(is_small, ALPHA - ordered, 1)))
    most_equal = np.where(is_small, sizes - 1, n).min(axis=1, initial=n, keepdims=True)
    doubtful = np.maximum(np.ceil(most_equal * ordered / ALPHA) - 1, 0).astype(np.int64)
    members = (np.take_along_axis(group, order, axis=1) & is_small for group in groups)
    return [np.where(own, own.cumsum(axis=1) - doubtful, 0).max(axis=1, initial=0) for own in members]


def pairwise_tests(benchmark: Benchmark) -> Iterator[tuple[Ints, Floats, Floats]]:
    """For each block of entries, their positions, and their gaps to every entry with the p-values of these.

    Each is what `gap_between` gives for that pair. A pair that cannot be tested has a p-value of 1.
    """
    from scipy.special import erfc

    scores, results = benchmark.scores, benchmark.results
    sizes = sizes_behind(benchmark).astype(float)
    sums = _PairedSums(results[:, :0] if benchmark.item_problem else results)
    spreads = scores * (1 - scores)
    for start in range(0, len(scores), BLOCK):
        rows = np.arange(start, min(start + BLOCK, len(scores)))
        shared, total, squares = sums.against_all(rows)
        is_paired = shared > 0
        n = np.maximum(np.where(is_paired, shared, np.minimum(sizes[rows, None], sizes)), 1)
        gaps = np.where(is_paired, total / n, scores[rows, None] - scores)
        distance = np.abs(gaps)
        mean_square = np.where(is_paired, squares / n, spreads[rows, None] + spreads + gaps**2)
        spread = np.maximum(np.maximum(mean_square, distance * (1 - distance)), 1e-300)
        yield rows, gaps, erfc(np.maximum(distance - 1 / n, 0) / np.sqrt(2 * spread / n))


class _PairedSums:
    """Sums over the items that two entries share, for all pairs by matrix products."""

    def __init__(self, results: Floats) -> None:
        is_known = ~np.isnan(results)
        self.has_items = np.asarray(is_known.any(axis=1))
        self.values = np.where(is_known, results, 0)
        # Most items have a result of every entry. Only the others need products with a mask.
        is_whole = is_known[self.has_items].all(axis=0)
        self.n_whole = int(is_whole.sum())
        self.known, self.holed = is_known[:, ~is_whole].astype(float), self.values[:, ~is_whole]
        self.holed_squares = self.holed**2
        self.totals = self.values.sum(axis=1) - self.holed.sum(axis=1)
        self.squares = np.einsum("mi,mi->m", self.values, self.values) - self.holed_squares.sum(axis=1)
        # Single precision is twice as fast, and sums of ones are exact in it.
        if results.shape[1] < 2**24 and ((self.values == 0) | (self.values == 1)).all():
            self.values = self.values.astype(np.float32)

    def against_all(self, rows: Ints) -> tuple[Floats, Floats, Floats]:
        """The number of shared items, the sum of the differences on them, and the sum of their squares."""
        known, holed, holed_squares = self.known, self.holed, self.holed_squares
        shared = self.n_whole * (self.has_items[rows, None] & self.has_items).astype(np.float64)
        total = self.totals[rows, None] - self.totals
        squares = self.squares[rows, None] + self.squares - 2 * (self.values[rows] @ self.values.T)
        if known.size:
            shared += known[rows] @ known.T
            total = total + holed[rows] @ known.T - known[rows] @ holed.T
            squares = squares + holed_squares[rows] @ known.T + known[rows] @ holed_squares.T
        return shared, total, squares
