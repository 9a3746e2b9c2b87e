"""The op behind a partitioned asset."""

from collections.abc import Callable

import dagster as dg

from bq_assets.defs.monitor import Monitor
from bq_assets.defs.resource import RESOURCE


def partitioned_asset(monitor: Monitor, spec: dg.AssetSpec) -> Callable[..., dg.AssetsDefinition]:
    """A decorator for an op that is named after its asset, and does all of a backfill's partitions in one run."""
    return dg.multi_asset(
        name=monitor.name(spec.key.path[-1]),
        specs=[spec],
        backfill_policy=dg.BackfillPolicy.single_run(),
        op_tags=monitor.tags,
        required_resource_keys={monitor.name(RESOURCE)},
    )
