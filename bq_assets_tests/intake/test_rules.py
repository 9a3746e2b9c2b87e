import random

import pytest

from bq_assets.intake.gate.expectations import SuiteGate
from bq_assets.intake.gate.rules import RULES, check_directly
from bq_assets.readers.dispatch import read_file
from bq_assets.readers.options import ReadOptions

HEAD = "model,benchmark,item,score\n"
BOUNDS = {"ten": (1, 10), "hundred": (0, 100), "unit": (0, 1), "o\\": (0, 5), "p`@x`'": (0, 5)}.get


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "a.csv").write_text(content)
        return read_file(tmp_path / "a.csv", ReadOptions())

    return read


@pytest.mark.parametrize(
    ("content", "rule", "message"),
    [
        ("model,task,acc\n" + "\n" * 5 + "a,b,n/a?\n", "scores_are_numbers", "line 7, column 'acc': 'n/a?'"),
        ("model,X,Y\na,1,2\nb,3,inf\n", "scores_are_numbers", "line 3, column 'Y': 'inf'"),
        ("model,X,Y\n,1,2\n", "rows_are_named", "line 2, column 'model': the model is empty"),
        (HEAD + "a,b, ,1\n", "rows_are_named", "line 2, column 'item'"),
        (
            HEAD + "a,b,1,1\na,b,2,7\n",
            "scores_are_in_range",
            "line 3, column 'score': the score 7 is outside 0",
        ),
        (HEAD + "a,b,1,101%\n", "scores_are_in_range", "101% is outside 0 to 1"),
        (HEAD + "a,{b},1,-1\n", "scores_are_in_range", "'{b}' declares no scale"),
        (
            "model,ten\na,0.5\nb,7\n",
            "scores_are_in_range",
            "line 2, column 'ten': the score 0.5 is outside 1",
        ),
        ("model,ten,elo\na,0.2,1200\n", "scores_are_in_range", "0.2 is outside 1"),
        ("model,date,X\na,01/02/2025,1\n", "dates_are_readable", "column 'date': '01/02/2025'"),
        ("model,date,X\na,2025-02-30,1\n", "dates_are_readable", "'2025-02-30'"),
        ("task,score\nb,1\n", "required_columns_are_present", "no model column"),
    ],
)
def test_a_fault_is_named_with_its_place(read, content, rule, message):
    [[problem]] = check_directly([read(content)], BOUNDS)
    assert problem.rule == rule
    assert message in problem.describe("a.csv")


@pytest.mark.parametrize(
    "content",
    [
        HEAD + "a,ten,1,7\na,b,1,\na,b,2,1.0000000000000002\na,hundred,1,85%\n",
        "model,ten,b\na,0.2,1\nb,0.9,0\n",
        "model,elo\na,1200\nb,-3\n",
        HEAD + "a,b,1,85.2%\n",
    ],
)
def test_declared_scales_fractions_and_open_scales_pass(read, content):
    assert check_directly([read(content)], BOUNDS) == [[]]


def test_every_failing_rule_shows_five_places_and_counts_the_rest(read):
    [problems] = check_directly([read(HEAD + "a,b,1,x\n" * 8 + "a,b,1,2\n")], BOUNDS)
    assert [problem.place for problem in problems] == [*(f"line {n}" for n in range(2, 7)), None, "line 10"]
    assert "3 more places" in problems[5].what


def test_both_gates_find_the_same_problems(read, capfd):
    rng = random.Random(1)

    def cell(good, bad, rate):
        return rng.choice(bad if rng.random() < rate else good)

    readings = [read(""), read("x\n1\n"), read(HEAD + "a\n"), read(HEAD + "a,b,1,x\n" * 300 + "a,c,1,\n")]
    readings.append(read(HEAD + "".join(f"a,b,1,{n}\n" for n in range(500))))
    for _ in range(80):
        rate = rng.choice([0, 0.02, 0.4])
        columns = {
            "model": (["a", "NA"], [""]),
            "benchmark": (["b", "ten", "hundred", "unit", "o\\", "p`@x`'"], [""]),
            "score": (["1", "0.5", "true", ""], ["n/a?", "7", "-1", "101", "5%", "1e999"]),
            "date": (["2025-01-01", ""], ["soon"]),
        } | rng.choice([{}, {"item": (["1", "2"], [""])}])
        lines = [[cell(*kinds, rate) for kinds in columns.values()] for _ in range(rng.randint(1, 40))]
        readings.append(read("\n".join(map(",".join, [columns, *lines]))))

    direct = check_directly(readings, BOUNDS)
    assert SuiteGate()(readings, BOUNDS) == direct
    assert [] in direct
    # What has passed in one batch is not tried in the next, and hides no fault there.
    gate = SuiteGate()
    assert [own for at in range(0, 85, 17) for own in gate(readings[::-1][at : at + 17], BOUNDS)] == direct[
        ::-1
    ]
    assert {problem.rule for problems in direct for problem in problems} == {rule.name for rule in RULES}
    assert capfd.readouterr() == ("", "")
