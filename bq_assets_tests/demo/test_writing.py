import subprocess
import sys
from pathlib import Path

import pyarrow.csv
import pyarrow.json
import pyarrow.parquet
import pytest

from bq_assets.demo.simulation import simulate
from bq_assets.demo.writing import write_demo
from bq_assets.errors import InputError

ROOT = Path(__file__).parents[2]
READERS = {
    ".csv": pyarrow.csv.read_csv,
    ".jsonl": pyarrow.json.read_json,
    ".parquet": pyarrow.parquet.read_table,
}


def drops_in(directory):
    folder = directory / "drops"
    return {p.relative_to(folder).as_posix(): READERS[p.suffix](p) for p in folder.glob("*/[!.]*")}


def drops_of(simulation):
    return {drop.path: drop.rows for drop in simulation.drops}


def test_the_checkouts_data_is_what_the_generator_gives(tmp_path):
    write_demo(tmp_path)
    assert drops_in(ROOT / "data") == drops_in(tmp_path) == drops_of(simulate())
    for name in ("README.md", "models.csv", "benchmarks.csv"):
        assert (ROOT / "data" / name).read_text("utf-8") == (tmp_path / name).read_text("utf-8")


def test_the_command_replaces_an_earlier_simulation(tmp_path):
    write_demo(tmp_path)
    subprocess.run([sys.executable, "-m", "bq_assets.demo", tmp_path, "--seed", "7"], cwd=ROOT, check=True)
    assert drops_in(tmp_path) == drops_of(simulate(7))
    assert "--seed 7" in (tmp_path / "README.md").read_text("utf-8")


@pytest.mark.parametrize("name", ["README.md", "models.csv", "benchmarks.csv", "drops/real.csv"])
def test_a_users_file_is_neither_replaced_nor_joined(tmp_path, name):
    theirs = tmp_path / name
    theirs.parent.mkdir(exist_ok=True)
    theirs.write_text("mine")
    with pytest.raises(InputError, match=theirs.name):
        write_demo(tmp_path)
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == [theirs]
    assert theirs.read_text() == "mine"


def test_a_file_is_no_folder(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="cannot be written"):
        write_demo(tmp_path / "file")


def test_a_negative_seed_is_refused(tmp_path):
    with pytest.raises(InputError, match="out of range"):
        write_demo(tmp_path, -1)
