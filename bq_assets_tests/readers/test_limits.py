"""Limits are lowered where a file past the real one would be costly to make."""

import gzip
import json
import os
import shutil
import zipfile
from pathlib import Path
from random import Random

import pyarrow as pa
import pytest

from bq_assets.config import limits
from bq_assets.config.settings_file import read_alert_settings, read_settings
from bq_assets.errors import InputError
from bq_assets.features.in_memory import score_files
from bq_assets.intake.project import read_config
from bq_assets.readers import dispatch
from bq_assets.readers.formats import bounds, compression, jsonl_file
from bq_assets.readers.options import ReadOptions
from bq_assets_tests.fuzz import oversized
from bq_assets_tests.fuzz.cases import FIXTURES
from bq_assets_tests.fuzz.mutations import CODECS, as_parquet, tarred, zipped
from bq_assets_tests.fuzz.oracles import readings_of
from bq_assets_tests.team import Team, ladder

BOARD = b"model,quiz,sums\nfern-1b,0.5,0.25\nfern-7b,0.75,0.5\n"
RECORDS = [{"model": "fern-1b", "quiz": 0.5, "sums": 0.25}, {"model": "fern-7b", "quiz": 0.75, "sums": 0.5}]
TABLES = {
    "a.csv": BOARD,
    "a.json": json.dumps(RECORDS).encode(),
    "a.jsonl": "\n".join(map(json.dumps, RECORDS)).encode(),
    "a.parquet": as_parquet(pa.Table.from_pylist(RECORDS)),
    "a.xlsx": oversized.workbook(b"", b""),
    "a.zip": zipped({"a.csv": BOARD, "b.csv": BOARD}),
    "a.tar": tarred({"a.csv": BOARD, "b.csv": BOARD}),
    "b.md": b"model|quiz|sums\n-|-|-\nfern-1b|0.5|0.25\n",
    **{f"a.csv{codec}": pack(BOARD) for codec, (pack, _) in CODECS.items()},
}
COSTLY = ("GiB.csv.", "GiB.json.zst", "GiB.tar.", "inside", "million", "60000", "new-keys", "far-cells")


def faults(*paths):
    readings = readings_of([path for path in paths if path.is_file()], ReadOptions())
    return "\n".join(problem.describe("") for _, reading in readings for problem in reading.problems)


def written(path, content):
    path.write_bytes(content)
    return path


@pytest.mark.parametrize(
    ("limit", "name", "make"),
    [
        pytest.param(*each, id=each[1])
        for each in oversized.FILES
        if not any(word in each[1] for word in COSTLY)
    ],
)
def test_a_file_past_a_real_limit_is_told_the_limit_and_the_fix(tmp_path, limit, name, make):
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    make(tmp_path / name)
    message = oversized.refusal(tmp_path, name)
    (tmp_path / name).unlink()
    assert f"{limit.what('')}. {limit.fix}" in message


@pytest.mark.parametrize(
    ("limit", "most", "names"),
    [
        (limits.FILE_BYTES, 10, TABLES),
        (
            limits.UNPACKED_BYTES,
            10,
            [*(f"a.csv{codec}" for codec in CODECS), "a.zip", "a.tar", "a.xlsx", "a.parquet"],
        ),
        (limits.ZIP_MEMBERS, 1, ["a.zip", "a.tar", "a.xlsx"]),
        (limits.LINE_BYTES, 15, ["a.csv", "a.jsonl", "a.csv.gz", "a.zip"]),
        (limits.COLUMNS, 1, TABLES),
        (limits.ROWS, 0, TABLES),
        (limits.GRID_CELLS, 3, ["a.json", "a.xlsx"]),
    ],
)
def test_a_limit_holds_in_each_format(tmp_path, monkeypatch, limit, most, names):
    paths = [written(tmp_path / name, TABLES[name]) for name in names]
    assert not faults(*paths)
    monkeypatch.setattr(limit, "most", most)
    assert [path.name for path in paths if limit.what("") not in faults(path)] == []


@pytest.mark.parametrize(
    ("limit", "most", "runs"),
    [
        (limits.FILE_BYTES, 100, ["lm_eval/limit", "inspect", "helm", "lighteval", "every_eval_ever"]),
        (limits.DOCUMENT_BYTES, 100, ["lm_eval/limit", "helm", "evalscope/repeats", "opencompass"]),
        (limits.NESTING, 2, ["lm_eval/limit", "inspect", "helm", "lighteval", "every_eval_ever"]),
        (limits.LINE_BYTES, 100, ["lm_eval/limit", "evalscope/repeats", "every_eval_ever"]),
        (limits.CONFIG_BYTES, 100, ["evalscope/repeats", "opencompass"]),
        (limits.RUN_SAMPLES, 2, ["evalscope/repeats", "inspect"]),
        (limits.GRID_CELLS, 2, ["lighteval"]),
    ],
)
def test_a_limit_holds_for_logs_and_their_companions(tmp_path, monkeypatch, limit, most, runs):
    monkeypatch.setattr(limit, "most", most)
    for run in runs:
        folder = shutil.copytree(FIXTURES / run, tmp_path / run)
        for config in folder.rglob("*.py.txt"):
            config.rename(config.with_suffix(""))
        assert limit.what("") in faults(*folder.rglob("*")), run


def test_packed_members_share_one_allowance(tmp_path, monkeypatch):
    member = gzip.compress(BOARD + b"\n" * 10_000)
    monkeypatch.setattr(limits, "ANY_EXPANSION_BYTES", 15_000)
    monkeypatch.setattr(limits.EXPANSION, "most", 10)
    assert not faults(written(tmp_path / "a.zip", zipped({"a.csv.gz": member})))
    assert "10 times" in faults(written(tmp_path / "a.zip", zipped({"a.csv.gz": member, "b.csv.gz": member})))


def test_a_large_file_is_measured_before_it_fills_the_disk(tmp_path, monkeypatch):
    monkeypatch.setattr(compression, "_BLOCK_BYTES", 100)
    monkeypatch.setattr(compression, "_UNMEASURED_BYTES", 250)
    path = written(tmp_path / "a.csv.gz", gzip.compress(bytes(5000)))
    assert compression.decompress(path, tmp_path).stat().st_size == 5000
    monkeypatch.setattr(limits.UNPACKED_BYTES, "most", 4999)
    with pytest.raises(bounds.PastLimit):
        compression.decompress(path, tmp_path)
    assert (tmp_path / "a.csv").stat().st_size == 200


def test_a_zip_method_that_cannot_be_bounded_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("a.csv", BOARD)
    assert "Deflate" in faults(tmp_path / "a.zip")


def test_ever_new_keys_are_refused_within_a_block_and_across_blocks(tmp_path, monkeypatch):
    path = written(tmp_path / "a.jsonl", "\n".join(oversized.new_keys(50)).encode())
    monkeypatch.setattr(limits.GRID_CELLS, "most", 1000)
    monkeypatch.setattr(jsonl_file, "_ARROW_CELLS", 500)
    assert "1,000 cells" in faults(path)
    monkeypatch.setattr(jsonl_file, "BLOCK_BYTES", 100)
    monkeypatch.setattr(jsonl_file, "_FEW_KEYS", 10)
    assert "1,000 cells" in faults(path)


@pytest.mark.parametrize(
    ("first", "last"),
    [(1, 0.5), (1, "007"), ("a", 7), (None, "a"), (0.5, 2**70 + 1), ("2025-01-01", "2025-01-02"), (1, True)],
)
def test_types_in_a_blocks_first_lines_do_not_bend_later_values(tmp_path, monkeypatch, first, last):
    monkeypatch.setattr(jsonl_file, "_SAMPLE_BYTES", 1)
    lines = [json.dumps({"model": "a", "task": "b", "item": item, "score": 1}) for item in (first, last)]
    rows = dispatch.read_file(written(tmp_path / "a.jsonl", "\n".join(lines).encode()), ReadOptions()).rows
    assert rows["item"][1].as_py() == json.dumps(last).strip('"')


def test_a_far_cell_or_a_huge_declared_range_costs_nothing(tmp_path):
    far = b'<row r="1048576"><c r="XFD1048576" s="0"/></row></sheetData>'
    for old, new in [(b'ref="A1:B2"', b'ref="A1:XFD1048576"'), (b"</sheetData>", far)]:
        reading = dispatch.read_file(
            written(tmp_path / "a.xlsx", oversized.workbook(old, new)), ReadOptions()
        )
        assert reading.rows["score"].to_pylist() == [0.5]


def test_line_lengths_and_depths_are_exact(tmp_path, monkeypatch):
    monkeypatch.setattr(bounds, "_WINDOW", 1)
    monkeypatch.setattr(limits.LINE_BYTES, "most", 6)
    monkeypatch.setattr(limits.NESTING, "most", 4)
    rng = Random(0)
    for _ in range(200):
        lengths = [rng.randrange(8) for _ in range(5)]
        path = written(tmp_path / "a", rng.choice([b"\n", b"\r"]).join(b"x" * length for length in lengths))
        if max(lengths) > 6:
            with pytest.raises(bounds.PastLimit):
                bounds.check_lines(path)
        else:
            bounds.check_lines(path)
        value, depth = "", rng.randrange(3, 7)
        for _ in range(depth):
            text = "".join(rng.choices('[]{}"\\', k=9))
            value = rng.choice([[text, value], {text: value}])
        assert bounds.is_too_deep(json.dumps(value).encode()) == (depth > 4)


def test_marks_in_the_settings_texts_and_numbers_are_no_nesting(tmp_path):
    ids = ["[." * 300, *(f"{at}.5" for at in range(300))]
    text = f"# {'[' * 300}\n[benchmark.a]\nitem_ids = {json.dumps(ids)}\nsetup = '''\n{'{' * 300}'''"
    assert read_settings(written(tmp_path / "a.toml", text.encode())).benchmark["a"].item_ids == tuple(ids)


@pytest.mark.parametrize("fault", ["x = " + "[" * 5000, "x = " + "9" * 5000, "x\n" * 50_000])
def test_settings_that_cannot_be_parsed_still_give_their_alert_urls(tmp_path, fault):
    path = written(tmp_path / "a.toml", f'[alerts]\nurls = ["${{URL}}"]\n{fault}'.encode())
    with pytest.raises(InputError):
        read_settings(path)
    assert read_alert_settings(path).urls == ("${URL}",)


@pytest.mark.parametrize("name", oversized.CONFIG_FILES)
def test_a_pipe_is_not_waited_for(tmp_path, name):
    (tmp_path / "selections").mkdir()
    os.mkfifo(tmp_path / name)
    with pytest.raises(InputError, match="not a regular file"):
        read_config(tmp_path)


@pytest.mark.parametrize(
    ("error", "words"),
    [
        (KeyError("x"), "KeyError"),
        (RecursionError(), "RecursionError"),
        (pa.ArrowMemoryError(), "memory ran out"),
    ],
)
def test_an_unforeseen_error_rejects_only_its_file(tmp_path, monkeypatch, error, words):
    def fail(*_):
        raise error

    monkeypatch.setattr(dispatch, "read_json", fail)
    team = Team(tmp_path)
    team.drop("good.csv", ladder())
    team.write("drops/odd.json", "[]")
    scored = score_files(team.project.find_drops(), team.project.config.with_resamples(0))
    [rejection] = scored.rejections
    assert rejection.startswith("odd.json") and words in rejection
    assert [row.n_models for row in scored.rows] == [3]


def test_the_manual_gives_every_limit():
    page = (Path(__file__).parents[2] / "docs/reference/limits.md").read_text("utf-8")
    stated = [limit for limit in vars(limits).values() if isinstance(limit, limits.Limit)]
    assert [limit.figure for limit in stated if f"| {limit.figure} " not in page] == []
    assert [limit.fault for limit in stated if not any(limit is each[0] for each in oversized.FILES)] == []
