"""The formulas that work on whole arrays, against loops that do one thing at a time."""

from itertools import combinations, product

import numpy as np
import pytest

from bq_assets.metrics import cad, draws, gaps
from bq_assets.metrics.ds import discriminability
from bq_assets.metrics.resampling import resample_scores
from bq_assets_tests.metrics.builders import benchmark_of

# The seed, the trials behind each result, and the share of results that are missing.
CASES = pytest.mark.parametrize(
    ("seed", "n_trials", "missing"), list(product(range(2), (1, 3), (0, 0.02, 0.4)))
)


def drawn(seed, n_trials, missing):
    generator = np.random.default_rng(seed)
    results = generator.binomial(n_trials, generator.random((7, 1)), (7, 30)) / n_trials
    results[generator.random(results.shape) < missing] = np.nan
    return results


@CASES
def test_inversions_are_counted_alike_in_blocks_and_among_some_models(monkeypatch, seed, n_trials, missing):
    monkeypatch.setattr(cad, "_CELLS_AT_ONCE", 60)
    results = drawn(seed, n_trials, missing)
    for pairs in ([], [(5, 2), (2, 6), (5, 6)], list(combinations(range(7), 2))):
        leads = np.array([results[a] - results[b] for a, b in pairs]).reshape(-1, 30)
        sums, comparisons = cad.inversions_by_item(results, pairs)
        assert sums == pytest.approx(np.fmax(leads, 0).sum(axis=0))
        assert comparisons.tolist() == (~np.isnan(leads)).sum(axis=0).tolist()


@CASES
def test_a_resampled_score_is_the_mean_of_the_drawn_items(monkeypatch, seed, n_trials, missing):
    monkeypatch.setattr(draws, "_CELLS_AT_ONCE", 90)
    benchmark = benchmark_of(drawn(seed, n_trials, missing))
    own = draws.item_draws(benchmark)
    items = [np.repeat(own.item_order, counts.astype(int)) for counts in np.vstack([*own.counts(8)])]
    naive = np.array([np.nanmean(benchmark.results[:, each], axis=1) for each in items])
    assert resample_scores(benchmark, 8) == pytest.approx(naive)


@CASES
def test_gaps_and_sizes_are_the_same_together_as_alone(monkeypatch, seed, n_trials, missing):
    monkeypatch.setattr(gaps, "_CELLS_IN_CACHE", 120)
    benchmark = benchmark_of(drawn(seed, n_trials, missing), declared_items=[None, 50][seed])
    benchmark.results[3] = np.nan
    pairs = list(product(range(7), repeat=2))
    assert gaps.gaps_between(benchmark, pairs) == [gaps.gap_between(benchmark, *pair) for pair in pairs]
    assert gaps.sizes_behind(benchmark).tolist() == [
        gaps.size_behind(benchmark, row) or 0 for row in range(7)
    ]


@pytest.mark.parametrize("epsilon", [0, 0.1, 0.25])
def test_ds_of_many_rows_counts_each_pair(epsilon):
    rows = np.random.default_rng(0).integers(1, 11, (20, 40)) / 10
    apart = [np.mean([abs(a - b) > epsilon + 1e-6 for a, b in combinations(row, 2)]) for row in rows]
    assert discriminability(rows, epsilon) == pytest.approx(
        rows.std(axis=1) / rows.mean(axis=1) * np.sqrt(apart)
    )
