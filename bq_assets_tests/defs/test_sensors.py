import json
import re
import signal
import threading
import time

import dagster as dg
import pytest

from bq_assets.defs.build import build_definitions
from bq_assets.defs.runs import alive, why_failed
from bq_assets.engine import Session
from bq_assets.errors import InputError
from bq_assets_tests.defs.folder import SATURATED


@pytest.fixture
def tick(folder, instance):
    """Evaluates a sensor as the daemon does, and gives its run requests."""
    definitions, cursors = build_definitions(folder.root), {}

    def tick(name):
        with dg.build_sensor_context(instance, cursors.get(name), definitions=definitions) as context:
            result = definitions.resolve_sensor_def(name).evaluate_tick(context)
        cursors[name] = result.cursor
        return result.run_requests

    return tick


def test_new_drops_waits_for_quiet_and_fires_once_for_each_change(folder, tick, monkeypatch):
    folder.configure("quiet_seconds = 600")
    assert not tick("new_drops")
    later = time.time() + 601
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: later)
        assert tick("new_drops")
        assert not tick("new_drops")


@pytest.mark.slow
def test_new_drops_fires_when_the_folder_returns_to_an_earlier_state(folder, tick, materialise):
    assert tick("new_drops")
    materialise()
    assert not tick("new_drops")
    extra = folder.drop("2025-02-01.csv")
    assert tick("new_drops")
    materialise()
    extra.unlink()
    (request,) = tick("new_drops")
    assert request.run_key is None


def test_new_drops_waits_for_a_live_run(folder, tick):
    with alive(folder.root, "another-run"):
        assert not tick("new_drops")
    assert tick("new_drops")


@pytest.mark.slow
def test_a_breach_is_raised_and_sent_once(folder, tick, materialise, webhook):
    materialise()
    assert not tick("threshold_breaches")
    folder.drop("2025-02-01.csv", SATURATED)
    materialise("quality")
    assert len(tick("threshold_breaches")) == 1
    assert not tick("threshold_breaches")
    assert webhook.messages == []
    materialise("alerts")
    assert not tick("threshold_breaches")
    assert not tick("threshold_breaches")
    (message,) = webhook.messages
    assert "sums" in message["message"]


def test_a_selection_with_gaps_gives_fresh_numbers_and_leaves_the_rest_to_a_whole_run(
    folder, tick, materialise, webhook
):
    materialise()
    folder.drop("2025-02-01.csv", SATURATED)
    materialise("drops", "results", "quality")
    assert folder.query("select ds, status from quality") == [(0, "degraded")]
    assert tick("new_drops")
    materialise()
    assert not tick("new_drops") and not tick("threshold_breaches")
    assert "sums: DS is 0.00" in webhook.messages[-1]["message"]


@pytest.mark.slow
def test_new_drops_fires_for_an_edit_that_some_assets_saw_before_it_was_undone(folder, tick, materialise):
    materialise()
    materialise("ds")
    assert not tick("new_drops")
    folder.configure("quiet_seconds = 0\n[thresholds]\nds = 0.9")
    materialise("quality")
    folder.configure()
    assert tick("new_drops")


@pytest.mark.slow
def test_a_report_that_keeps_failing_is_announced_once_as_what_it_is(folder, tick, materialise, webhook):
    (folder.root / "warehouse" / "report.html").mkdir(parents=True)
    for _ in range(2):
        tick("failed_benchmark_runs")
        materialise()
    tick("failed_benchmark_runs")
    (message,) = [each["message"] for each in webhook.messages if "report.html was not" in each["message"]]
    assert "after it had stored its numbers and alerts" in message


def interrupt_a_query(session):
    main = threading.main_thread().ident
    threading.Timer(0.5, signal.pthread_kill, [main, signal.SIGINT]).start()
    # Some seconds' worth, and no more: a signal that DuckDB misses must not hang the tests.
    session.db.execute("SELECT max(hash(range)) FROM range(5_000_000_000)")


@pytest.mark.parametrize("interrupt", [lambda session: signal.raise_signal(signal.SIGINT), interrupt_a_query])
def test_an_interrupted_run_is_no_news(folder, tick, materialise, webhook, monkeypatch, interrupt):
    tick("failed_benchmark_runs")
    monkeypatch.setattr(Session, "publish", interrupt)
    assert not materialise().success
    tick("failed_benchmark_runs")
    assert webhook.messages == []


def test_a_rule_on_an_unknown_metric_is_refused_by_runs_and_by_the_sensor(
    folder, tick, materialise, instance
):
    folder.configure('[[alerts.rule]]\nmetric = "hedroom"')
    fault = r"bq-assets.toml: alerts.rule.0.metric: .* Did you mean 'headroom'"
    assert re.search(fault, why_failed(instance, materialise().run_id).message)
    with pytest.raises(InputError, match=fault):
        tick("threshold_breaches")


def test_a_failed_run_is_announced_once(folder, tick, materialise, webhook):
    tick("failed_benchmark_runs")
    (folder.root / "models.csv").write_text("model,params_b\nwren-1b,huge\n")
    assert not materialise().success
    tick("failed_benchmark_runs")
    tick("failed_benchmark_runs")
    (message,) = webhook.messages
    assert "models.csv" in message["message"]


def test_a_run_that_fails_leaves_no_file_behind(folder):
    with pytest.raises(ValueError), alive(folder.root, "a-run"):
        raise ValueError
    assert not list((folder.root / "warehouse/running").iterdir())


def test_of_a_teams_failed_runs_only_those_that_fail_in_our_steps_are_announced(
    folder, tick, instance, webhook
):
    def fail(assets, resources=None, selection=None):
        theirs = dg.Definitions(
            assets, jobs=[dg.define_asset_job("theirs", ["drops", "broken"])], resources=resources
        )
        keys = selection and list(map(dg.AssetKey, selection))
        job = theirs.resolve_job_def("theirs")
        assert not job.execute_in_process(
            instance=instance, asset_selection=keys, raise_on_error=False
        ).success
        tick("failed_benchmark_runs")
        return len(webhook.messages)

    ours = build_definitions(folder.root)
    broken, namesake = (dg.asset(name=name)(lambda: 1 / 0) for name in ("broken", "drops"))
    tick("failed_benchmark_runs")
    assert fail([broken, namesake], selection=["drops"]) == 0
    assert fail([broken, *ours.assets], ours.resources, selection=["drops", "broken"]) == 0
    (folder.root / "models.csv").write_text("model,params_b\nwren-1b,huge\n")
    assert fail([broken, *ours.assets], ours.resources) == 1


def test_a_fault_in_the_sensors_is_announced_once_each_time_it_appears(folder, tick, webhook):
    models = folder.root / "models.csv"
    good = models.read_text()
    for appearance in (1, 2):
        models.write_text("model,params_b\nwren-1b,huge\n")
        for name in ["new_drops", "threshold_breaches"] * 2:
            with pytest.raises(InputError):
                tick(name)
        assert len(webhook.messages) == appearance
        assert "models.csv" in json.dumps(webhook.messages[-1])
        models.write_text(good)
        tick("new_drops")
        tick("threshold_breaches")


def test_the_schedule_follows_the_settings_and_everything_is_on(folder):
    folder.configure('cron = "30 4 * * *"\ntimezone = "Europe/Paris"')
    definitions = build_definitions(folder.root)
    (nightly,) = definitions.schedules
    assert (nightly.cron_schedule, nightly.execution_timezone) == ("30 4 * * *", "Europe/Paris")
    assert {each.default_status.value for each in [nightly, *definitions.sensors]} == {"RUNNING"}


@pytest.mark.parametrize("fault", ['cron = "nightly"', "cron = ", "chron = 1"])
def test_broken_settings_leave_the_definitions_loadable(folder, fault):
    folder.configure(fault)
    dg.Definitions.validate_loadable(build_definitions(folder.root))
