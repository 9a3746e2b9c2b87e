"""The main job."""

from typing import Any

import dagster as dg

from bq_assets.defs.monitor import Monitor
from bq_assets.features.registry import GRAPH

MAIN_JOB = "measure_benchmarks"


def main_job(monitor: Monitor) -> Any:
    """The job that the schedule and the sensors start. Dagster gives its type no public name."""
    return dg.define_asset_job(
        monitor.name(MAIN_JOB),
        selection=dg.AssetSelection.assets(*map(monitor.key, GRAPH.assets)),
        description="Loads new drops, measures every benchmark, takes the day's snapshot and raises alerts.",
        executor_def=dg.in_process_executor,
        tags=monitor.tags,
    )
