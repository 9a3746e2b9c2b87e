"""The time stamps by which harnesses name a run and tie its files together."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from bq_assets.readers.file_contents import is_known_by_content
from bq_assets.readers.file_names import original_name
from bq_assets.readers.harnesses.candidate import Candidate

# As EvalScope and OpenCompass name a run's folder.
FOLDER_STAMP = re.compile(r"(?<!\d)\d{8}_\d{6}(?!\d)")
# As lm-eval and lighteval name each of a run's files.
STAMP = re.compile(r"(\d{4}-\d\d-\d\d)T(\d\d)[-:](\d\d)[-:](\d\d)(\.\d+)?")


def stamp_of(path: Path) -> str | None:
    """Return the last time stamp in the file's name, as written, or None."""
    return next((match[0] for match in reversed(list(STAMP.finditer(path.name)))), None)


def stamped_at(path: Path) -> datetime | None:
    """Return the time in the file's name, or None. The stamp records no zone, so it is taken as UTC."""
    if match := STAMP.fullmatch(stamp_of(path) or ""):
        return datetime.fromisoformat(match.expand(r"\1T\2:\3:\4\5")).replace(tzinfo=UTC)
    return None


def folder_time(*names: str) -> datetime | None:
    """Return the first valid folder stamp in these names, or None. It has no zone, so it is taken as UTC."""
    for stamp in FOLDER_STAMP.findall(" ".join(names)):
        with suppress(ValueError):
            return datetime.strptime(stamp, "%Y%m%d_%H%M%S").replace(tzinfo=UTC)
    return None


def files_in(folder: Path, pattern: str, suffix: str) -> list[Candidate]:
    """Return the files that match the pattern and have this suffix once uncompressed, without the hidden ones."""
    found = (Candidate(path) for path in paths_in(folder, pattern, suffix) if path.is_file())
    return [file for file in found if file.suffix == suffix]


def paths_in(folder: Path, pattern: str, suffix: str) -> list[Path]:
    """Return the paths that `files_in` may give, as far as names alone can tell."""
    return sorted(path for path in folder.glob(pattern) if _may_have(path, suffix))


def _may_have(path: Path, suffix: str) -> bool:
    original = original_name(path)
    return not path.name.startswith(".") and (
        original.suffix.lower() == suffix or is_known_by_content(original)
    )
