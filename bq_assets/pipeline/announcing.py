"""Sending what waits. `run` and the sensors both come through here."""

from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from bq_assets.alerts.delivery import DeliveryReport, deliver
from bq_assets.alerts.message import failed_run_notice
from bq_assets.alerts.records import Notice
from bq_assets.errors import InputError
from bq_assets.project import SETTINGS_FILE, Project, locate
from bq_assets.settings import read_alert_settings
from bq_assets.warehouse.alerts import read_notices
from bq_assets.warehouse.database import FILE_NAME, open_warehouse


def announce(project: Project, *, patient: bool = False) -> DeliveryReport:
    return deliver(
        project.warehouse_dir, _stored(project.warehouse_dir), project.settings.alerts, patient=patient
    )


def announce_failure(directory: Path | None, run_id: str, error: str) -> DeliveryReport:
    """Works with broken settings or a damaged warehouse, since either may be the failure."""
    root = locate(directory)
    notices = []
    with suppress(InputError):
        notices = _stored(root / "warehouse")
    notices.append(failed_run_notice(run_id, error, datetime.now(UTC)))
    return deliver(root / "warehouse", notices, read_alert_settings(root / SETTINGS_FILE))


def _stored(warehouse_dir: Path) -> list[Notice]:
    if not (warehouse_dir / FILE_NAME).exists():
        return []
    with open_warehouse(warehouse_dir) as db:
        return read_notices(db)
