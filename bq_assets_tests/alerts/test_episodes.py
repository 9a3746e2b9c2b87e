from datetime import UTC, datetime, timedelta

import pytest

from bq_assets.alerts.episodes import advance
from bq_assets.alerts.message import body, failed_run_notice, notices_for, title
from bq_assets.alerts.records import Extra, Observation

NOW = datetime(2025, 1, 1, tzinfo=UTC)
GONE = "gone"


def seen(value, threshold=0.2, benchmark="quiz", metric="ds", low=None, high=None, **more):
    return Observation(benchmark, "maths", metric, "all", value, low, high, threshold, **more)


def play(steps, now=NOW):
    stored, notices = {}, []
    for step in steps:
        if not isinstance(step, Observation | str):
            step = seen(*step) if isinstance(step, tuple) else seen(step)
        observations = [] if step == GONE else [step]
        changes = advance(list(stored.values()), observations, now)
        stored |= {change.episode.id: change.episode for change in changes}
        notices += notices_for(changes, "run", now)
        assert advance(list(stored.values()), observations, now) == []
    return list(stored.values()), notices


@pytest.mark.parametrize(
    ("steps", "kinds", "states"),
    [
        ([0.3, 0.2, 0.3 - 0.1, None, float("nan")], [], []),
        ([0.19, 0.21, 0.18, 0.219], ["degraded"], ["open"]),
        ([0.1, 0.22, 0.21], ["degraded", "recovered"], ["resolved"]),
        ([0.1, None, float("nan"), 0.1], ["degraded"], ["open"]),
        ([0.1, 0.5, 0.0], ["degraded", "recovered", "degraded"], ["resolved", "open"]),
        ([0.19, 0.16, 0.14, 0.1, 0.09], ["degraded", "worse", "worse"], ["open"]),
        ([seen(0.1, settings_shift=-0.15)], ["redefined"], ["open"]),
        ([seen(0.1, settings_shift=-0.05)], ["degraded"], ["open"]),
        ([0.19, seen(0.1, settings_shift=-0.09), 0.06], ["degraded"], ["open"]),
        ([0.19, seen(0.1, settings_shift=-0.02)], ["degraded", "worse"], ["open"]),
        ([0.1, seen(0.5, hold="broken")], ["degraded"], ["open"]),
        ([0.19, seen(0.1, hold="broken"), 0.1], ["degraded", "worse"], ["open"]),
        ([0.19, seen(0.1, hold="broken", settings_shift=-0.09), 0.1], ["degraded"], ["open"]),
        ([(0.9, 0.99, "quiz", "cad"), (0.996, 0.99, "quiz", "cad")], ["degraded", "recovered"], ["resolved"]),
        ([0.1, GONE], ["degraded", "closed"], ["closed"]),
        ([0.15, (0.15, 0.1)], ["degraded", "closed"], ["closed"]),
        ([0.15, (0.15, 0.15)], ["degraded", "closed"], ["closed"]),
        ([0.15, (None, 0.1), (0.15, 0.1)], ["degraded", "closed"], ["closed"]),
        ([0.15, (0.15, 0.18)], ["degraded"], ["open"]),
        ([0.15, (0.4, 0.1)], ["degraded", "recovered"], ["resolved"]),
        ([0.15, (0.25, 0.3)], ["degraded"], ["open"]),
    ],
)
def test_what_a_series_of_values_tells(steps, kinds, states):
    episodes, notices = play(steps)
    assert [notice.kind for notice in notices] == kinds
    assert [episode.state for episode in episodes] == states
    assert all((episode.resolved_at is None) == (episode.state == "open") for episode in episodes)


def test_a_silent_update_keeps_the_announced_value():
    [episode], _ = play([0.19, 0.15])
    assert (episode.value, episode.announced_value) == (0.15, 0.19)


def test_ids_do_not_depend_on_time():
    def ids(now):
        episodes, notices = play([0.1, 0.5, 0.1], now)
        return [record.id for record in episodes + notices]

    assert ids(NOW) == ids(NOW + timedelta(days=9))
    assert len(set(ids(NOW))) == 5


def test_a_lowered_threshold_is_not_called_a_recovery():
    _, notices = play([0.15, (0.15, 0.1)])
    assert notices[1].text == "quiz: DS alert closed, because its threshold was lowered to 0.1. It is 0.15."


def test_one_digest_says_how_sure_each_breach_is():
    observations = [
        seen(0.1999, low=0.15, high=0.25),
        seen(0.3, 0.6, metric="cad", low=0.25, high=0.35),
        seen(0.1, benchmark="two\nlines"),
    ]
    notices = notices_for(advance([], observations, NOW), "run", NOW)
    assert title(notices) == "bq-assets: 2 benchmarks degraded"
    cad, ds, unsure, footer = body(notices).splitlines()
    assert cad.startswith("quiz: CAD is 0.30, below 0.6 (clear: interval 0.25 to 0.35).")
    assert ds.startswith("quiz: DS is 0.1999, below 0.2 (borderline: interval 0.15 to 0.25).")
    assert unsure.startswith(r"two\nlines: DS is 0.10, below 0.2 (no interval)")
    assert {f"Message {notice.digest_id}" for notice in notices} == {footer}


def test_a_failed_run_is_named_by_its_run_and_quotes_no_url():
    notice = failed_run_notice("r1", "cannot use slack://secret/x\n" + "trace " * 999, NOW)
    assert notice.id == failed_run_notice("r1", "other words", NOW + timedelta(1)).id
    assert notice.id != failed_run_notice("r2", "", NOW).id
    assert "secret" not in notice.text and "cannot use" in notice.text and len(notice.text) < 500


def test_edited_settings_are_named_as_such():
    _, notices = play([seen(0.1, settings_shift=-0.2), seen(0.3, settings_shift=0.2)])
    assert all("edited settings" in notice.text for notice in notices) and len(notices) == 2
    assert "degraded" not in title(notices) + body(notices)


def test_a_baseline_is_one_digest_or_nothing():
    frame = {"links": {"run_url": "the-link"}, "baseline": "2 benchmarks."}
    assert notices_for([], "run", NOW, **frame) == []
    changes = advance([], [seen(0.1, metric="bqs")], NOW)
    notices = notices_for(changes, "run", NOW, extra=[Extra("rejected_drop", "a.csv is cut.")], **frame)
    assert title(notices) == "bq-assets baseline: 1 drop rejected, 1 benchmark already below the threshold"
    summary, _, line, link, _ = body(notices).splitlines()
    assert (summary, link) == ("2 benchmarks.", "Run: the-link")
    assert line.startswith("quiz: BQS is 0.10, below the threshold of 0.2")
    assert len({notice.digest_id for notice in notices}) == 1


def test_advice_goes_first_then_causes_then_entries():
    observations = [seen(0.1, benchmark=name, cause="Why" * 30, advice="Act" * 30) for name in "abc"]
    notices = notices_for(advance([], observations, NOW), "run", NOW)
    bodies = [body(notices, lambda text, room=room: len(text) <= room) for room in (900, 600, 300, 130)]
    shown = [(text.count("DS is"), "Why" in text, "Act" in text) for text in bodies]
    assert shown == [(3, True, True), (3, True, False), (3, False, False), (1, False, False)]
    long = notices_for([], "run", NOW, extra=[Extra("rejected_drop", "a.csv " * 999)])
    assert body(long, lambda text: len(text) <= 100).startswith("a.csv")
