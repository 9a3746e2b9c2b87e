"""Stamps and digests of a drop's files.

Its companions are the other files that a harness's log is read with.
"""

import hashlib
import os
import stat
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from fnmatch import fnmatch
from glob import glob
from pathlib import Path

from bq_assets.config import limits
from bq_assets.intake.discovery.files import Found, scan, stamp_of
from bq_assets.keys import content_key
from bq_assets.readers.file_names import original_name
from bq_assets.readers.harnesses.unchanged_files import while_unchanged

# Hashing frees the interpreter's lock, and a thread may wait long for it after each block.
_BYTES_AT_ONCE = 1 << 20
_BYTES_AT_AN_END = 1 << 12
_ENDS = ":ends-"


def companion_files(file: Found, patterns: Sequence[str]) -> list[Path]:
    """Return the files that match these glob patterns, relative to the drop's folder, in order."""
    folder = Path(file.location).parent
    paths = {path for pattern in patterns for path in _matches(folder, pattern)}
    return sorted(filter(os.path.isfile, paths))


def _matches(folder: Path, pattern: str) -> Iterator[Path]:
    above, any_depth, name = pattern.partition("/**/")
    # Path.glob cannot step up to a parent on every Python that we support, and glob's ** follows links in circles.
    for path in map(folder.joinpath, glob(above, root_dir=folder)):  # noqa: PTH207
        if any_depth:
            below = (Path(file.location) for file in scan(path))
            yield from (each for each in below if fnmatch(each.name, name))
        else:
            yield path


def joint_stamp(file: Found, stamps: Collection[str]) -> str:
    """Return one stamp for a file and the stamps of its companions."""
    return f"{file.stamp}:{content_key(list(stamps))}" if stamps else file.stamp


def current_stamp(file: Found, patterns: Sequence[str]) -> str:
    """Return the joint stamp that a file and the companions matching these patterns have now."""
    if file.archive:
        # Its stamp comes from the archive's, which holds its companions too.
        return file.stamp
    if patterns and file.is_remote:
        return joint_stamp(file, [file.bundle.cache_key if file.bundle else ""])
    return joint_stamp(file, [*map(stamp_of, companion_files(file, patterns))]) if patterns else file.stamp


def digest_of(path: str | Path) -> str:
    """Return a file's size and SHA-256 as one text.

    It is empty if the file cannot be read, and the file's reader then says why.
    """
    return _digest(path, _hashed)


def digest_of_ends(path: str | Path) -> str:
    """As `digest_of`, but only the first and last bytes are hashed. Other changes show only in the size."""
    return _digest(path, _hashed_ends)


def digest_like(path: str | Path, earlier: str) -> str:
    """Return the kind of digest that can be compared with an earlier one."""
    return digest_of_ends(path) if _ENDS in earlier else digest_of(path)


def is_large_document(file: Found) -> bool:
    """Whether a file is JSON that is too large to parse, so that the minutes of hashing it would be wasted."""
    is_large = int(file.stamp.partition(":")[0]) > limits.DOCUMENT_BYTES.most
    return is_large and original_name(Path(file.location)).suffix.lower() == ".json"


def _digest(path: str | Path, hashed: Callable[[Path], str]) -> str:
    try:
        status = os.stat(path)  # noqa: PTH116 - Path.stat is slower
        # Opening a pipe would wait for ever.
        if not stat.S_ISREG(status.st_mode):
            return ""
        # Such a file is refused unread, and hashing it would take minutes.
        return stamp_of(path) if status.st_size > limits.FILE_BYTES.most else hashed(Path(path))
    except OSError:
        return ""


# Each file of a log is hashed for itself, and as a companion of the others.
@while_unchanged(1 << 14)
def _hashed_ends(path: Path) -> str:
    with path.open("rb") as stream:
        hashed = hashlib.sha256(stream.read(_BYTES_AT_AN_END))
        size = stream.seek(0, os.SEEK_END)
        stream.seek(max(size - _BYTES_AT_AN_END, _BYTES_AT_AN_END))
        hashed.update(stream.read(_BYTES_AT_AN_END))
    return f"{size}{_ENDS}{hashed.hexdigest()}"


@while_unchanged(1 << 14)
def _hashed(path: Path) -> str:
    hashed = hashlib.sha256()
    with path.open("rb", buffering=0) as stream:
        while block := stream.read(_BYTES_AT_ONCE):
            hashed.update(block)
        return f"{stream.tell()}:{hashed.hexdigest()}"


def matching_prefixes(path: str | Path, digests: Collection[str]) -> set[str]:
    """Return those of the digests that match a prefix of the file, or the whole of it."""
    found, hashed = set(), hashlib.sha256()
    sizes = sorted({int(digest.partition(":")[0]) for digest in digests if digest})
    try:
        with Path(path).open("rb") as stream:
            for size in sizes:
                while block := stream.read(min(size - stream.tell(), _BYTES_AT_ONCE)):
                    hashed.update(block)
                found.add(f"{stream.tell()}:{hashed.hexdigest()}")
    except OSError:
        return set()
    return found.intersection(digests)


def changed_since(paths: Sequence[Path], start_ns: int) -> bool:
    """Whether any of the files has changed or vanished since this time."""
    try:
        # The upper bound keeps a file server whose clock runs ahead from holding a file back for ever.
        return any(start_ns <= os.stat(path).st_ctime_ns <= time.time_ns() for path in paths)  # noqa: PTH116
    except OSError:
        return True
