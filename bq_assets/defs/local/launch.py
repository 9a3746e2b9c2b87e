"""The main job, run in this process for the command line."""

import sqlite3
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from uuid import uuid4

import dagster as dg
from filelock import FileLock

from bq_assets.defs import internals
from bq_assets.defs.automation.names import INSTIGATORS
from bq_assets.defs.automation.schedule import checked_schedule
from bq_assets.defs.build import definitions_for
from bq_assets.defs.internals import RunFailure
from bq_assets.defs.job import MAIN_JOB
from bq_assets.defs.local.home import prepare_dagster_home
from bq_assets.defs.monitor import Monitor
from bq_assets.defs.resource import DataDirectory, Listener
from bq_assets.defs.runs import INTERRUPTED, KILLED, alive, fail_killed_runs, why_failed
from bq_assets.engine.session import RunNotes, is_past
from bq_assets.errors import InputError
from bq_assets.faults import machine_fault
from bq_assets.features.alerting.announcements import announce_failure
from bq_assets.features.operations import PAST_DAY_ASSETS
from bq_assets.intake.project import Project

QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


@dataclass(frozen=True)
class JobOutcome:
    run_id: str
    # A run can fail after it has published its tables, as when the report cannot be written.
    failure: RunFailure | None
    notes: RunNotes


def open_instance(project: Project) -> dg.DagsterInstance:
    home = prepare_dagster_home(project)
    project.warehouse_dir.mkdir(exist_ok=True)
    # Two first runs at once would both create Dagster's tables.
    with FileLock(project.warehouse_dir / "dagster.lock"):
        try:
            instance = dg.DagsterInstance.local_temp(
                str(home), overrides=internals.NO_TELEMETRY | internals.NO_CAPTURED_OUTPUT
            )
            internals.forget_future_ticks(instance, INSTIGATORS, time.time())
        except Exception as error:
            raise InputError(_dagster_fault(home, error)) from error
        return instance


def _dagster_fault(home: Path, error: Exception) -> str:
    if why := machine_fault(error):
        return f"Dagster cannot keep its records in {home}. {why}"
    what = f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0]}"
    if isinstance(getattr(error, "orig", error), sqlite3.DatabaseError):
        return (
            f"Dagster's records in {home} cannot be used ({what}). If they are damaged, move the folder aside: "
            "it holds none of bq-assets' results."
        )
    return f"Dagster stopped with {what}. Check its settings in {home}; if they are sound, report this."


def run_main_job(project: Project, as_of: date | None, on_step: Callable[[str], None]) -> JobOutcome:
    """Run the job to its end. `on_step` hears each asset's name as its computation starts."""
    checked_schedule(project)
    run_id, listener = str(uuid4()), Listener(on_step)
    try:
        failure = _execute(project, as_of, run_id, listener)
    except InputError as fault:
        failure = RunFailure(str(fault))
    except (KeyboardInterrupt, dg.DagsterExecutionInterruptedError):
        failure = INTERRUPTED
    except Exception as fault:
        failure = RunFailure(_dagster_fault(prepare_dagster_home(project), fault))
    return JobOutcome(run_id, failure, listener.notes)


def _execute(project: Project, as_of: date | None, run_id: str, listener: Listener) -> RunFailure | None:
    data = DataDirectory(
        path=str(project.root), as_of=as_of.isoformat() if as_of else None, listener=listener
    )
    job = definitions_for(Monitor(project.root), data).resolve_job_def(MAIN_JOB)
    with open_instance(project) as instance:
        for killed in fail_killed_runs(instance, project.root):
            listener.notes.warnings.append(
                f"An earlier run ({killed[:8]}) was killed, and is now marked as failed."
            )
            # Where cron starts the runs there is no sensor to tell of it.
            announce_failure(project.root, killed, KILLED)
        # From before the run exists, so that a kill at any moment is noticed.
        with alive(project.root, run_id), internals.quick_events(instance, run_id):
            result = job.execute_in_process(
                run_config=QUIET,
                instance=instance,
                asset_selection=[dg.AssetKey(name) for name in PAST_DAY_ASSETS] if is_past(as_of) else None,
                tags=internals.LOCATION_TAG,
                run_id=run_id,
                raise_on_error=False,
            )
        return None if result.success else why_failed(instance, run_id)
