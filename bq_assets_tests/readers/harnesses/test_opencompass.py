"""The fixture is the output of OpenCompass 0.5.4, for a mock model on made-up sums."""

import json
import shutil
from pathlib import Path

import pytest

from bq_assets.readers.dispatch import read_file
from bq_assets.readers.options import ReadOptions

FIXTURE = Path(__file__).parent / "fixtures" / "opencompass"
REPORTED = {"quiz": 0.25, "plain": 1 / 3, "twice": 0.25}


@pytest.fixture
def run(tmp_path):
    run = next(shutil.copytree(FIXTURE, tmp_path / "outputs").iterdir())
    # Kept as text, so that linters leave it as it was written.
    config = next(run.glob("configs/*.py.txt"))
    config.rename(config.with_suffix(""))
    return run


def only_drop(folder, **options):
    readings = (read_file(path, ReadOptions(**options)) for path in folder.rglob("*") if path.is_file())
    [reading] = [reading for reading in readings if not reading.ignored]
    return reading


def means(reading):
    return reading.rows.to_pandas().groupby("benchmark", observed=True)["score"].mean().to_dict()


def test_a_run_counts_once_with_the_summarys_scores(run):
    reading = only_drop(run)
    assert means(reading) == pytest.approx(REPORTED)
    rows = {(row["benchmark"], row["item"], row["repeat"]): row for row in reading.rows.to_pylist()}
    assert len(rows) == 8 + 3 + 8
    assert {name for (name, *_), row in rows.items() if row["limited"]} == {"plain"}
    assert rows["quiz", "quiz_b/1", None]["subject"] == "quiz_b"
    row = rows["twice", "0", "1"]
    assert (row["model"], row["answer"], row["target"]) == ("mock-7b", "6", "5")
    assert (row["metric"], row["setup"]) == ("accuracy", "gen, prompt 625435")
    assert row["evaluated_at"].isoformat() == "2026-12-25T06:09:24+00:00"


@pytest.mark.parametrize("lost", [["summary"], ["results"], ["configs"], ["results", "configs"]])
def test_part_of_a_run_gives_the_same_scores(run, lost):
    for name in lost:
        shutil.rmtree(run / name)
    assert means(only_drop(run)) == pytest.approx(REPORTED, abs=1e-4)


def test_a_second_summary_does_not_count_again(run):
    shutil.copy(next(run.glob("summary/*.csv")), run / "summary/summary_20261226_000000.csv")
    assert only_drop(run).rows.num_rows == 19


def test_a_failed_subtask_is_no_zero(run):
    shutil.rmtree(run / "summary")
    (run / "results/mock-7b/quiz_b.json").write_text('{"error": "no predictions"}')
    reading = only_drop(run)
    quiz = [row for row in reading.rows.to_pylist() if row["benchmark"] == "quiz"]
    assert [(row["subject"], row["limited"]) for row in quiz] == [("quiz_a", True)] * 4
    assert "failed" in reading.notes[0]


def test_details_count_only_if_they_give_the_score(run):
    path = run / "results/mock-7b/plain.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"accuracy": 80.0}))
    assert means(only_drop(run))["plain"] == pytest.approx(0.8)


def test_the_question_is_a_dialogues_last_turn(run):
    turns = [{"role": role, "prompt": text} for role, text in [("HUMAN", "a"), ("BOT", "b"), ("HUMAN", "c")]]
    result = {"accuracy": 100, "details": {"0": {"prompt": turns, "correct": True}}}
    (run / "results/mock-7b/plain.json").write_text(json.dumps(result))
    assert only_drop(run).rows["question"][0].as_py() == "c"


def test_a_torn_result_is_refused(run):
    (run / "results/mock-7b/plain.json").write_text('{\n    "accuracy": 3')
    assert "plain.json is not whole JSON" in only_drop(run).problems[0].what


def test_a_summary_alone(tmp_path):
    (tmp_path / "renamed.csv").write_text(
        "dataset,version,metric,mode,a,b\n"
        "core_average,-,naive_average,mixed,40.00,-\n"
        "--- Exams ---,-,-,-,-,-\n"
        "mmlu,-,naive_average,ppl,50.00,60.00\n"
        "mmlu-stem,-,naive_average,ppl,30.00,40.00\n"
        "squad,1d7fe4,f1,gen,70.00,-\n"
        "squad,1d7fe4,score,gen,0.50,-\n"
    )

    def scores(**options):
        rows = only_drop(tmp_path, **options).rows.to_pylist()
        return {(row["model"], row["benchmark"]): row["score"] for row in rows}

    assert scores() == {("a", "mmlu"): 0.5, ("b", "mmlu"): 0.6, ("a", "squad"): 0.005}
    assert scores(metrics={"squad": "f1"})["a", "squad"] == 0.7


@pytest.mark.parametrize(("row", "fault"), [("x,1,f1,gen", "one cell"), ("x,1,f1,gen,oops", "'oops'")])
def test_a_damaged_summary_is_refused(tmp_path, row, fault):
    (tmp_path / "s.csv").write_text(f"dataset,version,metric,mode,a\n{row}\n")
    assert fault in only_drop(tmp_path).problems[0].what
