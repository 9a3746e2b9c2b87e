"""When a decision holds, and what the commands make of it."""

import json
import re
from datetime import timedelta

import pytest

import bq_assets
from bq_assets.engine import session
from bq_assets_tests.cli.in_process import call
from bq_assets_tests.features.alerting.monitor import FLAT, GOOD, LOW, Monitor, table
from bq_assets_tests.team import ladder

HEADER = "benchmark,decision,by,reason,date,until\n"


class Deciders(Monitor):
    def call(self, *words):
        done = call(*words, "--data", self.root)
        return done._replace(out=" ".join(done.out.split()))

    def states(self, days=1):
        """Run, and give each decision's state."""
        self.step("decisions", days)
        return {row["benchmark"]: row["state"] for row in self.query("FROM decisions")}


@pytest.fixture
def team(tmp_path, monkeypatch):
    team = Deciders(tmp_path)
    monkeypatch.setattr(session, "utc_now", lambda: team.now)
    return team


def test_decide_writes_replaces_and_clears_a_row_before_any_run(team):
    team.put(quiz=LOW, exam=GOOD)
    path = team.root / "decisions.csv"
    assert team.call("decide", "QUIZ", "accept", "--by", "@evals", "--until", "2025-04-01").status == 0
    assert path.read_text() == HEADER + "quiz,accept,'@evals,,2025-03-01,2025-04-01\n"
    team.write("benchmarks.csv", "benchmark,aliases\ntest,quiz\n")
    said = team.call("decide", "test", "retire").err
    assert "It replaces this: Accepted by @evals" in said and "it has no end" in said
    text = HEADER + "test,retire,,,2025-03-01,\n"
    assert path.read_text() == text
    for words, message in [
        (["exan", "accept"], "Did you mean 'exam'?"),
        (["exan", "--clear"], "Did you mean 'exam'?"),
        (["exam", "acept"], "Did you mean 'accept'?"),
        (["exam"], "accept or retire"),
        (["exam", "accept", "--until", "2025-02-28"], "has passed"),
        (["exam", "accept", "--until", "2025-02-30"], "is no date"),
        (["exam", "--clear", "--by", "Ops"], "only one of --clear and --by"),
    ]:
        done = team.call("decide", *words)
        assert (done.status, path.read_text()) == (2, text) and message in done.err
    path.write_text(text + "quiz,accept,,,2024-01-01,\ntypo,accept,,,,\n")
    assert [team.call("decide", name, "--clear").status for name in ("quiz", "typo", "exam")] == [0, 0, 0]
    assert path.read_text() == HEADER


def test_score_respects_a_decision_until_the_dated_results_are_worse_or_it_expires(team):
    def score(row, *flags):
        team.write("decisions.csv", f"{HEADER}{row}\n")
        return team.call("score", team.root, "--check", *flags)

    team.write("drops/2025-01-10/a.csv", table("quiz", LOW))
    accepted = "quiz,accept,Ops,it is cheap,2025-01-20,2025-03-01"
    done = score(accepted)
    assert done.status == 0 and "1 benchmark: 1 accepted." in done.out
    assert "Accepted by Ops on 2025-01-20 (it is cheap), until 2025-03-01." in done.out
    assert [row["state"] for row in bq_assets.score(team.root).attrs["decisions"]] == ["holds"]
    done = score("quiz,accept,,,2025-01-20,2025-02-28", "--format", "json")
    assert done.status == 1 and "expired after 2025-02-28" in done.err
    for row, warning in [
        ("quiz,accept,,,2026-01-20,", "does not count before that day"),
        ("quizz,accept,,,,", "Did you mean 'quiz'?"),
        ("quiz,retire\nexam,keep", "No decision counts"),
    ]:
        done = score(row)
        assert done.status == 1 and warning in done.err
    assert team.call("score", team.root).status == 3

    team.write("drops/2025-02-10/a.csv", table("quiz", FLAT))
    for flags in ([], ["--metrics-only"]):
        done = score(accepted, *flags)
        assert done.status == 1 and "worse now: DS fell from 0.16 to 0.00" in done.out
    assert score("quiz,retire,,,2025-01-20,").status == 0
    assert "Whether quiz got worse since being accepted is unknown" in score("quiz,accept").err


def test_a_decision_on_a_split_benchmark_covers_its_subjects(team):
    team.settings("[benchmark.quiz]\nsplit_by_subject = true\n")
    team.drop("a.csv", [*ladder(subject="law"), *ladder(subject="art", start=10)])
    assert (
        team.call("decide", "quiz", "retire").status == team.call("decide", "quiz/law", "accept").status == 0
    )
    assert "Clear that one" in team.call("decide", "quiz/art", "--clear").err
    out = team.call("score", team.root).out
    assert "quiz/art: Retired" in out and "quiz/law: Accepted" in out


@pytest.mark.slow
def test_an_acceptance_covers_only_what_the_last_run_had_shown(team):
    team.put(quiz=LOW)
    team.states()
    team.call("decide", "quiz", "accept")
    assert "Decision Accepted on 2025-03-02." in team.call("explain", "quiz").out
    # It arrives after the decision, and before the run that first reads the decision.
    team.put(quiz=FLAT)
    assert team.call("score", team.root, "--check").status == 1
    assert team.states(days=0) == {"quiz": "worse"}

    text = (team.root / "decisions.csv").read_text()
    team.call("decide", "quiz", "accept")
    assert (team.root / "decisions.csv").read_text() == text
    assert team.states(days=0) == {"quiz": "holds"}


@pytest.mark.slow
def test_neither_a_broken_file_nor_a_rename_makes_a_worse_benchmark_hold(team):
    team.put(quiz=LOW)
    team.write("decisions.csv", text := "benchmark,decision\nquiz,accept\n")
    assert team.states() == {"quiz": "holds"}
    team.put(quiz=FLAT)
    team.write("decisions.csv", text + "=======\n")
    assert team.states() == {} and "line 3" in team.notes.warnings[-1]
    team.write("decisions.csv", text)
    team.write("benchmarks.csv", "benchmark,aliases\nexam,quiz\n")
    assert "worse now" in team.call("explain", "quiz").out
    assert team.states() == {"exam": "worse"}
    team.put(quiz=LOW)
    assert team.states() == {"exam": "holds"}

    # Once the breach has ended, its return is no longer covered, even by a new release.
    team.put(quiz=GOOD)
    with team.earlier_release():
        assert team.states() == {"exam": "holds"}
    team.put(quiz=LOW)
    assert team.states() == {"exam": "worse"}
    assert "DS fell from 0.49 to 0.16" in team.call("score", team.root).out


@pytest.mark.slow
def test_run_and_the_report_respect_a_decision_until_a_new_cause_or_its_last_day(team):
    def reported(path):
        [row] = json.loads(re.search(r'id="data">(.*?)</script>', path.read_text("utf-8"))[1])["quality"]
        return row["recommendation"], row["decision"], row["owner"]

    team.drop("a.csv", ladder(solved=(190, 194, 198), size=200))
    team.write("benchmarks.csv", "benchmark,owner\nquiz,Evals\n")
    team.call("decide", "quiz", "accept", "--until", "2025-03-05")
    assert team.call("run", "--check", "--fail-on", "fix,retire").status == 0
    nightly, copy = team.root / "warehouse/report.html", team.root / "copy.html"
    assert reported(nightly) == ("retire", "accepted", "Evals")
    assert "Owner Evals" in team.call("explain", "quiz").out

    team.now += timedelta(days=5)
    team.call("report", "--out", copy)
    assert reported(copy) == ("retire", "expired", "Evals")

    team.call("decide", "quiz", "accept")
    team.write("drops/totals.csv", "model,quiz\nfern-1b,95\nfern-2b,97\nfern-3b,80\n")
    done = team.call("run", "--fail-on", "fix")
    assert done.status == 1 and "total_mismatch (fern-3b) is new" in done.out and "Owner: Evals." in done.out
    assert reported(nightly) == ("fix", "worse", "Evals")
