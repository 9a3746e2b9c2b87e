"""The sensors: new drops, threshold breaches and failed runs."""

import json
import time
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from typing import Any

import dagster as dg

from bq_assets.defs.automation.schedule import checked_schedule
from bq_assets.defs.automation.sensor_faults import log_delivery, reporting_faults
from bq_assets.defs.automation.staleness import watch_for_missed_runs
from bq_assets.defs.monitor import Monitor
from bq_assets.defs.runs import fail_killed_runs, is_busy, is_our_failure, why_failed
from bq_assets.features.alerting.announcements import announce, announce_failure, unraised_changes
from bq_assets.features.ingest.folder_state import folder_state
from bq_assets.features.registry import GRAPH, SIGNALS
from bq_assets.intake.project import Project

TICK_SECONDS = 5
BUSY = "Waiting for the run that is under way."


@dataclass
class Sighting:
    """The cursor of `new_drops`. A run key would not do: the folder can return to an earlier state."""

    fingerprint: str
    since: float
    requested: bool = False


def new_drops(monitor: Monitor, job: Any) -> dg.SensorDefinition:
    root = monitor.root

    @dg.sensor(
        name=monitor.name("new_drops"),
        job=job,
        minimum_interval_seconds=TICK_SECONDS,
        default_status=monitor.sensor_status,
    )
    def sensor(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        """Starts a run once the drops or the settings have changed, and the folder has gone quiet."""
        with reporting_faults(context.log, root, "new_drops"):
            project = Project.open(root)
            quiet_seconds = checked_schedule(project).quiet_seconds
            fail_killed_runs(context.instance, root)
            # Asked first, so that a run which ends in between is not followed by a needless one.
            busy = is_busy(context.instance, monitor)
            state, now = folder_state(project), time.time()
            seen = Sighting(**json.loads(context.cursor)) if context.cursor else None
            if seen is None or seen.fingerprint != state.fingerprint or seen.since > now:
                seen = Sighting(state.fingerprint, since=now)
            answer: dg.RunRequest | dg.SkipReason
            if state.is_loaded:
                seen.requested, answer = False, dg.SkipReason("Nothing is new.")
            elif seen.requested:
                answer = dg.SkipReason("A run was already started for this change.")
            elif now - seen.since < quiet_seconds:
                answer = dg.SkipReason(f"Waiting until the folder has been quiet for {quiet_seconds:g} s.")
            elif busy:
                answer = dg.SkipReason(BUSY)
            else:
                seen.requested, answer = True, dg.RunRequest()
            context.update_cursor(json.dumps(asdict(seen)))
            return answer

    return sensor


def threshold_breaches(monitor: Monitor, job: Any) -> dg.SensorDefinition:
    root = monitor.root

    @dg.sensor(
        name=monitor.name("threshold_breaches"),
        job=job,
        minimum_interval_seconds=TICK_SECONDS,
        default_status=monitor.sensor_status,
    )
    def sensor(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        """Raises each breach of a threshold, notices when runs stop, and sends the messages that wait."""
        with reporting_faults(context.log, root, "threshold_breaches"):
            project = Project.open(root)
            fail_killed_runs(context.instance, root)
            busy = is_busy(context.instance, monitor)
            stale = watch_for_missed_runs(project, datetime.now(UTC))
            log_delivery(context.log, announce(project, patient=True, also=stale))
            change = unraised_changes(project, SIGNALS, GRAPH.tables)
            if change is None:
                context.update_cursor("none")
                return dg.SkipReason("The alerts are up to date.")
            if change == context.cursor:
                return dg.SkipReason("A run was already started for this change.")
            if busy:
                return dg.SkipReason(BUSY)
            context.update_cursor(change)
            return dg.RunRequest()

    return sensor


def failed_runs(monitor: Monitor) -> dg.SensorDefinition:
    root = monitor.root

    # A run from the command line belongs to no code location.
    @dg.run_failure_sensor(
        name=monitor.name("failed_benchmark_runs"),
        description="Tells of a run that fails, once for each error until a run succeeds.",
        monitor_all_code_locations=True,
        minimum_interval_seconds=TICK_SECONDS,
        default_status=monitor.sensor_status,
    )
    def sensor(context: dg.RunFailureSensorContext) -> None:
        run = context.dagster_run
        with reporting_faults(context.log, root, "failed_benchmark_runs"):
            if is_our_failure(context.instance, run, monitor):
                failure = why_failed(context.instance, run.run_id)
                if not failure.was_interrupted:
                    log_delivery(
                        context.log, announce_failure(root, run.run_id, failure.message, failure.is_published)
                    )

    return sensor
