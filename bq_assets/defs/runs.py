"""Which of Dagster's runs are ours, which still live, and why one failed."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import dagster as dg
from filelock import FileLock, Timeout

from bq_assets.config.directory import WAREHOUSE_DIR
from bq_assets.defs import internals
from bq_assets.defs.internals import RunFailure
from bq_assets.defs.job import MAIN_JOB
from bq_assets.defs.monitor import DATA_TAG, Monitor
from bq_assets.features.registry import GRAPH

WAITING = [dg.DagsterRunStatus.QUEUED, dg.DagsterRunStatus.STARTING]
KILLED = "The run's process was killed before it ended. The warehouse holds the last complete run."
STOPPED = "The run was stopped before it ended."
TABLES_OP = "benchmark_tables"

INTERRUPTED = RunFailure("It was interrupted.", was_interrupted=True)


@contextmanager
def alive(root: Path, run_id: str) -> Iterator[None]:
    """Mark a run as under way, with a lock that the system drops when the process dies."""
    marker = _markers(root) / f"{run_id}.{os.getpid()}"
    if marker.exists():
        # The command line took it before the run existed.
        yield
        return
    marker.parent.mkdir(parents=True, exist_ok=True)
    with ExitStack() as cleanup:
        cleanup.callback(Path(_lock(marker).lock_file).unlink, missing_ok=True)
        cleanup.enter_context(_lock(marker))
        marker.touch()
        cleanup.callback(marker.unlink, missing_ok=True)
        yield


def marked_runs(root: Path) -> list[Path]:
    """The markers of the runs that are under way or were killed. Asking takes no Dagster instance."""
    return list(_markers(root).glob("*.*[0-9]"))


def fail_killed_runs(instance: dg.DagsterInstance, root: Path) -> list[str]:
    """Mark as failed the runs whose process is gone, and return their ids."""
    killed = []
    for marker in marked_runs(root):
        lock = _lock(marker)
        try:
            with lock.acquire(blocking=False):
                run = instance.get_run_by_id(marker.stem)
                if marker.exists() and run and not run.is_finished and end_dead_run(instance, run):
                    killed.append(run.run_id)
                marker.unlink(missing_ok=True)
            Path(lock.lock_file).unlink(missing_ok=True)
        except Timeout:
            continue
    return killed


def end_dead_run(instance: dg.DagsterInstance, run: dg.DagsterRun) -> bool:
    """End a run that has no process. It has failed, unless someone was stopping it. Returns whether it has."""
    if run.status == dg.DagsterRunStatus.CANCELING:
        internals.mark_cancelled(instance, run, STOPPED)
        return False
    internals.mark_failed(instance, run, KILLED)
    return True


def is_busy(instance: dg.DagsterInstance, monitor: Monitor) -> bool:
    """Whether a run on this data directory is under way, or about to be. Call `fail_killed_runs` first."""
    waiting = [record.dagster_run for record in instance.get_run_records(dg.RunsFilter(statuses=WAITING))]
    return any(is_ours(run, monitor) for run in waiting) or bool(marked_runs(monitor.root))


def is_of_main_job(run: dg.DagsterRun, monitor: Monitor) -> bool:
    """Whether a run's tag says which data directory it works on. A team's sensor may copy our tags to its own run."""
    return DATA_TAG in run.tags and run.job_name in (MAIN_JOB, monitor.name(MAIN_JOB))


def is_ours(run: dg.DagsterRun, monitor: Monitor) -> bool:
    if is_of_main_job(run, monitor):
        return run.tags[DATA_TAG] == monitor.id
    return not set(map(monitor.key, GRAPH.assets)).isdisjoint(run.asset_selection or ())


def is_wholly_ours(instance: dg.DagsterInstance, run: dg.DagsterRun, monitor: Monitor) -> bool:
    """Whether a run does nothing but work on this data directory."""
    if is_of_main_job(run, monitor):
        return is_ours(run, monitor)
    steps = internals.planned_steps(instance, run) or {}
    return {tags.get(DATA_TAG) for tags in steps.values()} == {monitor.id}


def failure_to_tell(instance: dg.DagsterInstance, run: dg.DagsterRun, monitor: Monitor) -> RunFailure | None:
    """Why a failed run did not finish our op. None if it did, or if it was only interrupted.

    A run may hold our op among a team's own and another data directory's. Even our job holds the team's checks
    of our assets. Their errors are not ours to pass on.
    """
    if (steps := internals.planned_steps(instance, run)) is None:
        failure = why_failed(instance, run.run_id) if is_ours(run, monitor) else None
        return None if failure is INTERRUPTED else failure
    ours = (key for key, tags in steps.items() if tags.get(DATA_TAG) == monitor.id)
    step = next((key for key in ours if key.endswith(TABLES_OP)), None)
    if step is None or internals.has_event(instance, run.run_id, step, dg.DagsterEventType.STEP_SUCCESS):
        return None
    if (failure := why_failed(instance, run.run_id, step)) is INTERRUPTED:
        return None
    # The op announces nothing before it has published.
    is_published = internals.has_event(instance, run.run_id, step, dg.DagsterEventType.ASSET_MATERIALIZATION)
    return failure._replace(is_published=is_published)


def why_failed(instance: dg.DagsterInstance, run_id: str, step: str | None = None) -> RunFailure:
    """The first fault of a run. With `step`, the faults of other steps are passed over."""
    for failure in internals.failures(instance, run_id, step):
        return INTERRUPTED if failure.was_interrupted else failure
    return RunFailure(STOPPED)


def was_stopped(instance: dg.DagsterInstance, run_id: str) -> bool:
    """Whether someone has interrupted or cancelled a run, before any fault."""
    return why_failed(instance, run_id) is INTERRUPTED


def _markers(root: Path) -> Path:
    return root / WAREHOUSE_DIR / "running"


def _lock(marker: Path) -> FileLock:
    return FileLock(f"{marker}.lock")
