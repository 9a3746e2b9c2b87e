from itertools import combinations

import numpy as np
import pytest
from scipy.stats import kendalltau

from bq_assets.metrics.kendall import mean_tau
from bq_assets.metrics.stability import items_for_stability, stability

RESULTS = (np.random.default_rng(0).random((8, 200)) < np.linspace(0.3, 0.7, 8)[:, None]).astype(float)


def test_agrees_with_a_naive_version():
    generator = np.random.default_rng(1)
    rankings = [RESULTS[:, generator.integers(200, size=70)].mean(axis=1) for _ in range(50)]
    naive = np.mean([kendalltau(a, b).statistic for a, b in combinations(rankings, 2)])
    assert stability(RESULTS, 70) == pytest.approx(naive, abs=0.05)


def test_order_and_models_without_results_have_no_say():
    padded = np.vstack([RESULTS[::-1, ::-1], np.full(200, np.nan)])
    assert stability(padded, 70) == pytest.approx(stability(RESULTS, 70))


@pytest.mark.parametrize("results", [np.ones((4, 9)), RESULTS[:1], np.empty((3, 0)), np.full((3, 4), np.nan)])
def test_is_null_without_a_ranking(results):
    assert stability(results, 5) is None
    assert items_for_stability(results, 0.7) is None


def test_the_items_needed_may_exceed_the_benchmark():
    needed = items_for_stability(RESULTS, 0.95)
    assert needed > 200
    assert stability(RESULTS, needed // 2) < 0.95 <= stability(RESULTS, needed)


def test_models_with_equal_scores_put_stability_out_of_reach():
    assert items_for_stability(np.eye(4), 0.7) is None


@pytest.mark.parametrize("n_models", [2, 9, 300])
def test_the_mean_tau_equals_scipys_with_ties_and_a_flat_ranking(n_models):
    scores = np.random.default_rng(n_models).integers(6, size=(12, n_models)) / 5
    scores[3] = 0.5
    naive = np.nanmean([kendalltau(a, b).statistic for a, b in combinations(scores, 2)])
    assert mean_tau(scores, 1e-9) == pytest.approx(naive, abs=1e-12)
