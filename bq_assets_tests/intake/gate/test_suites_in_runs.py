"""The user's suites in the real job: what Dagster shows, and what a change to them does."""

import json

import dagster as dg
import pytest

from bq_assets.engine.ledger import read_ledger
from bq_assets.errors import InputError
from bq_assets.features.ingest.folder_state import folder_state
from bq_assets.warehouse.opening import open_warehouse
from bq_assets_tests.cli.in_process import call
from bq_assets_tests.intake.gate.suites import NO_DEBUG, expect, suite
from bq_assets_tests.team import ladder, results

OWN = "own_expectations_are_met"


@pytest.fixture
def team(team):
    team.write("bq-assets.toml", "[metrics]\nresamples = 0\n")
    team.drop("good.csv", ladder(date="2025-01-01"))
    team.drop("trial.csv", results("debug", [1] * 10, date="2025-01-01"))
    return team


def run(team, instance=None):
    """Runs up to the scores, and gives the checks by name."""
    team.run(assets=("drops", "results", "scores"), instance=instance)
    return {check.check_name: check for check in team.result.get_asset_check_evaluations()}


def told(team):
    """What an alert says of the one rejected drop."""
    with open_warehouse(team.project.warehouse_dir) as db:
        [drop] = read_ledger(db).rejected()
    return drop.short_reason


def cells(check, table, column):
    return [record.data[column] for record in check.metadata[table].records]


def test_a_users_expectation_rejects_a_drop_and_dagster_shows_why(team):
    team.write("expectations/team.json", suite(NO_DEBUG))
    with dg.DagsterInstance.ephemeral() as instance:
        checks = run(team, instance)
        events = instance.all_logs(team.result.run_id, dg.DagsterEventType.ASSET_CHECK_EVALUATION)
    stored = [event.dagster_event.event_specific_data for event in events]
    [check] = [each for each in stored if not each.passed]
    assert (check.check_name, check.severity) == (OWN, dg.AssetCheckSeverity.ERROR)
    [reason] = cells(check, "faults", "fault")
    assert reason.startswith(
        "trial.csv, line 2, column 'model': “No debug runs” (expectation 1 of expectations/"
    )
    assert check.metadata["unexpected_count"].value == 10
    assert checks["scores_are_in_range"].metadata["suite"].value == "bq_assets_gate"
    assert team.statuses() == [("good.csv", "loaded"), ("trial.csv", "rejected")]
    assert "debug" not in team.scores()

    scored = call("score", team.root, "--format", "json")
    assert reason in scored.err
    assert json.loads(scored.out)[0]["n_models"] == len(team.scores()) == 3
    for words in (["score", team.root], ["run", "--data", team.root]):
        rows = json.loads(call(*words, "--dry-run", "--format", "json").out)
        assert [row["reason"] for row in rows if row["status"] == "rejected"] == [reason]

    # With the suite gone, the untouched drop is tried again.
    (team.root / "expectations/team.json").unlink()
    assert run(team)[OWN].passed
    assert team.scores()["debug"] == 1


@pytest.mark.slow
def test_a_warning_lets_the_drop_in_and_stays_in_the_check(team):
    team.write("expectations/team.json", suite(NO_DEBUG | {"severity": "warning"}))
    run(team)
    assert sum("No debug runs" in text for text in team.notes.warnings) == 1
    check = run(team)[OWN]
    assert (check.passed, check.severity) == (False, dg.AssetCheckSeverity.WARN)
    assert cells(check, "results", "drop") == ["trial.csv"]
    assert "debug" in team.scores()
    (team.root / "drops/trial.csv").unlink()
    assert run(team)[OWN].passed


@pytest.mark.slow
def test_a_broken_suite_stops_the_run_and_the_drop_waits(team):
    run(team)
    team.drop("new.csv", results("oak", [1] * 10))
    team.write(
        "expectations/team.json", suite(expect("column_values_to_match_regex", column="model", regex="("))
    )
    with pytest.raises(InputError, match=r"expectations/team\.json, expectation 1"):
        run(team)
    assert call("score", team.root).status == 2
    assert len(team.statuses()) == 2
    team.write("expectations/team.json", suite(NO_DEBUG))
    run(team)
    assert ("new.csv", "loaded") in team.statuses()


@pytest.mark.slow
def test_a_new_suite_names_a_loaded_drop_and_takes_nothing_out(team):
    run(team)
    scores, before = team.scores(), folder_state(team.project).fingerprint
    path = team.write("expectations/team.json", suite(NO_DEBUG))
    assert folder_state(team.project).fingerprint != before
    assert not run(team)[OWN].passed
    [reason] = team.notes.rejections
    assert "still count. To take them out, run `bq-assets drops withdraw trial.csv`" in reason
    assert team.scores() == scores
    assert told(team) == reason.replace("\n", " ")

    # Another edit does not tell of it again.
    team.write("expectations/team.json", suite(NO_DEBUG, expect("column_to_exist", column="model")))
    run(team)
    assert team.notes.rejections == []

    path.unlink()
    assert run(team)[OWN].passed
    assert team.scores() == scores
    assert team.query("SELECT count(*) AS n FROM results") == [{"n": 40}]

    team.write("expectations/team.json", suite(NO_DEBUG))
    run(team)
    assert call("drops", "withdraw", "trial.csv", "--data", team.root).status == 0
    assert run(team)[OWN].passed
    assert team.scores().keys() == scores.keys() - {"debug"}
