"""What a suite file may say, and what is said of one that cannot be used."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import bq_assets
from bq_assets.errors import InputError
from bq_assets.intake.gate.suites.checking import OwnSuites
from bq_assets.intake.gate.suites.loading import COLUMNS
from bq_assets.intake.gate.validation import Frames, quiet_context, suite_of
from bq_assets.readers.dispatch import read_file
from bq_assets.readers.options import ReadOptions
from bq_assets_tests.cli.in_process import call
from bq_assets_tests.intake.gate.suites import NO_DEBUG, expect, suite
from bq_assets_tests.team import ladder, results

BETWEEN = "column_values_to_be_between"
MANUAL = Path(__file__).parents[3] / "docs/reference/gate.md"


def faults(team, text=None):
    """The messages for a drop of two models and two items."""
    if text:
        team.write("expectations/team.json", text)
    rows = [*results("fern", [1, 0], date="2025-01-02"), *results("debug", [1, 1], date="2025-03-04")]
    reading = read_file(team.drop("a.csv", rows), ReadOptions())
    return [each.describe("a.csv") for each in OwnSuites(team.project.config.suites).breaches(reading)]


def where(condition):
    return expect(BETWEEN, column="score", min_value=1, row_condition=condition, condition_parser="pandas")


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        (
            NO_DEBUG,
            "a.csv, line 4, column 'model': “No debug runs” (expectation 1 of expectations/team.json)",
        ),
        (expect(BETWEEN, column="evaluated_at", min_value="2025-02-01"), "line 2, column 'date'"),
        (expect("column_mean_to_be_between", column="score", min_value=0.8), "with 0.75 observed"),
        (expect("column_distinct_values_to_contain_set", column="model", value_set=["z"]), "['z'] missing"),
        (expect("column_values_to_not_be_null", column="setup"), "fails in 4 rows"),
        (expect("column_to_exist", column="setup"), "column 'setup'"),
        (where("model == 'fern'"), "line 3, column 'score'"),
        (where("model == 'debug'"), None),
        (where("setup.str.contains('shot', na=False)"), None),
        (expect(BETWEEN, column="score", min_value=1, mostly=0.75), None),
    ],
)
def test_an_expectation_sees_the_real_columns(team, entry, message):
    found = faults(team, suite(entry))
    assert [message in text for text in found] == ([True] if message else [])


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        (expect("colum_to_exist", column="model"), "Did you mean 'expect_column_to_exist'?"),
        ({"expectation_type": "expect_column_to_exist"}, "as Great Expectations 1 saves"),
        (expect("column_to_exist", column="date"), "no column 'date'.* evaluated_at"),
        (expect(BETWEEN, column="score", min_valu=1, max_value=1), "min_valu extra fields"),
        (expect(BETWEEN, "error", column="score", min_value=1), "critical, warning, info"),
        (expect(BETWEEN, column="model", min_value=1), "cannot be evaluated .*same type"),
        (expect("column_values_to_match_regex", column="model", regex="("), "cannot be evaluated"),
        (
            expect("column_values_to_match_regex", column="model", regex="(", row_condition="model == 'x'"),
            "cannot be evaluated",
        ),
        (
            expect("column_values_to_match_like_pattern", column="model", like_pattern="a%"),
            "needs a database",
        ),
        (where("model.str.contains('(')"), "cannot be evaluated"),
        (where("setup.str.contains('a')"), "Add na=False"),
        (where("score.abs() > 0"), "does more than test columns"),
        (where("model =="), "cannot be parsed"),
    ],
)
def test_a_faulty_expectation_is_named_with_its_file_and_number(team, entry, message):
    with pytest.raises(InputError, match=f"^expectations/team.json, expectation 2: .*{message}"):
        faults(team, suite(NO_DEBUG, entry))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("team.json", '{"name": "a",\n"expectations": [}', "not valid JSON .*line 2 column 18"),
        ("team.json", "", "not valid JSON"),
        ("team.json", "[]", "is no suite"),
        ("team.yaml", "name: a", "must be JSON"),
        ("team.json.txt", suite(NO_DEBUG), "end in .json"),
    ],
)
def test_a_file_that_is_no_suite_is_refused(team, name, text, message):
    team.write(f"expectations/{name}", text)
    with pytest.raises(InputError, match=f"expectations/{name}.*{message}"):
        faults(team)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_suite_saved_on_windows_is_read(team, encoding):
    team.write("expectations/README.md", "Ours.")
    team.write("expectations/deep/TEAM.JSON", "").write_text(suite(NO_DEBUG), encoding, newline="\r\n")
    assert len(faults(team)) == 1


def test_the_exported_suite_runs_in_great_expectations_alone(team):
    team.write("benchmarks.csv", "benchmark,min,max\nten,1,10\n")
    exported = json.loads(call("drops", "suite", "--data", team.root).out)
    assert exported["name"] == "bq_assets_gate"
    frame = pd.DataFrame(
        {"model": ["a", None], "benchmark": ["ten", "quiz"], "item": "q", "score": 7.0, "evaluated_at": None}
    )
    outcome = Frames().validate(frame, suite_of("copy", exported["expectations"]), result_format="SUMMARY")
    failed = [each for each in outcome.results if not each.success]
    assert {
        (each.expectation_config.meta["rule"], *each.result["partial_unexpected_index_list"])
        for each in failed
    } == {("rows_are_named", 1), ("scores_are_in_range", 1)}


def test_in_a_copy_of_the_exported_suite_only_the_edits_count(team):
    exported = json.loads(call("drops", "suite", "--data", team.root).out)
    assert faults(team, json.dumps(exported)) == []
    exported["expectations"][-1]["kwargs"]["min_value"] = 0.5
    assert len(faults(team, json.dumps(exported))) == 1
    assert len(OwnSuites(team.project.config.suites).expectations) == 1


def test_the_manual_has_a_suite_that_works_and_every_column(team):
    page = MANUAL.read_text("utf-8")
    found = faults(team, re.search(r"```json\n(.*?)```", page, re.S)[1])
    assert found[0] in page
    assert [name for name in COLUMNS if f"`{name}`" not in page] == []


def test_a_dataframe_meets_the_suites_too(team):
    team.write("expectations/team.json", suite(NO_DEBUG))
    with pytest.raises(InputError, match="No debug runs"):
        bq_assets.score(pd.DataFrame(results("debug", [1, 0])), data=team.root)


def test_analytics_stay_off_whatever_the_environment_says(monkeypatch):
    monkeypatch.setenv("GX_ANALYTICS_ENABLED", "true")
    assert quiet_context().config.analytics_enabled is False
    assert os.environ["GX_ANALYTICS_ENABLED"] == "false"


@pytest.mark.slow
def test_with_no_suites_score_loads_neither_dagster_nor_great_expectations(team):
    team.drop("a.csv", ladder())
    code = (
        "import sys, bq_assets; bq_assets.score(sys.argv[1], resamples=0);"
        "print({'dagster', 'great_expectations'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", code, team.root], capture_output=True, text=True)
    assert done.stdout == "set()\n", done.stderr
