"""All that we need of Dagster and cannot have through its public API. Check this file at each upgrade.

Run as a module, it is `dagster dev` with telemetry off and our pages on the UI's port.
"""

import os
import sys
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import dagster as dg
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
# The key in a failure's metadata which says that the run had published its tables.
PUBLISHED = "tables published"
_LEEWAY_SECONDS = 60
_INTERRUPTIONS = {"KeyboardInterrupt", "DagsterExecutionInterruptedError"}
# Where Ctrl-C stops a query, DuckDB raises a plain RuntimeError in its place, with these words and no cause.
_QUERY_INTERRUPTED = "Query interrupted"


class RunFailure(NamedTuple):
    message: str
    # A run that its user stopped is no news.
    was_interrupted: bool = False
    # Whether only something that follows the tables failed, such as the report.
    is_published: bool = False


def mark_failed(instance: dg.DagsterInstance, run: dg.DagsterRun, message: str) -> None:
    instance.report_run_failed(run, message)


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


def unfinished_steps(
    instance: dg.DagsterInstance, run: dg.DagsterRun, tags: dict[str, str]
) -> set[str] | None:
    """The steps with these tags that a run planned and did not finish. None if it failed before it had a plan."""
    if run.execution_plan_snapshot_id is None:
        return None
    plan = instance.get_execution_plan_snapshot(run.execution_plan_snapshot_id)
    tagged = {step.key for step in plan.steps if tags.items() <= (step.tags or {}).items()}
    done = instance.all_logs(run.run_id, of_type=dg.DagsterEventType.STEP_SUCCESS)
    return tagged.intersection(plan.step_keys_to_execute) - {entry.step_key for entry in done}


def failures(instance: dg.DagsterInstance, run_id: str) -> Iterator[RunFailure]:
    """Each failure in a run's log."""
    kinds = {dg.DagsterEventType.STEP_FAILURE, dg.DagsterEventType.RUN_FAILURE}
    for entry in instance.all_logs(run_id, of_type=kinds):
        event = entry.get_dagster_event()
        chain = [error] if (error := getattr(event.event_specific_data, "error", None)) else []
        while chain and (cause := chain[-1].cause or chain[-1].context):
            chain.append(cause)
        stated = event.is_step_failure and event.step_failure_data.user_failure_data
        if stated and stated.description:
            text = stated.description
        elif event.is_step_failure and error:
            text = f"The step {event.step_key} failed. {(error.cause or error).message.strip()}"
        else:
            text = " ".join(filter(None, [event.message, error and error.message.strip()]))
        is_published = bool(stated and PUBLISHED in stated.metadata)
        was_interrupted = _QUERY_INTERRUPTED in text or any(each.cls_name in _INTERRUPTIONS for each in chain)
        yield RunFailure(text, was_interrupted, is_published)


def forget_future_ticks(instance: dg.DagsterInstance, names: set[str], now: float) -> None:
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
