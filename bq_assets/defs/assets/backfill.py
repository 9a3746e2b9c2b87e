"""A partition for each day, so that Dagster's backfills replay history."""

from collections.abc import Iterator
from datetime import date
from typing import Literal

import dagster as dg

from bq_assets.defs.assets.metadata import Metadata, source_link, table
from bq_assets.defs.assets.pages import changed_pages
from bq_assets.defs.assets.partitioned import partitioned_asset
from bq_assets.defs.monitor import Monitor
from bq_assets.defs.resource import data_of
from bq_assets.features.history.past_days import replay_history
from bq_assets.features.operations import publish
from bq_assets.features.recommendation.history import recommend_on_days
from bq_assets.warehouse.database import Database

REPLAY_ASSET = "replayed_history"
_ROWS_OF_DAY = """
    SELECT benchmark, recommendation, status, cbrc, ds, cad, bqs
    FROM quality_history LEFT JOIN recommendation_history USING (as_of, benchmark)
    WHERE as_of = ? ORDER BY benchmark
"""


class ReplayConfig(dg.Config):
    basis: Literal["evaluated", "released"] = "evaluated"


def history_asset(monitor: Monitor) -> dg.AssetsDefinition:
    # It has no parent on purpose. "Materialize all" then asks which days are wanted. It would take every day
    # since 2019 if no partitioned asset stood at the start of the lineage.
    spec = dg.AssetSpec(
        monitor.key(REPLAY_ASSET),
        description="One partition for each past day. A backfill adds the days that changed to quality_history, "
        "from the results that are already in the warehouse.",
        group_name=monitor.name("monitoring"),
        kinds={"python", "duckdb"},
        metadata=source_link(replay_history),
        partitions_def=dg.DailyPartitionsDefinition(start_date="2019-01-01"),
        skippable=True,
    )

    @partitioned_asset(monitor, spec)
    def replay(context: dg.AssetExecutionContext, config: ReplayConfig) -> Iterator[dg.AssetMaterialization]:
        data, asked = data_of(context, monitor), list(map(date.fromisoformat, context.partition_keys))
        with data.session(context) as session:
            rebuilt = replay_history(session, config.basis, set(asked))
            recommend_on_days(session.db, rebuilt)
            stored = set(session.db.column("SELECT DISTINCT as_of FROM quality_history"))
            shown = {day: _day_metadata(session.db, day, stored, day in rebuilt) for day in asked}
            publish(session)
        context.log.info(
            f"Rebuilt {len(rebuilt)} days; nothing changed on the others, or they were observed."
        )
        for day, metadata in shown.items():
            yield dg.AssetMaterialization(spec.key, partition=day.isoformat(), metadata=metadata)
        with data.warehouse(context) as db:
            pages = changed_pages(context.instance, monitor, db)
        yield from pages

    return replay


def _day_metadata(db: Database, day: date, stored: set[date], is_rebuilt: bool) -> Metadata:
    """What the history holds for a day. A day on which nothing changed names the day whose rows still hold."""
    if day not in stored:
        before = max((each for each in stored if each < day), default=None)
        return {"snapshot": f"none: nothing changed after {before}" if before else "none: no results yet"}
    rows = db.rows(_ROWS_OF_DAY, day)
    return {
        "snapshot": "rebuilt" if is_rebuilt else "observed by a run, and kept",
        "benchmarks": len(rows),
        "degraded": sum(row["status"] == "degraded" for row in rows),
        "quality": table(rows),
    }
