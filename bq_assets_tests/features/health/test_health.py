"""`health` and the heartbeat, after real runs."""

import json
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from bq_assets.alerts.message import lone_notice
from bq_assets.features.alerting.announcements import announce
from bq_assets.features.health import checks, heartbeat
from bq_assets.features.health.checks import Check
from bq_assets.features.health.heartbeat import send_heartbeat
from bq_assets.features.health.prometheus import as_prometheus
from bq_assets.intake.project import Project
from bq_assets_tests.cli.in_process import call, files_under
from bq_assets_tests.defs.folder import SATURATED, Folder
from bq_assets_tests.team import Team
from bq_assets_tests.webhook import Webhook

DAY = 86_400


@pytest.fixture
def webhook():
    with Webhook() as webhook:
        yield webhook


@pytest.fixture
def folder(tmp_path, webhook, monkeypatch):
    monkeypatch.setenv("BEAT", f"http://127.0.0.1:{webhook.port}/hunter2")
    folder = Folder(tmp_path / "data", webhook.url)
    folder.drop("2025-01-01.csv")
    edit(folder, "[alerts]", '[report]\npublish_to = "../site"\n[alerts]\nheartbeat_url = "${BEAT}"')
    return folder


def edit(folder, old, new):
    path = folder.root / "bq-assets.toml"
    path.write_text(path.read_text().replace(old, new))


def health(folder):
    done = call("health", "--check", "--format", "json", "--data", folder.root)
    rows = {row["check"]: row for row in json.loads(done.out)}
    assert done.status == any(row["status"] != "ok" for row in rows.values())
    assert "hunter2" not in done.out + done.err
    return rows


def unwell(folder):
    return {name: row["status"] for name, row in health(folder).items() if row["status"] != "ok"}


def test_before_any_run_nothing_is_healthy_or_zero_and_nothing_is_written(folder):
    before = files_under(folder.root)
    rows = health(folder)
    assert rows.pop("settings")["status"] == "ok"
    assert {(row["status"], row["at"], row["n_waiting"]) for row in rows.values()} == {
        ("unknown", None, None)
    }
    done = call("health", "--format", "prometheus", "--data", folder.root)
    assert done.status == 0
    assert f'bq_assets_healthy{{data="{folder.root}"}} 0\n' in done.out
    assert "bq_assets_waiting_drops" not in done.out
    assert files_under(folder.root) == before


def test_broken_settings_are_an_answer(folder):
    edit(folder, "resamples", "resampels")
    assert "Did you mean 'resamples'?" in health(folder)["settings"]["detail"]
    assert len(unwell(folder)) == 5


def test_time_files_and_damage_after_a_good_run(folder, webhook, monkeypatch):
    Team(folder.root).run()
    announce(Project.open(folder.root))
    assert unwell(folder) == {}
    (folder.root / "decisions.csv").write_text("benchmark,decision\nquiz,acept\n")
    assert unwell(folder) == {"settings": "failing"}
    (folder.root / "decisions.csv").unlink()

    folder.drop("2025-01-01.csv", SATURATED)
    folder.drop("2025-02-01.csv")
    assert health(folder)["waiting_drops"]["n_waiting"] == 2
    late = {"last_good_run": "failing", "waiting_drops": "failing"}
    for days, expected in [(0, {}), (1, {}), (2.03, late), (-1, late | {"last_good_run": "unknown"})]:
        with monkeypatch.context() as patch:
            patch.setattr(checks, "time", SimpleNamespace(time=lambda days=days: time.time() + days * DAY))
            assert unwell(folder) == expected, days

    edit(folder, "quiet_seconds = 0", 'cron = "0 * * * *"')
    assert unwell(folder)["last_good_run"] == "unknown"
    (folder.root / "warehouse/warehouse.duckdb").write_bytes(b"ruined" * 5000)
    assert unwell(folder)["waiting_drops"] == unwell(folder)["undelivered_messages"] == "unknown"


@pytest.mark.slow
def test_only_a_good_run_beats_and_a_failure_stands_until_one(folder, webhook):
    def run(*words):
        return call("run", *words, "--data", folder.root)

    report = folder.root / "warehouse/report.html"
    assert (run().status, webhook.visits, unwell(folder)) == (0, ["/hunter2"], {})
    assert (folder.root.parent / "site/report.html").read_bytes() == report.read_bytes()
    assert run("--as-of", "2025-01-01").status == 0
    Team(folder.root).run(assets=["quality"])

    edit(folder, "[schedule]", '[[alerts.rule]]\nmetric = "nonsense"\n[schedule]')
    assert run().status == 2
    assert "alerts.rule.0.metric" in health(folder)["last_failure"]["detail"]
    edit(folder, '[[alerts.rule]]\nmetric = "nonsense"\n', "")
    report.unlink()
    report.mkdir()
    assert run().status == 3
    assert (len(webhook.visits), unwell(folder)) == (1, {"last_failure": "failing"})

    report.rmdir()
    folder.drop("2025-02-01.csv", SATURATED)
    webhook.status = 503
    assert "The heartbeat was not sent. alerts.heartbeat_url answered with status 503" in run().err
    assert unwell(folder) == {"undelivered_messages": "failing", "heartbeat": "failing"}
    assert health(folder)["undelivered_messages"]["n_waiting"] == 1


def test_a_message_that_never_reached_the_outbox_is_undelivered(folder, monkeypatch):
    # As when the process dies between publishing and sending.
    monkeypatch.setattr("bq_assets.features.alerting.announcements.sync_last_run", lambda _: None)
    monkeypatch.setattr("bq_assets.alerts.outbox.Outbox.accept", lambda *_: [])
    folder.drop("2025-02-01.csv", SATURATED)
    Team(folder.root).run(assets=["alerts"])
    row = health(folder)["undelivered_messages"]
    assert (row["status"], row["n_waiting"]) == ("failing", 1)


def test_a_heartbeat_that_fails_warns_without_its_url(folder, webhook, monkeypatch):
    project = Project.open(folder.root)
    monkeypatch.setattr(heartbeat, "SECONDS_TO_ANSWER", 0.05)
    webhook.answering.clear()
    assert "did not answer" in send_heartbeat(project)
    for value, cause in [("hunter2", "Check the value of BEAT"), ("", "BEAT is not set")]:
        monkeypatch.setenv("BEAT", value)
        assert cause in send_heartbeat(project)
        assert cause in health(folder)["heartbeat"]["detail"]


@pytest.mark.parametrize(("hours", "n_beats"), [(25, 1), (48, 0)])
def test_the_heartbeat_stops_for_a_destination_that_stays_dead(folder, webhook, hours, n_beats):
    project, made_at = Project.open(folder.root), datetime.now(UTC) - timedelta(hours=hours)
    notice = lone_notice("test", "1", "Hello.", made_at)
    announce(project, also=[notice], budget=0)
    warning = send_heartbeat(project)
    assert len(webhook.visits) == n_beats
    assert warning is None if n_beats else "messages for alerts.urls entry 1" in warning
    announce(project)
    assert (send_heartbeat(project), len(webhook.visits)) == (None, n_beats + 1)


def test_a_path_stays_one_label(tmp_path):
    rows = [Check(name, "ok", None, 0, "") for name in ("waiting_drops", "undelivered_messages")]
    text = as_prometheus(rows, tmp_path / 'a"b\\c\nd')
    assert f'bq_assets_waiting_drops{{data="{tmp_path}/a\\"b\\\\c\\nd"}} 0\n' in text


def test_health_loads_no_dagster(folder):
    command = [sys.executable, "-X", "importtime", "-m", "bq_assets", "health", "--data", folder.root]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "duckdb" in done.stderr
    assert "dagster" not in done.stderr
    assert "great_expectations" not in done.stderr
