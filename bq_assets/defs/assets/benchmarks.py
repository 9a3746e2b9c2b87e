"""A partition for each benchmark, to look at one alone. The partitions show the work; they do not divide it."""

from collections.abc import Iterator

import dagster as dg

from bq_assets.defs.assets.backfill import REPLAY_ASSET
from bq_assets.defs.assets.metadata import source_link
from bq_assets.defs.assets.pages import BENCHMARK_ASSET, PARTITIONS, pages_of
from bq_assets.defs.assets.partitioned import partitioned_asset
from bq_assets.defs.monitor import Monitor
from bq_assets.defs.resource import data_of


def benchmark_asset(monitor: Monitor) -> dg.AssetsDefinition:
    spec = dg.AssetSpec(
        monitor.key(BENCHMARK_ASSET),
        description="One partition for each benchmark: its recommendation, four metrics, history and drops.",
        deps=[
            monitor.key("decisions"),
            dg.AssetDep(monitor.key(REPLAY_ASSET), partition_mapping=dg.AllPartitionMapping()),
        ],
        group_name=monitor.name("monitoring"),
        kinds={"python", "duckdb"},
        metadata=source_link(pages_of),
        partitions_def=dg.DynamicPartitionsDefinition(name=monitor.name(PARTITIONS)),
        # The op gives each partition an event of its own, since an output has one data version for them all.
        skippable=True,
    )

    @partitioned_asset(monitor, spec)
    def show(context: dg.AssetExecutionContext) -> Iterator[dg.AssetMaterialization]:
        with data_of(context, monitor).warehouse(context) as db:
            pages = pages_of(monitor, db, context.partition_keys)
        yield from pages

    return show
