"""A clock that jumps back, a night that is missed, and daylight saving."""

import time
from datetime import UTC, date, datetime, timedelta
from itertools import islice, pairwise

import dagster as dg
import pytest
from dagster._core.remote_origin import (
    RegisteredCodeLocationOrigin,
    RemoteInstigatorOrigin,
    RemoteRepositoryOrigin,
)
from dagster._core.scheduler import instigation
from dagster._utils.schedules import cron_string_iterator

from bq_assets.alerts import delivery
from bq_assets.defs.automation.names import INSTIGATORS
from bq_assets.defs.automation.staleness import watch_for_missed_runs
from bq_assets.defs.build import build_definitions
from bq_assets.defs.local.launch import open_instance
from bq_assets.engine import Session
from bq_assets.features.alerting.announcements import announce
from bq_assets.features.alerting.tables import LAST_RUN
from bq_assets.features.registry import GRAPH
from bq_assets_tests.faults.story import first_night, second_night


def march(day):
    return datetime(2025, 3, day, 2, tzinfo=UTC)


def succeed(team, moment):
    """Leaves the mark of a successful run, which is all that the watch for missed runs reads."""
    with Session(team.project, GRAPH, "run") as session:
        LAST_RUN.write(session.db, moment.isoformat())
        session.publish()


def history(team):
    rows = team.query("FROM quality_history WHERE benchmark = 'sums' AND basis = 'observed'")
    return {row["as_of"].day: row["status"] for row in rows}


@pytest.fixture
def team(tmp_path):
    return first_night(tmp_path / "data")


@pytest.mark.slow
def test_a_clock_that_jumps_back_rewrites_no_day_that_is_over(team):
    for day in (1, 2):
        team.run(now=march(day))
    second_night(team)
    for _ in range(2):
        assert any("The clock says 2025-03-01" in warning for warning in team.run(now=march(1)))
    assert history(team) == {1: "healthy", 2: "healthy"}
    assert team.quality()["sums"]["status"] == "degraded"
    team.run(as_of=date(2025, 1, 20), now=march(2))
    team.run(now=datetime(2025, 1, 20, tzinfo=UTC))
    assert team.query("SELECT DISTINCT basis FROM quality_history WHERE as_of < '2025-03-01'") == [
        {"basis": "evaluated"}
    ]
    team.run(now=march(2))
    assert history(team) == {1: "healthy", 2: "degraded"}


@pytest.mark.slow
def test_a_clock_that_was_far_ahead_loses_no_day_and_no_alert(team, webhook, monkeypatch):
    ahead = datetime.now(UTC) + timedelta(days=3650)
    with monkeypatch.context() as patch:
        patch.setattr(delivery, "time", ahead.timestamp)
        team.run(now=ahead)
        announce(team.project)
        watch_for_missed_runs(team.project, ahead)
    second_night(team)
    team.run()
    announce(team.project)
    assert "1 benchmark degraded" in webhook.messages[-1]["title"]
    days = {row["as_of"] for row in team.query("FROM quality_history WHERE basis = 'observed'")}
    assert days == {ahead.date(), datetime.now(UTC).date()}


def test_runs_that_stop_are_noticed_after_the_clock_was_ahead(team):
    succeed(team, march(30))
    assert not watch_for_missed_runs(team.project, march(30))
    assert not watch_for_missed_runs(team.project, march(1))
    assert watch_for_missed_runs(team.project, march(4))


def test_dagster_wakes_although_its_last_tick_is_in_the_future(team):
    definitions = build_definitions(team.root)
    assert {each.name for each in [*definitions.schedules, *definitions.sensors]} == INSTIGATORS
    ahead, kind = time.time() + 10**8, instigation.InstigatorType.SENSOR
    repository = RemoteRepositoryOrigin(RegisteredCodeLocationOrigin("place"), "repository")
    with open_instance(team.project) as instance:
        for name in ("new_drops", "their_own"):
            data = instigation.SensorInstigatorData(last_tick_timestamp=ahead, cursor="kept")
            origin, running = RemoteInstigatorOrigin(repository, name), instigation.InstigatorStatus.RUNNING
            instance.add_instigator_state(instigation.InstigatorState(origin, kind, running, data))
    with open_instance(team.project) as instance:
        found = {state.instigator_name: state.instigator_data for state in instance.all_instigator_state()}
    assert found["new_drops"].last_tick_timestamp <= time.time() and found["new_drops"].cursor == "kept"
    assert found["their_own"].last_tick_timestamp == ahead


def test_new_drops_does_not_wait_for_a_clock_to_catch_up(team, monkeypatch):
    sensor, cursor, requests = build_definitions(team.root).resolve_sensor_def("new_drops"), None, []
    with dg.DagsterInstance.ephemeral() as instance:
        for moment in (2e9, 1.8e9, 1.8e9 + 31):
            monkeypatch.setattr(time, "time", lambda moment=moment: moment)
            definitions = build_definitions(team.root)
            with dg.build_sensor_context(instance, cursor, definitions=definitions) as context:
                tick = sensor.evaluate_tick(context)
            cursor = tick.cursor
            requests.append(len(tick.run_requests))
    assert requests == [0, 0, 1]


@pytest.mark.slow
def test_after_missed_nights_the_change_is_found_and_no_day_is_made_up(team):
    team.run(now=march(1))
    second_night(team)
    team.run(now=march(5))
    assert history(team) == {1: "healthy", 5: "degraded"}
    spans = team.query("SELECT DISTINCT since, as_of FROM drift WHERE basis = 'observed'")
    assert spans == [{"since": date(2025, 3, 1), "as_of": date(2025, 3, 5)}]
    assert team.query("SELECT state FROM alerts WHERE benchmark = 'sums'") == [{"state": "open"}]


@pytest.mark.parametrize("start", [datetime(2025, 3, 27, tzinfo=UTC), datetime(2025, 10, 23, tzinfo=UTC)])
def test_an_hour_that_is_skipped_or_repeated_has_one_run_and_no_alarm(team, start):
    team.write("bq-assets.toml", '[schedule]\ncron = "30 2 * * *"\ntimezone = "Europe/Paris"')
    schedule = build_definitions(team.root).resolve_schedule_def("nightly_benchmarks")
    ticks = cron_string_iterator(start.timestamp(), schedule.cron_schedule, schedule.execution_timezone)
    nights = list(islice(ticks, 6))
    assert len({night.utcoffset() for night in nights}) == 2
    assert [night.day for night in nights] == [(start + timedelta(days)).day for days in range(6)]
    watch_for_missed_runs(team.project, start)
    for night, following in pairwise(nights):
        succeed(team, night)
        assert not watch_for_missed_runs(team.project, following + timedelta(hours=2))
