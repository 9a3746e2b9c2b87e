"""The addresses that messages and Dagster's pages link to."""

import os
from pathlib import Path

from bq_assets.config.directory import REPORT_FILE
from bq_assets.config.settings import AlertSettings


def run_link(settings: AlertSettings, run_id: str) -> str:
    """A run's page, at the address in the settings, else where `up` serves, else at the default."""
    is_chosen = "ui_url" in settings.model_fields_set
    ui = settings.ui_url if is_chosen else os.environ.get("BQ_ASSETS_UI_URL", settings.ui_url)
    return f"{ui.rstrip('/')}/runs/{run_id}"


def report_link(settings: AlertSettings, warehouse_dir: Path) -> str:
    """The report, at the address in the settings, else as a file."""
    return settings.report_url or (warehouse_dir / REPORT_FILE).as_uri()
