"""A run that stops at any write, or cannot write at all. perf/kills.py does the same with real signals."""

import os
import shutil
import subprocess
import sys
import threading
import time

import dagster as dg
import pytest

from bq_assets.alerts import delivery
from bq_assets.defs.assets import pages
from bq_assets.defs.local import launch
from bq_assets.engine.session import Session
from bq_assets.features.alerting.announcements import announce, announce_run
from bq_assets.features.registry import GRAPH
from bq_assets.warehouse.state import State
from bq_assets_tests.faults.story import after_each_write, first_night, heard, tables
from bq_assets_tests.team import THOROUGH, Team

# A private mount of the warehouse folder, filled until only so many bytes are left.
ON_A_FULL_DISK = """set -e
cp -a "$1" "$1.kept"; mount -t tmpfs -o size=16m none "$1"; cp -a "$1.kept/." "$1"
head -c $(($(stat -f -c '%a * %S' "$1") - $3)) /dev/zero > "$1/ballast"
status=0; "$2" -m bq_assets run --data "$1/.." || status=$?
rm -r "$1/ballast" "$1.kept"; cp -a "$1" "$1.kept"; exit $status"""


@pytest.mark.slow
def test_every_state_of_the_disk_is_old_or_new_and_the_next_run_finishes(team, webhook, tmp_path):
    before, stops = tables(team.root), []

    def keep():
        stops.append((shutil.copytree(team.root, tmp_path / str(len(stops))), heard(webhook.messages)))

    with after_each_write(team.root / "warehouse", keep):
        team.run()
        announce(team.project)
    after, (message,) = tables(team.root), heard(webhook.messages)
    assert "degraded" in message[0] and "resolved" in message[0] and "rejected" in message[0]
    left = [tables(root) for root, _ in stops]
    assert before in left and after in left and all(each in (before, after) for each in left)
    for root, sent in stops:
        webhook.messages.clear()
        Team(root).run()
        announce(Team(root).project)
        assert tables(root) == after
        assert {*sent, *heard(webhook.messages)} == {message}
        assert not list(root.glob("warehouse/.*.draft"))


@pytest.mark.slow
def test_a_first_alert_outlasts_a_crash_and_a_long_pause(tmp_path, webhook, monkeypatch):
    team = first_night(tmp_path / "data")
    team.run()
    later = time.time() + 20 * 86_400
    monkeypatch.setattr(delivery, "time", lambda: later)
    assert announce(team.project).sent == 1


@pytest.mark.parametrize("room", [0, 900_000] if THOROUGH else [0])
@pytest.mark.slow
def test_a_full_disk_changes_nothing_and_is_heard_of(team, webhook, path, room):
    isolated = ["unshare", "--map-root-user", "--mount"]
    if not shutil.which("unshare") or subprocess.run([*isolated, "true"], capture_output=True).returncode:
        pytest.skip("A small disk of its own needs Linux's mount namespaces.")
    before, folder = path.read_bytes(), path.parent
    command = [*isolated, "sh", "-c", ON_A_FULL_DISK, "sh", folder, sys.executable, str(room)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, "Traceback" in done.stderr) == (2, False), done.stderr
    assert "disk is full" in done.stderr and "disk is full" in webhook.messages[0]["message"]
    shutil.rmtree(folder)
    folder.with_suffix(".kept").rename(folder)
    assert path.read_bytes() == before
    assert not launch.run_main_job(team.project, None, lambda step: None).failure
    announce(team.project)
    assert "1 benchmark degraded" in webhook.messages[-1]["title"]


@pytest.mark.slow
def test_a_read_only_directory_is_read_and_not_written(team, webhook, path):
    # Root ignores permissions, unless it gives up the power to.
    plain = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []

    def command(*words):
        line = [*plain, sys.executable, "-m", "bq_assets", *words, "--data", team.root]
        return subprocess.run(line, capture_output=True, text=True)

    subprocess.run(["chmod", "-R", "a-w", team.root], check=True)
    try:
        assert command("query", "FROM quality").returncode == 0
        done = command("run")
        assert (done.returncode, "Traceback" in done.stderr) == (2, False)
        assert "may read and write" in done.stderr and "may read and write" in webhook.messages[0]["message"]
        path.chmod(0)
        assert "cannot be read (Permission denied)" in command("query", "FROM quality").stderr
    finally:
        subprocess.run(["chmod", "-R", "u+rw", team.root], check=True)


@pytest.mark.slow
def test_the_warehouse_keeps_its_permissions(team, path):
    path.chmod(0o440)
    team.run()
    assert (path.stat().st_mode & 0o777, team.quality()["sums"]["status"]) == (0o440, "degraded")


@pytest.mark.slow
def test_a_fault_after_publishing_keeps_the_tables_and_the_next_one_shows_its_numbers(team, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(pages, "_metadata", None)
        outcome = launch.run_main_job(team.project, None, lambda step: None)
    assert outcome.failure and outcome.notes.is_published
    assert team.quality()["sums"]["status"] == "degraded"
    with launch.open_instance(team.project) as instance:
        instance.add_dynamic_partitions(pages.PARTITIONS, ["sums"])
        instance.report_runless_asset_event(dg.AssetMaterialization("benchmark_quality", partition="sums"))
        launch.run_main_job(team.project, None, lambda step: None)
        of_sums = dg.AssetRecordsFilter(dg.AssetKey("benchmark_quality"), asset_partitions=["sums"])
        (latest,) = instance.fetch_materializations(of_sums, limit=1).records
    assert latest.asset_materialization.metadata["status"].value == "degraded"


@pytest.mark.slow
def test_damaged_records_of_dagster_are_named(team):
    team.write("warehouse/dagster/history/runs.db", "not a database" * 99)
    outcome = launch.run_main_job(team.project, None, lambda step: None)
    assert (
        "warehouse/dagster" in outcome.failure.message and "move the folder aside" in outcome.failure.message
    )


@pytest.mark.slow
def test_an_outbox_that_cannot_be_opened_holds_alerts_and_says_so(team, webhook):
    outbox = team.root / "warehouse/outbox.sqlite"
    kept = outbox.rename(outbox.with_name("kept"))
    outbox.mkdir()
    team.run()
    assert "held back" in announce_run(team.project, "1").undelivered[0]
    assert "held back" in webhook.messages[0]["message"]
    outbox.rmdir()
    kept.rename(outbox)
    assert announce_run(team.project, "2").sent == 1


@pytest.mark.slow
def test_an_outbox_that_is_damaged_deep_inside_stops_no_alert(team, webhook):
    outbox = team.root / "warehouse/outbox.sqlite"
    content = outbox.read_bytes()
    outbox.write_bytes(content[:8192] + b"\xff" * 4096 + content[12288:])
    team.run()
    announce(team.project)
    assert "1 benchmark degraded" in webhook.messages[-2]["title"]
    assert "outbox was damaged" in webhook.messages[-1]["message"]
    assert announce(team.project).sent == 0


@pytest.mark.slow
def test_a_second_run_waits_its_turn_and_says_so(team, caplog):
    second = threading.Thread(target=team.run)
    with Session(team.project, GRAPH, "first") as first:
        second.start()
        while second.is_alive() and "Waiting for another run" not in caplog.text:
            time.sleep(0.05)
        assert second.is_alive()
        State("mark", int).write(first.db, 1)
        first.publish()
    second.join()
    assert team.query("SELECT value FROM internal.state WHERE key = 'mark'") == [{"value": "1"}]
    assert team.quality()["sums"]["status"] == "degraded"
