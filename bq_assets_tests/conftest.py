import pytest

from bq_assets_tests.team import Team


@pytest.fixture(autouse=True)
def _no_ambient_settings(monkeypatch):
    """A developer's own alert destinations and data must never be reached from a test."""
    for name in ("BQ_ASSETS_DATA", "BQ_ASSETS_ALERT_URLS", "DAGSTER_HOME"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def team(tmp_path):
    return Team(tmp_path / "data")
