"""Subjects, setups, questions and checkpoints."""

import pytest

from bq_assets_tests.team import ladder, results


def test_a_setting_splits_a_benchmark_by_subject(team):
    team.drop("a.csv", ladder(subject="law") + ladder(solved=(1, 1, 1), subject="art"))
    team.write("benchmarks.csv", "benchmark,domain\nquiz,exams\n")
    team.run()
    assert team.quality()["quiz"]["n_items"] == 20
    team.write("bq-assets.toml", "[benchmark.quiz]\nsplit_by_subject = true\n")
    assert team.run() == []
    assert {name: (row["n_items"], row["domain"], row["ds"] > 0) for name, row in team.quality().items()} == {
        "quiz/art": (10, "exams", False),
        "quiz/law": (10, "exams", True),
    }
    assert team.score() == team.quality()


def test_a_leaderboards_subjects_are_averaged_whatever_their_dates(team):
    for day, subject, score in (("2025-01-01", "law", 0.2), ("2025-02-01", "art", 0.6)):
        team.drop(f"{day}.csv", [{"model": "a", "benchmark": "quiz", "subject": subject, "score": score}])
    team.run()
    assert team.scores() == {"a": pytest.approx(0.4)}


def test_mixed_setups_are_named(team):
    team.drop("a.csv", ladder(setup="5-shot") + results("odd", [1] * 10, setup="0-shot"))
    [warning] = team.run()
    assert "'5-shot' (fern-1b, fern-2b and fern-3b) and '0-shot' (odd)" in warning


@pytest.mark.parametrize(("last", "has_cad"), [([*range(9), 99], True), ([*range(1, 10), 0], False)])
def test_a_changed_question_warns_and_shuffled_ids_give_no_cad(team, last, has_cad):
    questions = [*range(10), *range(10), *last]
    team.drop("a.csv", [row | {"question": f"Why {n}?"} for row, n in zip(ladder(), questions, strict=True)])
    assert "The question differs" in team.run()[0]
    assert (team.quality()["quiz"]["cad"] is not None) == has_cad


def test_checkpoints_count_once_and_cannot_outvote_the_item_set(team):
    steps = [row for step in range(1, 30) for row in results(f"moss-1b@step{step}", [step == 29] * 20)]
    team.drop("a.csv", ladder() + steps)
    team.run()
    assert team.scores() == {"fern-1b": 0.2, "fern-2b": 0.5, "fern-3b": 0.8, "moss-1b@step29": 1}
    assert "leaves out 28 checkpoints" in team.quality()["quiz"]["notes"]
