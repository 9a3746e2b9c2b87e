"""Finding and reading result files outside a run, with nothing stored."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from pathlib import Path

from bq_assets.config.directory import SETTINGS_FILE
from bq_assets.errors import InputError
from bq_assets.intake.discovery.files import Found, scan, stamp_of
from bq_assets.intake.discovery.folders import find_drops, with_folders
from bq_assets.intake.gate.admission import Admission
from bq_assets.intake.gate.rules import check_directly
from bq_assets.intake.ledger.versions import Ledger
from bq_assets.intake.project import Config

Progress = Callable[[str], None]


def data_directory_among(paths: Sequence[Path]) -> Path | None:
    """The one path, if there is only one and it is a data directory."""
    is_one = len(paths) == 1 and ((paths[0] / "drops").is_dir() or (paths[0] / SETTINGS_FILE).is_file())
    return paths[0] if is_one else None


def are_all_of(root: Path, paths: Sequence[Path]) -> bool:
    """Whether the paths name this data directory and nothing else, however either is spelt."""
    named = data_directory_among(paths)
    return named is not None and named.resolve() == root.resolve()


def are_drops_of(root: Path, paths: Sequence[Path]) -> bool:
    """Whether the paths name this data directory, or else its drops/ folder, and nothing else."""
    return are_all_of(root, paths) or [path.resolve() for path in paths] == [(root / "drops").resolve()]


def find_files(paths: Sequence[Path], config: Config, root: Path | None) -> list[Found]:
    """The files at these paths. `root` is the data directory that the config's folders are relative to."""
    if root and are_all_of(root, paths):
        return find_drops(root.absolute(), config.settings)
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
        files = [Found(Path(file.location).as_posix(), file.location, file.stamp) for file in files]
    return with_folders(files, root.absolute(), config.settings) if root else files


def fresh_admission(config: Config, progress: Progress) -> Admission:
    """A gate with an empty ledger, which needs Great Expectations only for the user's own suites."""
    return Admission(
        Ledger(),
        config.settings,
        config.catalog,
        check_directly,
        datetime.now(UTC),
        on_file=lambda path: progress(f"Reading {path}"),
        follows_parts=True,
        suites=config.suites,
    )
