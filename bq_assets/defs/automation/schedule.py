"""The nightly run."""

from typing import Any

import dagster as dg

from bq_assets.config.directory import SETTINGS_FILE
from bq_assets.config.settings import Schedule
from bq_assets.defs.automation.names import NIGHTLY
from bq_assets.defs.internals import is_valid_cron_string
from bq_assets.defs.monitor import Monitor
from bq_assets.errors import InputError
from bq_assets.intake.project import Project


def checked_schedule(project: Project) -> Schedule:
    """The schedule in the settings. Raises InputError if its cron expression is none."""
    schedule = project.settings.schedule
    if not is_valid_cron_string(schedule.cron):
        raise InputError(
            f"{project.root / SETTINGS_FILE}: schedule.cron: {schedule.cron!r} is no cron expression. "
            "Give minute, hour, day, month and weekday, such as '0 2 * * *'."
        )
    return schedule


def nightly(monitor: Monitor, job: Any) -> dg.ScheduleDefinition:
    try:
        schedule = checked_schedule(Project.open(monitor.root))
    except InputError:
        # The definitions must load even so: it is their sensors that report the fault.
        schedule = Schedule()
    return dg.ScheduleDefinition(
        name=monitor.name(NIGHTLY),
        description="Measures every benchmark again, and takes the day's snapshot.",
        job=job,
        cron_schedule=schedule.cron,
        execution_timezone=schedule.timezone,
        default_status=monitor.schedule_status,
    )
