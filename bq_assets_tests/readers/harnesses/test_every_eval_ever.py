"""The fixture is what every-eval-ever 0.3.0 made of an Inspect log of five made-up sums."""

import json
import shutil
from pathlib import Path

import pytest

from bq_assets.readers.dispatch import read_file
from bq_assets.readers.options import ReadOptions
from bq_assets_tests.shared import SHARED, needs_shared

RECORD, SAMPLES = sorted((Path(__file__).parent / "fixtures/every_eval_ever").iterdir())


def read(path, **options):
    return read_file(path, ReadOptions(**options))


@pytest.mark.parametrize(("metrics", "reported"), [({}, 0.2), ({"sums": "graded:accuracy"}, 0.5)])
def test_samples_average_to_the_records_score(metrics, reported):
    rows = read(RECORD, metrics=metrics).rows.to_pylist()
    assert (len(rows), sum(row["score"] for row in rows) / 5) == (5, pytest.approx(reported))
    assert rows[0]["model"] == "openai/made-up (effort high)"


def test_a_renamed_record_keeps_its_samples(tmp_path):
    record = Path(shutil.copy(RECORD, tmp_path / "renamed.json"))
    assert read(Path(shutil.copy(SAMPLES, tmp_path))).part_of == record
    assert len(read(record).rows) == 5


def test_the_records_score_stands_where_samples_are_lost(tmp_path):
    (tmp_path / SAMPLES.name).write_text(SAMPLES.read_text().splitlines()[0])
    assert read(Path(shutil.copy(RECORD, tmp_path))).rows["score"].to_pylist() == [0.2]


def test_samples_alone_are_a_limited_run(tmp_path):
    assert read(Path(shutil.copy(SAMPLES, tmp_path))).rows["limited"].to_pylist() == [True] * 5


def test_percentages_are_rescaled_and_ratings_and_costs_skipped(tmp_path):
    results = [
        ("quiz", 85, {"min_score": 0, "max_score": 100}),
        ("arena", 1200, {"min_score": 0, "max_score": 2000}),
        ("price", 0.5, {"lower_is_better": True}),
    ]
    record = json.loads(RECORD.read_text())
    record["evaluation_results"] = [
        {"evaluation_name": name, "score_details": {"score": score}, "metric_config": config}
        for name, score, config in results
    ]
    (tmp_path / "board.json").write_text(json.dumps(record))
    reading = read(tmp_path / "board.json")
    assert [(row["benchmark"], row["score"]) for row in reading.rows.to_pylist()] == [("quiz", 0.85)]
    assert sum("skipped" in note for note in reading.notes) == 2


def test_a_record_cut_short_is_refused(tmp_path):
    (tmp_path / "cut.json").write_bytes(RECORD.read_bytes()[:2000])
    assert "not whole JSON" in read(tmp_path / "cut.json").problems[0].what


@needs_shared
@pytest.mark.parametrize(("name", "n_rows", "first"), [("98ea", 6, 0.4486), ("f3a1", 1, 0.75)])
def test_real_records(name, n_rows, first):
    scores = read(next((SHARED / "formats/every-eval-ever").glob(f"{name}*.json"))).rows["score"].to_pylist()
    assert (len(scores), scores[0]) == (n_rows, first)
