"""Runs that Dagster starts in ways of its own."""

import signal
from pathlib import Path

import dagster as dg
import pytest

from bq_assets.defs.assets import tables
from bq_assets.defs.build import build_definitions
from bq_assets.defs.job import MAIN_JOB
from bq_assets.engine.session import Session
from bq_assets_tests.defs.folder import SATURATED, SPREAD, pages


def in_process_job(root):
    return build_definitions(Path(root)).resolve_job_def(MAIN_JOB)


def multiprocess_job(root):
    ours = build_definitions(Path(root))
    job = dg.define_asset_job("theirs", ["scores", "ds"], executor_def=dg.multiprocess_executor)
    return dg.Definitions(ours.assets, jobs=[job], resources=ours.resources).resolve_job_def("theirs")


@pytest.fixture
def execute(folder):
    with dg.instance_for_test() as instance:

        def execute(job, failed_run=None):
            options = failed_run and dg.ReexecutionOptions.from_failure(failed_run.run_id, instance)
            found = dg.build_reconstructable_job(
                "bq_assets_tests.defs.test_executors",
                job.__name__,
                (str(folder.root),),
                reconstructor_working_directory=str(Path(__file__).parents[2]),
            )
            with dg.execute_job(found, instance, reexecution_options=options) as result:
                return result

        execute.instance = instance
        yield execute


@pytest.mark.slow
def test_a_retry_from_the_failure_publishes_everything(folder, execute, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Session, "publish", lambda session: 1 / 0)
        failed = execute(in_process_job)
    assert not failed.success
    assert execute(in_process_job, failed).success
    assert folder.query("select benchmark, status from quality") == [("sums", "healthy")]


@pytest.mark.slow
def test_a_retry_after_terminating_brings_a_benchmarks_page_up_to_date(folder, execute, monkeypatch):
    def terminate(*_):
        signal.raise_signal(signal.SIGINT)

    # Dagster's Terminate interrupts the run: here before its tables are published, and then just after.
    for place, name, right, status in [
        (Session, "publish", SPREAD, "healthy"),
        (Session, "publish", SATURATED, "degraded"),
        (tables, "changed_pages", SPREAD, "healthy"),
    ]:
        folder.drop("2025-01-01.csv", right)
        with monkeypatch.context() as patch:
            patch.setattr(place, name, terminate)
            stopped = execute(in_process_job)
        assert not stopped.success and execute(in_process_job, stopped).success
        assert pages(execute.instance, "sums")[0]["status"].value == status


@pytest.mark.slow
def test_another_executor_gives_the_same_tables(folder, execute):
    assert execute(multiprocess_job).success
    assert folder.query("select score from scores order by score") == [(0.2,), (0.4,), (0.6,), (0.8,)]
