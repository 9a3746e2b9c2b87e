"""Deleting what Dagster has recorded of this data directory, once it is older than `[retention] days`."""

import time
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

import dagster as dg

from bq_assets.config.directory import SETTINGS_FILE, WAREHOUSE_DIR
from bq_assets.config.settings import RetentionSettings
from bq_assets.config.settings_file import read_settings
from bq_assets.defs import internals
from bq_assets.defs.assets.backfill import REPLAY_ASSET
from bq_assets.defs.assets.checks import check_specs
from bq_assets.defs.assets.pages import BENCHMARK_ASSET
from bq_assets.defs.automation.names import INSTIGATORS, SENSORS
from bq_assets.defs.job import MAIN_JOB
from bq_assets.defs.monitor import Monitor
from bq_assets.defs.runs import is_of_main_job, is_ours, is_wholly_ours
from bq_assets.errors import InputError
from bq_assets.features.registry import GRAPH

# A long backlog is spread over several runs, so that it holds up no run's alerts for long.
SECONDS_FOR_EACH_RUN = 10.0
_DAY = 86_400
_PAGE = 200
_FINISHED = [dg.DagsterRunStatus.SUCCESS, dg.DagsterRunStatus.FAILURE, dg.DagsterRunStatus.CANCELED]


def apply_retention(context: dg.AssetExecutionContext, monitor: Monitor) -> None:
    """Delete the old runs, as part of a run. A fault is only a warning, since no result depends on this."""
    try:
        days = read_settings(monitor.root / SETTINGS_FILE).retention.days
        if deleted := delete_old_runs(context.instance, monitor, time.time() - days * _DAY):
            context.log.info(f"Deleted the records of {deleted} runs that ended over {days} days ago.")
    except Exception as error:
        context.log.warning(f"The records of old runs were not all deleted. {type(error).__name__}: {error}")


def delete_old_runs(instance: dg.DagsterInstance, monitor: Monitor, before: float) -> int:
    """Delete our runs that ended before this time, except those with a latest result. Returns how many."""
    deadline, deleted = time.monotonic() + SECONDS_FOR_EACH_RUN, 0
    keys = {monitor.key(name) for name in (*GRAPH.assets, BENCHMARK_ASSET, REPLAY_ASSET)}
    kept: set[str] | None = None
    # Our job's runs come first: the search among all runs may use up the time in a large deployment.
    for tags in (monitor.tags, {}):
        for run in _ended_runs(instance, before, tags):
            if _is_ours_to_delete(instance, run, monitor, keys):
                kept = _runs_of_latest_results(instance, monitor, keys) if kept is None else kept
                if run.run_id not in kept:
                    internals.erase_run(instance, run.run_id)
                    deleted += 1
            if time.monotonic() > deadline:
                return deleted
    _delete_empty_tick_logs(instance, monitor, deadline)
    return deleted


def delete_old_ticks(context: dg.SensorEvaluationContext, monitor: Monitor) -> None:
    """Delete the old ticks of our schedule and sensors. Dagster itself only ever deletes the skipped ones.

    A sensor does this, since a fault in the settings stops every run, and fails a tick every few seconds.
    """
    try:
        days = read_settings(monitor.root / SETTINGS_FILE).retention.days
    except InputError:
        days = RetentionSettings().days
    now, names = time.time(), set(map(monitor.name, INSTIGATORS))
    internals.purge_ticks(context, names, before=now - days * _DAY, failed_before=now - _DAY)


def _ended_runs(instance: dg.DagsterInstance, before: float, tags: dict[str, str]) -> Iterator[dg.DagsterRun]:
    """The runs with these tags that ended before a time, newest first."""
    wanted = dg.RunsFilter(statuses=_FINISHED, tags=tags, updated_before=datetime.fromtimestamp(before, UTC))
    cursor = None
    while records := instance.get_run_records(wanted, _PAGE, cursor=cursor):
        runs = [record.dagster_run for record in records]
        yield from runs
        # The cursor must be a run that still exists.
        left = instance.get_run_records(dg.RunsFilter(run_ids=[run.run_id for run in runs]))
        cursor = left[-1].dagster_run.run_id if left else cursor


def _is_ours_to_delete(
    instance: dg.DagsterInstance, run: dg.DagsterRun, monitor: Monitor, keys: set[dg.AssetKey]
) -> bool:
    """Whether it is a run of our job, or of our assets alone. A run of a job that the team has named is theirs."""
    if is_of_main_job(run, monitor):
        return is_ours(run, monitor)
    if run.job_name != MAIN_JOB and not internals.is_ad_hoc(run):
        return False
    # Earlier releases did not tag their runs. In the home beside our warehouse, they can only be ours.
    is_own_home = Path(instance.root_directory).resolve().parent == (monitor.root / WAREHOUSE_DIR).resolve()
    if is_own_home and internals.has_our_location(run):
        return True
    return keys.issuperset(run.asset_selection or ()) and is_wholly_ours(instance, run, monitor)


def _runs_of_latest_results(
    instance: dg.DagsterInstance, monitor: Monitor, keys: set[dg.AssetKey]
) -> set[str]:
    """The runs to keep at any age. A benchmark's page keeps none, since `changed_pages` shows it again."""
    latest = (instance.get_latest_materialization_event(key) for key in keys)
    return (
        {event.run_id for event in latest if event}
        | internals.runs_of_latest_partitions(instance, monitor.key(REPLAY_ASSET))
        | internals.runs_of_latest_checks(instance, [spec.key for spec in check_specs(monitor)])
    )


def _delete_empty_tick_logs(instance: dg.DagsterInstance, monitor: Monitor, deadline: float) -> None:
    """Earlier releases left an empty file for each tick. One with text stays: a team's sensor may share the name."""
    yesterday = time.time() - _DAY
    for sensor in SENSORS:
        for path in internals.tick_log_files(instance, monitor.name(sensor)):
            if time.monotonic() > deadline:
                return
            status = path.stat()
            if not status.st_size and status.st_mtime < yesterday:
                path.unlink(missing_ok=True)
