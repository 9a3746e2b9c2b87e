"""The last good run: one that raised today's alerts and ended without a fault."""

from dataclasses import dataclass

from bq_assets.alerts.outbox import State


@dataclass(frozen=True)
class GoodRun:
    """Times are seconds since the epoch."""

    at: float
    cron: str
    timezone: str
    # When the next good run is overdue under that schedule. None if the cron expression is invalid.
    overdue_at: float | None


LAST_GOOD_RUN: State[GoodRun | None] = State("last_good_run", GoodRun | None, None)
