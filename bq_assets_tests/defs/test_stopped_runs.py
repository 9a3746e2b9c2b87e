"""A run that someone stops is no failure, and one that is killed is. integration/ has this with the real `up`."""

from contextlib import nullcontext, suppress

import dagster as dg
import pytest
from dagster._core.remote_origin import RemoteJobOrigin, RemoteRepositoryOrigin

from bq_assets.defs.automation.names import FAILED_RUNS, NEW_DROPS
from bq_assets.defs.job import MAIN_JOB
from bq_assets.defs.local.served_runs import ending_runs
from bq_assets.defs.runs import alive
from bq_assets.engine import Session
from bq_assets_tests.defs.ticking import LOCATION

Status = dg.DagsterRunStatus
ORIGIN = RemoteJobOrigin(RemoteRepositoryOrigin(LOCATION, "__repository__"), "job")


def launch(daemon, tags=None, status=Status.STARTED, origin=ORIGIN):
    tags = {**daemon.monitor.tags, **(tags or {})}
    return daemon.instance.add_run(
        dg.DagsterRun(MAIN_JOB, tags=tags, status=status, remote_job_origin=origin)
    )


def statuses(daemon, *runs):
    return [daemon.instance.get_run_by_id(run.run_id).status for run in runs]


def test_ctrl_c_cancels_only_what_up_launched_and_the_next_start_loads_the_drop(
    folder, daemon, stored, webhook
):
    (request,) = daemon.tick(NEW_DROPS).run_requests
    with suppress(KeyboardInterrupt), ending_runs(stored, folder.root, nullcontext()):
        served = [launch(daemon, request.tags), launch(daemon, status=Status.STARTING)]
        others = [launch(daemon, origin=None), launch(daemon, {"bq-assets/data": "another"})]
        raise KeyboardInterrupt
    assert statuses(daemon, *served, *others) == [Status.CANCELED] * 2 + [Status.STARTED] * 2
    daemon.restart()
    with ending_runs(stored, folder.root, nullcontext()):
        daemon.tick(FAILED_RUNS)
        assert [len(daemon.tick(NEW_DROPS).run_requests) for _ in range(2)] == [1, 0]
    assert webhook.messages == []


def test_the_runs_that_a_killed_up_left_have_failed_unless_they_were_being_stopped(
    folder, daemon, stored, webhook
):
    killed, stopping, living = (launch(daemon) for _ in range(3))
    stored.report_run_canceling(stopping)
    with alive(folder.root, living.run_id), ending_runs(stored, folder.root, nullcontext()):
        assert statuses(daemon, killed, stopping, living) == [Status.FAILURE, Status.CANCELED, Status.STARTED]
    daemon.tick(FAILED_RUNS)
    (message,) = webhook.messages
    assert killed.run_id in message["message"] and "was killed" in message["message"]


@pytest.mark.parametrize(
    ("request_to_stop", "is_failure"),
    [
        ("Sending run termination request.", False),
        ("Canceling due to exceeding maximum runtime of 60 seconds.", True),
        (None, True),
    ],
)
def test_only_a_run_that_someone_stopped_is_started_again_and_not_at_once(
    daemon, stored, webhook, request_to_stop, is_failure
):
    run = launch(daemon, daemon.tick(NEW_DROPS).run_requests[0].tags)
    if request_to_stop:
        stored.report_run_canceling(run, request_to_stop)
    stored.report_run_failed(run, "Its process has gone.")
    daemon.tick(FAILED_RUNS)
    assert len(webhook.messages) == is_failure
    assert not daemon.tick(NEW_DROPS).run_requests
    daemon.restart()
    assert len(daemon.tick(NEW_DROPS).run_requests) == (not is_failure)


def test_an_error_that_follows_terminate_is_no_news(materialise, instance, webhook, monkeypatch):
    def compute(session, asset):
        instance.report_run_canceling(instance.get_run_by_id(session.run_id))
        raise OSError("The worker has gone.")

    monkeypatch.setattr(Session, "compute", compute)
    assert instance.get_run_by_id(materialise().run_id).status == Status.CANCELED
    assert webhook.messages == []
