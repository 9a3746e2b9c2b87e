"""What a good run does last: it leaves word for `health`, and calls the heartbeat URL."""

import time
from contextlib import suppress
from datetime import datetime, timedelta

from bq_assets.alerts.outbox import OUTBOX_FAULTS, open_outbox
from bq_assets.config.settings import Schedule
from bq_assets.defs.internals import cron_string_iterator, is_valid_cron_string
from bq_assets.features.health.good_runs import LAST_GOOD_RUN, GoodRun
from bq_assets.features.health.heartbeat import send_heartbeat
from bq_assets.intake.project import Project

# A run that is due needs time to start and to end.
_GRACE = timedelta(minutes=30)


def overdue_at(schedule: Schedule, since: float) -> datetime:
    """The moment by which two scheduled runs will have been missed, if none succeeds after `since`."""
    ticks = cron_string_iterator(since + 1, schedule.cron, schedule.timezone)
    next(ticks)
    return next(ticks) + _GRACE


def end_good_run(project: Project) -> str | None:
    """Record the run and send the heartbeat. Returns a warning if the heartbeat fails, and never raises."""
    now, schedule = time.time(), project.settings.schedule
    # Worked out here, since reading a cron expression takes Dagster, which `health` does not load.
    overdue = overdue_at(schedule, now).timestamp() if is_valid_cron_string(schedule.cron) else None
    # An outbox that cannot be written is told by the delivery of alerts, and by `health`.
    with suppress(*OUTBOX_FAULTS), open_outbox(project.warehouse_dir) as outbox:
        outbox.write(LAST_GOOD_RUN, GoodRun(now, schedule.cron, schedule.timezone, overdue))
    return send_heartbeat(project)
