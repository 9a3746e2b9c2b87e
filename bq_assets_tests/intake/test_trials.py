"""Trials, errors and costs, from a table's columns to the matrix, the warehouse and the advice."""

import random
from statistics import fmean, variance

import numpy as np
import pytest

from bq_assets.engine.matrices import read_matrix
from bq_assets.features.in_memory import score_files
from bq_assets.warehouse.opening import open_warehouse
from bq_assets_tests.team import ladder, results


def scored(team):
    return score_files(team.project.find_drops(), team.project.config)


def matrix(team):
    return scored(team).facts.source("quiz").matrix()


def errands(crashed_score=0):
    """Two trials of four tasks. The second trials of the largest model all crashed."""
    rows = [row for trial in (1, 2) for row in ladder(solved=(1, 2), size=4, trial=trial)]
    rows += results("fern-3b", [1, 1, 1, 0], trial=1)
    return rows + results("fern-3b", [crashed_score] * 4, trial=2, error="SandboxStartError")


def error_finding(team):
    return next((each for each in scored(team).advice["quiz"].findings if each.kind == "errors"), None)


@pytest.mark.parametrize(
    ("written", "setting", "score"),
    [(0, None, 0.375), ("", None, 0.75), (0, "skip", 0.75), ("", "fail", 0.375), (1, "fail", 0.375)],
)
def test_an_error_counts_as_written_unless_the_settings_say_otherwise(team, written, setting, score):
    team.drop("a.csv", errands(written))
    if setting:
        team.write("bq-assets.toml", f'[benchmark.quiz]\nerrors = "{setting}"')
    assert team.settled()["quiz"].scores["fern-3b"] == score
    finding = error_finding(team)
    assert "37.5% if they fail and 75.0% without them" in finding.text
    assert finding.models == ("fern-3b",)
    assert (scored(team).advice["quiz"].recommendation.recommendation == "fix") == (setting is None)


def test_a_low_cad_is_blamed_on_errors_only_where_they_cause_it(team):
    team.drop("a.csv", errands())
    advice = scored(team).advice["quiz"]
    assert advice.explaining("cad").kind == "errors"
    assert "fern-3b is ahead of fern-2b without errors" in advice.recommendation.reason
    rows = ladder(solved=(30, 20, 5), size=40)
    rows[-1]["error"] = "Timeout"
    team.drop("a.csv", rows)
    assert scored(team).advice["quiz"].explaining("cad").kind == "inverted"
    assert error_finding(team).weight == 0


def test_a_run_that_only_crashed_has_no_score_and_is_named(team):
    team.drop("a.csv", ladder())
    team.drop("b.csv", results("moss", [""] * 10, error="RateLimit"))
    assert "moss" not in team.settled()["quiz"].scores
    assert (
        "moss errored in every trial, of 10. Too few results remain to count moss."
        in error_finding(team).text
    )
    (team.root / "drops/a.csv").unlink()
    assert "moss errored in every trial" in error_finding(team).text


def test_a_rerun_replaces_an_error_but_an_error_replaces_no_result(team):
    team.drop("2025-01-01/a.csv", results("moss", [""], error="Crash") + results("moss", [1], start=1))
    team.drop("2025-01-02/a.csv", results("moss", [0]) + results("moss", [""], start=1, error="Crash"))
    found = matrix(team)
    assert (found.results.tolist(), found.trials.errors.tolist()) == ([[0, 1]], [[0, 1]])


@pytest.mark.parametrize("seed", range(5))
def test_trials_equal_a_naive_count(team, seed):
    rng = random.Random(seed)
    cells = {
        (model, item): [
            {
                "score": rng.choice([0, 1, 0.25, ""]),
                "error": rng.choice(["", "", "Crash"]),
                "cost": rng.choice(["", rng.random()]),
            }
            for _ in range(rng.randint(1, 4))
        ]
        for model in "abc"
        for item in range(8)
    }
    rows = [
        {"model": model, "benchmark": "quiz", "item": f"q{item}", "trial": number, **trial}
        for (model, item), trials in cells.items()
        for number, trial in enumerate(trials)
    ]
    team.drop("a.csv", rng.sample(rows, len(rows)))
    found = matrix(team)
    for row, run in enumerate(found.runs):
        for column, item in enumerate(found.items):
            tried = [t for t in cells[run.model, int(item.item[1:])] if t["score"] != "" or t["error"]]
            scores = [t["score"] for t in tried if t["score"] != ""]
            sound = [t["score"] for t in tried if not t["error"]]
            costs = [t["cost"] for t in tried if t["cost"] != ""]
            expected = {
                "counted": len(scores),
                "successes": scores.count(1),
                "variance": variance(scores) if scores[1:] else np.nan,
                "errors": len(tried) - len(sound),
                "skipped": len(tried) - len(scores),
                "without_errors": fmean(sound) if sound else np.nan,
                "cost": fmean(costs) if costs else np.nan,
            }
            own = {name: values[row, column] for name, values in vars(found.trials).items()}
            assert own == pytest.approx(expected, nan_ok=True)


def test_the_warehouse_keeps_trials_errors_and_costs(team):
    team.drop("a.csv", [row | {"cost": 0.5} for row in errands("")] + ladder("plain"))
    team.run()
    expected = vars(matrix(team).trials)
    with open_warehouse(team.root / "warehouse") as db:
        np.testing.assert_equal(vars(read_matrix(db, "quiz").trials), expected)
    sums = "sum(n_trials), sum(n_successes), sum(n_errors), sum(n_skipped), max(cost)"
    rows = team.query(
        f"SELECT {sums} FROM trials WHERE model = 'fern-3b' GROUP BY benchmark ORDER BY benchmark"
    )
    assert [list(row.values()) for row in rows] == [[10, 8, 0, 0, None], [4, 3, 4, 4, 0.5]]


@pytest.mark.parametrize(
    ("cells", "n_errors"),
    [
        (["", "None", "false", "0", "OK", "Timeout"], 1),
        (["False", "True", "False", "False", "False", "True"], 2),
        (["", "", "", "", "429", "500"], 2),
        (["0", "0", "0", "0.5", "1.25", "3"], 0),
    ],
)
def test_what_marks_an_error(team, cells, n_errors):
    rows = results("moss", [1, 0, 1, 0, 0, 0])
    team.drop("a.csv", [row | {"Error": cell} for row, cell in zip(rows, cells, strict=True)])
    assert matrix(team).trials.errors.sum() == n_errors


def test_the_reason_for_each_failure_is_no_error_unless_the_settings_name_it(team):
    team.drop("a.csv", [row | {"error": "" if row["score"] else "AssertionError"} for row in ladder()])
    assert error_finding(team) is None
    assert any(each.about == "errors" for each in scored(team).assumptions)
    team.write("bq-assets.toml", '[columns]\nerror = "error"')
    assert matrix(team).trials.errors.sum() == 15


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("", ["arithmetic", "hallucination"]),
        ("correct", ["reasoning"]),
        ("0", ["1"]),
        ("0", ["-12", "3"]),
        ("", ["wrong_answer", "timeout"]),
        ("", ["AssertionError", "NameError", ""]),
    ],
)
def test_a_column_that_sorts_or_measures_wrong_answers_marks_no_crash(team, right, wrong):
    rows = ladder()
    team.drop(
        "a.csv",
        [row | {"error": right if row["score"] else wrong[at % len(wrong)]} for at, row in enumerate(rows)],
    )
    assert error_finding(team) is None
    assert any(each.about == "errors" for each in scored(team).assumptions)


def test_an_error_of_no_model_or_item_does_not_refuse_the_table(team):
    team.write("drops/a.csv", "model,benchmark,item,score,error\nm,quiz,1,1,\nm,quiz,,,Crash\n,,,,Crash\n")
    assert matrix(team).results.tolist() == [[1]]


def test_crashes_are_errors_though_they_are_the_only_failures(team):
    team.drop("a.csv", [row | {"error": "" if row["score"] else "Timeout"} for row in ladder()])
    assert matrix(team).trials.errors.sum() == 15


@pytest.mark.parametrize(
    ("cells", "costs", "warning"),
    [
        (["$0.50", "$1,200.00", ""], [0.5, 1200, np.nan], None),
        (["0,50 €", "2 €", "0 €"], [0.5, 2, 0], None),
        (["0.5", "-1", "free"], [0.5, np.nan, np.nan], "The cost is unknown in 2 rows"),
        (["$1", "2 €", "3"], [np.nan] * 3, "mixes currencies"),
    ],
)
def test_costs_as_people_write_them(team, cells, costs, warning):
    rows = results("moss", [1, 0, 1])
    team.drop("a.csv", [row | {"Cost ($)": cell} for row, cell in zip(rows, cells, strict=True)])
    np.testing.assert_equal(matrix(team).trials.cost, [costs])
    said = [each for each in scored(team).warnings if "cost" in each]
    assert [warning in each for each in said] == [True] * bool(warning)


def test_a_leaderboard_has_a_cost_but_its_error_is_no_crash(team):
    team.write("drops/a.csv", "model,benchmark,score,error,cost\na,quiz,0.5,2,$3\nb,quiz,0.7,1,\n")
    found = matrix(team)
    assert [run.reported_cost for run in found.runs] == [3, None]
    assert error_finding(team) is None


def test_agents_in_separate_tables_are_not_merged_in_silence(team):
    team.drop("2025-01-01/a.csv", results("moss", [1, 0], agent="pilot"))
    assert not team.settled()["quiz"].remarks.warnings
    team.drop("2025-01-02/a.csv", results("moss", [1, 1], agent="sailor"))
    assert "different agents to moss (pilot and sailor)" in team.settled()["quiz"].remarks.warnings[0]


def test_a_cost_of_0_does_not_dilute_the_price_of_other_trials(team):
    rows = results("moss", [1, 0], trial=1, cost=0) + results("moss", [1], trial=2, cost=3)
    team.drop("a.csv", rows)
    assert matrix(team).trials.cost.tolist() == [[3, 0]]


@pytest.mark.parametrize(
    ("setting", "n_others", "said"),
    [
        ("skip", 0, "keep 15 items of 40 out of every model's score"),
        ("skip", 3, "remain to count fern-3b"),
        ("fail", 0, "because of errors"),
    ],
)
def test_a_setting_does_not_hide_what_errors_took(team, setting, n_others, said):
    for number in range(n_others):
        team.drop(f"{number}.csv", results("moss" + "abc"[number], [1] * (5 + number) + [0] * (35 - number)))
    rows = ladder(solved=(20, 30), size=40) + results("fern-3b", [0] * 15, error="Crash")
    team.drop("a.csv", rows + results("fern-3b", [1] * 20 + [0] * 5, start=15))
    team.write("bq-assets.toml", f'[benchmark.quiz]\nerrors = "{setting}"')
    advice = scored(team).advice["quiz"].recommendation
    assert advice.recommendation == "watch"
    assert said in advice.reason


def test_a_change_of_how_errors_count_is_told_as_an_edit(team):
    team.drop("a.csv", errands())
    team.run()
    team.write("bq-assets.toml", '[benchmark.quiz]\nerrors = "skip"')
    team.run()
    told = {row["explanation"] for row in team.query("FROM drift")}
    assert told == {"settings were edited: errors from unset to skip"}


@pytest.mark.parametrize(("tie", "is_swap"), [(1e-9, True), (0.2, False)])
def test_errors_swap_no_models_that_the_settings_tie(team, tie, is_swap):
    """If its errors fail, fern-3b scores 37.5%, against the 50% of fern-2b."""
    team.drop("a.csv", errands())
    team.write("bq-assets.toml", f"[metrics]\ntie = {tie}")
    assert ("fern-3b is ahead of fern-2b" in error_finding(team).text) == is_swap
