import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from bq_assets.metrics.cad import family_pairs, inversions_by_item, measure_cad
from bq_assets.metrics.records import Member
from bq_assets_tests.metrics.builders import SETTINGS, benchmark_of, leaderboard_of, names, quick

TWO_SIZES = {"m0": Member("f", 1), "m1": Member("f", 7)}


@pytest.mark.parametrize(("inverted", "expected"), [(0, 1), (2, 0.787), (5, 0.549), (10, 0.301)])
def test_known_rates(inverted, expected):
    results = np.ones((2, 100))
    results[1, :inverted] = 0
    assert measure_cad(benchmark_of(results), TWO_SIZES, SETTINGS).value == pytest.approx(expected, abs=5e-4)


@pytest.mark.parametrize(
    ("members", "pairs"),
    [
        ([Member("f", 1, rank=2), Member("f", 7, rank=1)], [(1, 0)]),
        ([Member("f", 1, rank=2), Member("f", 7)], [(0, 1)]),
        ([Member("f", 7), Member("f", 7), Member("f")], []),
        ([Member("f", 1), Member("g", 7)], []),
    ],
)
def test_pairs(members, pairs):
    assert family_pairs(names(4), dict(zip(names(4), members, strict=False))) == pairs


@quick
@given(arrays(float, (4, 5), elements=st.sampled_from([0, 0.25, 0.6, 1, np.nan])))
def test_inversions_match_a_loop(results):
    pairs = [(0, 1), (0, 2), (3, 2)]
    sums, comparisons = inversions_by_item(results, pairs)
    for item, column in enumerate(results.T):
        both = [max(0, column[a] - column[b]) for a, b in pairs if not np.isnan(column[[a, b]]).any()]
        assert (sums[item], comparisons[item]) == pytest.approx((sum(both), len(both)))


@pytest.mark.parametrize(
    ("bench", "members", "reason"),
    [
        (leaderboard_of([]), {}, "item-level"),
        (leaderboard_of([0.1, 0.2]), TWO_SIZES, "item-level"),
        (benchmark_of([[1], [0]]), {}, "models.csv"),
        (benchmark_of([[1, np.nan], [np.nan, 0]]), TWO_SIZES, "share an item"),
        (benchmark_of([[1], [0]], item_problem="ids are shuffled"), TWO_SIZES, "ids are shuffled"),
    ],
)
def test_null_has_its_reason(bench, members, reason):
    estimate = measure_cad(bench, members, SETTINGS)
    assert estimate.value is None
    assert reason in estimate.reason
