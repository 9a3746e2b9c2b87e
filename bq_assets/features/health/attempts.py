"""What follows a run and may fail without failing it. Each last attempt is kept for `health`."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from bq_assets.alerts.outbox import OUTBOX_FAULTS, State, open_outbox
from bq_assets.errors import InputError


@dataclass(frozen=True)
class Attempt:
    # In seconds since the epoch.
    at: float
    warning: str | None


HEARTBEAT: State[Attempt | None] = State("last_heartbeat", Attempt | None, None)
PUBLISHING: State[Attempt | None] = State("last_publishing", Attempt | None, None)


def attempt(
    warehouse_dir: Path, state: State[Attempt | None], failure: str, action: Callable[[], None]
) -> str | None:
    """Do the action and record how it went. Returns None, or a warning that starts with `failure`."""
    warning = None
    try:
        action()
    except InputError as fault:
        warning = f"{failure} {fault}"
    except Exception as error:
        # Its words may quote a secret.
        warning = f"{failure} It ended with {type(error).__name__}. Check the setting."
    with suppress(*OUTBOX_FAULTS), open_outbox(warehouse_dir) as outbox:
        outbox.write(state, Attempt(time.time(), warning))
    return warning
