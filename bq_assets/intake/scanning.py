"""Finding files, without reading them."""

import os
import stat
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from bq_assets.settings import Folder


@dataclass(frozen=True, slots=True)
class Bundle:
    """Objects in a bucket that are fetched together, each as its URL and stamp."""

    key: str
    objects: tuple[tuple[str, str], ...] = field(compare=False, repr=False)


@dataclass(frozen=True, slots=True)
class Found:
    # The name that the ledger and messages use: relative to drops/, with forward slashes.
    path: str
    location: str
    # Changes whenever the bytes may have.
    stamp: str
    # The section of the settings that covers it, and its path from there.
    folder: Folder | None = None
    within: str = ""
    bundle: Bundle | None = None

    @property
    def is_remote(self) -> bool:
        return self.folder is not None and self.folder.is_remote


def stamp_of(location: str | Path) -> str:
    try:
        return _stamp(os.stat(location))  # noqa: PTH116 - a Path for each of 10,000 files is slow
    except OSError as error:
        return f"unreadable:{error.errno}"


def _stamp(status: os.stat_result) -> str:
    # ctime too, since `cp -p` can replace a file and keep both its size and its mtime.
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def scan(folder: Path, prefix: str = "") -> list[Found]:
    """Every file below a folder, by path. Links are followed, but never in a circle."""
    return list(_walk(str(folder), prefix, frozenset())) if folder.is_dir() else []


def _walk(folder: str, prefix: str, above: frozenset[str]) -> Iterator[Found]:
    real = os.path.realpath(folder)
    if real in above:
        return
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError as error:
        # Listed as a file, so that it is rejected in plain sight instead of being skipped.
        yield Found(prefix.rstrip("/") or ".", folder, f"unreadable:{error.errno}")
        return
    for entry in entries:
        path = prefix + entry.name.encode(errors="backslashreplace").decode()
        try:
            status = entry.stat()
        except OSError:
            if entry.is_symlink():
                yield Found(path, entry.path, stamp_of(entry.path))
            continue
        if stat.S_ISREG(status.st_mode):
            yield Found(path, entry.path, _stamp(status))
        elif stat.S_ISDIR(status.st_mode) and not entry.name.startswith((".", "__MACOSX")):
            yield from _walk(entry.path, path + "/", above | {real})
