"""Our definitions inside a team's own Dagster project."""

import dagster as dg
import pytest

from bq_assets.defs.build import build_definitions
from bq_assets.defs.job import MAIN_JOB
from bq_assets.defs.local.launch import QUIET
from bq_assets.features.registry import GRAPH
from bq_assets_tests.defs.folder import SATURATED
from bq_assets_tests.team import Team


class Shelf(dg.IOManager):
    def __init__(self):
        self.stored = {}

    def handle_output(self, context, obj):
        self.stored[context.step_key] = obj

    def load_input(self, context):
        raise AssertionError("No asset here takes an input.")


@pytest.fixture
def shelf():
    return Shelf()


@pytest.fixture
def merged(folder, shelf):
    """A project with an executor, an IO manager and assets on both sides of ours."""

    @dg.asset
    def evals(file_name: dg.ResourceParam[str]) -> None:
        folder.drop(file_name, SATURATED)

    @dg.asset(deps=["quality"])
    def a_dashboard():
        return folder.query("select benchmark, status from quality")

    resources = {"io_manager": shelf, "file_name": "2025-02-01.csv"}
    theirs = dg.Definitions([evals, a_dashboard], resources=resources, executor=dg.multiprocess_executor)
    return dg.Definitions.merge(theirs, build_definitions(folder.root))


def test_their_executor_stands_and_our_job_keeps_its_own(merged):
    assert merged.resolve_implicit_global_asset_job_def().executor_def is dg.multiprocess_executor
    assert merged.resolve_job_def(MAIN_JOB).executor_def is dg.in_process_executor


def test_a_drop_from_their_asset_starts_our_job(folder, merged, instance):
    (folder.root / "drops" / "2025-01-01.csv").unlink()
    Team(folder.root).run()
    sensor = merged.resolve_sensor_def("new_drops")
    context = dg.build_sensor_context(instance=instance, definitions=merged)
    assert not sensor.evaluate_tick(context).run_requests
    merged.resolve_implicit_global_asset_job_def().execute_in_process(
        QUIET, instance, asset_selection=[dg.AssetKey("evals")]
    )
    assert len(sensor.evaluate_tick(context).run_requests) == 1


def test_their_asset_reads_what_ours_published_and_their_io_manager_sees_none_of_ours(
    merged, shelf, instance
):
    instance.add_dynamic_partitions("benchmarks", ["sums"])
    names = [*GRAPH.assets, "benchmark_quality", "a_dashboard"]
    merged.resolve_implicit_global_asset_job_def().execute_in_process(
        QUIET, instance, partition_key="sums", asset_selection=list(map(dg.AssetKey, names))
    )
    assert shelf.stored == {"a_dashboard": [("sums", "healthy")]}
