import pytest

from bq_assets.config.settings import Thresholds
from bq_assets.metrics.bqs import measure_bqs
from bq_assets.metrics.records import Estimate
from bq_assets.metrics.status import certainty, status_of
from bq_assets_tests.metrics.builders import SETTINGS


def test_bqs_weighs_its_parts():
    bqs = measure_bqs(Estimate(0.6), Estimate(0.5), Estimate(0.25), SETTINGS)
    assert (bqs.value, bqs.low) == (pytest.approx(0.24 + 0.15 + 0.1), None)


def test_bqs_names_its_null_parts():
    bqs = measure_bqs(Estimate(None), Estimate(0.0), Estimate(None), SETTINGS)
    assert (bqs.value, bqs.reason) == (None, "it needs CBRC and CAD")


@pytest.mark.parametrize(
    ("ds", "cad", "status"),
    [
        (0.3 - 0.1, 0.6, "healthy"),
        (0.199999, 0.9, "degraded"),
        (0.0, None, "degraded"),
        (None, 0.59, "degraded"),
        (0.2, None, "partial"),
        (None, 0.6, "partial"),
        (None, None, "unknown"),
    ],
)
def test_status(ds, cad, status):
    assert status_of(ds, cad, Thresholds()) == status


@pytest.mark.parametrize(
    ("high", "word"), [(0.19, "clear"), (0.3 - 0.1, "borderline"), (None, "no interval")]
)
def test_certainty(high, word):
    assert certainty(high, 0.2) == word
