"""Noticing that scheduled runs have stopped."""

from dataclasses import dataclass
from datetime import UTC, datetime

from bq_assets.alerts.message import lone_notice
from bq_assets.alerts.outbox import State, open_outbox, seconds
from bq_assets.alerts.records import Notice
from bq_assets.defs.automation.schedule import checked_schedule
from bq_assets.defs.good_runs import overdue_at
from bq_assets.features.alerting.announcements import sync_last_run
from bq_assets.intake.project import Project


@dataclass(frozen=True)
class Watched:
    """A schedule's cron expression and time zone, and the moment at which a sensor first saw them."""

    times: list[str]
    since: float


_WATCHED: State[Watched | None] = State("schedule", Watched | None, None)


def watch_for_missed_runs(project: Project, now: datetime) -> list[Notice]:
    """Note since when the schedule is watched, and give a notice once two scheduled runs have been missed.

    The notice keeps one id until a run succeeds, so it is sent once.
    """
    schedule, last = checked_schedule(project), sync_last_run(project.warehouse_dir)
    with open_outbox(project.warehouse_dir) as outbox:
        # No run was due before a sensor first saw this schedule.
        times, watched = [schedule.cron, schedule.timezone], outbox.read(_WATCHED)
        if watched is None or watched.times != times or watched.since > now.timestamp():
            watched = Watched(times, now.timestamp())
            outbox.write(_WATCHED, watched)
    succeeded = seconds(datetime.fromisoformat(last)) if last else None
    # A run in the future was timed by a wrong clock, and must not hide those that are missed now.
    start = max(moment for moment in (watched.since, succeeded or 0) if moment <= now.timestamp())
    if now < overdue_at(schedule, start):
        return []
    since = f"since {datetime.fromtimestamp(succeeded, UTC):%Y-%m-%d %H:%M} UTC" if succeeded else "yet"
    text = (
        f"No run has succeeded {since}, and two scheduled runs ('{schedule.cron}') were missed, so numbers "
        "and alerts may be out of date. Check that the nightly schedule is on, or start bq-assets run."
    )
    return [lone_notice("stale", last or "never", text, now)]
