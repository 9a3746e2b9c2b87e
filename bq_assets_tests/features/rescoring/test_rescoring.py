"""reviews.csv: dropping items, and scoring stored answers again under corrected keys."""

import random

import numpy as np
import pytest

from bq_assets.errors import InputError
from bq_assets.features.in_memory import score_files
from bq_assets.features.rescoring.lines import lines
from bq_assets.warehouse.opening import open_warehouse

KEYS = "ABCD" * 5
HEADER = "benchmark,item,decision,new_target,by,reason,date,fingerprint\n"


def answered(model, answers, keys=KEYS, **extra):
    """A dash is an answer that could not be parsed."""
    return [
        {"model": model, "benchmark": "quiz", "item": f"q{i}", "score": int(answer == key)}
        | {"answer": answer.strip("-"), "target": key, **extra}
        for i, (answer, key) in enumerate(zip(answers, keys, strict=True))
    ]


def without(rows, *columns):
    return [{name: cell for name, cell in row.items() if name not in columns} for row in rows]


def three_models():
    """The key of q0 is A. One model gives that, one gives B, and one gives nothing."""
    return [
        row for model, first in zip("abc", "AB-", strict=True) for row in answered(model, first + KEYS[1:])
    ]


def review(team, *rows):
    team.write("reviews.csv", HEADER + "".join(f"quiz,{row}\n" for row in rows))


def matrix(team):
    return score_files(team.project.find_drops(), team.project.config).facts.source("quiz").matrix()


def lines_of(team):
    with open_warehouse(team.root / "warehouse") as db:
        return [line.text for line in lines(db, "quiz")]


def first_item(team):
    found = matrix(team)
    assert found.items[0].item == "q0"
    return {
        run.model: None if np.isnan(own) else own
        for run, own in zip(found.runs, found.results[:, 0], strict=True)
    }


@pytest.mark.parametrize("lacking", [(), ("target",)])
@pytest.mark.parametrize("key", ["B", "b", "(B)"])
def test_a_rekey_scores_every_stored_answer_again(team, lacking, key):
    team.drop("a.csv", without(three_models(), *lacking))
    review(team, f"q0,rekey,{key}")
    assert first_item(team) == {"a": 0, "b": 1, "c": 0}
    assert matrix(team).items[0].target == (None if lacking else key)
    assert not matrix(team).remarks.warnings


@pytest.mark.parametrize("seed", range(3))
def test_rekeying_equals_scoring_under_the_new_keys(team, seed):
    rng = random.Random(seed)
    answers = {(model, trial): [rng.choice("ABCD-") for _ in KEYS] for model in "abcd" for trial in (1, 2)}
    new = {i: rng.choice("ABCD") for i in rng.sample(range(len(KEYS)), 6)}

    def drop(keys):
        team.drop(
            "a.csv", [row for (m, t), own in answers.items() for row in answered(m, own, keys, trial=t)]
        )

    drop([new.get(i, key) for i, key in enumerate(KEYS)])
    expected = matrix(team)
    drop(KEYS)
    review(team, *(f"q{i},rekey,{key}" for i, key in new.items()))
    np.testing.assert_equal(matrix(team).results, expected.results)
    assert matrix(team).items == expected.items


@pytest.mark.parametrize(
    ("rows", "why"),
    [
        (without(answered("odd", KEYS), "answer"), "store no answers"),
        (
            [row | {"answer": f"I think {row['answer']}"} for row in answered("odd", KEYS)],
            "do not follow from",
        ),
        (answered("odd", KEYS[2:] + "AB", KEYS[2:] + "AB"), "another order or notation"),
        (answered("odd", "0123" * 5, "0123" * 5), "another order or notation"),
    ],
)
def test_a_run_that_cannot_be_scored_again_is_left_out_for_that_item_and_named(team, rows, why):
    team.drop("a.csv", three_models())
    team.drop("b.csv", rows)
    review(team, "q0,rekey,B")
    assert first_item(team) == {"a": 0, "b": 1, "c": 0, "odd": None}
    [warning] = [each for each in matrix(team).remarks.warnings if "again" in each]
    assert warning.startswith("odd cannot be scored again on 1 rekeyed item")
    assert why in warning


def test_a_rekey_brings_models_back_to_one_key(team):
    team.drop("a.csv", three_models() + answered("d", KEYS, "B" + KEYS[1:]))
    assert [each.kind for each in matrix(team).remarks.findings] == ["mixed_keys"]
    review(team, "q0,rekey,A")
    assert first_item(team) == {"a": 1, "b": 0, "c": 0, "d": 1}
    assert not matrix(team).remarks.findings


def test_a_stated_total_is_not_held_against_a_rekey(team):
    team.drop("a.csv", three_models())
    team.write("drops/totals.csv", "model,benchmark,score\na,quiz,1.0\nb,quiz,0.95\nlisted,quiz,0.5\n")
    review(team, *(f"q{i},rekey,B" for i in (0, 4, 8, 12)))
    remarks = matrix(team).remarks
    assert not remarks.findings
    assert remarks.warnings == ("A total cannot be scored again, so the old keys still count for listed.",)


def test_what_cannot_be_meant_is_told(team):
    team.drop("a.csv", three_models())
    review(team, "q0,rekey,Z", "q99,drop")
    assert [each.split(",")[0] for each in matrix(team).remarks.warnings] == [
        "reviews.csv names items that it does not have: q99.",
        "reviews.csv gives q0 a key that no stored answer or key of this benchmark is. Check its new_target.",
    ]


def test_the_last_review_of_an_item_counts_unless_it_is_older(team):
    team.drop("a.csv", three_models())
    review(team, "q0,drop", "q0,keep")
    assert first_item(team)["a"] == 1
    review(team, "q0,rekey,B,,,2025-02-01", "q0,keep,,,,2025-01-01")
    assert first_item(team)["a"] == 0


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("q0,rekey", "line 2, column 'new_target'"),
        ("q0,keep,B", "only a rekey"),
        ("q0,fix", "keep, drop or rekey"),
    ],
)
def test_a_faulty_review_names_its_place(team, row, message):
    review(team, row)
    with pytest.raises(InputError, match=message):
        team.score()


def test_a_review_is_told_as_an_edit_holds_for_later_drops_and_can_be_undone(team):
    team.drop("a.csv", three_models())
    team.run()
    before, facts = team.scores(), team.query("FROM internal.fact_pages")
    review(team, "q0,rekey,B", "q1,drop")
    assert not [each for each in team.run() if "item set" in each]
    assert team.scores() == pytest.approx({"a": 18 / 19, "b": 1, "c": 18 / 19})
    assert team.query("FROM internal.fact_pages") == facts
    ranks = team.query("SELECT model, rank_before, rank_after FROM rescored ORDER BY model")
    assert [tuple(row.values()) for row in ranks] == [("a", 1, 2), ("b", 2, 1), ("c", 2, 2)]
    assert team.query("SELECT DISTINCT cause, items FROM drift") == [
        {"cause": "items reviewed", "items": ["q0", "q1"]}
    ]
    assert lines_of(team)[1] == "b: 0.950 (rank 2) before, 1.000 (rank 1) after."
    team.drop("b.csv", answered("d", "B" + KEYS[1:]))
    team.run()
    assert team.scores()["d"] == 1
    review(team)
    assert not [each for each in team.run() if "item set" in each]
    assert team.scores() == before | {"d": 0.95}
    assert not team.query("FROM rescored")


@pytest.mark.parametrize("known_by", ["nothing", "date", "fingerprint"])
@pytest.mark.parametrize(
    ("decision", "change", "is_reopened"),
    [
        ("keep,", {}, False),
        ("keep,", {"question": " Which  one? "}, False),
        ("keep,", {"question": "Which other?"}, True),
        ("keep,", {"target": "C"}, True),
        ("rekey,B", {"target": "B"}, False),
        ("rekey,B", {"question": "Which other?"}, True),
    ],
)
def test_a_review_holds_until_its_item_changes(team, known_by, decision, change, is_reopened):
    rows = [row | {"question": "Which one?"} for row in three_models()]
    team.drop("2025-01-01/a.csv", rows)
    cells = {"nothing": ",", "date": "2025-02-01,", "fingerprint": f",{matrix(team).items[0].fingerprint}"}
    review(team, f"q0,{decision},,,{cells[known_by]}")
    assert matrix(team).remarks.reviewed == ("q0",)
    team.drop("2025-03-01/a.csv", [row | change if row["item"] == "q0" else row for row in rows])
    remarks = matrix(team).remarks
    assert (remarks.reviewed, remarks.reopened) == (((), ("q0",)) if is_reopened else (("q0",), ()))
    assert any("since it was rekeyed" in each for each in remarks.warnings) == (
        is_reopened and "rekey" in decision
    )


def test_a_change_before_the_day_of_a_review_does_not_reopen_it(team):
    team.drop("2025-01-01/a.csv", three_models())
    team.drop("2025-03-01/a.csv", [row | {"target": "C"} for row in three_models()])
    review(team, "q0,keep,,,,2025-03-02")
    assert matrix(team).remarks.reviewed == ("q0",)


@pytest.mark.parametrize(
    ("tie", "before", "after"), [(1e-9, [1, 2, 2], [2, 1, 2]), (0.06, [1, 1, 1], [1, 1, 1])]
)
def test_rescored_ties_scores_as_the_leaderboard_does(team, tie, before, after):
    team.drop("a.csv", three_models())
    team.write("bq-assets.toml", f"[metrics]\ntie = {tie}")
    review(team, "q0,rekey,B")
    team.run()
    with open_warehouse(team.root / "warehouse") as db:
        assert db.column("SELECT rank_before FROM rescored ORDER BY model") == before
        assert db.column("SELECT rank_after FROM rescored ORDER BY model") == after
        assert db.column("SELECT rank FROM internal.standings ORDER BY model") == after
