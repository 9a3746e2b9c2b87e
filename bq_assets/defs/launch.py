"""The main job, run in this process for the command line."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, date, datetime

import dagster as dg
from filelock import FileLock

from bq_assets.defs.build import definitions_for
from bq_assets.defs.home import dagster_home
from bq_assets.defs.job import main_job
from bq_assets.defs.resource import DataDirectory, Listener
from bq_assets.defs.runs import fail_killed_runs, why_failed
from bq_assets.defs.schedule import checked_schedule
from bq_assets.pipeline.steps import PAST_DAY_STEPS
from bq_assets.project import Project

# The job's page lists only the runs that name its code location.
LOCATION_TAG = {".dagster/repository": "__repository__@bq_assets.definitions"}
QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}
OVERRIDES = {
    "telemetry": {"enabled": False},
    # Capturing output would take the terminal away from the progress display.
    "compute_logs": {
        "module": "dagster._core.storage.noop_compute_log_manager",
        "class": "NoOpComputeLogManager",
    },
}


@dataclass(frozen=True)
class JobOutcome:
    run_id: str
    success: bool
    error: str | None
    warnings: list[str]


def open_instance(project: Project) -> dg.DagsterInstance:
    home = dagster_home(project)
    project.warehouse_dir.mkdir(exist_ok=True)
    # Two first runs at once would both create Dagster's tables.
    with FileLock(project.warehouse_dir / "dagster.lock"):
        return dg.DagsterInstance.local_temp(str(home), overrides=OVERRIDES)


def run_main_job(project: Project, as_of: date | None, on_step: Callable[[str], None]) -> JobOutcome:
    """Runs the job to its end. `on_step` hears each step's name as it starts."""
    checked_schedule(project)
    is_past = as_of is not None and as_of < datetime.now(UTC).date()
    listener = Listener(on_step)
    data = DataDirectory(
        path=str(project.root), as_of=as_of.isoformat() if as_of else None, listener=listener
    )
    job = definitions_for(data).resolve_job_def(main_job.name)
    with open_instance(project) as instance:
        for run_id in fail_killed_runs(instance, project.root):
            listener.warnings.append(
                f"An earlier run ({run_id[:8]}) was killed, and is now marked as failed."
            )
        result = job.execute_in_process(
            run_config=QUIET,
            instance=instance,
            asset_selection=[dg.AssetKey(name) for name in PAST_DAY_STEPS] if is_past else None,
            tags=LOCATION_TAG,
            raise_on_error=False,
        )
        error = None if result.success else why_failed(instance, result.run_id)
    return JobOutcome(result.run_id, result.success, error, listener.warnings)
