"""What `up` serves. With no team's project around, any selection of assets can run in one process."""

import dagster as dg

from bq_assets.defs.build import build_definitions

defs = dg.Definitions.merge(build_definitions(), dg.Definitions(executor=dg.in_process_executor))
