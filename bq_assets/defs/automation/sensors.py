"""The sensors: new drops, threshold breaches and failed runs."""

import time
from collections.abc import Sequence
from typing import Any, Final
from uuid import uuid4

import dagster as dg
from pydantic import BaseModel, Field

from bq_assets.defs.automation import names
from bq_assets.defs.automation.lookout import Errand
from bq_assets.defs.automation.requests import BUSY, Sighting, request_once
from bq_assets.defs.automation.ticks import SENDING_SECONDS, Answer, Tick, define_sensor
from bq_assets.defs.automation.watches import AlertWatch, DropWatch
from bq_assets.defs.monitor import Monitor
from bq_assets.defs.runs import failure_to_tell, marked_runs
from bq_assets.features.alerting.announcements import announce_failure
from bq_assets.wording import count

TICK_SECONDS = 5
# A run tells of its own failure at once. This sensor is for those that cannot, and each tick queries Dagster.
FAILURE_TICK_SECONDS = 30
# `up` marks the runs that were killed before the sensor's first tick, so that tick looks back this far.
_LOOK_BACK_SECONDS = 900
_FAILURES_IN_A_TICK = 100


def new_drops(monitor: Monitor, job: Any) -> dg.SensorDefinition:
    errand, load = Errand(DropWatch(monitor.root).look), uuid4().hex

    def decide(tick: Tick) -> Answer:
        """Starts a run once the drops or the settings have changed, and the folder has gone quiet."""
        # Asked first, so that a run which ends in between is not followed by a needless one.
        was_running = marked_runs(monitor.root)
        state, quiet_seconds = DropWatch(monitor.root).look() if tick.is_preview else errand.result()
        now = time.time()
        seen = Sighting.of(tick, state.fingerprint, now)
        answer: Answer
        if state.is_loaded:
            seen.request, answer = None, dg.SkipReason("Nothing is new.")
        elif now - seen.since < quiet_seconds:
            answer = dg.SkipReason(f"Waiting until the folder has been quiet for {quiet_seconds:g} s.")
        else:
            answer = dg.SkipReason(BUSY) if was_running else request_once(tick, seen, load)
        tick.write_cursor(seen)
        return answer

    return define_sensor(monitor, names.NEW_DROPS, decide, job=job, minimum_interval_seconds=TICK_SECONDS)


def threshold_breaches(monitor: Monitor, job: Any) -> dg.SensorDefinition:
    watch, load = AlertWatch(monitor.root), uuid4().hex
    errand = Errand(watch.look)

    def decide(tick: Tick) -> Answer:
        """Raises each breach of a threshold, notices when runs stop, and sends the messages that wait."""
        was_running = marked_runs(monitor.root)
        change, delivery = watch.preview() if tick.is_preview else errand.result()
        tick.report(delivery)
        seen = Sighting.of(tick, change or "none", time.time())
        answer: Answer
        if change is None:
            answer = dg.SkipReason("The alerts are up to date.")
        else:
            answer = dg.SkipReason(BUSY) if was_running else request_once(tick, seen, load)
        tick.write_cursor(seen)
        return answer

    return define_sensor(
        monitor, names.THRESHOLD_BREACHES, decide, job=job, minimum_interval_seconds=TICK_SECONDS
    )


class LastFailure(BaseModel):
    """The cursor of the failure sensor. Earlier releases used Dagster's own, which has this field too."""

    record_id: int = Field(ge=-1, lt=2**63)


def failed_runs(monitor: Monitor) -> dg.SensorDefinition:
    # Dagster's `run_failure_sensor` cannot tell a preview, has no time limit, and leaves a file for each failure.
    def decide(tick: Tick) -> Answer:
        """Tells of a run that fails, once for each error until a run succeeds."""
        instance, started, found = tick.context.instance, time.monotonic(), 0
        for record in _new_failures(tick):
            spent = time.monotonic() - started
            if spent > 2 * SENDING_SECONDS:
                break
            run = instance.get_run_by_id(record.run_id)
            if run and (failure := failure_to_tell(instance, run, monitor)):
                found += 1
                if not tick.is_preview:
                    # Once the time for sending is spent, the message is only stored, and is sent later.
                    budget = max(0.0, SENDING_SECONDS - spent)
                    told = (run.run_id, failure.message, failure.is_published)
                    tick.report(announce_failure(monitor.root, *told, patient=True, budget=budget))
            tick.write_cursor(LastFailure(record_id=record.storage_id))
        return dg.SkipReason(f"Found {count(found, 'failed run')}." if found else "No run has failed.")

    return define_sensor(monitor, names.FAILED_RUNS, decide, minimum_interval_seconds=FAILURE_TICK_SECONDS)


def _new_failures(tick: Tick) -> Sequence[dg.EventLogRecord]:
    """The failures of any run in the deployment that follow the cursor, oldest first."""
    kind: Final = dg.DagsterEventType.RUN_FAILURE
    fetch = tick.context.instance.fetch_run_status_changes
    if (last := tick.read_cursor(LastFailure)) is None:
        before = time.time() - _LOOK_BACK_SECONDS
        older = fetch(dg.RunStatusChangeRecordsFilter(kind, before_timestamp=before), 1).records
        last = LastFailure(record_id=older[0].storage_id if older else -1)
        tick.write_cursor(last)
    wanted = dg.RunStatusChangeRecordsFilter(kind, after_storage_id=last.record_id)
    return fetch(wanted, _FAILURES_IN_A_TICK, ascending=True).records
