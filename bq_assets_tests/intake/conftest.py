import pytest

from bq_assets.pipeline.steps import STEPS
from bq_assets_tests.intake.formats import THOROUGH


@pytest.fixture
def main_steps(monkeypatch):
    """Runs leave out the analyses, which take most of the time and see drops only through the results."""
    if not THOROUGH:
        kept = [step for step in STEPS if step.group not in ("items", "signals") and step.name != "report"]
        monkeypatch.setattr("bq_assets_tests.team.STEPS", kept)
