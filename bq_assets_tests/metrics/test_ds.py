import statistics
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bq_assets.metrics.ds import discriminability, measure_ds
from bq_assets_tests.metrics.builders import SETTINGS, quick, sample_of


@quick
@given(st.lists(st.integers(1, 30), min_size=3, max_size=12))
def test_ds_matches_whole_number_arithmetic(percents):
    share = statistics.mean(abs(a - b) > 2 for a, b in combinations(percents, 2))
    expected = statistics.pstdev(percents) / statistics.mean(percents) * share**0.5
    scores = np.array(percents) / 100
    assert discriminability(np.array([scores, scores[::-1]]), 0.02) == pytest.approx([expected] * 2)


@pytest.mark.parametrize(
    ("scores", "expected"),
    [
        ([0.2, 0.4, 0.6], 6**-0.5),
        ([0, 0, 0], 0),
        ([-1] * 3, 0),
        ([0.7, 0.71, 0.72], 0),
        ([0, 0, 0, 1], 1.5**0.5),
    ],
)
def test_known_values(scores, expected):
    assert measure_ds(sample_of(scores), SETTINGS).value == pytest.approx(expected)


@pytest.mark.parametrize(
    ("sample", "reason"),
    [
        (sample_of([]), "has 0"),
        (sample_of([0.1, 0.9]), "needs 3 models"),
        (sample_of([-0.3, 0.1, 0.2]), "not above 0"),
        (sample_of([900, 1000, 1200], scale_problem="an open scale"), "an open scale"),
    ],
)
def test_null_has_its_reason(sample, reason):
    estimate = measure_ds(sample, SETTINGS)
    assert estimate.value is None
    assert reason in estimate.reason


@pytest.mark.parametrize(
    ("scores", "phrases"),
    [
        ([0.01, 0.02, 0.08], ["near zero"]),
        ([0.2, 0, 0.4, 0.6], ["m1 scores zero", "without it, DS is 0.41"]),
        ([0, 0.4, 0.6], ["m0 scores zero", "too few models"]),
    ],
)
def test_flattery_is_noted(scores, phrases):
    (note,) = measure_ds(sample_of(scores), SETTINGS).notes
    assert all(phrase in note for phrase in phrases)


def test_ordinary_scores_have_no_note():
    assert measure_ds(sample_of([0.2, 0.4, 0.6]), SETTINGS).notes == ()
