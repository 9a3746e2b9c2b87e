"""The models' scores on bootstrap resamples of a benchmark's items."""

from dataclasses import dataclass, field

import numpy as np

from bq_assets.config.settings import MetricSettings
from bq_assets.metrics.draws import ItemDraws, hash_values, item_draws
from bq_assets.metrics.records import Benchmark, Caveats, Floats, Ints


@dataclass(frozen=True, eq=False)
class ScoreSample(Caveats):
    """All that DS and CBRC need of a benchmark. Its size does not grow with the items."""

    name: str
    models: tuple[str, ...]
    scores: Floats
    # Resamples × models, or None if there is to be no interval.
    resampled: Floats | None = field(default=None, repr=False)


def sample_scores(benchmark: Benchmark, settings: MetricSettings) -> ScoreSample:
    """The benchmark's scores, with as many resamples as the settings ask for."""
    resampled = resample_scores(benchmark, settings.resamples)
    return ScoreSample(benchmark.name, benchmark.models, benchmark.scores, resampled, **benchmark.caveats)


def resample_scores(benchmark: Benchmark, resamples: int) -> Floats | None:
    """Resamples × models. None with no resamples, or where a leaderboard's score has no known size."""
    if not resamples or not benchmark.models:
        return None
    listed = np.asarray(np.isnan(benchmark.results).all(axis=1))
    listed_scores = benchmark.scores[listed]
    are_fractions = not benchmark.scale_problem and ((listed_scores >= 0) & (listed_scores <= 1)).all()
    n_items = np.array([benchmark.listed_size(row) or 0 for row in np.flatnonzero(listed).tolist()], np.int64)
    if listed.any() and not (n_items.all() and are_fractions):
        return None
    resampled = np.empty((resamples, len(benchmark.models)))
    draws = item_draws(benchmark)
    if not listed.all():
        rows = draws.model_order[~listed[draws.model_order]]
        resampled[:, rows] = _resampled_means(benchmark, rows, draws, resamples)
    if listed.any():
        resampled[:, listed] = _binomial(listed_scores, n_items, resamples, draws.seed)
    return resampled


def _resampled_means(benchmark: Benchmark, rows: Ints, draws: ItemDraws, resamples: int) -> Floats:
    """Resamples × these models, all of which have item results."""
    cells, n_items = benchmark.results, len(draws.item_order)
    solved, missing = cells == 1, np.isnan(cells)
    holed = np.asarray(missing.any(axis=1))[rows]
    answered = (~missing[rows[holed]]).take(draws.item_order, axis=1).astype(np.float64)
    # Single precision is twice as fast, and sums of ones are exact in it.
    is_plain = n_items < 2**24 and (solved | missing | (cells == 0)).all()
    results = (solved if is_plain else np.where(missing, 0, cells))[rows].take(draws.item_order, axis=1)
    results = results.astype(np.float32 if is_plain else np.float64, copy=False)
    means, start = np.empty((resamples, len(rows))), 0
    for counts in draws.counts(resamples):
        block, start = means[start : start + len(counts)], start + len(counts)
        sums, sizes = counts.astype(results.dtype, copy=False) @ results.T, counts @ answered.T
        np.divide(sums, n_items, out=block, dtype=np.float64)
        # A model keeps its score in a draw that misses all of its items.
        own = np.tile(benchmark.scores[rows[holed]], (len(counts), 1))
        block[:, holed] = np.divide(sums[:, holed], sizes, out=own, where=sizes > 0)
    return means


def _binomial(scores: Floats, n_items: Ints, resamples: int, seed: int) -> Floats:
    """Resamples of leaderboard scores, as if each were a share of so many items."""
    # Equal scores share their draws: only a name or a position could tell their models apart.
    hashes = hash_values(scores)
    kinds = np.column_stack([hashes, n_items.astype(hashes.dtype)])
    _, first, places = np.unique(kinds, axis=0, return_index=True, return_inverse=True)
    generator = np.random.default_rng([seed, int(hashes.sum()), int(n_items.max())])
    correct = generator.binomial(n_items[first], scores[first].round(12), size=(resamples, len(first)))
    return correct[:, places.ravel()] / n_items
