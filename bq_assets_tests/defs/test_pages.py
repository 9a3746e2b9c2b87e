"""A benchmark's page stays equal to the warehouse, and only our own partition keys are deleted."""

import base64
from datetime import date
from xml.etree import ElementTree

import dagster as dg
import pytest

from bq_assets.defs.assets.charts import BLUE, history_chart
from bq_assets.defs.assets.pages import NO_BENCHMARK, PARTITIONS
from bq_assets.defs.build import build_definitions
from bq_assets.defs.local.launch import QUIET
from bq_assets.features.operations import withdraw
from bq_assets.intake.project import Project
from bq_assets_tests.defs.folder import SATURATED, pages


def backfill(folder, instance, asset, first, last):
    job = build_definitions(folder.root).resolve_implicit_global_asset_job_def()
    tags = {"dagster/asset_partition_range_start": first, "dagster/asset_partition_range_end": last}
    result = job.execute_in_process(QUIET, instance, asset_selection=[dg.AssetKey(asset)], tags=tags)
    events = (event.materialization for event in result.get_asset_materialization_events())
    return {event.partition: event.metadata for event in events}


@pytest.mark.slow
def test_only_the_keys_that_we_added_are_deleted(folder, instance, materialise):
    instance.add_dynamic_partitions(PARTITIONS, ["theirs", "shared"])
    paths = [folder.drop(f"{name}.csv", benchmark=name) for name in ("ours", "shared")]
    materialise("quality")
    for path in paths:
        withdraw(Project.open(folder.root), path.name)
    materialise("quality")
    assert instance.get_dynamic_partitions(PARTITIONS) == ["theirs", "shared", "sums"]
    assert pages(instance, "shared")[0]["recommendation"].value == NO_BENCHMARK and not pages(
        instance, "theirs"
    )

    shown = backfill(folder, instance, "benchmark_quality", "theirs", "sums")
    assert shown["theirs"]["recommendation"].value == NO_BENCHMARK
    assert shown["sums"] == pages(instance, "sums")[1] and "history" in shown["sums"]


@pytest.mark.slow
def test_a_backfill_shows_each_days_rows_and_redraws_the_chart(folder, instance, materialise):
    folder.drop("2025-01-03.csv", SATURATED)
    materialise()
    before = pages(instance, "sums")[0]
    shown = backfill(folder, instance, "replayed_history", "2024-12-31", "2025-01-03")
    assert {day: each["snapshot"].value for day, each in shown.items() if day != "sums"} == {
        "2024-12-31": "none: no results yet",
        "2025-01-01": "rebuilt",
        "2025-01-02": "none: nothing changed after 2025-01-01",
        "2025-01-03": "rebuilt",
    }
    (row,) = shown["2025-01-03"]["quality"].records
    assert (row.data["ds"], row.data["recommendation"]) == (0, before["recommendation"].value)
    assert [key for key in before if shown["sums"][key] != before[key]] == ["history"]


def test_materialize_all_asks_for_the_days_to_replay(folder):
    """Dagster takes every partition of every asset, unless the only partitioned one to start from has no parent."""
    graph = build_definitions(folder.root).resolve_asset_graph()
    partitioned = dg.AssetSelection.assets(*(node.key for node in graph.asset_nodes if node.is_partitioned))
    (start,) = partitioned.roots().resolve(graph)
    assert start == dg.AssetKey("replayed_history") and not graph.get(start).parent_keys


@pytest.mark.parametrize(
    ("values", "stretches"), [([0.5], 1), ([0.5, 0.1], 1), ([0.5, None, 0.1], 2), ([None], 0)]
)
def test_the_chart_is_there_from_the_first_day_and_draws_no_unknown_value(values, stretches):
    changes = [
        {"as_of": date(2025, 1, day), "ds": ds, "cad": None, "min_ds": 0.2, "min_cad": 0.6}
        for day, ds in enumerate(values, 1)
    ]
    svg = ElementTree.fromstring(
        base64.b64decode(history_chart(changes)["history"].value.split(",")[-1][:-1])
    )
    assert sum(mark.get("stroke") == BLUE and "stroke-width" in mark.attrib for mark in svg) == stretches
