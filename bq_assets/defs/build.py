"""All the definitions for one data directory."""

from pathlib import Path

import dagster as dg

from bq_assets.config.directory import locate
from bq_assets.defs.assets.backfill import history_asset
from bq_assets.defs.assets.benchmarks import benchmark_asset
from bq_assets.defs.assets.tables import table_assets
from bq_assets.defs.automation.schedule import nightly
from bq_assets.defs.automation.sensors import failed_runs, new_drops, threshold_breaches
from bq_assets.defs.job import main_job
from bq_assets.defs.monitor import Monitor
from bq_assets.defs.resource import RESOURCE, DataDirectory


def build_definitions(directory: Path | None = None) -> dg.Definitions:
    return definitions_for(Monitor(locate(directory)))


def definitions_for(monitor: Monitor, data: DataDirectory | None = None) -> dg.Definitions:
    """The definitions set no executor, since Dagster cannot merge two sets that each have one."""
    job = main_job(monitor)
    return dg.Definitions(
        assets=[table_assets(monitor), benchmark_asset(monitor), history_asset(monitor)],
        jobs=[job],
        schedules=[nightly(monitor, job)],
        sensors=[new_drops(monitor, job), threshold_breaches(monitor, job), failed_runs(monitor)],
        resources={monitor.name(RESOURCE): data or DataDirectory(path=str(monitor.root))},
    )
