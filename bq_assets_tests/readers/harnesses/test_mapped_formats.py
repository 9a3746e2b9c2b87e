"""EvalPlus, MTEB and bigcode.

The fixtures are simulated. EvalPlus 0.3.1 and 0.2.0 and MTEB 2.28.6 wrote theirs for made-up tasks, and the expected
scores are those that they gave. bigcode's are written after its source.
"""

import gzip
import json
import math
import re
import shutil
from pathlib import Path

import pytest

from bq_assets.readers.dispatch import read_file
from bq_assets.readers.harnesses.candidate import Candidate
from bq_assets.readers.options import ReadOptions
from bq_assets_tests.shared import SHARED, needs_shared

FIXTURES = Path(__file__).parent / "fixtures"
EVALPLUS = FIXTURES / "evalplus/humaneval/acme--wren-9b_hf_temp_0.8_eval_results.json"
MTEB = FIXTURES / "mteb/acme__wren-embed/0a1b2c/TwinSentences.json"
BIGCODE = FIXTURES / "bigcode/evaluation_results.json"
OWN_SCORES = {
    "evalplus": {
        "HumanEval": {"acme/wren-9b": 2 / 3, "wren-3b": 0.5, "wren-1b": 0.5},
        "HumanEval+": {"acme/wren-9b": 5 / 12, "wren-1b": 0.375},
    },
    "mteb": {"TwinSentences": {"acme/wren-embed": 0.754953, "acme/noise embed": -0.119590}},
    "bigcode": {"humaneval": {"acme/wren-9b": 0.35}, "apps-interview": {"acme/wren-9b": 0.125}},
}


def load(path):
    return json.loads(path.read_text())


def read(team, name, document, **options):
    return read_file(team.write(f"drops/{name}", json.dumps(document)), ReadOptions(**options))


def first(reading):
    assert reading.rows is not None, reading
    return reading.rows.to_pylist()[0]


def bigcode(**config):
    document = load(BIGCODE)
    return document | {"config": document["config"] | config}


@pytest.mark.parametrize("is_zipped", [False, True])
@pytest.mark.parametrize("tool", OWN_SCORES)
def test_a_folder_gives_the_tools_own_scores(team, tool, is_zipped):
    if is_zipped:
        shutil.make_archive(team.root / "drops/run", "zip", FIXTURES / tool)
    else:
        shutil.copytree(FIXTURES / tool, team.root / "drops/run")
    assert {name: own.scores for name, own in team.settled().items()} == {
        name: pytest.approx(own, abs=1e-6) for name, own in OWN_SCORES[tool].items()
    }


@pytest.mark.parametrize("tool", OWN_SCORES)
def test_the_files_beside_results_are_ignored_quietly(tool):
    readings = [read_file(path, ReadOptions()) for path in (FIXTURES / tool).rglob("*.json*")]
    others = [reading for reading in readings if reading.rows is None]
    assert others
    assert all("and no results" in reading.ignored and not reading.notes for reading in others)


@pytest.mark.parametrize("path", [EVALPLUS, MTEB, BIGCODE])
def test_a_file_saved_otherwise_gives_the_same_and_one_cut_short_is_refused(tmp_path, path):
    rows, text = read_file(path, ReadOptions()).rows, path.read_text()
    copy = shutil.copytree(path.parent, tmp_path / "copy") / path.name
    for content in (
        text.encode("utf-16"),
        json.dumps(load(path), indent=4, sort_keys=True).encode("utf-8-sig"),
    ):
        copy.write_bytes(content)
        assert read_file(copy, ReadOptions()).rows.sort_by("score")["score"] == rows.sort_by("score")["score"]
    packed = copy.with_name(f"{path.name}.gz")
    packed.write_bytes(gzip.compress(text.encode()))
    assert read_file(packed, ReadOptions()).rows == rows
    copy.write_text(text[:-20])
    assert "cut short" in read_file(copy, ReadOptions()).problems[0].what


@needs_shared
def test_a_published_evalplus_run(team):
    team.write("bq-assets.toml", f"[[folder]]\npath = {json.dumps(str(SHARED / 'formats/evalplus'))}")
    assert {name: own.scores for name, own in team.settled().items()} == {
        "HumanEval": {"llama3-70b": pytest.approx(130 / 164)},
        "HumanEval+": {"llama3-70b": pytest.approx(117 / 164)},
    }


def test_evalplus_samples_are_trials_and_plus_needs_both_tests():
    rows = read_file(EVALPLUS, ReadOptions()).rows.to_pylist()
    own = {
        (row["benchmark"], row["repeat"][-1]): row["score"] for row in rows if row["item"] == "HumanEval/2"
    }
    # The first sample passes the added tests alone.
    assert own == {(name, str(at)): at == 1 for name in ("HumanEval", "HumanEval+") for at in range(3)}
    assert rows[0]["setup"] == "temperature 0.8, tests 6cd2a139"
    assert rows[0]["evaluated_at"].isoformat() == "2026-12-30T08:00:00+00:00"


@pytest.mark.parametrize(
    "task",
    [
        [{"base_status": "timeout", "plus_status": None}, {"base_status": "fail", "plus_status": None}],
        {"nfiles": 2, "base": [["timed out", []], ["failed", []]], "plus": []},
    ],
)
def test_an_evalplus_timeout_is_an_error_that_fails(team, task):
    rows = read(team, "wren-9b/eval_results.json", {"eval": {"Mbpp/2": task}}).rows.to_pylist()
    assert [(row["benchmark"], row["score"], row["error"]) for row in rows] == [
        ("Mbpp", 0, "timeout"),
        ("Mbpp", 0, None),
    ]


@pytest.mark.parametrize(
    ("runs", "score"),
    [
        ([{"a": "pass", "b": "pass", "c": "pass"}, {"d": "fail"}], 3 / 4),
        ([{"a": "pass"}, {"b": "fail"}, {"a": "pass"}], 1 / 2),
        ([{"a": "fail"}, {"b": "fail"}, {"a": "pass"}], 1 / 2),
        ([{"a": "pass"}, {"a": "pass", "b": "fail"}], 1 / 2),
        ([{"": "pass"}, {"": "fail"}, {"": "pass"}], 1 / 2),
    ],
    ids=["separate", "evaluated again", "another verdict", "resumed", "no code"],
)
def test_evalplus_runs_are_trials_and_the_same_samples_count_once(team, runs, score):
    for month, run in enumerate(runs, 1):
        samples = [{"solution": code, "base_status": status} for code, status in run.items()]
        document = {"date": f"2026-0{month}-01 10:00", "eval": {"Katas/0": samples}}
        team.write(f"drops/wren-9b/2026-0{month}-01/eval_results.json", json.dumps(document))
    assert team.settled()["Katas"].scores == {"wren-9b": score}


def test_sanitized_evalplus_samples_are_another_setup(team):
    reading = read(team, "wren-9b/samples-sanitized_eval_results.json", load(EVALPLUS))
    assert first(reading)["setup"] == "tests 6cd2a139, sanitized"


def test_bigcode_runs_are_averaged_and_the_same_scores_count_once(team):
    for month, score in enumerate((0.25, 0.75, 0.25), 1):
        team.write(f"drops/2026-0{month}-01/r.json", json.dumps(bigcode() | {"humaneval": {"pass@1": score}}))
    assert team.settled()["humaneval"].scores == {"acme/wren-9b": 0.5}


def test_the_manuals_simple_format(team):
    manual = (Path(__file__).parents[3] / "docs/reference/architecture.md").read_text("utf-8")
    exec(re.search(r"```python\n(from [^`]*MappedFormat[^`]*)```", manual)[1], names := {})
    cases = [{"id": "a", "status": "pass"}, {"id": "b", "status": "fail"}]
    document = {"errands_version": 1, "model": "wren", "suite": "chores", "cases": cases}
    path = team.write("r.json", json.dumps(document))
    rows = names["FORMAT"].read(Candidate(path), ReadOptions()).rows
    assert [
        tuple(row.values()) for row in rows.select(["model", "benchmark", "item", "score"]).to_pylist()
    ] == [
        ("wren", "chores", "a", 1),
        ("wren", "chores", "b", 0),
    ]


@pytest.mark.parametrize(
    ("name", "model", "is_assumed"),
    [
        ("mbpp/acme--wren_vllm_temp_0.0.eval_results.json", "acme/wren", False),
        ("mbpp/acme--wren_vllm_temp_0.0/eval_results.json", "acme/wren", False),
        ("wren_chat_temp_0.2-sanitized/eval_results.json", "wren_chat", False),
        ("run/wren-9b_mbpp_eval_results (1).json", "wren-9b", True),
        ("wren/humaneval/samples-sanitized_eval_results.json", "wren", True),
        ("wren-9b/greedy_eval_results.json", "wren-9b/greedy", True),
        ("wren-9b/run1/samples_eval_results.json", "wren-9b/run1", True),
        ("command-r-plus/samples_eval_results.json", "command-r-plus", True),
        ("gpt-4o-2024-05-13/samples_eval_results.json", "gpt-4o-2024-05-13", True),
    ],
)
def test_evalplus_names_its_model_in_the_path(team, name, model, is_assumed):
    reading = read(team, name, load(EVALPLUS))
    assert (first(reading)["model"], bool(reading.assumptions)) == (model, is_assumed)


@pytest.mark.parametrize(
    ("name", "path"), [("samples_eval_results.json", EVALPLUS), ("results/STS.json", MTEB)]
)
def test_a_path_that_names_no_model_needs_a_setting(team, name, path):
    assert "names no model" in read(team, name, load(path)).problems[0].what
    reading = read(team, name, load(path), given={"model": "fern"})
    assert (first(reading)["model"], reading.assumptions) == ("fern", ())


def test_a_setting_renames_both_evalplus_benchmarks_and_cannot_choose_another_metric():
    rows = read_file(EVALPLUS, ReadOptions(given={"benchmark": "katas"})).rows
    assert set(rows["benchmark"].to_pylist()) == {"katas", "katas+"}
    [problem] = read_file(EVALPLUS, ReadOptions(metrics={"HumanEval+": "pass@10"})).problems
    assert "which this log lacks" in problem.what


def test_samples_with_verdicts_are_not_taken_for_evalplus_samples(team):
    line = {"task_id": "Katas/0", "completion": "pass", "passed": True}
    assert first(read(team, "katas.jsonl", line, given={"model": "fern"}))["score"] == 1


def test_another_tools_eval_is_neither_evalplus_nor_inspect(team):
    reading = read(team, "wren-9b/r.json", {"eval": {"Katas/0": [{"task_id": "Katas/0", "status": "pass"}]}})
    assert reading.harness is None
    assert "Inspect" not in (reading.ignored or "")


@pytest.mark.parametrize(
    ("folder", "model"),
    [
        ("acme__wren/v1.5", "acme/wren"),
        ("acme__wren", "acme/wren"),
        ("wren/0a1b2c", "wren"),
        ("results/wren", "wren"),
        ("acme__wren/0a1b2c/experiments/dim_8", "acme/wren (dim_8)"),
        ("experiments/wren", "wren"),
        ("wren/no_model_name_available/no_revision_available", "wren"),
    ],
)
def test_mteb_without_model_meta_names_its_model_in_the_path(team, folder, model):
    assert first(read(team, f"{folder}/TwinSentences.json", load(MTEB)))["model"] == model


def test_mteb_means_over_other_data_are_other_setups(team):
    document = load(MTEB)
    test = document["scores"]["test"]
    changes = [
        {},
        {"dataset_revision": "1b1b1b"},
        {"scores": {"test": test}},
        {"scores": {"test": test[:1]}},
        {"scores": {"test": test, "validation": test[:1]}},
    ]
    setups = [first(read(team, "wren/t.json", document | change))["setup"] for change in changes]
    assert setups[0] == "test+validation, de+en, data revision 0a0a0a"
    assert len(set(setups)) == len(changes)


@pytest.mark.parametrize("score", [None, math.nan])
def test_an_mteb_subset_with_no_score_leaves_no_mean(team, score):
    document = load(MTEB)
    document["scores"]["test"][1]["main_score"] = score
    reading = read(team, "wren/t.json", document)
    assert reading.rows is None
    assert "no number in test/de" in reading.notes[0]


@pytest.mark.parametrize(
    ("split", "score", "is_assumed"),
    [
        ({"accuracy": 0.5, "main_score": 0.25}, 0.25, False),
        ({"de": {"main_score": 0.25}, "en": {"main_score": 0.75}}, 0.5, False),
        ({"cos_sim": {"pearson": 0.5, "spearman": 0.25}, "euclidean": {"spearman": 0.75}}, 0.25, True),
        ({"cos_sim": {"ap": 0.25}, "max": {"ap": 0.5}}, 0.5, True),
        ({"map_at_10": 0.25, "ndcg_at_10": 0.5}, 0.5, True),
    ],
)
def test_mteb_before_1_11(team, split, score, is_assumed):
    document = {"mteb_dataset_name": "Twins", "mteb_version": "1.1.0", "test": split | {"evaluation_time": 9}}
    reading = read(team, "acme__wren/Twins.json", document)
    row = first(reading)
    assert (row["score"], row["metric"], bool(reading.assumptions)) == (score, "main_score", is_assumed)


def test_a_setting_chooses_the_metric():
    options = ReadOptions(metrics={"TwinSentences": "cosine_pearson", "humaneval": "pass@10"})
    assert first(read_file(MTEB, options))["score"] == pytest.approx(0.761856)
    assert first(read_file(BIGCODE, options))["score"] == 0.5


@pytest.mark.parametrize(
    ("config", "setup", "is_limited"),
    [
        ({}, "temperature 0.2", False),
        ({"do_sample": False, "prompt": "instruct"}, "greedy, prompt instruct", False),
        ({"limit": 20}, "temperature 0.2, 20 problems from 0", True),
        ({"limit": 164}, "temperature 0.2", False),
        ({"limit_start": 100}, "temperature 0.2, all problems from 100", True),
    ],
)
def test_bigcode_setups_and_limits(team, config, setup, is_limited):
    row = first(read(team, "r.json", bigcode(**config)))
    assert (row["benchmark"], row["setup"], row["limited"]) == ("humaneval", setup, is_limited)


def test_bigcodes_default_model_counts_only_if_it_generated(team):
    default = "codeparrot/codeparrot-small"
    assert first(read(team, "r.json", bigcode(model=default)))["model"] == default
    loaded = bigcode(model=default, load_generations_path="generations.json")
    assert "only the harness's default" in read(team, "r.json", loaded).problems[0].what
    assert first(read(team, "r.json", loaded, given={"model": "fern"}))["model"] == "fern"


def test_a_bigcode_adapter_is_another_model_and_references_are_none(team):
    tuned = bigcode(revision="step9", peft_model="acme/lora", load_in_4bit=True)
    assert first(read(team, "r.json", tuned))["model"] == "acme/wren-9b@step9+acme/lora (int4)"
    assert "scores no model" in read(team, "r.json", bigcode(check_references=True)).ignored


def test_an_early_bigcode_file_is_told_from_a_home_made_one(team):
    config = {"config": {"model": "wren-9b", "temperature": 0.2, "n_samples": 50}}
    assert read(team, "r.json", {"katas": {"pass@1": 0.5}} | config).harness == "bigcode"
    assert read(team, "r.json", {"metrics": {"accuracy": 0.5}} | config).harness is None


def test_an_unknown_evalplus_status_is_refused(team):
    reading = read(team, "wren-9b/eval_results.json", {"eval": {"Katas/7": [{"base_status": "passed"}]}})
    assert "'Katas/7' has the statuses 'passed'" in reading.problems[0].what


@pytest.mark.parametrize("score", [None, math.nan, "n/a"])
def test_bigcode_takes_no_other_metric_for_one_that_has_no_number(team, score):
    reading = read(team, "r.json", bigcode() | {"humaneval": {"pass@1": score, "pass@10": 0.5}})
    assert reading.rows["benchmark"].to_pylist() == ["apps-interview"]
    assert "humaneval: skipped" in reading.notes[0]


@pytest.mark.parametrize(("score", "is_broken"), [(-0.12, False), (0, True)])
def test_a_negative_correlation_is_no_broken_run(team, score, is_broken):
    for model, own in {"ash": 0.7, "elm": 0.6, "oak": score}.items():
        document = {"task_name": "Twins", "scores": {"test": [{"main_score": own}]}}
        team.write(f"drops/acme__{model}/Twins.json", json.dumps(document))
    assert ("Looks broken" in str(team.score()["Twins"]["notes"])) == is_broken
