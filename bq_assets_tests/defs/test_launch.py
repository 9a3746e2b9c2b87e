import signal
import subprocess
import sys
import threading
from datetime import date
from uuid import uuid4

import dagster as dg
import pytest

from bq_assets.defs.internals import RunFailure, quick_events
from bq_assets.defs.local.launch import open_instance, run_main_job
from bq_assets.defs.runs import alive, fail_killed_runs
from bq_assets.errors import InputError
from bq_assets.features.registry import GRAPH
from bq_assets.intake.project import Project
from bq_assets_tests.defs.folder import SATURATED

KILLED_RUN = """
import os, signal, sys
from bq_assets.defs.internals import RunFailure
from bq_assets.defs.local.launch import run_main_job
from bq_assets.intake.project import Project
run_main_job(Project.open(sys.argv[1]), None, lambda step: step == "results" and os.kill(os.getpid(), 9))
"""


def run(folder, as_of=None, on_step=lambda step: None):
    return run_main_job(Project.open(folder.root), as_of, on_step)


def test_a_run_is_quiet_and_moves_with_its_directory(folder, capfd):
    steps = []
    first = run(folder, on_step=steps.append)
    assert first.failure is None
    assert steps == list(GRAPH.assets)
    assert capfd.readouterr() == ("", "")
    old, folder.root = folder.root, folder.root.rename(folder.root.with_name("moved"))
    second = run(folder)
    with open_instance(Project.open(folder.root)) as instance:
        assert {run.run_id for run in instance.get_runs()} == {first.run_id, second.run_id}
    assert not old.exists()


@pytest.mark.slow
def test_a_past_day_changes_no_current_table(folder):
    folder.drop("2025-02-01.csv", SATURATED)
    run(folder)
    assert run(folder, date(2025, 1, 15)).failure is None
    assert folder.query("select status from quality") == [("degraded",)]
    assert folder.query("select status from quality_history where as_of = '2025-01-15'") == [("healthy",)]


def test_an_input_error_is_reported_as_its_message(folder, capfd):
    project = Project.open(folder.root)
    folder.configure("chron = 1")
    with pytest.raises(InputError) as expected:
        Project.open(folder.root)
    outcome = run_main_job(project, None, lambda step: None)
    assert outcome.failure == RunFailure(str(expected.value))
    assert capfd.readouterr() == ("", "")


def test_an_interrupted_run_says_so_and_publishes_nothing(folder):
    outcome = run(folder, on_step=lambda step: step == "results" and signal.raise_signal(signal.SIGINT))
    assert outcome.failure == RunFailure("It was interrupted.", was_interrupted=True)
    assert not (folder.root / "warehouse" / "warehouse.duckdb").exists()


def test_a_bad_cron_is_refused(folder):
    folder.configure('cron = "61 * * * *"')
    with pytest.raises(InputError, match=r"bq-assets.toml: schedule.cron: '61 \* \* \* \*'"):
        run(folder)


@pytest.mark.slow
def test_a_killed_run_publishes_nothing_and_is_marked_failed(folder, webhook):
    assert subprocess.run([sys.executable, "-c", KILLED_RUN, folder.root]).returncode == -signal.SIGKILL
    assert not (folder.root / "warehouse" / "warehouse.duckdb").exists()
    outcome = run(folder)
    assert "was killed" in outcome.notes.warnings[0]
    assert ["was killed" in each["message"] for each in webhook.messages] == [True]
    with open_instance(Project.open(folder.root)) as instance:
        assert [run.status.value for run in instance.get_runs()] == ["SUCCESS", "FAILURE"]


def test_a_live_run_is_left_alone(folder, instance):
    live = instance.add_run(dg.DagsterRun("job", status=dg.DagsterRunStatus.STARTED))
    with alive(folder.root, live.run_id):
        assert fail_killed_runs(instance, folder.root) == []


@pytest.mark.slow
def test_the_ui_follows_a_command_s_run_while_it_goes_on(folder):
    project, run_id, is_shown = Project.open(folder.root), str(uuid4()), threading.Event()

    @dg.op
    def speak(context):
        ui.watch_event_logs(run_id, None, lambda event, _: event.user_message == "hello" and is_shown.set())
        context.log.info("hello")
        assert is_shown.wait(20)

    @dg.job
    def job():
        speak()

    with open_instance(project) as own, open_instance(project) as ui, quick_events(own, run_id):
        assert job.execute_in_process(instance=own, run_id=run_id).success
