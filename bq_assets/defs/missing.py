"""A path that leads to no data directory, because it is mistyped or its disk is not mounted.

Nothing may be written there. Even an outbox would make it a data directory, whose empty runs succeed.
"""

import os
import time
from datetime import UTC, datetime
from pathlib import Path

from bq_assets.alerts.delivery import BUDGET, send_now
from bq_assets.alerts.destinations import destinations
from bq_assets.alerts.message import lone_notice
from bq_assets.config.directory import OWN_ENTRIES
from bq_assets.config.settings import AlertSettings
from bq_assets.errors import InputError

_RETRY_SECONDS = 600
# For each missing directory and destination, when to tell it next. A process's sensors share this.
_due: dict[Path, dict[str, float]] = {}


def is_present(root: Path) -> bool:
    # Unlike `Path.exists`, this does not raise for a folder that may not be read.
    return any(os.path.exists(root / name) for name in OWN_ENTRIES)  # noqa: PTH110


def require_present(root: Path, budget: float = BUDGET, *, tell: bool = True) -> None:
    """Raise InputError if the directory is missing, and tell the destinations in the environment once."""
    if is_present(root):
        _due.pop(root, None)
        return
    text = (
        f"{root} is not a data directory, so nothing is measured. Check `path` in defs.yaml or BQ_ASSETS_DATA, "
        "and that its disk is mounted and can be read. To make one, run `bq-assets init DIR`."
    )
    if tell:
        _tell(_due.setdefault(root, {}), text, budget)
    raise InputError(text)


def _tell(due: dict[str, float], text: str, budget: float) -> None:
    now, moment = time.time(), datetime.now(UTC)
    chosen = [each for each in destinations(AlertSettings()) if due.get(each.id, 0) <= now]
    due.update((each.id, now + _RETRY_SECONDS) for each in chosen)
    notice = lone_notice("failed_run", f"{text} {moment}", text, moment)
    due.update(
        (each.id, float("inf")) for each, fault in send_now(chosen, notice, budget).items() if not fault
    )
