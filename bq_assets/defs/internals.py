"""All that we need of Dagster and cannot have through its public API. Check this file at each upgrade.

Run as a module, it is `dagster dev` with telemetry off and our pages on the UI's port.
"""

import os
import re
import shutil
import sys
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import dagster as dg
from dagster._core.scheduler.instigation import TickStatus
from dagster._core.storage.event_log import SqlEventLogStorage, SqliteEventLogStorage
from dagster._core.storage.event_log.schema import AssetCheckExecutionsTable
from dagster._core.storage.event_log.sqlite.sqlite_event_log import INDEX_SHARD_NAME
from dagster._core.storage.local_compute_log_manager import LocalComputeLogManager
from dagster._utils.schedules import cron_string_iterator, is_valid_cron_string

__all__ = ["cron_string_iterator", "is_valid_cron_string"]

NO_TELEMETRY = {"telemetry": {"enabled": False}, "nux": {"enabled": False}}
# Capturing output would take the terminal away from the progress display.
NO_CAPTURED_OUTPUT = {
    "compute_logs": {
        "module": "dagster._core.storage.noop_compute_log_manager",
        "class": "NoOpComputeLogManager",
    }
}
# The job's page lists only the runs that name its code location.
LOCATION_TAG = {".dagster/repository": "__repository__@bq_assets.definitions"}
# Where an event keeps its data version.
DATA_VERSION_TAG = "dagster/data_version"
_LEEWAY_SECONDS = 60
_INTERRUPTIONS = {"KeyboardInterrupt", "DagsterExecutionInterruptedError"}
# Where Ctrl-C stops a query, DuckDB raises a plain RuntimeError in its place, with these words and no cause.
_QUERY_INTERRUPTED = "Query interrupted"
# Dagster cancels a run that outlasts its time limit, with these words. Nobody chose to stop that one.
_OVER_TIME = "exceeding maximum runtime"
# When a run's process dies, its code server says why in an event that starts so, and not in the run's failure.
_CRASH = "Run execution process for "
# The daemon ends a tick's log key with the tick's id. A preview has no tick, and gets the time in its place.
_PREVIEW_KEY = re.compile(r"\d{8}_\d{6}")


class RunFailure(NamedTuple):
    message: str
    # A run that its user stopped is no news.
    was_interrupted: bool = False
    # Whether only something that follows the tables failed, such as the report.
    is_published: bool = False


@contextmanager
def quick_events(instance: dg.DagsterInstance, run_id: str) -> Iterator[None]:
    """Make it cheaper to store one run's events in SQLite. Each is still committed on its own.

    For each query Dagster builds an engine, which compiles its SQL anew. It then closes the file's only
    connection, upon which SQLite folds its log back into the file. So the engines are kept, and the files held open.
    Nor does each commit wait for the disk. A killed process loses nothing by that, and a power cut only the last
    events, whose pages and assets the next run announces again.
    """
    events = instance.event_log_storage
    if not isinstance(events, SqliteEventLogStorage):
        yield
        return
    usual = events._connect
    engines: dict[str, Any] = {}

    @contextmanager
    def connect(shard: str) -> Iterator[Any]:
        if shard in engines:
            with events._db_lock, engines[shard].begin() as connection:
                connection.exec_driver_sql("PRAGMA synchronous = NORMAL")
                yield connection
            if shard == run_id:
                # The UI looks for a run's new events when its file changes, and they are only in its log so far.
                os.utime(events.path_for_shard(shard))
            return
        with usual(shard) as connection:
            yield connection
        if shard in (INDEX_SHARD_NAME, run_id):
            engines[shard] = connection.engine
            held.enter_context(connection.engine.connect()).exec_driver_sql("PRAGMA schema_version").all()

    with ExitStack() as held:
        held.callback(delattr, events, "_connect")
        events._connect = connect  # type: ignore[method-assign]
        yield


def mark_failed(instance: dg.DagsterInstance, run: dg.DagsterRun, message: str) -> None:
    instance.report_run_failed(run, message)


def mark_cancelled(instance: dg.DagsterInstance, run: dg.DagsterRun, message: str) -> None:
    instance.report_run_canceled(run, message)


def terminate(instance: dg.DagsterInstance, run: dg.DagsterRun) -> None:
    """Do what Terminate in the UI does. The run is marked first, so its code server need not answer."""
    with suppress(Exception):
        instance.run_launcher.terminate(run.run_id)


def is_served_locally(instance: dg.DagsterInstance, run: dg.DagsterRun) -> bool:
    """Whether a run was launched for the code location of `up`, to run in a child of its code server."""
    is_of_location = run.remote_job_origin is not None and has_our_location(run)
    return is_of_location and isinstance(instance.run_launcher, dg.DefaultRunLauncher)


def has_our_location(run: dg.DagsterRun) -> bool:
    return LOCATION_TAG.items() <= run.tags_for_storage().items()


def is_ad_hoc(run: dg.DagsterRun) -> bool:
    """Whether a run materialises a selection of assets, and belongs to no job that someone has named."""
    return run.job_name.startswith("__ASSET_JOB")


def is_preview(context: dg.SensorEvaluationContext) -> bool:
    """Whether someone is trying a sensor, with Preview in the UI or `dagster sensor preview`."""
    return bool(context.log_key and _PREVIEW_KEY.fullmatch(context.log_key[-1]))


def will_retry(context: dg.AssetExecutionContext) -> bool:
    """Whether Dagster runs this op again if it fails now, by a retry policy that the team has set."""
    policy = context.op_execution_context.get_step_execution_context().op_retry_policy
    return policy is not None and context.retry_number < policy.max_retries


def is_interruption(error: BaseException | None) -> bool:
    """Whether an error stems from someone stopping the run."""
    if error is None:
        return False
    is_own = type(error).__name__ in _INTERRUPTIONS or _QUERY_INTERRUPTED in str(error)
    return is_own or is_interruption(error.__cause__ or error.__context__)


def partition_versions(instance: dg.DagsterInstance, asset: dg.AssetKey) -> dict[str, str]:
    """The data version of each partition's last materialisation. The public way takes a query for each."""
    kind = dg.DagsterEventType.ASSET_MATERIALIZATION
    latest = instance.event_log_storage.get_latest_tags_by_partition(asset, kind, [DATA_VERSION_TAG])
    return {partition: tags[DATA_VERSION_TAG] for partition, tags in latest.items()}


def planned_steps(instance: dg.DagsterInstance, run: dg.DagsterRun) -> dict[str, dict[str, str]] | None:
    """The tags of each step that a run planned. None if it failed before it had a plan."""
    if run.execution_plan_snapshot_id is None:
        return None
    plan = instance.get_execution_plan_snapshot(run.execution_plan_snapshot_id)
    return {step.key: dict(step.tags or {}) for step in plan.steps if step.key in plan.step_keys_to_execute}


def has_event(instance: dg.DagsterInstance, run_id: str, step: str, kind: dg.DagsterEventType) -> bool:
    return any(entry.step_key == step for entry in instance.all_logs(run_id, of_type=kind))


def failures(instance: dg.DagsterInstance, run_id: str, step: str | None = None) -> Iterator[RunFailure]:
    """Each failure in a run's log, and each request to stop it. With `step`, other steps' are left out."""
    stops = {dg.DagsterEventType.RUN_CANCELING, dg.DagsterEventType.RUN_CANCELED}
    kinds = {
        dg.DagsterEventType.STEP_FAILURE,
        dg.DagsterEventType.RUN_FAILURE,
        dg.DagsterEventType.ENGINE_EVENT,
        *stops,
    }
    has_failed_elsewhere = False
    for entry in instance.all_logs(run_id, of_type=kinds):
        event = entry.get_dagster_event()
        if event.event_type == dg.DagsterEventType.ENGINE_EVENT:
            if (message := event.message or "").startswith(_CRASH):
                yield RunFailure(message)
            continue
        if event.event_type in stops:
            yield RunFailure(event.message or "", was_interrupted=_OVER_TIME not in (event.message or ""))
            continue
        if event.is_step_failure and step not in (None, event.step_key):
            has_failed_elsewhere = True
            continue
        chain = [error] if (error := getattr(event.event_specific_data, "error", None)) else []
        while chain and (cause := chain[-1].cause or chain[-1].context):
            chain.append(cause)
        stated = event.is_step_failure and event.step_failure_data.user_failure_data
        if stated and stated.description:
            text = stated.description
        elif event.is_step_failure and error:
            text = f"The step {event.step_key} failed. {(error.cause or error).message.strip()}"
        elif has_failed_elsewhere:
            # The run's own failure repeats the error of the first step that failed.
            text = event.message or ""
        else:
            text = " ".join(filter(None, [event.message, error and error.message.strip()]))
        was_interrupted = _QUERY_INTERRUPTED in text or any(each.cls_name in _INTERRUPTIONS for each in chain)
        yield RunFailure(text, was_interrupted)


def runs_of_latest_checks(instance: dg.DagsterInstance, checks: Sequence[dg.AssetCheckKey]) -> set[str]:
    """The runs that hold the latest result of each of these checks."""
    summaries = instance.event_log_storage.get_asset_check_summary_records(checks).values()
    return {last.run_id for each in summaries if (last := each.last_completed_check_execution_record)}


def runs_of_latest_partitions(instance: dg.DagsterInstance, asset: dg.AssetKey) -> set[str]:
    """The runs that hold the latest materialisation of each of an asset's partitions."""
    kind = dg.DagsterEventType.ASSET_MATERIALIZATION
    ids = list(instance.event_log_storage.get_latest_storage_id_by_partition(asset, kind).values())
    if not ids:
        return set()
    found = instance.fetch_materializations(dg.AssetRecordsFilter(asset, storage_ids=ids), len(ids))
    return {record.run_id for record in found.records}


def erase_run(instance: dg.DagsterInstance, run_id: str) -> None:
    """Delete all of a run. `delete_run` would leave its check results, its logs and a SQLite file."""
    events = instance.event_log_storage
    events.delete_events(run_id)
    if isinstance(events, SqlEventLogStorage):
        checks = AssetCheckExecutionsTable
        with events.index_connection() as connection:
            connection.execute(checks.delete().where(checks.c.run_id == run_id))
    if isinstance(events, SqliteEventLogStorage):
        for suffix in ("-wal", "-shm", ""):
            Path(events.path_for_shard(run_id) + suffix).unlink(missing_ok=True)
    instance.compute_log_manager.delete_logs(prefix=[run_id])
    with suppress(FileNotFoundError):
        shutil.rmtree(Path(instance.storage_directory(), run_id))
    # Last, so that a deletion which is cut short is taken up again.
    instance.run_storage.delete_run(run_id)


def purge_ticks(
    context: dg.SensorEvaluationContext, names: Collection[str], before: float, failed_before: float
) -> None:
    """Delete the old ticks of these schedules and sensors, in the code location of the sensor that ticks."""
    here = (
        context.code_location_origin and context.code_location_origin.location_name,
        context.repository_name,
    )
    for state in context.instance.all_instigator_state():
        origin = state.origin.repository_origin
        place = (origin.code_location_origin.location_name, origin.repository_name)
        if state.instigator_name in names and place == here:
            purge = partial(context.instance.purge_ticks, state.instigator_origin_id, state.selector_id)
            purge(before)
            purge(failed_before, [TickStatus.FAILURE])


def tick_log_files(instance: dg.DagsterInstance, sensor: str) -> Iterator[Path]:
    """The log files of a sensor's ticks, if Dagster keeps them on this machine."""
    if isinstance(logs := instance.compute_log_manager, LocalComputeLogManager):
        folder = Path(logs.get_captured_local_path(["__repository__", sensor, "tick"], "err")).parent
        with suppress(FileNotFoundError), os.scandir(folder) as entries:
            yield from map(Path, entries)


def forget_future_ticks(instance: dg.DagsterInstance, names: Collection[str], now: float) -> None:
    """Wake these schedules and sensors after the clock has jumped back.

    Dagster would let each sleep until the clock has passed its last tick, be that years away.
    """
    for state in instance.all_instigator_state():
        data = state.instigator_data
        if data is None or state.instigator_name not in names:
            continue
        ahead = {
            name: moment
            for name, moment in data._asdict().items()
            if name.endswith("_timestamp") and moment and moment > now + _LEEWAY_SECONDS
        }
        if ahead:
            # Ticks can only be purged from the oldest on. They are a log, and decide nothing else.
            instance.purge_ticks(state.instigator_origin_id, state.selector_id, max(ahead.values()) + 86_400)
            instance.update_instigator_state(state.with_data(data._replace(**dict.fromkeys(ahead, now))))  # type: ignore[arg-type]


def _dev() -> None:
    """`dagster dev`, which starts its web server through this module."""
    from dagster._cli import dev, main
    from dagster_shared.ipc import open_ipc_subprocess

    def start(command: list[str], **options: Any) -> Any:
        if command[1:3] == ["-m", "dagster_webserver"]:
            command = [command[0], "-m", "bq_assets.defs.internals", *command[2:]]
        return open_ipc_subprocess(command, **options)

    dev.open_ipc_subprocess = start  # type: ignore[attr-defined, assignment]
    # With telemetry on, the page loads a script from dagster.io. The command takes no overrides, but it hands
    # the instance that it gets to its UI, its daemon and its runs.
    dg.DagsterInstance.get = partial(  # type: ignore[method-assign]
        dg.DagsterInstance.local_temp, os.environ["DAGSTER_HOME"], overrides=NO_TELEMETRY
    )
    main()  # type: ignore[no-untyped-call]


def _webserver() -> None:
    """Dagster's web server, with our routes before its own. It has no setting for more routes."""
    from dagster_webserver.cli import main
    from dagster_webserver.webserver import DagsterWebserver

    from bq_assets.config.directory import locate
    from bq_assets.defs.local.routes import routes

    own = DagsterWebserver.build_routes
    DagsterWebserver.build_routes = lambda server: [*routes(locate(None)), *own(server)]  # type: ignore[method-assign, no-untyped-call]
    main()  # type: ignore[no-untyped-call]


if __name__ == "__main__":
    if sys.argv[1] == "dagster_webserver":
        del sys.argv[1]
        _webserver()
    else:
        _dev()
