"""The numbers straight from files: no Dagster, and nothing stored."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import pyarrow as pa

from bq_assets.errors import InputError
from bq_assets.intake.admission import Admission, Examined
from bq_assets.intake.facts import by_benchmark, distinct, joined
from bq_assets.intake.ledger import DropVersion, Ledger
from bq_assets.intake.rules import check_directly
from bq_assets.intake.scanning import Found, scan, stamp_of
from bq_assets.pipeline.corpus import Corpus
from bq_assets.pipeline.quality import Row, measure, quality_rows
from bq_assets.project import Config
from bq_assets.readers.rows import Reading

Progress = Callable[[str], None]


@dataclass(frozen=True)
class Scored:
    rows: list[Row]
    rejections: list[str]
    warnings: list[str]


def data_directory_among(paths: Sequence[Path]) -> Path | None:
    return paths[0] if len(paths) == 1 and (paths[0] / "drops").is_dir() else None


def find_files(paths: Sequence[Path]) -> list[Found]:
    found: dict[Path, Found] = {}
    for path in paths:
        if not path.exists():
            raise InputError(f"{path} does not exist. Give a results file, or a folder of them.")
        path = path / "drops" if (path / "drops").is_dir() else path
        # Below drops/ a file has the name that `run` gives it, so that both find the same date.
        parts = path.parts
        inside = parts[len(parts) - parts[::-1].index("drops") :] if "drops" in parts else parts
        name = Path(*inside).as_posix() if inside else ""
        files = scan(path, name and f"{name}/") if path.is_dir() else [Found(name, str(path), stamp_of(path))]
        found |= {Path(file.location).absolute(): file for file in files}
    files = list(found.values())
    if len({file.path for file in files}) < len(files):
        # Two drops/ folders can hold one name, and neither file restates the other.
        return [Found(Path(file.location).as_posix(), file.location, file.stamp) for file in files]
    return files


def score_files(paths: Sequence[Path], config: Config, progress: Progress = lambda text: None) -> Scored:
    admission = _admission(config, progress)
    return _score(admission, admission.admit_files(find_files(paths)), config, progress)


def score_reading(name: str, reading: Reading, config: Config) -> Scored:
    admission = _admission(config, lambda text: None)
    return _score(
        admission,
        [admission.admit([Examined(Found(name, name, ""), "", reading)])],
        config,
        lambda text: None,
    )


def _admission(config: Config, progress: Progress) -> Admission:
    return Admission(
        Ledger(),
        config.settings,
        config.catalog,
        check_directly,
        datetime.now(UTC),
        lambda path: progress(f"Reading {path}"),
    )


def _score(
    admission: Admission,
    batches: Iterable[list[tuple[DropVersion, pa.Table]]],
    config: Config,
    progress: Progress,
) -> Scored:
    parts: dict[str, list[pa.Table]] = defaultdict(list)
    holdings = []
    for batch in batches:
        for version, facts in batch:
            for name, part in by_benchmark(facts):
                parts[name].append(part)
                holdings.append((version.id, name, distinct(part["model"])))
    corpus = Corpus(
        config,
        admission.ledger.counting(),
        holdings,
        lambda names, _: joined([p for n in names for p in parts.pop(n)]),
    )
    measured, warnings = {}, [*admission.warnings, *corpus.unused_settings()]
    for name in corpus.benchmarks:
        progress(f"Measuring {name}")
        if sheet := corpus.sheet(name):
            measured[name] = measure(sheet, corpus.roster.members, config.settings.metrics)
            warnings += [f"{name}: {warning}" for warning in sheet.remarks.warnings]
    rejections = [version.reason or version.path for version in admission.ledger.rejected()]
    if not measured:
        ignored = [
            f"{v.path}: {v.reason}" for v in admission.ledger.versions.values() if v.status == "ignored"
        ]
        nothing = "No results were found. Give files with a model column and scores, or folders of them."
        raise InputError("\n".join(rejections or [nothing, *warnings, *ignored[:5]]))
    return Scored(quality_rows(measured, config), rejections, warnings)
