"""The main job."""

import dagster as dg

from bq_assets.pipeline.steps import STEPS

main_job = dg.define_asset_job(
    "measure_benchmarks",
    selection=dg.AssetSelection.assets(*(step.name for step in STEPS)),
    description="Loads new drops, measures every benchmark, takes the day's snapshot and raises alerts.",
    executor_def=dg.in_process_executor,
)
