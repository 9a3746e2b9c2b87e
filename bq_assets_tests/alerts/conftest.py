import pytest

from bq_assets_tests.webhook import Webhook


@pytest.fixture(autouse=True)
def _no_destinations_of_the_developer(monkeypatch):
    monkeypatch.delenv("BQ_ASSETS_ALERT_URLS", raising=False)
    monkeypatch.delenv("HOOK", raising=False)


@pytest.fixture
def hook():
    with Webhook() as webhook:
        yield webhook


@pytest.fixture
def other():
    with Webhook() as webhook:
        yield webhook
