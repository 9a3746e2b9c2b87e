"""Starting one run for each change."""

from typing import Self
from uuid import uuid4

import dagster as dg
from pydantic import BaseModel, FiniteFloat

from bq_assets.defs.automation.ticks import Answer, Tick
from bq_assets.defs.job import MAIN_JOB
from bq_assets.defs.runs import is_busy, was_stopped

REQUEST_TAG = "bq-assets/request"
BUSY = "Waiting for the run that is under way."
REQUESTED = "A run was already started for this change."


class Sighting(BaseModel):
    """A sensor's cursor. A run key would not do: the folder can return to an earlier state."""

    fingerprint: str
    since: FiniteFloat
    # The tag's value on the run that was started for it.
    request: str | None = None
    # The load of the definitions that last looked after that run.
    load: str | None = None

    @classmethod
    def of(cls, tick: Tick, fingerprint: str, now: float) -> Self:
        """The cursor if it is about this fingerprint, else a new one."""
        seen = tick.read_cursor(cls)
        is_same = seen is not None and seen.fingerprint == fingerprint and seen.since <= now
        return seen if seen and is_same else cls(fingerprint=fingerprint, since=now)


def request_once(tick: Tick, seen: Sighting, load: str) -> Answer:
    """Start a run for a change unless one was started, and note that in `seen`.

    A run that someone stopped is started again, but only at the next load: at once would undo their Terminate.
    """
    if seen.request and seen.load == load:
        return dg.SkipReason(REQUESTED)
    instance = tick.context.instance
    if seen.request:
        wanted = dg.RunsFilter(job_name=tick.monitor.name(MAIN_JOB), tags={REQUEST_TAG: seen.request})
        records = instance.get_run_records(wanted, limit=1)
        for run in (record.dagster_run for record in records):
            if not run.is_finished:
                return dg.SkipReason(BUSY)
            if not was_stopped(instance, run.run_id):
                seen.load = load
                return dg.SkipReason(REQUESTED)
    if is_busy(instance, tick.monitor):
        return dg.SkipReason(BUSY)
    seen.request, seen.load = uuid4().hex[:12], load
    return dg.RunRequest(tags={REQUEST_TAG: seen.request})
