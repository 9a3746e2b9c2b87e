"""Failed runs and a stale pipeline are each told once."""

from datetime import UTC, datetime, timedelta

import pytest

from bq_assets.defs.automation.staleness import watch_for_missed_runs
from bq_assets.engine.session import Session
from bq_assets.features.alerting.announcements import announce_failure
from bq_assets_tests.cli.in_process import call
from bq_assets_tests.features.alerting.monitor import GOOD, Monitor

START = datetime(2025, 1, 6, 12, tzinfo=UTC)


def test_an_error_is_told_once_until_a_run_succeeds(team):
    def n_sent(run, error):
        return len(announce_failure(team.root, run, error).announced)

    assert [n_sent("1", "full at 0x1f"), n_sent("2", "full at 0x2e"), n_sent("3", "other")] == [1, 0, 1]
    team.run(now=START)
    assert [n_sent("2", "full at 0x2e"), n_sent("4", "full at 0x3d")] == [0, 1]


@pytest.mark.parametrize(("fault", "n_sent"), [(KeyboardInterrupt, 0), (ZeroDivisionError, 1)])
def test_a_run_that_its_user_stopped_is_no_news(team, hook, monkeypatch, fault, n_sent):
    def compute(session, asset):
        raise fault

    monkeypatch.setattr(Session, "compute", compute)
    team.write("bq-assets.toml", f'[alerts]\nurls = ["{hook.url}"]')
    done = call("run", "--data", team.root)
    assert (done.status, "The run failed" in done.err, len(hook.messages)) == (2, True, n_sent)


def test_a_run_that_cannot_read_its_settings_is_told_once(tmp_path, hook):
    team = Monitor(tmp_path)
    team.settings(f'[alerts]\nurls = ["{hook.url}"]')
    team.put(quiz=GOOD)
    stray = team.write("expectations/team.yaml", "")
    assert call("run", "--data", team.root).status == 2
    assert not (team.root / "warehouse").exists()
    stray.unlink()
    team.step("drops")
    stray.touch()
    for words, n_sent in [(["--dry-run"], 0), (["--as-of", "2025-01-01"], 0), ([], 1), ([], 1)]:
        assert (call("run", *words, "--data", team.root).status, len(hook.messages)) == (2, n_sent)
    assert "team.yaml: a suite must be JSON" in hook.messages[0]["message"]
    stray.unlink()
    assert "team.yaml" in call("health", "--format", "json", "--data", team.root).out


@pytest.mark.parametrize(("cron", "quiet", "late"), [("0 2 * * *", 1.5, 2), ("0 2 * * 1", 13, 14)])
@pytest.mark.slow
def test_stale_after_two_missed_runs(team, cron, quiet, late):
    def ids(days):
        return [notice.id for notice in watch_for_missed_runs(team.project, START + timedelta(days))]

    team.write("bq-assets.toml", f'[schedule]\ncron = "{cron}"')
    team.run(now=START - timedelta(90))
    assert ids(0) == ids(quiet) == []
    first = ids(late)
    assert first and first == ids(50)
    team.run(now=START + timedelta(56))
    assert ids(56 + quiet) == []
    assert ids(56 + late) not in ([], first)
