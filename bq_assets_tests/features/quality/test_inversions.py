from dataclasses import replace

import numpy as np
import pytest

from bq_assets.config.settings import MetricSettings
from bq_assets.demo import cast
from bq_assets.demo.simulation import MODELS
from bq_assets.features.quality import inversions
from bq_assets.features.quality.inversions import inversion_report, most_inverted
from bq_assets.metrics.cad import measure_cad
from bq_assets.metrics.irt import fit_irt
from bq_assets.metrics.records import Benchmark, Member
from bq_assets_tests.metrics.builders import simulated_results
from perf.noise_and_trend import demo, flawless, report_on

SETTINGS = MetricSettings(resamples=0)
MEMBERS = {
    "s": Member("f", 1),
    "m": Member("f", 2),
    "l": Member("f", 3),
    "a": Member("g", 1),
    "b": Member("g", 2),
}
RESULTS = np.array([[1, 1, 0, 0], [0, 1, 1, np.nan], [0, 0, 1, 1], [0.5, 0, 0, 0], [0, 1, 1, 1]])
SMALL = Benchmark("b", tuple(MEMBERS), np.nanmean(RESULTS, axis=1), tuple("wxyz"), RESULTS)


def test_shares_by_hand():
    report = inversion_report(SMALL, MEMBERS, SETTINGS, np.ones(5), 0)
    assert report.cad == pytest.approx(measure_cad(SMALL, MEMBERS, SETTINGS).value)
    assert [f.family for f in report.families] == ["f", "g"]
    assert (report.families[0].cad, report.families[0].share) == pytest.approx((np.exp(-4.8), 4 / 4.5))
    assert (report.pairs[0].smaller, report.pairs[0].larger) == ("s", "l")
    assert most_inverted(SMALL, MEMBERS) == "Of all inversions, 44% are s over l and 22% are m over l."
    assert most_inverted(replace(SMALL, results=RESULTS * 0), MEMBERS) is None
    assert report.verdict == "unclear"


@pytest.mark.parametrize(
    ("benchmark", "members"),
    [
        (SMALL, {}),
        (replace(SMALL, item_problem="ids differ"), MEMBERS),
        (replace(SMALL, results=RESULTS * np.nan), MEMBERS),
        (replace(SMALL, items=(), results=np.empty((5, 0))), MEMBERS),
    ],
)
def test_no_report_where_cad_is_null(benchmark, members):
    assert inversion_report(benchmark, members, SETTINGS, np.ones(5), 0) is None


@pytest.mark.parametrize("n_models", [2, 3, 12])
@pytest.mark.parametrize(
    ("chance", "repeats", "declared"), [(0, 1, 1), (0.25, 1, 1), (0, 10, 10), (0, 10, 1)]
)
def test_a_flawless_benchmark_is_noise(n_models, chance, repeats, declared):
    report = report_on(*flawless(1, n_models, chance, repeats), chance, declared)
    assert report.noise_cad == pytest.approx(report.cad, abs=0.03)
    assert report.verdict == "noise"


def test_a_random_large_model_is_named():
    results, members = flawless(0, 6, 0.25)
    results[5] = np.random.default_rng(1).random(1000) < 0.25
    report = report_on(results, members, 0.25)
    assert report.verdict == "fault"
    assert "m5 scores" in report.sentence
    assert report.pairs[0].larger == "m5"


def test_only_the_demos_wrong_key_is_a_fault():
    members = {model.name: Member(model.family, model.params_b) for model in MODELS}
    reports = {b.name: report_on(results, members, b.chance, b.repeats) for b, results in demo(2026)}
    assert [name for name, report in reports.items() if report.verdict == "fault"] == [cast.MISKEYED]
    assert "Check how those items are graded" in reports[cast.MISKEYED].sentence
    assert reports[cast.MISKEYED].noise_cad > reports[cast.MISKEYED].cad + 0.05


def test_the_distinct_levels_give_the_integral_over_all_levels(monkeypatch):
    fit, repeats = fit_irt(simulated_results(0)), np.array([1, 1, 1.4, 3, 7.7, 100])
    pairs = [(a, b) for a in range(6) for b in range(6)]
    fast = list(inversions._expected(fit, repeats, pairs))
    monkeypatch.setattr(
        inversions, "_distinct_levels", lambda *_: (inversions._LEVELS, np.full(240, 1 / 240))
    )
    np.testing.assert_allclose(fast, list(inversions._expected(fit, repeats, pairs)), rtol=1e-6)
