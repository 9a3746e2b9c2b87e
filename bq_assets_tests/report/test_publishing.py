"""Copying the report to a folder. integration/ has the bucket."""

import pytest

from bq_assets.features.report.publishing import publish_report


def publish(team, place):
    team.write("warehouse/report.html", "<p>Today</p>")
    team.write("bq-assets.toml", f'[report]\npublish_to = "{place}"\n')
    return publish_report(team.project)


def test_the_copy_replaces_the_last_one(team, monkeypatch):
    monkeypatch.setenv("SITE", str(team.root / "site"))
    old = team.write("site/evals/report.html", "<p>Yesterday</p>")
    assert publish(team, "${SITE}/evals") is None
    assert [path.read_text() for path in old.parent.iterdir()] == ["<p>Today</p>"]


@pytest.mark.parametrize(
    ("place", "cause"),
    [
        ("drops/site", "each copy would start another run"),
        ("${NOT_SET}/site", "NOT_SET is not set"),
        ("${SITE}/evals", "cannot be copied to ${SITE}/evals (Not a directory)"),
    ],
)
def test_a_copy_that_fails_is_a_warning_with_its_cause(team, monkeypatch, place, cause):
    monkeypatch.setenv("SITE", str(team.write("hunter2", "a file")))
    warning = publish(team, place)
    assert cause in warning
    assert "hunter2" not in warning
    assert not any((team.root / "drops").iterdir())
