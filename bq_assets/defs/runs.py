"""Which of Dagster's runs are ours, which still live, and why one failed."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import dagster as dg
from filelock import FileLock, Timeout

from bq_assets.config.directory import WAREHOUSE_DIR
from bq_assets.defs import internals
from bq_assets.defs.internals import RunFailure
from bq_assets.defs.monitor import DATA_TAG, Monitor
from bq_assets.features.registry import GRAPH

WAITING = [dg.DagsterRunStatus.QUEUED, dg.DagsterRunStatus.STARTING]
KILLED = "The run's process was killed before it ended. The warehouse holds the last complete run."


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
    with _lock(marker):
        marker.touch()
        try:
            yield
        finally:
            marker.unlink(missing_ok=True)
    Path(_lock(marker).lock_file).unlink(missing_ok=True)


def fail_killed_runs(instance: dg.DagsterInstance, root: Path) -> list[str]:
    """Mark as failed the runs whose process is gone, and return their ids."""
    killed = []
    for marker in _markers(root).glob("*.*[0-9]"):
        lock = _lock(marker)
        try:
            with lock.acquire(blocking=False):
                run = instance.get_run_by_id(marker.stem)
                if marker.exists() and run and not run.is_finished:
                    internals.mark_failed(instance, run, KILLED)
                    killed.append(run.run_id)
                marker.unlink(missing_ok=True)
            Path(lock.lock_file).unlink(missing_ok=True)
        except Timeout:
            continue
    return killed


def is_busy(instance: dg.DagsterInstance, monitor: Monitor) -> bool:
    """Whether a run on this data directory is under way, or about to be. Call `fail_killed_runs` first."""
    waiting = [record.dagster_run for record in instance.get_run_records(dg.RunsFilter(statuses=WAITING))]
    return any(is_ours(run, monitor) for run in waiting) or any(_markers(monitor.root).glob("*.*[0-9]"))


def is_ours(run: dg.DagsterRun, monitor: Monitor) -> bool:
    if DATA_TAG in run.tags:
        return run.tags[DATA_TAG] == monitor.id
    return not set(map(monitor.key, GRAPH.assets)).isdisjoint(run.asset_selection or ())


def is_our_failure(instance: dg.DagsterInstance, run: dg.DagsterRun, monitor: Monitor) -> bool:
    """Whether a run failed with our tables unannounced. A team's job may hold ours among its own."""
    if DATA_TAG in run.tags:
        return is_ours(run, monitor)
    unfinished = internals.unfinished_steps(instance, run, monitor.tags)
    return is_ours(run, monitor) if unfinished is None else bool(unfinished)


def why_failed(instance: dg.DagsterInstance, run_id: str) -> RunFailure:
    """The first fault of a run."""
    for failure in internals.failures(instance, run_id):
        return INTERRUPTED if failure.was_interrupted else failure
    return RunFailure("The run was stopped before it ended.")


def _markers(root: Path) -> Path:
    return root / WAREHOUSE_DIR / "running"


def _lock(marker: Path) -> FileLock:
    return FileLock(f"{marker}.lock")
