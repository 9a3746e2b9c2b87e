import numpy as np
import pytest
from scipy.stats import binomtest

from bq_assets.features.saturation.compute import Ceiling, assess
from bq_assets.metrics.gaps import paired_gap, run_noise
from bq_assets.metrics.records import Benchmark


def test_few_discordant_items_are_never_called_before_the_exact_test_would():
    for wins in range(1, 30):
        for losses in range(wins):
            gap = paired_gap(np.repeat([1.0, -1, 0], [wins, losses, 50]), np.zeros(wins + losses + 50))
            for n_tests in (1, 10):
                assert not gap.is_real(n_tests) or binomtest(wins, wins + losses).pvalue * n_tests < 0.05


def test_the_interval_excludes_zero_exactly_when_the_gap_is_real():
    rng = np.random.default_rng(0)
    verdicts = set()
    for _ in range(1000):
        size, n_tests, repeats = rng.integers(1, [200, 20, 5]).tolist()
        gap = paired_gap(*(rng.binomial(repeats, rng.random(), size) / repeats for _ in "ab"))
        low, high = gap.interval(n_tests)
        assert gap.is_real(n_tests) == (low > 0 or high < 0)
        verdicts.add(gap.is_real(n_tests))
    assert verdicts == {True, False}


def test_the_detectable_gap_is_found_about_four_times_in_five():
    rng = np.random.default_rng(0)

    def draw(gap):
        return paired_gap(rng.choice([1.0, -1, 0], 1000, p=[0.15 + gap / 2, 0.15 - gap / 2, 0.7]), 0)

    size = draw(0).detectable(5)
    assert 0.72 < np.mean([draw(size).is_real(5) for _ in range(500)]) < 0.9


def test_run_noise_sees_a_seed_that_moves_every_item():
    item, repeat = np.tile(np.arange(100), 2), np.repeat([0, 1], 100)
    assert run_noise(item, repeat, np.repeat([0.4, 0.6], 100)) == pytest.approx(0.02**0.5)
    assert run_noise(item[:100], repeat[:100], np.ones(100)) is None


def board(*scores, items=2000, **problems):
    names = tuple("abcd"[: len(scores)])
    return Benchmark("quiz", names, np.array(scores), (), np.empty((len(scores), 0)), items, **problems)


@pytest.mark.parametrize(
    ("best", "stage"), [(0.27, "too hard to rank"), (0.5, "useful"), (0.75, "saturating"), (0.8, "solved")]
)
def test_stages_lie_between_chance_and_the_ceiling(best, stage):
    found = assess(board(best, best - 0.01, 0.1), 0.25, Ceiling(0.9, 0.89, 0.91))
    assert (found.stage, found.tied_models) == (stage, ["a", "b"])
    assert found.headroom_low < found.headroom == pytest.approx((0.9 - best) / 0.65)


@pytest.mark.parametrize(("best", "stage"), [(0.625, None), (0.55, None), (0.4, "useful")])
def test_wrong_keys_do_not_make_a_benchmark_solved(best, stage):
    found = assess(board(best, best - 0.01, 0.1), 0.1, Ceiling(0.71, 0.7, 0.74))
    assert found.stage == stage
    assert ("suspect keys hold its ceiling down to 71%" in (found.notes or "")) == (stage is None)


@pytest.mark.parametrize(
    "benchmark",
    [board(), board(0.9), board(0.8, 0.4, 0.2, items=5), board(1200.0, 1100, 900, scale_problem="it is Elo")],
)
def test_too_little_gives_no_stage_and_says_why(benchmark):
    found = assess(benchmark, 0, Ceiling())
    assert found.stage is None
    assert "No stage" in found.notes
