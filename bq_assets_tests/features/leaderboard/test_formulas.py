"""The fast formulas against naive ones, on small random cases."""

import math
from dataclasses import replace
from datetime import UTC, datetime
from itertools import combinations, product

import numpy as np
import pytest
from scipy.stats import binomtest

from bq_assets.config.settings import MetricSettings
from bq_assets.features.leaderboard import ranks
from bq_assets.features.leaderboard.compute import rank_entrants
from bq_assets.features.leaderboard.costs import frontier
from bq_assets.features.leaderboard.entrants import on_all_items
from bq_assets.features.leaderboard.intervals import score_intervals
from bq_assets.features.leaderboard.ranks import pairwise_tests, rank_ranges, surely_different
from bq_assets.features.leaderboard.reliability import pass_rates
from bq_assets.features.leaderboard.resolution import Resolution
from bq_assets.metrics import Benchmark
from bq_assets.metrics.gaps import ALPHA, gap_between
from bq_assets.metrics.matrix import Item, ModelRun, Remarks, ResultMatrix, Trials, known_means


def board(results, **more):
    results = np.array(results, float)
    scores = np.nan_to_num(known_means(results), nan=0.4)
    return Benchmark("quiz", tuple(map(str, range(len(results)))), scores, (), results, **more)


def random_board(seed):
    """With trials, holes, a copy, and a score that has no items."""
    rng = np.random.default_rng(seed)
    n_trials = rng.choice([1, 5])
    results = rng.binomial(n_trials, rng.random((7, 1)), (7, rng.choice([1, 8, 60]))) / n_trials
    results[rng.random(results.shape) < rng.choice([0, 0.1])] = np.nan
    results[0], results[1] = results[2], np.nan
    problem = "the ids are shuffled" if seed % 5 == 0 else None
    return board(results, declared_items=[None, 50][seed % 2], item_problem=problem)


def test_each_pair_is_tested_as_compare_tests_it_and_no_range_claims_more(monkeypatch):
    monkeypatch.setattr(ranks, "BLOCK", 3)
    n_narrowed = 0
    for benchmark in map(random_board, range(60)):
        p_values = np.vstack([block for _, _, block in pairwise_tests(benchmark)])
        best, worst = rank_ranges(benchmark, 1e-9)
        for a, score in enumerate(benchmark.scores):
            gaps = [gap_between(benchmark, a, b) for b in range(7)]
            assert p_values[a] == pytest.approx([gap.p_value() if gap else 1 for gap in gaps], abs=1e-7)
            real = [gap.mean for gap in gaps if gap and gap.is_real()]
            assert best[a] <= 1 + sum(mean < 0 for mean in real)
            assert worst[a] >= 7 - sum(mean > 0 for mean in real)
            assert best[a] <= 1 + (benchmark.scores > score + 1e-9).sum() <= worst[a]
            n_narrowed += worst[a] - best[a] < 6
    assert n_narrowed > 100


def test_the_shortcut_is_closed_testing():
    rng = np.random.default_rng(0)
    p_values, groups = (
        rng.random((150, 6)) * rng.choice([0.01, 0.06, 0.3], (150, 6)),
        rng.random((150, 6)) < 0.7,
    )
    subsets = [set(each) for size in range(7) for each in combinations(range(6), size)]
    [found] = surely_different(p_values, groups)
    for own, group, n in zip(p_values, groups, found, strict=True):
        kept = [
            each
            for each in subsets
            if all(p * len(each) > i * ALPHA for i, p in enumerate(sorted(own[list(each)]), 1))
        ]
        members = set(np.flatnonzero(group))
        assert n == min(len(members - each) for each in kept)
    assert len(set(found)) > 4


def test_tied_entries_keep_their_ranks_and_clustered_scores_are_covered():
    rng, covered, inside = np.random.default_rng(0), [], []
    for _ in range(200):
        benchmark = board(rng.binomial(5, rng.beta(0.3, 0.3, (6, 100))) / 5)
        (best, worst), (low, high) = rank_ranges(benchmark, 1e-9), score_intervals(benchmark, 0.95)
        covered.append((best == 1) & (worst == 6))
        inside.append((low <= 0.5) & (high >= 0.5))
    assert np.mean(covered) >= 0.95 and 0.93 <= np.mean(inside) <= 0.97


@pytest.mark.parametrize(("solved", "size"), [(0, 1), (1, 1), (0, 30), (30, 30), (2, 3), (41, 80)])
def test_right_or_wrong_results_get_wilsons_interval(solved, size):
    [low], [high] = score_intervals(board([np.arange(size) < solved]), 0.9)
    assert (low, high) == pytest.approx(binomtest(solved, size).proportion_ci(0.9, "wilson"))
    assert 0 <= low <= solved / size <= high <= 1


def test_a_few_results_that_agree_give_no_narrow_interval():
    [low], [high] = score_intervals(board([[0.6] * 3]), 0.95)
    assert low < 0.3 and high > 0.85


def test_pass_rates_are_shares_of_all_the_ways_to_pick_k_trials():
    rng = np.random.default_rng(0)
    for k in (1, 2, 3, 4):
        items = [rng.random(rng.integers(4, 8)) < rng.random() for _ in range(12)]
        naive = [np.mean([np.mean([*map(f, combinations(own, k))]) for own in items]) for f in (all, any)]
        counted, successes = (np.array([*map(f, items)]) for f in (len, sum))
        assert pass_rates(counted, successes, k) == pytest.approx(naive)
    assert pass_rates(np.array([2000]), np.array([1999]), 1000) == pytest.approx((0.5, 1))


def test_the_frontier_is_the_entries_that_none_dominates():
    rng = np.random.default_rng(0)
    for _ in range(200):
        scores, costs = rng.integers(0, 4, 6) / 4, rng.choice([1, 2, 3, math.nan], 6)
        beaten = {
            a
            for a, b in product(range(6), repeat=2)
            if costs[b] <= costs[a]
            and scores[b] >= scores[a]
            and (costs[b], scores[b]) != (costs[a], scores[a])
        }
        naive = [a not in beaten and not math.isnan(costs[a]) for a in range(6)]
        assert frontier(scores, costs * rng.choice([1, 1 + 1e-13], 6), 1e-9).tolist() == naive


@pytest.mark.parametrize(
    ("resolution", "words"),
    [
        (Resolution(1000, 0.2, None), "Only repeated trials can show"),
        (Resolution(1000, 0.2, 0.1), "Add items rather than trials"),
        (Resolution(1000, 0.2, 0.9), "either helps"),
        (Resolution(5, 0.2, 0.9), "cannot detect any gap"),
    ],
)
def test_the_advice_follows_where_the_variance_lies(resolution, words):
    assert words in " ".join(resolution.sentences())


@pytest.mark.parametrize("k", [None, 1, 2])
def test_single_trials_counted_together_stand_as_they_do_entry_by_entry(k):
    settings, now = MetricSettings(), datetime(2025, 1, 1, tzinfo=UTC)
    runs = tuple(ModelRun(str(i), i != 4, None, 0.4 if i == 1 else None, 1, now, (1,)) for i in range(7))
    for seed in range(10):
        results = random_board(seed).results
        results[:, 0] = seed % 2
        items = tuple(Item(str(i), i != 3) for i in range(results.shape[1]))
        plain = ResultMatrix("quiz", runs, items, results, Remarks(models_recording_errors=("2",)))
        together, by_entry = (
            rank_entrants(each, on_all_items(each, settings), settings, k)
            for each in (plain, replace(plain, recorded_trials=Trials.single(results)))
        )
        assert together == by_entry
