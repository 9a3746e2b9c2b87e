"""What a tick costs, what a preview does, and how long either may take."""

import threading
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import dagster as dg
import duckdb
import pytest

from bq_assets import keys
from bq_assets.alerts import delivery
from bq_assets.alerts.message import lone_notice
from bq_assets.alerts.outbox import open_outbox
from bq_assets.alerts.silences import Silence, add_silence
from bq_assets.defs.automation import lookout, sensors, watches
from bq_assets.defs.automation.names import FAILED_RUNS, NEW_DROPS, SENSORS, THRESHOLD_BREACHES
from bq_assets.defs.build import definitions_for
from bq_assets.defs.job import MAIN_JOB
from bq_assets.defs.local.launch import QUIET
from bq_assets.defs.monitor import Monitor
from bq_assets.defs.runs import failure_to_tell
from bq_assets.errors import InputError
from bq_assets.intake.project import Project
from bq_assets_tests.defs.folder import SATURATED, Folder
from bq_assets_tests.defs.ticking import Daemon
from bq_assets_tests.webhook import Webhook

BROKEN_MODELS = "model,params_b\nwren-1b,huge\n"
TYPED = ["yesterday", "{}", "[1]", "null", '{"fingerprint": 1}', '{"record_id": 1e99}', '{"record_id": -1}']


def files(*folders):
    paths = (path for folder in folders for path in Path(folder).rglob("*") if path.is_file())
    return {path: path.stat().st_mtime_ns for path in paths}


def fail(instance, tags, why):
    run = instance.add_run(dg.DagsterRun(MAIN_JOB, tags=tags, status=dg.DagsterRunStatus.STARTED))
    instance.report_run_failed(run, why)
    return run


def first_lines(webhook):
    return [each["message"].splitlines()[0] for each in webhook.messages]


def later(monkeypatch, seconds):
    moment = time.time() + seconds
    monkeypatch.setattr(time, "time", lambda: moment)
    monkeypatch.setattr(delivery, "time", lambda: moment)


def settle(daemon):
    """A tick that writes to the outbox is followed by one that finds nothing more to write."""
    for sensor in SENSORS * 3:
        assert not daemon.tick(sensor).run_requests


@pytest.mark.slow
def test_an_idle_tick_opens_hashes_and_writes_nothing_and_misses_no_change(
    folder, daemon, materialise, monkeypatch
):
    materialise()
    settle(daemon)
    before = files(folder.root, daemon.instance.storage_directory())
    with monkeypatch.context() as patch:
        for owner, name in [(duckdb, "connect"), (keys, "_digest"), (Project, "open")]:
            patch.delattr(owner, name)
        daemon.tick(FAILED_RUNS)
        patch.delattr(dg.DagsterInstance, "from_ref")
        assert daemon.tick(NEW_DROPS).skip_message == "Nothing is new."
        assert daemon.tick(THRESHOLD_BREACHES).skip_message == "The alerts are up to date."
    assert files(folder.root, daemon.instance.storage_directory()) == before
    assert not files(daemon.instance.storage_directory())

    for name, text in {
        "drops/deep/2025-02-01.csv": "model,benchmark,score\nwren-1b,maps,0.5\n",
        "exclusions.csv": "benchmark,item\nsums,q1\n",
        "benchmarks.csv": "benchmark,domain\nsums,maths\n",
        "decisions.csv": "benchmark,decision\nsums,retire\n",
    }.items():
        (path := folder.root / name).parent.mkdir(exist_ok=True)
        path.write_text(text)
        assert daemon.tick(NEW_DROPS).run_requests, name
        path.unlink()
        assert not daemon.tick(NEW_DROPS).run_requests, name


def test_an_idle_sensor_sends_what_another_process_stored_and_tries_again_after_an_outage(
    folder, daemon, webhook, monkeypatch
):
    for _ in range(3):
        daemon.tick(THRESHOLD_BREACHES)
    project, webhook.status = Project.open(folder.root), 503
    notice = lone_notice("failed_run", "one", "It broke.", datetime.now(UTC))
    delivery.deliver(project.warehouse_dir, [notice], project.settings.alerts, budget=0)
    for _ in range(4):
        assert "1 message waiting" in daemon.tick(THRESHOLD_BREACHES).skip_message
    assert webhook.requests == 1
    webhook.status = 200
    later(monkeypatch, 31)
    daemon.tick(THRESHOLD_BREACHES)
    assert first_lines(webhook) == ["It broke."]


@pytest.mark.slow
def test_an_idle_sensor_sees_a_silence_end(folder, daemon, materialise, webhook, monkeypatch):
    with open_outbox(folder.root / "warehouse") as outbox:
        add_silence(outbox, Silence("sums", None, time.time() + 300), time.time())
    folder.drop("2025-02-01.csv", SATURATED)
    materialise()
    settle(daemon)
    webhook.messages.clear()
    later(monkeypatch, 300)
    daemon.tick(THRESHOLD_BREACHES)
    (message,) = webhook.messages
    assert "Its silence has ended" in message["message"]


def test_an_idle_sensor_sees_that_runs_have_stopped(daemon, webhook, monkeypatch):
    for _ in range(3):
        daemon.tick(THRESHOLD_BREACHES)

    class Later(datetime):
        @classmethod
        def now(cls, zone):
            return datetime.now(zone) + timedelta(days=3)

    monkeypatch.setattr(watches, "datetime", Later)
    later(monkeypatch, 3 * 86_400)
    daemon.tick(THRESHOLD_BREACHES)
    assert "No run has succeeded yet" in webhook.messages[0]["message"]


def test_a_bucket_with_nothing_new_is_listed_once_a_minute(folder, monkeypatch):
    folder.configure('[[folder]]\npath = "s3://evals/results"')
    listings = []
    monkeypatch.setattr(Project, "find_drops", lambda project: listings.append(1))
    monkeypatch.setattr(watches, "folder_state", lambda project: watches.FolderState("same", is_loaded=True))
    watch = watches.DropWatch(folder.root)
    for seconds, expected in [(0, 1), (30, 1), (31, 2)]:
        later(monkeypatch, seconds)
        watch.look()
        assert len(listings) == expected


def test_a_preview_with_any_cursor_sends_and_changes_nothing(folder, daemon, stored, webhook):
    fail(stored, daemon.monitor.tags, "The disk broke.")
    killed = stored.add_run(dg.DagsterRun("job", status=dg.DagsterRunStatus.STARTED))
    (folder.root / "warehouse" / "running").mkdir(parents=True)
    (folder.root / "warehouse" / "running" / f"{killed.run_id}.1").touch()
    before = files(folder.root)
    for cursor in TYPED:
        assert not any(
            daemon.preview(sensor, cursor).run_requests for sensor in (NEW_DROPS, THRESHOLD_BREACHES)
        )
        assert daemon.preview(FAILED_RUNS, cursor).skip_message == "Found 1 failed run."
    assert files(folder.root) == before
    (folder.root / "models.csv").write_text(BROKEN_MODELS)
    with pytest.raises(InputError, match=r"models\.csv"):
        daemon.preview(NEW_DROPS)
    assert webhook.requests == 0 and not stored.get_run_by_id(killed.run_id).is_finished


def test_a_cursor_that_cannot_be_read_is_none(daemon, webhook):
    for cursor in TYPED:
        daemon.cursors = dict.fromkeys(SENSORS, cursor)
        assert [len(daemon.tick(sensor).run_requests) for sensor in SENSORS] == [1, 0, 0]
    assert webhook.requests == 0


def test_the_released_cursor_of_the_failure_sensor_is_followed(daemon, stored, webhook):
    for why in ("Told before.", "Not yet told."):
        fail(stored, daemon.monitor.tags, why)
    first = stored.fetch_run_status_changes(dg.DagsterEventType.RUN_FAILURE, 1, ascending=True).records[0]
    daemon.cursors[FAILED_RUNS] = (
        f'{{"__class__": "PipelineSensorCursor", "record_id": {first.storage_id}, "update_timestamp": null}}'
    )
    daemon.tick(FAILED_RUNS)
    (message,) = webhook.messages
    assert "Not yet told." in message["message"]


def test_a_destination_that_hangs_holds_up_no_tick_and_loses_no_failure(daemon, stored, webhook, monkeypatch):
    reasons = [f"Fault {letter}." for letter in "ABCDEF"]
    for why in reasons:
        fail(stored, daemon.monitor.tags, why)
    webhook.answering.clear()
    with monkeypatch.context() as patch:
        patch.setattr(sensors, "SENDING_SECONDS", 0.3)
        while "Found" in daemon.tick(FAILED_RUNS).skip_message:
            assert webhook.messages == []
    webhook.answering.set()
    for _ in range(600):
        if "waiting" not in daemon.tick(THRESHOLD_BREACHES).skip_message:
            break
        time.sleep(0.05)
    assert [line[-8:] for line in first_lines(webhook)] == reasons


def test_a_slow_listing_outlasts_its_tick_and_one_that_never_ends_is_told(daemon, webhook, monkeypatch):
    listed, find_drops = threading.Event(), Project.find_drops
    monkeypatch.setattr(Project, "find_drops", lambda project: listed.wait() and find_drops(project))
    with monkeypatch.context() as patch:
        patch.setattr(lookout, "WAIT_SECONDS", 0)
        assert "Still looking" in daemon.tick(NEW_DROPS).skip_message
        patch.setattr(lookout, "STUCK_SECONDS", 0)
        with pytest.raises(InputError):
            daemon.tick(NEW_DROPS)
    assert "its mounts" in webhook.messages[0]["message"]
    listed.set()
    assert daemon.tick(NEW_DROPS).run_requests


@pytest.mark.slow
def test_in_a_job_of_two_directories_each_hears_once_of_its_own_failure(tmp_path, stored):
    with Webhook() as first, Webhook() as second:
        daemons = []
        for name, webhook in [("red", first), ("blue", second)]:
            folder = Folder(tmp_path / name, webhook.url)
            (folder.root / "models.csv").write_text(BROKEN_MODELS)
            # Blue's op never starts, so only its sensor can tell of it.
            upstream = (dg.AssetKey(["red", "drops"]),) if name == "blue" else ()
            daemons.append(Daemon(Monitor(folder.root, (name,), upstream), stored))
        both = dg.Definitions(jobs=[dg.define_asset_job("both", ["red/drops", "blue/drops"])])
        merged = dg.Definitions.merge(both, *(definitions_for(each.monitor) for each in daemons))
        assert (
            not merged.resolve_job_def("both").execute_in_process(QUIET, stored, raise_on_error=False).success
        )
        fail(stored, {}, "A run of the team's own.")
        for daemon in daemons * 2:
            daemon.tick(FAILED_RUNS)
    (red,), (blue,) = first.messages, second.messages
    assert "models.csv" in red["message"]
    assert "red_benchmark_tables" in blue["message"] and "models.csv" not in blue["message"]


def test_a_mistyped_path_is_told_once_and_never_becomes_a_data_directory(
    tmp_path, stored, instance, webhook, monkeypatch
):
    monkeypatch.setenv("BQ_ASSETS_ALERT_URLS", webhook.url)
    daemon = Daemon(Monitor(tmp_path / "chta"), stored)
    with pytest.raises(InputError, match="chta is not a data directory"):
        daemon.preview(NEW_DROPS)
    assert not webhook.messages
    assert (
        not daemon.repository.get_job(MAIN_JOB)
        .execute_in_process(QUIET, instance, raise_on_error=False)
        .success
    )
    for sensor in SENSORS:
        with pytest.raises(InputError, match="chta is not a data directory"):
            daemon.tick(sensor)
    assert ["Check `path`" in line for line in first_lines(webhook)] == [True]
    assert not daemon.monitor.root.exists()


@pytest.mark.slow
def test_a_teams_check_in_our_job_and_its_job_with_our_tags_fail_untold(folder, instance):
    monitor = Monitor(folder.root)

    @dg.asset_check(asset="drops")
    def their_check():
        raise ValueError("It is theirs.")

    @dg.job(tags=monitor.tags)
    def their_job():
        dg.op(name="follow")(lambda: 1 / 0)()

    merged = dg.Definitions.merge(definitions_for(monitor), dg.Definitions(asset_checks=[their_check]))
    ours = merged.resolve_job_def(MAIN_JOB).get_subset(asset_selection={dg.AssetKey("drops")})
    for job in (ours, their_job):
        result = job.execute_in_process(QUIET, instance, raise_on_error=False)
        assert not result.success and failure_to_tell(instance, result.dagster_run, monitor) is None


@pytest.mark.parametrize("place", ["table_metadata", "changed_pages"])
def test_a_fault_after_publishing_is_told_as_that(folder, instance, materialise, webhook, monkeypatch, place):
    monkeypatch.setattr(f"bq_assets.defs.assets.tables.{place}", lambda *_: 1 / 0)
    run = materialise("drops").dagster_run
    assert ["after it had stored its numbers" in line for line in first_lines(webhook)] == [True]
    # The sensor, which speaks for a run that could not, knows it once an asset has been announced.
    assert failure_to_tell(instance, run, Monitor(folder.root)).is_published == (place == "changed_pages")


def test_the_message_of_a_crashed_run_gives_the_cause_that_its_code_server_saw(tmp_path, instance):
    monitor = Monitor(tmp_path)
    run = instance.add_run(dg.DagsterRun(MAIN_JOB, tags=monitor.tags, status=dg.DagsterRunStatus.STARTED))
    cause = f"Run execution process for {run.run_id} was terminated by signal 9 (SIGKILL)."
    for message in ("Started process for run.", cause):
        instance.report_engine_event(message, run)
    instance.report_run_failed(run)
    assert failure_to_tell(instance, run, monitor).message == cause
