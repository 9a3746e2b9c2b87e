import os
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import dagster as dg
import pytest
from dagster._core.remote_origin import (
    RegisteredCodeLocationOrigin,
    RemoteInstigatorOrigin,
    RemoteRepositoryOrigin,
)
from dagster._core.scheduler import instigation
from dagster._utils.error import SerializableErrorInfo

from bq_assets.defs import internals, retention
from bq_assets.defs.automation.names import NEW_DROPS
from bq_assets.defs.build import build_definitions
from bq_assets.defs.job import MAIN_JOB
from bq_assets.defs.local.launch import QUIET
from bq_assets.defs.monitor import Monitor
from bq_assets.defs.retention import delete_old_runs
from bq_assets_tests.defs.folder import SATURATED, pages
from bq_assets_tests.defs.ticking import LOCATION

DAY = 86_400
ERROR = SerializableErrorInfo("It broke.", [], None)
Status = dg.DagsterRunStatus


def ids(instance):
    return {run.run_id for run in instance.get_runs()}


def age(instance):
    with closing(sqlite3.connect(Path(instance.root_directory, "history", "runs.db"))) as db, db:
        db.execute("UPDATE runs SET update_timestamp = datetime('now', '-31 days')")


def traces(instance, run_id):
    """The files and the tables that mention a run."""
    home = Path(instance.root_directory)
    found = [path.name for path in home.rglob(f"{run_id}*")]
    for path in (home / "history" / "runs.db", home / "history" / "runs" / "index.db"):
        with closing(sqlite3.connect(path)) as db:
            found += [line[:40] for line in db.iterdump() if run_id in line]
    return found


@pytest.mark.slow
def test_a_run_erases_the_old_ones_and_keeps_every_latest_result(folder, stored):
    folder.drop("2025-01-02.csv", benchmark="maps")
    job = build_definitions(folder.root).resolve_job_def(MAIN_JOB)

    def run(*names):
        return job.execute_in_process(
            QUIET, stored, asset_selection=list(map(dg.AssetKey, names)) or None
        ).run_id

    first = run("quality")
    (Path(stored.storage_directory()) / first).mkdir(parents=True, exist_ok=True)
    folder.drop("2025-02-01.csv", SATURATED)
    second = run("quality")
    assert ids(stored) == {first, second} and traces(stored, first)
    age(stored)
    third = run("drops")
    assert ids(stored) == {second, third}
    assert traces(stored, first) == []
    # The page of maps was last shown by the first run.
    assert len(pages(stored, "sums")) == len(pages(stored, "maps")) == 1


def test_only_our_own_ended_runs_are_deleted(folder, stored, monkeypatch):
    monkeypatch.setattr(retention, "_PAGE", 2)
    monitor = Monitor(folder.root)

    def add(tags, status=Status.SUCCESS):
        return stored.add_run(dg.DagsterRun(MAIN_JOB, tags=tags, status=status)).run_id

    for status in (Status.SUCCESS, Status.FAILURE, Status.CANCELED):
        add(monitor.tags, status)
    kept = {
        add(monitor.tags, Status.STARTED),
        add({"bq-assets/data": "another"}),
        add(internals.LOCATION_TAG),
        stored.add_run(dg.DagsterRun("copies_our_tags", tags=monitor.tags, status=Status.SUCCESS)).run_id,
    }
    assert delete_old_runs(stored, monitor, time.time() - DAY) == 0
    assert delete_old_runs(stored, monitor, time.time() + DAY) == 3
    assert ids(stored) == kept


@pytest.mark.slow
def test_of_the_runs_outside_our_job_a_teams_and_each_latest_result_stay(folder, instance):
    ours, check = (
        build_definitions(folder.root),
        dg.AssetCheckKey(dg.AssetKey("quality"), "ds_meets_threshold"),
    )
    theirs = dg.Definitions(
        [dg.asset(name="theirs")(lambda: None)], jobs=[dg.define_asset_job("named", ["drops"])]
    )
    merged = dg.Definitions.merge(ours, theirs)
    any_assets = merged.resolve_implicit_global_asset_job_def()

    def run(*names, day=None):
        selection = list(map(dg.AssetKey, names))
        return any_assets.execute_in_process(QUIET, instance, day, asset_selection=selection).run_id

    kept = {
        merged.resolve_job_def("named").execute_in_process(QUIET, instance).run_id,
        run("drops", "theirs"),
    }
    run("drops")
    kept.add(run("drops", "quality"))
    # The first replay changes the page, and so holds the latest materialisation of benchmark_quality.
    kept.add(run("replayed_history", day="2025-01-01"))
    run("replayed_history", day="2025-01-02")
    kept |= {run("replayed_history", day=day) for day in ("2025-01-02", "2025-01-03")}
    only_check = any_assets.get_subset(asset_selection=set(), asset_check_selection={check})
    only_check.execute_in_process(QUIET, instance)
    kept.add(only_check.execute_in_process(QUIET, instance).run_id)
    assert delete_old_runs(instance, Monitor(folder.root), time.time() + DAY) == 3
    assert ids(instance) == kept


def test_the_untagged_runs_and_empty_tick_logs_of_an_earlier_release_are_deleted(folder, stored):
    home = folder.root / "warehouse" / "dagster"
    home.parent.mkdir()
    Path(stored.root_directory).rename(home)
    logs = home / "storage" / "__repository__" / NEW_DROPS
    logs.mkdir(parents=True)
    for name, text in [("1.err", ""), ("2.err", "A message.")]:
        (logs / name).write_text(text)
        os.utime(logs / name, (0, 0))
    with dg.DagsterInstance.from_config(str(home)) as instance:
        instance.add_run(dg.DagsterRun(MAIN_JOB, tags=internals.LOCATION_TAG, status=Status.SUCCESS))
        assert delete_old_runs(instance, Monitor(folder.root), time.time() + DAY) == 1
    assert [path.name for path in logs.iterdir()] == ["2.err"]


def test_a_fault_in_the_deletion_fails_no_run(materialise, instance, monkeypatch):
    monkeypatch.setattr(retention, "delete_old_runs", lambda *_: 1 / 0)
    result = materialise("drops")
    assert result.success
    assert any("were not all deleted" in entry.user_message for entry in instance.all_logs(result.run_id))


def test_our_old_ticks_are_deleted_whatever_dagster_yaml_says(daemon, stored):
    kind, status = instigation.InstigatorType.SENSOR, instigation.TickStatus
    ticks = [(status.STARTED, 31), (status.STARTED, 29), (status.FAILURE, 2), (status.FAILURE, 0.5)]
    states = []
    for location, name in [
        (LOCATION, NEW_DROPS),
        (LOCATION, "theirs"),
        (RegisteredCodeLocationOrigin("b"), NEW_DROPS),
    ]:
        origin = RemoteInstigatorOrigin(RemoteRepositoryOrigin(location, "__repository__"), name)
        state = instigation.InstigatorState(origin, kind, instigation.InstigatorStatus.RUNNING)
        states.append(stored.add_instigator_state(state))
        for outcome, days in ticks:
            moment = time.time() - days * DAY
            stored.create_tick(
                instigation.TickData(
                    origin.get_id(),
                    name,
                    kind,
                    outcome,
                    moment,
                    error=ERROR if outcome == status.FAILURE else None,
                    selector_id=state.selector_id,
                )
            )
    daemon.tick(NEW_DROPS)
    assert [len(stored.get_ticks(each.instigator_origin_id, each.selector_id)) for each in states] == [
        2,
        4,
        4,
    ]
