"""What decisions and silences hold back, and what is told when they end."""

import json

import pytest

from bq_assets.alerts.outbox import open_outbox
from bq_assets.alerts.records import Notice
from bq_assets.alerts.silences import Silence, add_silence, withhold
from bq_assets_tests.cli.in_process import call
from bq_assets_tests.features.alerting.monitor import FLAT, GOOD, LOW, START

SOLVED = (0.9, 0.95, 0.99)


def decide(team, **rows):
    """Write decisions.csv, given each benchmark's decision and last day."""
    lines = [
        f"{name},{what},Ana,it is cheap,{team.now.date()},{until}\n" for name, (what, until) in rows.items()
    ]
    team.write("decisions.csv", "benchmark,decision,by,reason,date,until\n" + "".join(lines))


def silence(team, name, days):
    with open_outbox(team.root / "warehouse") as outbox:
        add_silence(outbox, Silence(name, None, team.now.timestamp() + days * 86_400), team.now.timestamp())


def by_name(lines):
    named = dict(line.split(": ", 1) for line in lines)
    assert len(named) == len(lines)
    return named


def test_a_decision_holds_news_back_until_it_expires_or_is_cleared(listened):
    team = listened
    team.put(expires=GOOD, cleared=GOOD, heard=LOW, unheard=GOOD, sound=GOOD)
    team.night()
    retired = dict.fromkeys(("cleared", "heard", "unheard"), ("retire", ""))
    dated = dict.fromkeys(("expires", "sound"), ("retire", "2025-03-04"))
    decide(team, **retired, **dated)
    team.put(expires=LOW, cleared=SOLVED, unheard=LOW)
    team.write("drops/cut.csv", "model,benchmark,score\na,heard,banana\n")
    assert [line[:9] for line in team.night()] == ["Rejected:"] and team.notes.alert_labels == {}
    listed = json.loads(call("alerts", "list", "--format", "json", "--data", team.root).out)
    assert [(row["state"], row["decision"], row["decision_state"]) for row in listed] == [
        ("open", "retire", "holds")
    ] * 4

    team.put(heard=GOOD, unheard=GOOD)
    told = by_name(team.night())
    assert list(told) == ["heard"] and "recovered" in told["heard"]

    # No file changes, and only the date passes.
    told = by_name(team.night())
    assert list(told) == ["expires"] and team.notes.alert_labels == {"expires": "new"}
    assert all(part in told["expires"] for part in ("Ana", "it is cheap", "stands at 0.16"))

    decide(team, **dated)
    told = by_name(team.night())
    assert list(told) == ["cleared"] and "the recommendation is retire" in told["cleared"]
    assert team.night() == [] and team.notes.alert_labels == {}


@pytest.mark.slow
def test_a_decision_that_turns_worse_is_told_once_and_follows_a_rename(listened):
    team = listened
    team.put(quiz=LOW)
    team.night()
    decide(team, quiz=("accept", ""))
    assert team.night() == []
    team.put(quiz=FLAT)
    [line] = team.night()
    assert all(
        part in line for part in ("Ana", "it is cheap", "fell further", "bq-assets decide quiz accept")
    )
    assert team.notes.alert_labels == {"quiz": "worse"}
    team.write("benchmarks.csv", "benchmark,aliases\nexam,quiz\n")
    assert team.night() == [] and team.notes.alert_labels == {}

    # A typo in the file is told once, and correcting it brings no repeat of the lapse.
    sound = (team.root / "decisions.csv").read_text()
    team.write("decisions.csv", sound + "exam,acept,,,,\n")
    [line] = team.night()
    assert "line 3, column 'decision'" in line and "No decision counts" in line
    assert team.night() == []
    team.write("decisions.csv", sound)
    assert team.night() == [] and team.notes.alert_labels == {}


@pytest.mark.slow
def test_a_silence_follows_a_rename_tells_a_known_recovery_and_ends_quietly_under_a_decision(listened):
    team = listened
    team.put(quiz=GOOD, heard=LOW, unheard=GOOD, decided=GOOD)
    team.night()
    for name in ("quiz", "heard", "unheard", "decided"):
        silence(team, name, 2.5)
    team.put(quiz=LOW, heard=FLAT, unheard=LOW, decided=LOW)
    assert team.night() == []
    team.write("benchmarks.csv", "benchmark,aliases\nexam,quiz\n")
    team.put(heard=GOOD, unheard=GOOD)
    decide(team, decided=("retire", ""))
    told = by_name(team.night())
    assert list(told) == ["heard"] and "recovered" in told["heard"]
    told = by_name(team.night())
    assert list(told) == ["exam"] and told["exam"].startswith("DS is 0.16")
    assert "\nReport: file:" in team.hook.messages[0]["message"]
    decide(team)
    assert list(by_name(team.night())) == ["decided"]


def test_a_recovery_is_told_if_the_end_of_a_decision_told_of_the_fault_during_a_silence(tmp_path):
    def night(*kinds):
        notices = [
            Notice(f"{'' if 'decision' in k else 'e-1/'}{k}", "d", START, k, "", "quiz") for k in kinds
        ]
        return [notice.kind for notice in withhold(outbox, notices, [], 0)]

    with open_outbox(tmp_path) as outbox:
        add_silence(outbox, Silence("quiz", None, 10), 0)
        assert night("degraded") == [] and night("recovered") == []
        assert night("decision_worse", "degraded") == ["decision_worse"]
        assert night("recovered") == ["recovered"]
