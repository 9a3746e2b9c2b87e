"""What must hold for any input. A breach is an exception, from the product or from an assertion here."""

import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from bq_assets.config.directory import SETTINGS_FILE
from bq_assets.config.settings import ClusterSettings
from bq_assets.config.settings_file import read_alert_settings
from bq_assets.errors import InputError
from bq_assets.features.in_memory import score_files, score_reading
from bq_assets.features.ingest.files import fresh_admission
from bq_assets.intake.discovery.files import Found, stamp_of
from bq_assets.intake.gate.changed_files import Examined
from bq_assets.intake.gate.inspection import Inspection
from bq_assets.intake.ledger.packed_facts import by_benchmark
from bq_assets.intake.project import Config, read_config
from bq_assets.readers.dispatch import read_foreseen
from bq_assets.readers.file_names import is_archive
from bq_assets.readers.formats.cells import Refusal
from bq_assets.readers.options import ReadOptions
from bq_assets.readers.rows import Reading
from bq_assets.readers.unpacking import unpack
from bq_assets_tests.fuzz.cases import TARGETS, Case
from bq_assets_tests.fuzz.mutations import Files
from bq_assets_tests.fuzz.tables import make_table, write_jsonl

SCORED_SHARE = 0.1
_CONFIG = Config().with_resamples(0)


def try_case(target: str, seed: int, number: int, folder: Path) -> bool:
    """Writes the case into an empty folder and checks it. Gives whether anything was accepted."""
    rng = Random(f"{target} {seed} {number}")
    case = TARGETS[target](rng)
    paths = _write(case.files, folder)
    with warnings.catch_warnings():
        warnings.simplefilter("error", RuntimeWarning)
        if case.is_config:
            return _check_config(folder, rng)
        return _check_drops(case, paths, is_scored=rng.random() < SCORED_SHARE)


def _check_drops(case: Case, paths: list[Path], *, is_scored: bool) -> bool:
    accepted, is_refused = _admit(paths, case.options)
    n_results = sum(len(reading.rows or ()) for reading in accepted)
    assert is_refused or not case.must_refuse, f"a bad file is not refused, and gives {n_results} results"
    assert (accepted and not is_refused) or not case.must_load, "a good file is not loaded"
    assert is_refused or not accepted or n_results >= case.least_results, (
        f"{n_results} of {case.least_results} results"
    )
    if case.uncut and not is_refused:
        with TemporaryDirectory() as other:
            before, after = _items(_admit(_write(case.uncut, Path(other)), case.options)[0]), _items(accepted)
        # With no items, the log's own score stands.
        short = [key for key, n_items in before.items() if after.get(key) not in (0, n_items)]
        assert not short, f"a cut-off log is not refused, and is short of {short}"
    for reading in accepted if is_scored else ():
        with suppress(InputError):
            score_reading("drop", reading, _CONFIG)
    return bool(accepted)


def readings_of(paths: list[Path], options: ReadOptions) -> Iterator[tuple[Path, Reading]]:
    """Each file or member of an archive, read without the catch-all."""
    for path in paths:
        with TemporaryDirectory() as folder:
            try:
                members = unpack(path, Path(folder)) if is_archive(path) else None
            except Refusal as refusal:
                yield path, Reading(problems=refusal.problems)
                continue
            if members is None:
                yield path, read_foreseen(path, options)
            for name, fault in (members or {}).items():
                yield path / name, fault or read_foreseen(Path(folder, name), options)


def _admit(paths: list[Path], options: ReadOptions) -> tuple[list[Reading], bool]:
    """The readings that pass the gate, and whether any does not."""
    accepted, admission = [], fresh_admission(_CONFIG, lambda text: None)
    for path, reading in readings_of(paths, options):
        outcomes = [reading.rows is not None, bool(reading.problems), bool(reading.ignored)]
        assert sum(outcomes) == 1, "a reading has exactly one of rows, problems and a reason to ignore it"
        if reading.rows is not None:
            reading.rows.validate(full=True)
            assert len(reading.rows), "a reading has no rows"
        if batch := admission.admit(
            [Examined(Found(str(path), str(path), ""), reading, Inspection("", digest=str(path)))]
        ):
            accepted.append(reading)
            for _, facts in (part for drop, own in batch for part in by_benchmark(drop.id, own)):
                assert all(day <= datetime.max.replace(tzinfo=UTC) for day in facts["dated_at"].to_pylist())
        # The warehouse stores these as UTF-8.
        for each in admission.ledger.versions.values():
            "".join([*each.companions, each.reason or ""]).encode()
    return accepted, bool(admission.ledger.rejected())


def _items(readings: list[Reading]) -> Counter[tuple[str, str]]:
    counts: Counter[tuple[str, str]] = Counter()
    for reading in readings:
        assert reading.rows is not None
        for row in reading.rows.to_pylist():
            counts[row["model"], row["benchmark"]] += row["item"] is not None and row["score"] is not None
    return counts


def _check_config(folder: Path, rng: Random) -> bool:
    read_alert_settings(folder / SETTINGS_FILE)
    try:
        config = read_config(folder)
    except InputError as error:
        assert str(folder) in str(error), "the message names no file"
        return False
    config.as_json()
    if rng.random() < SCORED_SHARE:
        [drop] = _write({"drop.jsonl": write_jsonl(rng, make_table(rng))}, folder)
        # Whatever the settings now say, nothing outside this folder is read or connected to.
        local = config.settings.model_copy(update={"cluster": ClusterSettings(), "folder": ()})
        config = config.model_copy(update={"settings": local}).with_resamples(0)
        with suppress(InputError):
            score_files([Found(drop.name, str(drop), stamp_of(drop))], config)
    return True


def _write(files: Files, folder: Path) -> list[Path]:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return [folder / name for name in files]
