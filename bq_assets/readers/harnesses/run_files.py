"""The time stamp by which lm-eval and lighteval tie one run's files together."""

import re
from datetime import UTC, datetime
from pathlib import Path

from bq_assets.readers.harnesses.candidate import Candidate

STAMP = re.compile(r"(\d{4}-\d\d-\d\d)T(\d\d)[-:](\d\d)[-:](\d\d)(\.\d+)?")


def stamp_of(path: Path) -> str | None:
    return next((match[0] for match in reversed(list(STAMP.finditer(path.name)))), None)


def stamped_at(path: Path) -> datetime | None:
    """The stamp is in the machine's own zone, which is not recorded, so it is taken as UTC."""
    if match := STAMP.fullmatch(stamp_of(path) or ""):
        return datetime.fromisoformat(match.expand(r"\1T\2:\3:\4\5")).replace(tzinfo=UTC)
    return None


def files_in(folder: Path, pattern: str, suffix: str) -> list[Candidate]:
    """The matching files that have this suffix once uncompressed."""
    found = (Candidate(path) for path in sorted(folder.glob(pattern)) if path.is_file())
    return [file for file in found if file.suffix == suffix and not file.name.startswith(".")]
