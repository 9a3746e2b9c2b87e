"""The report in a bucket, and a bucket of drops whose address is in variables."""

import pytest

from bq_assets.errors import InputError
from bq_assets.features.report.publishing import publish_report
from bq_assets_tests.team import ladder

PAGE = "<p>Größe</p>"


@pytest.fixture(autouse=True)
def variables(store, monkeypatch):
    monkeypatch.setenv("STORE", store.endpoint_url)
    monkeypatch.setenv("BUCKET", "evals")


def publish(team, more=""):
    team.write("warehouse/report.html", PAGE)
    team.write(
        "bq-assets.toml", '[report]\npublish_to = "s3://${BUCKET}/site/"\nendpoint = "${STORE}"\n' + more
    )
    return publish_report(team.project)


def test_a_browser_would_show_the_page(team, store):
    assert publish(team) is None
    assert store.cat("evals/site/report.html").decode() == PAGE
    head = store.call_s3("head_object", Bucket="evals", Key="site/report.html")
    assert head["ContentType"] == "text/html; charset=utf-8"


def test_a_refusal_is_a_warning_without_the_variables(team, monkeypatch):
    monkeypatch.setenv("BUCKET", "hunter2_is_no_bucket")
    warning = publish(team)
    assert "cannot be copied to s3://${BUCKET}/site/" in warning
    assert "hunter2" not in warning


def test_the_report_is_kept_out_of_the_drops(team):
    assert "would start another run" in publish(
        team, '[[folder]]\npath = "s3://evals"\nendpoint = "${STORE}"'
    )


def test_drops_keep_the_variables_in_their_names(team, store, monkeypatch):
    local = team.drop("quiz.csv", ladder())
    store.pipe("evals/by-variable/quiz.csv", local.read_bytes())
    local.unlink()
    team.write("bq-assets.toml", '[[folder]]\npath = "s3://${BUCKET}/by-variable"\nendpoint = "${STORE}"')
    team.run(assets=["quality"])
    assert team.statuses() == [("s3://${BUCKET}/by-variable/quiz.csv", "loaded")]
    monkeypatch.setenv("BUCKET", "hunter2")
    with pytest.raises(InputError, match="cannot be read") as fault:
        team.project.find_drops()
    assert "hunter2" not in str(fault.value)
