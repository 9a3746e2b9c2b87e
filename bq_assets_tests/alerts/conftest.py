import pytest
import requests

from bq_assets.alerts import sender
from bq_assets_tests.webhook import Webhook


@pytest.fixture(autouse=True)
def _no_destinations_of_the_developer(monkeypatch):
    monkeypatch.delenv("BQ_ASSETS_ALERT_URLS", raising=False)
    monkeypatch.delenv("HOOK", raising=False)


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    """The seconds of each pause between two sends, which take no time here."""
    taken = []
    monkeypatch.setattr(sender, "sleep", taken.append)
    return taken


@pytest.fixture
def hook():
    with Webhook() as webhook:
        yield webhook


@pytest.fixture
def other():
    with Webhook() as webhook:
        yield webhook


@pytest.fixture
def service(hook, monkeypatch):
    """The webhook, standing in for every service: whatever address a plugin has, its requests go here."""
    real = requests.Session.send

    def send(session, request, **options):
        request.url = f"http://127.0.0.1:{hook.port}{request.path_url}"
        return real(session, request, **options | {"proxies": {}})

    monkeypatch.setattr(requests.Session, "send", send)
    return hook
