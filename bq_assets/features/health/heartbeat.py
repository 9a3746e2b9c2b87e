"""Calling a URL after each good run, so that a service elsewhere notices when the calls stop."""

import threading
from datetime import UTC, datetime, timedelta
from queue import Empty, SimpleQueue

import requests

from bq_assets.alerts.delivery import backlog
from bq_assets.alerts.outbox import OUTBOX_FAULTS, OUTBOX_FILE
from bq_assets.config import addresses
from bq_assets.errors import InputError
from bq_assets.features.health.attempts import HEARTBEAT, attempt
from bq_assets.intake.project import Project

SECONDS_TO_ANSWER = 5.0
# A run can get here before it sends. With nightly runs, a message of this age has failed on two nights.
LONGEST_WAIT = timedelta(hours=36)
_SETTING = "alerts.heartbeat_url"


def send_heartbeat(project: Project) -> str | None:
    """Call the heartbeat URL, if there is one. Returns a warning if that fails, and never quotes the URL."""
    if not (written := project.settings.alerts.heartbeat_url):
        return None

    def beat() -> None:
        _require_delivery(project)
        _call(written)

    return attempt(project.warehouse_dir, HEARTBEAT, "The heartbeat was not sent.", beat)


def _require_delivery(project: Project) -> None:
    """A destination that is dead cannot say so itself, so the heartbeat stops for it."""
    now = datetime.now(UTC)
    try:
        waiting = backlog(project.warehouse_dir, project.settings.alerts)
    except OUTBOX_FAULTS:
        raise InputError(f"It is held back while {OUTBOX_FILE} cannot be used, as the alerts are.") from None
    for owed in waiting:
        if owed.age(now) > LONGEST_WAIT:
            raise InputError(
                f"It is held back while messages for {owed.destination} have waited since "
                f"{owed.oldest_at:%Y-%m-%d}. Correct that destination, or remove it."
            )


def _call(written: str) -> None:
    url = addresses.HEARTBEAT.filled(written, _SETTING)
    faults: SimpleQueue[str | None] = SimpleQueue()
    # The library's timeout is for each read. It bounds neither a name's look-up nor an answer that trickles.
    threading.Thread(target=lambda: faults.put(_fault_of(url)), daemon=True).start()
    try:
        fault = faults.get(timeout=SECONDS_TO_ANSWER)
    except Empty:
        fault = f"did not answer within {SECONDS_TO_ANSWER:g} s"
    if fault:
        raise InputError(f"{_SETTING} {fault}. Check the URL and its service.")


def _fault_of(url: str) -> str | None:
    try:
        with requests.get(url, timeout=2 * SECONDS_TO_ANSWER, stream=True) as answer:
            return None if answer.ok else f"answered with status {answer.status_code}"
    except (OSError, ValueError) as error:
        return f"cannot be reached ({type(error).__name__})"
