import pytest

from bq_assets.alerts import delivery
from bq_assets.features.alerting.announcements import announce
from bq_assets_tests.features.alerting.monitor import Monitor
from bq_assets_tests.webhook import Webhook


class Listened(Monitor):
    """A team whose messages go to a webhook."""

    def __init__(self, root, hook):
        self.hook = hook
        super().__init__(root)

    def settings(self, text=""):
        super().settings(f'[alerts]\nurls = ["{self.hook.url}"]\n{text}')

    def night(self, days=1):
        """Run and send. Gives each line about a benchmark that arrived, and `titles` has the messages' titles."""
        self.hook.messages.clear()
        self.step(days=days)
        assert announce(self.project).undelivered == []
        self.titles = [each["title"] for each in self.hook.messages]
        lines = [line for each in self.hook.messages for line in each["message"].splitlines()]
        return [line for line in lines if ": " in line and not line.startswith(("Run: ", "Report: "))]


@pytest.fixture
def listened(tmp_path, monkeypatch):
    with Webhook() as hook:
        team = Listened(tmp_path, hook)
        monkeypatch.setattr(delivery, "time", lambda: team.now.timestamp())
        yield team
