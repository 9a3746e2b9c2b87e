from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.stats import kendalltau

from bq_assets.metrics.cbrc import PeerTau, measure_cbrc, peer_taus
from bq_assets.metrics.kendall import tau_matrix
from bq_assets.metrics.resampling import sample_scores
from bq_assets_tests.metrics.builders import SETTINGS, benchmark_of, quick, sample_of, simulated_results


def naive_tau(first, second, tie):
    pairs = list(combinations(np.flatnonzero(~np.isnan(first + second)), 2))
    a, b = (
        np.array([np.sign(x[i] - x[j]) * (abs(x[i] - x[j]) > tie) for i, j in pairs]) for x in (first, second)
    )
    return a @ b / np.sqrt((a @ a) * (b @ b)) if a.any() and b.any() else np.nan


@quick
@given(
    arrays(
        float, st.tuples(st.just(3), st.integers(0, 9)), elements=st.sampled_from([0, 1, 2, 3, 5, np.nan])
    ),
    st.sampled_from([0, 1e-9, 1.5]),
)
def test_tau_matches_a_loop(scores, tie):
    expected = [naive_tau(a, b, tie) for a, b in product(scores, scores)]
    assert tau_matrix(scores, tie).ravel() == pytest.approx(expected, nan_ok=True)


def test_tau_of_a_long_leaderboard_matches_scipy():
    scores = np.random.default_rng(0).integers(300, size=(2, 2000)).cumsum(axis=0) / 600
    assert tau_matrix(scores, 1e-9)[0, 1] == pytest.approx(kendalltau(*scores).statistic)


def test_peers_count_or_are_skipped():
    domain = [
        sample_of([1, 2, 3, 4, 5], "own"),
        sample_of([1, 2, 3, 5, 4], "close"),
        sample_of([3, 2, 1], "reversed"),
        sample_of([1, 2], "short"),
        sample_of([0.3, 0.1 + 0.2, 0.3], "tied"),
        sample_of([1, 2, 3], "unranked", rank_problem="scales are mixed"),
        sample_of([1, 2, 3], "strangers", models=("x", "y", "z")),
    ]
    estimates = measure_cbrc(domain, SETTINGS)
    assert estimates["own"].value == pytest.approx((0.8 - 1) / 2)
    assert estimates["own"].notes == ("CBRC rests on fewer than 5 models shared with reversed.",)
    for name, reason in {
        "short": "has 2",
        "tied": "tied",
        "unranked": "mixed",
        "strangers": "aliases",
    }.items():
        assert estimates[name].value is None
        assert reason in estimates[name].reason
    assert peer_taus(domain[0], domain[:4], SETTINGS) == [
        PeerTau("close", 5, 0.8),
        PeerTau("reversed", 3, -1),
        PeerTau("short", 2, None),
    ]


def test_empty_and_lonely_domains():
    assert measure_cbrc([], SETTINGS) == {}
    assert "no peer" in measure_cbrc([sample_of([1, 2, 3])], SETTINGS)["bench"].reason
    assert "has 0" in measure_cbrc([sample_of([], "a"), sample_of([], "b")], SETTINGS)["a"].reason


@pytest.mark.parametrize("sizes", [(6, 6, 6), (7, 5, 6)])
def test_resamples_move_peers_that_can_move(sizes):
    own = sample_scores(benchmark_of(simulated_results(0, sizes[0], 10), "own"), SETTINGS)
    moving = sample_scores(benchmark_of(simulated_results(1, sizes[1], 10), "moving"), SETTINGS)
    fixed = sample_of(np.arange(sizes[2]), "fixed")
    estimates = measure_cbrc([own, moving, fixed], SETTINGS)
    expected = [
        np.nanmean([naive_tau(ours[: len(peer)], peer, 1e-9) for peer in (theirs, fixed.scores)])
        for ours, theirs in zip(own.resampled, moving.resampled, strict=True)
    ]
    assert estimates["own"].resamples == pytest.approx(expected, abs=1e-6)
    assert estimates["fixed"].value is not None
    assert estimates["fixed"].low is None
