"""Without Dask, a file that kills the run is one rejected drop at the next."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pytest

from bq_assets.config.settings import Settings
from bq_assets.errors import InputError
from bq_assets.intake.gate import changed_files
from bq_assets.intake.gate.inspection import deadly
from bq_assets.workers import Workers, open_workers
from bq_assets.workers.pool import MOST_DEATHS_IN_A_ROW
from bq_assets.workers.suspects import Markers
from bq_assets_tests.intake.quick_team import QuickTeam
from bq_assets_tests.team import results

RUN = """
import sys
from pathlib import Path
from bq_assets.intake.gate import changed_files
from bq_assets_tests.intake.deadly import inspect_or_die
from bq_assets_tests.team import Team

changed_files._inspect = inspect_or_die
Team(Path(sys.argv[1])).run(assets=["drops"])
"""


def outcomes(folder, task, *arguments):
    with open_workers(Settings(), folder) as workers:
        return list(workers.map_surviving(task, [arguments], ["a.csv"], os.getpid))


def test_a_deadly_version_keeps_the_earlier_results_and_is_read_again_when_touched(tmp_path, monkeypatch):
    def admit(reader):
        monkeypatch.setattr(changed_files, "_inspect", reader)
        team.run()
        return team.scores()

    team, sound = QuickTeam(tmp_path), changed_files._inspect
    team.write("drops/a.csv", "model,benchmark,score\na,quiz,0.5\n")
    assert admit(sound) == {"a": 0.5}
    team.write("drops/a.csv", "model,benchmark,score\na,quiz,0.75\n")
    assert admit(lambda file, *_: deadly(file)) == admit(sound) == {"a": 0.5}
    os.utime(tmp_path / "drops/a.csv", (1e9, 1e9))
    assert admit(sound) == {"a": 0.75}


def test_an_outside_kill_blames_no_file(tmp_path):
    folder = tmp_path / "reading"
    Markers(folder).mark("a.csv")
    assert outcomes(folder, os.getpid) not in ([None], [os.getpid()])
    assert outcomes(folder, os.getpid) == [os.getpid()]
    assert not folder.exists()


def test_an_error_is_no_death(tmp_path):
    with pytest.raises(ValueError, match="invalid literal"):
        outcomes(tmp_path / "reading", int, "x")
    assert not (tmp_path / "reading").exists()


def test_no_file_is_blamed_where_every_task_dies_or_a_great_many_do():
    def read(texts, sample):
        with ThreadPoolExecutor(2) as executor:
            workers = Workers(executor, 3, deaths=(ValueError,))
            return list(workers.map_surviving(int, zip(texts), texts, partial(int, sample)))

    most = "x" * MOST_DEATHS_IN_A_ROW
    assert read(f"{most}1x", "0") == [*[None] * len(most), 1, None]
    with pytest.raises(InputError, match="11 files in a row"):
        read(f"1{most}x", "0")
    with pytest.raises(InputError, match="no file is to blame"):
        read("x", "x")


@pytest.mark.slow
def test_the_next_run_rejects_it_and_loads_the_others(team, tmp_path):
    def run():
        options = {"cwd": Path(__file__).parents[2], "env": os.environ | {"DEATHS": str(tmp_path / "deaths")}}
        return subprocess.run([sys.executable, "-c", RUN, team.root], **options).returncode

    team.write("drops/a.jsonl", "deadly")
    team.drop("b.csv", results("b", [1, 0]))
    assert [run(), run()] == [-signal.SIGKILL, 0]
    assert team.statuses() == [("a.jsonl", "rejected"), ("b.csv", "loaded")]
    team.drop("c.csv", results("c", [1, 0]))
    # Read again with the real reader, it would be rejected for another reason.
    team.run(assets=["drops"])
    assert (team.notes.n_loaded, team.notes.rejections) == (1, [])
    assert "killed the process" in team.query("SELECT reason FROM drops WHERE path = 'a.jsonl'")[0]["reason"]
    team.write("drops/a.jsonl", '{"model": "a", "benchmark": "other", "score": 0.5}')
    team.run(assets=["drops"])
    assert team.statuses()[-1] == ("a.jsonl", "loaded")
    assert not (team.root / "warehouse/reading").exists()
