"""Logs of many files take work in proportion to their size, on all cores."""

import os
import shutil
import signal
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from threading import Event
from types import SimpleNamespace

import pytest

from bq_assets.config import limits
from bq_assets.engine.ledger import read_ledger
from bq_assets.features.in_memory import score_files
from bq_assets.features.ingest.files import fresh_admission
from bq_assets.intake.discovery import contents
from bq_assets.intake.discovery.contents import digest_of
from bq_assets.intake.discovery.files import scan
from bq_assets.intake.gate.inspection import inspect_file
from bq_assets.intake.project import Config
from bq_assets.readers.harnesses import unchanged_files
from bq_assets.readers.options import ReadOptions
from bq_assets.workers import SideProcesses, Workers
from bq_assets.workers.suspects import Markers, in_own_process
from bq_assets_tests.intake.quick_team import QuickTeam

RUN = Path(__file__).parents[1] / "readers/harnesses/fixtures/lm_eval/full/toy__dummy"


@pytest.fixture
def opened(monkeypatch):
    """Counts how often each path is opened. Every file seems to have been written a minute ago."""
    counts, real = Counter(), Path.open
    monkeypatch.setattr(unchanged_files, "time", SimpleNamespace(time_ns=lambda: time.time_ns() + 60 * 10**9))
    monkeypatch.setattr(Path, "open", lambda path, *a, **k: counts.update([path]) or real(path, *a, **k))
    return counts


@pytest.mark.parametrize("name", [None, "results.json"])
def test_a_results_file_is_opened_no_more_often_for_more_samples_files(tmp_path, opened, name):
    def openings(n_more):
        team = QuickTeam(tmp_path / str(n_more))
        folder = shutil.copytree(RUN, team.drops / "run")
        results, samples = next(folder.glob("results*")), next(folder.glob("samples_toy_add*"))
        if name:
            results = results.rename(folder / name)
        for path in sorted(folder.glob("samples*"))[n_more + 1 :]:
            assert path != samples
            path.unlink()
        team.run()
        assert team.numbers
        return opened[results]

    assert openings(4) == openings(0)


def test_one_more_log_leaves_the_earlier_ones_unopened(tmp_path, opened):
    team = QuickTeam(tmp_path)
    old = shutil.copytree(RUN, team.drops / "old")
    team.run()
    results = next(shutil.copytree(RUN, team.drops / "new").glob("results*"))
    results.write_text(results.read_text().replace("toy/dummy", "toy/other"))
    opened.clear()
    team.run()
    assert len({model for _, model in team.numbers}) == 2
    assert not [path for path in opened if path.parent == old]


def test_a_file_is_hashed_once_until_it_changes(tmp_path, opened):
    (path := tmp_path / "a.jsonl").write_text("one")
    opened.clear()
    first = digest_of(path)
    assert (digest_of(path), opened[path]) == (first, 1)
    path.write_text("other")
    assert digest_of(path) != first


def test_a_file_that_has_only_just_changed_is_not_remembered(tmp_path, monkeypatch):
    (path := tmp_path / "a").touch()
    monkeypatch.setattr(unchanged_files, "time", SimpleNamespace(time_ns=lambda: path.stat().st_ctime_ns))
    anew = unchanged_files.while_unchanged(1)(lambda path: object())
    assert anew(path) is not anew(path)


def write_too_large(path, start=b'{"model": "a"}\n{"model": "b"}\n'):
    with path.open("wb") as file:
        file.write(start)
        file.truncate(limits.DOCUMENT_BYTES.most + 1)


def test_a_document_refused_for_its_size_is_known_again_without_hashing_it_all(tmp_path, monkeypatch):
    monkeypatch.setattr(contents, "_hashed", None)
    team = QuickTeam(tmp_path)

    def refusals():
        team.run()
        refused = read_ledger(team.db).rejected()
        assert all("parsed whole" in each.reason for each in refused)
        return {each.content for each in refused}

    write_too_large(path := team.drops / "a.json")
    assert len(first := refusals()) == 1
    os.utime(path, (1, 1))
    assert refusals() == first
    path.rename(team.drops / "moved.json")
    assert refusals() == first
    write_too_large(team.drops / "copy.json")
    assert refusals() == first
    write_too_large(team.drops / "other.json", b'{"model": "c"}\n')
    assert len(refusals()) == 2


@pytest.mark.parametrize("is_edited", [False, True])
def test_score_tells_a_copied_log_from_one_edited_where_it_hashes_nothing(tmp_path, monkeypatch, is_edited):
    monkeypatch.setattr(contents, "_BYTES_AT_AN_END", 10)
    shutil.copytree(RUN, tmp_path / "a")
    samples = next(shutil.copytree(RUN, tmp_path / "b").glob("samples_toy_add*"))
    if is_edited:
        before = contents.digest_of_ends(samples)
        samples.write_text(samples.read_text().replace('"doc_id": 1,', '"doc_id": 0,', 1))
        assert contents.digest_of_ends(samples) == before

    def outcomes(skims_parts):
        admission = fresh_admission(Config(), lambda text: None)
        admission.examiner.skims_parts = skims_parts
        list(admission.admit_files(scan(tmp_path)))
        versions = admission.ledger.versions.values()
        return [(each.status, each.path, each.reason, each.n_rows) for each in versions], admission.warnings

    assert outcomes(True) == outcomes(False)
    assert [each[0] for each in outcomes(True)[0]].count("loaded") == 1 + is_edited


@pytest.mark.parametrize("is_edited", [False, True])
def test_score_counts_a_part_of_a_log_that_was_copied_only_if_it_was_edited(tmp_path, monkeypatch, is_edited):
    monkeypatch.setattr(contents, "_BYTES_AT_AN_END", 10)
    shutil.copytree(RUN, tmp_path / "a")
    copy = shutil.copytree(RUN, tmp_path / "b", ignore=shutil.ignore_patterns("samples_toy_gen*"))
    if is_edited:
        samples = next(copy.glob("samples_toy_add*"))
        samples.write_text(samples.read_text().replace('"acc": 0.0', '"acc": 1.0'))
    scored = score_files(scan(tmp_path), Config(), metrics_only=True)
    counting = {drop.path[0] for drop in scored.facts.drops.values()}
    assert counting == ({"a", "b"} if is_edited else {"a"})


@pytest.mark.parametrize(("is_small", "is_reached"), [(True, True), (False, False)])
def test_only_small_results_pile_up_behind_a_long_task(tmp_path, is_small, is_reached):
    reached, names = Event(), [str(n) for n in range(30)]

    def task(name):
        if name == names[-1]:
            reached.set()
        return reached.wait(30 if is_small else 0.1) if name == names[0] else name

    with ThreadPoolExecutor(2) as executor:
        workers = Workers(executor, 3, markers=Markers(tmp_path / "markers"))
        results = list(workers.map_surviving(task, zip(names), names, os.getpid, lambda _: is_small))
    assert results == [is_reached, *names[1:]]
    assert not (tmp_path / "markers").exists()


@pytest.mark.slow
def test_a_side_process_reads_a_log_as_a_thread_does_and_its_faults_come_back_to_the_thread():
    file = scan(RUN)[0]
    with closing(SideProcesses()) as aside:
        there, here = (inspect_file(file, ReadOptions(), None, (), each) for each in (aside, None))
        assert there.reading.rows.equals(here.reading.rows)
        assert replace(there, reading=None) == replace(here, reading=None)
        first = aside.call(os.getpid)
        assert aside.call(os.getpid) == first != os.getpid()
        os.kill(first, signal.SIGKILL)
        assert aside.call(os.getpid) == os.getpid()
        with pytest.raises(ValueError, match="invalid literal"):
            aside.call(int, "x")
        last = aside.call(os.getpid)
    with pytest.raises(ProcessLookupError):
        os.kill(last, 0)


def test_a_path_object_that_a_script_put_on_the_import_path_stops_no_process(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path, tmp_path])
    with closing(SideProcesses()) as aside:
        assert aside.call(os.getppid) == in_own_process(os.getppid, ()) == os.getpid()
