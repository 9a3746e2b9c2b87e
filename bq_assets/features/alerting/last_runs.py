"""What the outbox keeps of the last runs. A failed run changes nothing in the warehouse."""

from dataclasses import dataclass

from bq_assets.alerts.outbox import State


@dataclass(frozen=True)
class FailedRun:
    # When the failure was noticed, in seconds since the epoch.
    at: float
    error: str


# The time of the last run that raised alerts, as the last sender found it in the warehouse.
LAST_RUN_COPY: State[str | None] = State("last_run", str | None, None)
LAST_FAILURE: State[FailedRun | None] = State("last_failure", FailedRun | None, None)
