"""What the sensors look at. While nothing changes, a look only compares the sizes and times of files."""

import math
import time
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from bq_assets.alerts.delivery import DeliveryReport, has_waiting
from bq_assets.alerts.outbox import OUTBOX_FILE, open_outbox
from bq_assets.alerts.silences import in_force
from bq_assets.defs.automation.lookout import Kept, declared_stamps, warehouse_stamps
from bq_assets.defs.automation.schedule import checked_schedule
from bq_assets.defs.automation.staleness import watch_for_missed_runs
from bq_assets.defs.automation.ticks import SENDING_SECONDS
from bq_assets.features.alerting.announcements import announce, unraised_changes
from bq_assets.features.ingest.folder_state import FolderState, folder_state
from bq_assets.features.registry import GRAPH, SIGNALS
from bq_assets.intake.discovery.files import stamp_of
from bq_assets.intake.project import Project

# Each listing of a bucket is paid for.
BUCKET_SECONDS = 60


class Drops(NamedTuple):
    state: FolderState
    quiet_seconds: float


class DropWatch:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._project, self._state, self._rested = Kept[Project](), Kept[FolderState](), Kept[Drops]()
        self._may_rest = False

    def look(self) -> Drops:
        """Whether the data directory holds anything new. A bucket with nothing new is listed once a minute."""
        declared = declared_stamps(self._root)
        stamps = (declared, warehouse_stamps(self._root))

        def list_drops() -> Drops:
            project = self._project.get(declared, lambda: Project.open(self._root))
            quiet_seconds = checked_schedule(project).quiet_seconds
            state = self._state.get((stamps, project.find_drops()), lambda: folder_state(project))
            self._may_rest = state.is_loaded and any(each.is_remote for each in project.settings.folder)
            return Drops(state, quiet_seconds)

        return self._rested.get(stamps, list_drops, BUCKET_SECONDS if self._may_rest else 0)


class Alerts(NamedTuple):
    # A key for the changes that the alerts do not reflect yet.
    change: str | None
    delivery: DeliveryReport


class AlertWatch:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._project, self._change, self._sent = Kept[Project](), Kept[str | None](), Kept[None]()
        self._undelivered: list[str] = []
        self._silence_ends = math.inf

    def look(self) -> Alerts:
        """Send the messages that are due, and find the changes that have no alert yet."""
        declared = declared_stamps(self._root)
        stamps = (declared, warehouse_stamps(self._root))
        project = self._project.get(declared, lambda: Project.open(self._root))
        announced: list[str] = []
        is_due = time.time() >= self._silence_ends or (
            self._undelivered and has_waiting(project.warehouse_dir, project.settings.alerts)
        )
        if is_due:
            self._sent = Kept()
        outbox = stamp_of(project.warehouse_dir / OUTBOX_FILE)
        self._sent.get((stamps, outbox), lambda: announced.extend(self._send(project)))
        change = self._change.get(stamps, lambda: unraised_changes(project, SIGNALS, GRAPH.tables))
        return Alerts(change, DeliveryReport(announced, 0, self._undelivered))

    def preview(self) -> Alerts:
        """As `look`, with nothing sent or stored."""
        return Alerts(
            unraised_changes(Project.open(self._root), SIGNALS, GRAPH.tables), DeliveryReport([], 0, [])
        )

    def _send(self, project: Project) -> list[str]:
        started = time.time()
        stale = watch_for_missed_runs(project, datetime.now(UTC))
        report = announce(project, patient=True, also=stale, budget=SENDING_SECONDS)
        with open_outbox(project.warehouse_dir) as outbox:
            self._silence_ends = min((each.until for each in in_force(outbox, started)), default=math.inf)
        self._undelivered = report.undelivered
        return report.announced
