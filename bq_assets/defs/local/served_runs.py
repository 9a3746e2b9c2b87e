"""The runs that `up` launches. Their processes end with it, so it must record how they ended."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import TypeVar

import dagster as dg

from bq_assets.defs import internals
from bq_assets.defs.monitor import Monitor
from bq_assets.defs.runs import STOPPED, end_dead_run, fail_killed_runs, is_wholly_ours, marked_runs

T = TypeVar("T")
# A queued run is left alone: the next start launches it.
_LAUNCHED = [dg.DagsterRunStatus.STARTING, dg.DagsterRunStatus.STARTED, dg.DagsterRunStatus.CANCELING]


@contextmanager
def ending_runs(instance: dg.DagsterInstance, root: Path, servers: AbstractContextManager[T]) -> Iterator[T]:
    """Run the servers. Ctrl-C cancels their runs, and the runs that the last servers left behind have failed.

    The caller holds the lock of `up`, so no other servers are running.
    """
    monitor, is_stopping = Monitor(root), False
    fail_killed_runs(instance, root)
    # A run has no marker before its op starts.
    living = {marker.stem for marker in marked_runs(root)}
    for run in _served(instance, monitor, _LAUNCHED):
        if run.run_id not in living:
            end_dead_run(instance, run)
    try:
        with servers as server:
            try:
                yield server
            except KeyboardInterrupt:
                is_stopping = True
                fail_killed_runs(instance, root)
                # Before the servers stop, which takes a while: a service manager may kill us meanwhile.
                for run in _served(instance, monitor, _LAUNCHED):
                    internals.terminate(instance, run)
                raise
    finally:
        if is_stopping:
            for run in _served(instance, monitor, [dg.DagsterRunStatus.NOT_STARTED, *_LAUNCHED]):
                internals.mark_cancelled(instance, run, STOPPED)


def _served(
    instance: dg.DagsterInstance, monitor: Monitor, statuses: list[dg.DagsterRunStatus]
) -> list[dg.DagsterRun]:
    runs = (record.dagster_run for record in instance.get_run_records(dg.RunsFilter(statuses=statuses)))
    return [
        run
        for run in runs
        if internals.is_served_locally(instance, run) and is_wholly_ours(instance, run, monitor)
    ]
