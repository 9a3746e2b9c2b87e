"""What every sensor's tick shares: its cursor, what it says, and how its own faults are told."""

import hashlib
import logging
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeVar

import dagster as dg
from filelock import FileLock
from pydantic import BaseModel, ValidationError

from bq_assets.alerts.delivery import DeliveryReport
from bq_assets.alerts.message import failed_sensor_notice
from bq_assets.config.directory import WAREHOUSE_DIR
from bq_assets.defs.automation.lookout import Kept, StillWorking
from bq_assets.defs.internals import is_preview
from bq_assets.defs.missing import require_present
from bq_assets.defs.monitor import Monitor
from bq_assets.defs.retention import delete_old_ticks
from bq_assets.defs.runs import fail_killed_runs, marked_runs
from bq_assets.errors import InputError
from bq_assets.features.alerting.announcements import announce_fault

Cursor = TypeVar("Cursor", bound=BaseModel)
Answer = dg.RunRequest | dg.SkipReason

# How long a tick waits for destinations. What is not sent by then stays in the outbox.
SENDING_SECONDS = 15.0
_PURGE_SECONDS = 3600
# Not `context.log`, which leaves a file for each tick that touches it. Nothing ever deletes those.
_log = logging.getLogger(__name__)


@dataclass
class Tick:
    """One evaluation of a sensor. `context.instance` opens Dagster's databases, so an idle tick avoids it."""

    context: dg.SensorEvaluationContext
    monitor: Monitor
    # A preview sends nothing and stores nothing.
    is_preview: bool
    # Shown on the tick's page.
    remarks: list[str] = field(default_factory=list)

    def read_cursor(self, kind: type[Cursor]) -> Cursor | None:
        """The cursor, or None if it cannot be read: anyone can type one in the UI."""
        try:
            return kind.model_validate_json(self.context.cursor or "")
        except ValidationError:
            return None

    def write_cursor(self, cursor: BaseModel) -> None:
        self.context.update_cursor(cursor.model_dump_json())

    def report(self, delivery: DeliveryReport) -> None:
        for message in delivery.announced:
            _log.warning(message)
        self.remarks += [*delivery.announced, *delivery.undelivered]


def define_sensor(
    monitor: Monitor, name: str, decide: Callable[[Tick], Answer], **options: Any
) -> dg.SensorDefinition:
    """A sensor that announces its own faults, which Dagster would only show on a page that nobody has open."""
    root, purged = monitor.root, Kept[None]()
    marker = root / WAREHOUSE_DIR / "sensor_faults" / f"{name}.fault"

    @dg.sensor(
        name=monitor.name(name), description=decide.__doc__, default_status=monitor.sensor_status, **options
    )
    def sensor(context: dg.SensorEvaluationContext) -> Answer:
        tick = Tick(context, monitor, is_preview(context))
        if tick.is_preview:
            require_present(root, tell=False)
            return _answer(tick, decide)
        purged.get(None, lambda: _purge(tick), _PURGE_SECONDS)
        require_present(root, SENDING_SECONDS)
        try:
            if marked_runs(root):
                fail_killed_runs(context.instance, root)
            answer = _answer(tick, decide)
        except StillWorking:
            return dg.SkipReason("Still looking. A later tick has the answer.")
        except Exception as error:
            # The directory may have gone during the tick.
            require_present(root, SENDING_SECONDS)
            reason = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
            notice = failed_sensor_notice(_claim_fault_id(root, marker, reason), reason, datetime.now(UTC))
            tick.report(announce_fault(root, notice, patient=True, budget=SENDING_SECONDS))
            raise
        marker.unlink(missing_ok=True)
        return answer

    return sensor


def _answer(tick: Tick, decide: Callable[[Tick], Answer]) -> Answer:
    answer = decide(tick)
    if isinstance(answer, dg.SkipReason):
        return dg.SkipReason("\n".join([answer.skip_message or "", *tick.remarks]))
    return answer


def _purge(tick: Tick) -> None:
    try:
        delete_old_ticks(tick.context, tick.monitor)
    except Exception as error:
        _log.warning("Old ticks were not deleted. %s: %s", type(error).__name__, error)


def _claim_fault_id(root: Path, marker: Path, reason: str) -> str:
    """Record that a sensor has this fault, and return its id. A fault that was fixed and is back gets a new one."""
    fault = f"sensor-{hashlib.sha256(reason.encode(errors='replace')).hexdigest()[:8]}"
    try:
        marker.parent.mkdir(parents=(root / "drops").is_dir(), exist_ok=True)
        with FileLock(marker.parent / "lock"):
            current = (other.read_text() for other in marker.parent.glob("*.fault"))
            new = f"{fault}-{uuid.uuid4().hex[:8]}"
            episode = next((known for known in current if known.startswith(fault)), new)
            marker.write_text(episode)
            return episode
    except OSError:
        return fault
