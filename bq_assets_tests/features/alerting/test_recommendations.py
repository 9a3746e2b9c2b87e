"""Alerts speak with the recommendation's words, and each cause of a `fix` or `retire` is told once."""

from dataclasses import replace
from datetime import timedelta
from unittest.mock import patch

import pytest

from bq_assets.alerts import delivery
from bq_assets.alerts.outbox import open_outbox
from bq_assets.alerts.records import Observation, Recommended
from bq_assets.alerts.silences import Silence, add_silence
from bq_assets.engine import Session
from bq_assets.features.alerting.announcements import announce, unraised_changes
from bq_assets.features.alerting.cause_words import cause_of, step_beside
from bq_assets.features.alerting.recommendations import news_among
from bq_assets.features.history.tables import DriftPart
from bq_assets.features.operations import withdraw
from bq_assets.features.registry import GRAPH, SIGNALS
from bq_assets.findings import Finding, Weight
from bq_assets_tests.features.alerting.monitor import GOOD, LOW, START, Monitor, table
from bq_assets_tests.webhook import Webhook

SOLVED, WIDE_BUT_SOLVED = (0.9, 0.95, 0.99), (0.2, 0.9, 0.99)


def advised(name, *causes, explaining=None):
    """A recommendation whose causes are each a kind and its models, such as "broken_run a b"."""
    findings = [
        Finding(kind, Weight.DECISIVE, kind, models=tuple(models)) for kind, *models in map(str.split, causes)
    ]
    return Recommended("id", "quiz", name, "Why.", "Act.", tuple(findings), explaining or {})


KEEP, BROKEN, RETIRE = advised("keep"), advised("fix", "broken_run a"), advised("retire", "saturated a")


@pytest.mark.parametrize(
    ("days", "told"),
    [
        ({0: BROKEN, 1: BROKEN, 90: BROKEN}, [0]),
        ({0: BROKEN, 30: KEEP, 31: BROKEN, 32: None, 38: BROKEN}, [0]),
        ({0: BROKEN, 1: KEEP, 5: KEEP, 8: BROKEN}, [0, 8]),
        ({0: BROKEN, 1: KEEP, 2: advised("fix", "broken_run b")}, [0, 2]),
        ({0: BROKEN, 1: advised("fix", "broken_run a b"), 2: BROKEN}, [0, 1]),
        ({0: BROKEN, 1: advised("fix", "broken_run a", "inverted")}, [0, 1]),
        ({0: RETIRE, 1: BROKEN, 2: RETIRE, 3: BROKEN}, [0, 1]),
        ({0: RETIRE, 1: advised("retire", "saturated b")}, [0]),
        ({0: RETIRE, 1: KEEP, 2: advised("retire", "saturated b")}, [0, 2]),
        # A quick return is told once it has lasted.
        ({0: BROKEN, 1: KEEP, 4: BROKEN, 10: BROKEN, 11: BROKEN, 30: BROKEN}, [0, 11]),
        ({0: RETIRE, 1: KEEP, 2: RETIRE, 9: RETIRE, 30: RETIRE}, [0, 9]),
        ({0: BROKEN, 1: KEEP, 2: BROKEN, 3: advised("fix", "broken_run a b"), 30: BROKEN}, [0, 3]),
        ({0: advised("fix", "mixed_keys a"), 1: advised("fix", "mixed_keys b c")}, [0]),
        # The clock jumped back.
        ({0: BROKEN, 50: KEEP, 20: BROKEN}, [0, 20]),
    ],
)
def test_what_a_series_of_recommendations_tells(days, told):
    causes, heard = [], []
    for day, recommended in days.items():
        untold, causes = news_among(recommended, causes, START + timedelta(day))
        heard += [day] * bool(untold)
    assert heard == told


def test_a_return_is_told_if_a_message_has_said_that_the_cause_was_gone():
    _, causes = news_among(BROKEN, [], START)
    _, causes = news_among(KEEP, causes, START, is_quoted=True)
    assert news_among(BROKEN, causes, START)[0]


def test_a_cause_gives_advice_only_where_the_findings_leave_room_and_words_only_if_it_moved_the_value():
    about = {"benchmark": "quiz", "metric": "cad", "value_before": 0.7, "value_after": 0.5, "change": -0.2}
    lists = {"models": [], "items": [], "peers": [], "drops": ["a.csv"]}
    when = {"event": 1, "since": None, "as_of": START.date(), "basis": "observed"}
    part = DriftPart(cause="results restated", explanation="keys changed", **about, **lists, **when)
    seen = Observation("quiz", None, "cad", "all", 0.5, None, None, 0.6)

    def step(recommended, withdrawn=()):
        return step_beside(replace(seen, recommended=recommended), [part], withdrawn)

    noise = advised("watch", explaining={"cad": Finding("noisy", Weight.NOTE, "Noise.")})
    assert "drops withdraw a.csv" in step(BROKEN)
    assert [step(KEEP), step(noise), step(advised("fix", "mixed_keys a")), step(BROKEN, ["a.csv"])] == [
        None
    ] * 4
    causes = [
        cause_of(seen, [p], 0.7, START.date(), is_ongoing=False) for p in (part, replace(part, change=-1e-4))
    ]
    assert causes == ["CAD fell from 0.70 on 2025-03-01: keys changed.", "CAD fell on 2025-03-01."]


def heard(team):
    """The title of what is newly announced, and its lines by what they begin with."""
    [message] = announce(team.project).announced
    title, *lines, _, _ = message.splitlines()
    by_start = dict(line.split(": ", 1) for line in lines)
    assert len(by_start) == len(lines)
    return title, by_start


def assert_quotes(team, name, line):
    [row] = team.query(f"FROM recommendations WHERE benchmark = '{name}'")
    assert line.count(f"{row['recommendation']}. {row['reason']}") == 1
    assert line.count(row["next_step"]) == (row["recommendation"] != "keep")


@pytest.fixture
def team(tmp_path, monkeypatch):
    team = Monitor(tmp_path)
    monkeypatch.delenv("BQ_ASSETS_ALERT_URLS", raising=False)
    monkeypatch.setattr(delivery, "time", lambda: team.now.timestamp())
    return team


def test_from_the_first_day_to_a_withdrawal(team):
    team.put(narrow=LOW, old=WIDE_BUT_SOLVED, quiz=GOOD, wide=GOOD)
    assert team.step() == [("narrow", "baseline"), ("old", "retire")]
    title, lines = heard(team)
    assert title == "bq-assets baseline: 1 recommendation to retire, 1 benchmark already below the threshold"
    assert lines["4 benchmarks"] == "1 retire, 3 keep."
    [finding] = team.query("FROM internal.findings WHERE benchmark = 'narrow' AND explains = 'ds'")
    assert (
        "below the threshold" in lines["narrow"] and f"{finding['text'][:-1]}; no action." in lines["narrow"]
    )
    for name in ("narrow", "old"):
        assert_quotes(team, name, lines[name])

    # The sensor sees a change that crosses no threshold, and a crash loses none of it.
    team.write("drops/later.csv", table("wide", WIDE_BUT_SOLVED))
    team.step("recommendations")
    assert unraised_changes(team.project, SIGNALS, GRAPH.tables)
    with (
        patch.object(Session, "publish", side_effect=OSError("crash")),
        pytest.raises(OSError, match="crash"),
    ):
        team.step()
    team.write("drops/2026-01-01.csv", table("quiz", SOLVED))
    team.write("benchmarks.csv", "benchmark,aliases,domain\nolder,old,\nwide,,code\n")
    team.write("models.csv", "model,aliases\ncedar,c\n")
    assert team.step() == [("quiz", "degraded"), ("quiz", "retire"), ("wide", "retire")]
    assert unraised_changes(team.project, SIGNALS, GRAPH.tables) is None
    with Webhook() as hook:
        team.settings(f'[[alerts.route]]\nurls = ["{hook.url}"]\ndomains = ["code"]')
        _, lines = heard(team)
    assert [each["title"] for each in hook.messages] == ["bq-assets: 1 recommendation to retire"]
    assert lines["quiz"].startswith("DS is") and f"DS fell from 0.49 on {team.now:%F}" in lines["quiz"]
    assert_quotes(team, "quiz", lines["quiz"])

    team.settings()
    for path in ("2026-01-01.csv", "narrow.csv"):
        withdraw(team.project, path)
    team.step()
    _, lines = heard(team)
    assert "results in 2026-01-01.csv were withdrawn" in lines["quiz"]
    assert lines["narrow"] == "DS alert closed, because its results were withdrawn."
    assert_quotes(team, "quiz", lines["quiz"])


def test_a_silence_delays_a_recommendation_and_that_of_another_metric_does_not(team):
    team.put(whole=SOLVED, own=SOLVED, other=SOLVED, changed=SOLVED)
    start = team.now.timestamp()
    with open_outbox(team.root / "warehouse") as outbox:
        for name, metric in {"whole": None, "own": "ds", "other": "cad", "changed": None}.items():
            add_silence(outbox, Silence(name, metric, start + 1.5 * 86_400), start)
    team.step()
    heard(team)
    team.put(changed=LOW)
    assert team.step(days=0) == []
    team.now += timedelta(days=1)
    [message] = announce(team.project).announced
    lines = dict(line.split(": ", 1) for line in message.splitlines()[1:-2])
    assert announce(team.project).announced == []
    assert set(lines) == {"whole", "own", "changed"} and "retire" not in lines["changed"]
    for name, line in lines.items():
        assert_quotes(team, name, line)
