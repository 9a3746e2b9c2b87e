"""What a drop is made of: its own file, and the companions of a harness's log."""

import hashlib
import os
import time
from collections.abc import Sequence
from glob import glob
from pathlib import Path

from bq_assets.intake.scanning import Found, stamp_of
from bq_assets.keys import content_key


def companion_files(file: Found, patterns: Sequence[str]) -> list[Path]:
    folder = Path(file.location).parent
    # Path.glob cannot step up to a parent folder on every Python that we support.
    names = {name for pattern in patterns for name in glob(pattern, root_dir=folder, recursive=True)}  # noqa: PTH207
    return [folder / name for name in sorted(names) if (folder / name).is_file()]


def joint_stamp(file: Found, companions: Sequence[Path]) -> str:
    return content_key(file.stamp, [stamp_of(path) for path in companions]) if companions else file.stamp


def current_stamp(file: Found, patterns: Sequence[str]) -> str:
    if patterns and file.is_remote:
        return content_key(file.stamp, file.bundle and file.bundle.key)
    return joint_stamp(file, companion_files(file, patterns)) if patterns else file.stamp


def digest_of(path: str | Path) -> str:
    """Empty where the file cannot be read; its reader then says why."""
    try:
        with Path(path).open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    except OSError:
        return ""


def changed_since(paths: Sequence[Path], start_ns: int) -> bool:
    try:
        # The upper bound keeps a file server whose clock runs ahead from holding a file back for ever.
        return any(start_ns <= os.stat(path).st_ctime_ns <= time.time_ns() for path in paths)  # noqa: PTH116
    except OSError:
        return True
