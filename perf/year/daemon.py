"""Dagster's scheduler and sensor loops, turned by hand in this process."""

import gc
import logging
import os
import sys
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import cache, lru_cache

import dagster as dg
import sqlalchemy
from alembic.script import ScriptDirectory
from dagster._core.remote_origin import InProcessCodeLocationOrigin
from dagster._core.storage.event_log.sqlite import sqlite_event_log
from dagster._core.storage.runs.sqlite import sqlite_run_storage
from dagster._core.storage.schedules.sqlite import sqlite_schedule_storage
from dagster._core.types.loadable_target_origin import LoadableTargetOrigin
from dagster._core.workspace.context import WorkspaceProcessContext
from dagster._core.workspace.load_target import InProcessWorkspaceLoadTarget
from dagster._daemon.sensor import execute_sensor_iteration
from dagster._scheduler.scheduler import launch_scheduled_runs

from bq_assets.defs.local.home import prepare_dagster_home

LOCATION = "bq_assets.definitions"
# Runs are made in this process, where the clock is, and one at a time.
IN_PROCESS = {
    "run_launcher": {
        "module": "dagster._core.launcher.sync_in_memory_run_launcher",
        "class": "SyncInMemoryRunLauncher",
    },
    "run_coordinator": {"module": "dagster._core.run_coordinator", "class": "DefaultRunCoordinator"},
    "run_monitoring": {"enabled": False},
}


@sqlalchemy.event.listens_for(sqlalchemy.engine.Engine, "connect")
def _follow_the_clock(connection, _):
    """Dagster lets SQLite date some of its records, and SQLite would ask the system."""
    connection.create_function("current_timestamp", 0, lambda: f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S}")


def spare_repeated_work():
    """Dagster builds an engine for each query, and reads its migrations for each run. That is half a year's time."""
    engine_of = lru_cache(8)(lambda url: sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool))
    for storage in (sqlite_event_log, sqlite_run_storage, sqlite_schedule_storage):
        storage.create_engine = lambda url, **_: engine_of(url)
    ScriptDirectory.from_config = cache(ScriptDirectory.from_config)
    gc.set_threshold(100_000)


@contextmanager
def daemon(project):
    """Gives two functions: one turn of Dagster's scheduler, and one of its sensors."""
    os.environ |= {"BQ_ASSETS_DATA": str(project.root), "DAGSTER_DISABLE_TELEMETRY": "1"}
    code = LoadableTargetOrigin(executable_path=sys.executable, module_name=LOCATION)
    target = InProcessWorkspaceLoadTarget(InProcessCodeLocationOrigin(code, location_name=LOCATION))
    log = logging.getLogger("daemon")
    with (
        dg.DagsterInstance.local_temp(str(prepare_dagster_home(project)), overrides=IN_PROCESS) as instance,
        WorkspaceProcessContext(instance, target) as workspace,
    ):
        yield (
            lambda: list(launch_scheduled_runs(workspace, log, datetime.now(UTC), {})),
            lambda: list(execute_sensor_iteration(workspace, log, None, None)),
        )
