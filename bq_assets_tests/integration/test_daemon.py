"""`bq-assets up`, with Dagster's real daemon."""

import json
import os
import signal
import sys
from contextlib import contextmanager
from urllib.request import Request, urlopen

import dagster as dg
import pytest
from filelock import FileLock

from bq_assets.defs.automation.names import NEW_DROPS, NIGHTLY, SENSORS
from bq_assets.defs.local.launch import open_instance
from bq_assets.defs.runs import marked_runs
from bq_assets.intake.project import Project
from bq_assets_tests.defs.folder import SATURATED, Folder
from bq_assets_tests.integration.servers import HOST, free_ports, listens, running, wait_for
from bq_assets_tests.webhook import Webhook

PATIENCE = 400
Status = dg.DagsterRunStatus
PREVIEW = """mutation ($name: String!, $cursor: String) {
    sensorDryRun(cursor: $cursor, selectorData: {
        repositoryName: "__repository__", repositoryLocationName: "bq_assets.definitions", sensorName: $name
    }) { ... on DryRunInstigationTick { evaluationResult { error { message } } } }
}"""


@pytest.fixture
def webhook():
    with Webhook() as webhook:
        yield webhook


@pytest.fixture
def folder(tmp_path, webhook):
    folder = Folder(tmp_path / "data", webhook.url)
    folder.drop("2025-01-01.csv", SATURATED)
    return folder


@pytest.fixture
def instance(folder):
    with open_instance(Project.open(folder.root)) as instance:
        yield instance


@contextmanager
def up(folder):
    (port,) = free_ports(1)
    command = [sys.executable, "-m", "bq_assets", "up", "--data", folder.root, "--port", port]
    with running(command, folder.root.parent / "up.log") as process:
        wait_for(lambda: listens(port), "the UI", PATIENCE)
        yield process, port


def ask(port, query, **variables):
    body = json.dumps({"query": query, "variables": variables}).encode()
    with urlopen(
        Request(f"http://{HOST}:{port}/graphql", body, {"Content-Type": "application/json"})
    ) as answer:
        return json.load(answer)["data"]


def statuses(instance):
    return [run.status for run in reversed(instance.get_runs())]


def failures(webhook):
    return [each["message"] for each in webhook.messages if "failed" in each["title"]]


def test_the_schedule_fires_by_itself(folder, instance, webhook):
    # The folder is never quiet for long enough, so no sensor starts a run.
    folder.configure('cron = "* * * * *"\nquiet_seconds = 3600')
    with up(folder) as (_, port):
        wait_for(lambda: Status.SUCCESS in statuses(instance), "a scheduled run", PATIENCE)
        for name in SENSORS:
            previewed = ask(port, PREVIEW, name=name, cursor="yesterday")
            assert previewed["sensorDryRun"]["evaluationResult"] == {"error": None}
    assert {run.tags.get("dagster/schedule_name") for run in instance.get_runs()} == {NIGHTLY}
    assert folder.query("SELECT status FROM quality") == [("degraded",)]
    (message,) = webhook.messages
    assert "sums" in message["message"]
    assert not list(folder.root.rglob(f"storage/*/{NEW_DROPS}/*"))


@pytest.mark.parametrize("how", ["Ctrl-C", "SIGTERM", "Terminate"])
def test_a_stopped_run_is_no_failure_and_its_drop_loads_at_the_next_start(folder, instance, webhook, how):
    # The run waits for this lock, and so is under way for as long as the test needs.
    with FileLock(folder.root / "warehouse" / "write.lock"), up(folder) as (process, port):
        wait_for(lambda: marked_runs(folder.root), "a run", PATIENCE)
        if how == "Terminate":
            (run,) = instance.get_runs()
            ask(port, "mutation ($id: String!) { terminateRun(runId: $id) { __typename } }", id=run.run_id)
            wait_for(lambda: statuses(instance) == [Status.CANCELED], "the run to end")
        process.send_signal(signal.SIGINT if how == "Ctrl-C" else signal.SIGTERM)
        assert process.wait(120) == 0
    assert statuses(instance) == [Status.CANCELED]
    with up(folder):
        wait_for(lambda: statuses(instance) == [Status.CANCELED, Status.SUCCESS], "a second run", PATIENCE)
    assert folder.query("SELECT status FROM quality") == [("degraded",)]
    assert failures(webhook) == []


@pytest.mark.parametrize("victim", ["the run", "up"])
def test_a_killed_run_is_told(folder, instance, webhook, victim):
    with FileLock(folder.root / "warehouse" / "write.lock"), up(folder) as (process, _):
        wait_for(lambda: marked_runs(folder.root), "a run", PATIENCE)
        (marker,) = marked_runs(folder.root)
        os.kill(process.pid if victim == "up" else int(marker.suffix[1:]), signal.SIGKILL)
        if victim == "the run":
            wait_for(lambda: failures(webhook), "the message", PATIENCE)
    if victim == "up":
        with up(folder):
            wait_for(lambda: failures(webhook), "the message", PATIENCE)
    assert statuses(instance) == [Status.FAILURE]
    assert len(failures(webhook)) == 1
