"""Fetching objects from a bucket, and telling one object's fault from the whole store's."""

import errno
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock
from typing import Any

from bq_assets.config.settings import S3, Folder
from bq_assets.errors import InputError
from bq_assets.intake.discovery.buckets import entries, is_plain, open_store, stamp_of_entry
from bq_assets.intake.discovery.contents import companion_files
from bq_assets.intake.discovery.files import Bundle, Found
from bq_assets.readers.formats.cells import Refusal
from bq_assets.readers.rows import READABLE, JsonObject, Problem

# Logs of several files that each process keeps on disk, so that their parts are fetched once.
KEPT_BUNDLES = 4
# Other objects that are tried before a fault is held to be the whole store's.
MOST_WITNESSES = 50
_ARCHIVED = "InvalidObjectState"
_BAD_NAMES = (errno.ENAMETOOLONG, errno.ENOTDIR, errno.EEXIST)
_keeping = Lock()
# By a folder's path, the object that last showed that the store itself is in order.
_witnesses: dict[str, JsonObject] = {}


class ObjectChanged(Exception):
    """An object was replaced or deleted after it was listed."""


@dataclass(frozen=True)
class Copy:
    """An object on this machine, and the faults of the objects near it that could not be fetched."""

    path: Path
    # Its place in a second tree, which has an empty file for each of those objects, so that patterns find them.
    shadow: Path = Path()
    faults: Mapping[Path, Problem] = field(default_factory=dict)

    def lacking(self, patterns: Sequence[str]) -> list[Problem]:
        """Return a problem for each of the companions with these patterns that could not be fetched."""
        absent = companion_files(Found("", str(self.shadow), ""), patterns) if self.faults else []
        return [
            replace(fault, what=f"it needs {path.name}, which cannot be fetched: {fault.what}")
            for path in absent
            if (fault := self.faults.get(path.resolve()))
        ]


@contextmanager
def fetched(file: Found) -> Iterator[Copy]:
    """Yield a local copy of an object, with the other files of its log around it as they are in the bucket.

    Raises ObjectChanged if one of them is no longer as it was listed, Refusal if the store works but will not
    give this object, and InputError if the store does not work.
    """
    assert file.folder
    if not is_plain(file.location):
        raise _refusal("the object has '..' or '//' in its name", "Rename it, or exclude it.")
    if file.bundle and len(file.bundle.objects) > 1:
        with _keeping:
            mirror = _kept_mirror(file.bundle)
    else:
        mirror = _Mirror(((file.location, file.stamp),))
    yield mirror.copy_of(file.folder, file.location)


class _Mirror:
    """A temporary folder for copies of objects. It is deleted when the last task or cache lets go of it."""

    def __init__(self, objects: tuple[tuple[str, str], ...]) -> None:
        self._waiting, self._lock = dict(objects), Lock()
        self._faults: dict[Path, Problem] = {}
        self._directory = TemporaryDirectory(prefix="bq-assets-")
        self._root = Path(self._directory.name).resolve()

    def __del__(self) -> None:
        self._directory.cleanup()

    def copy_of(self, folder: Folder, url: str) -> Copy:
        """Fetch this object, and if that succeeds the others that have not been tried."""
        path, shadow = self._places(url)
        with self._lock:
            if url in self._waiting:
                self._fetch(folder, url)
            if shadow in self._faults:
                raise Refusal(self._faults[shadow])
            for other in list(self._waiting):
                self._fetch(folder, other)
        if self._faults:
            # A pattern can step up only from a folder that exists.
            shadow.parent.mkdir(parents=True, exist_ok=True)
        return Copy(path, shadow, self._faults)

    def _places(self, url: str) -> tuple[Path, Path]:
        name = url.removeprefix(S3)
        return self._root / "copies" / name, self._root / "absent" / name

    def _fetch(self, folder: Folder, url: str) -> None:
        path, shadow = self._places(url)
        try:
            _download(folder, url, self._waiting[url], path)
        except Refusal as refusal:
            self._faults[shadow] = refusal.problems[0]
            # The fault may be a name that no file can have.
            with suppress(OSError):
                path.unlink(missing_ok=True)
                shadow.parent.mkdir(parents=True, exist_ok=True)
                shadow.touch()
        del self._waiting[url]


@lru_cache(KEPT_BUNDLES)
def _kept_mirror(bundle: Bundle) -> _Mirror:
    return _Mirror(bundle.objects)


def _download(folder: Folder, url: str, stamp: str, target: Path) -> None:
    """Copy one object, and check that it is the one that was listed with this stamp."""
    bucket, _, key = folder.in_store(url).removeprefix(S3).partition("/")
    with open_store(folder) as store:
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            store.get_file(f"{S3}{bucket}/{key}", str(target))
            served = _served_stamp(store, bucket, key)
        except FileNotFoundError:
            served = None
        except OSError as error:
            code = _code(error)
            if code == _ARCHIVED:
                raise _refusal(
                    "the object is archived, in a storage class that cannot be read at once",
                    "Restore it, and the next run will load it; or exclude it.",
                ) from None
            if code is None and error.errno in _BAD_NAMES:
                what = f"no file can have the object's name ({error.strerror})"
                raise _refusal(what, "Rename it, or exclude it.") from None
            # A full disk, or a store that throttles us, says nothing about the object.
            if code is None or error.errno == errno.EBUSY or _fails_others(store, folder, bucket, key):
                raise
            fix = "Check its permissions and its encryption key, or upload it again."
            raise _refusal(f"the store refuses the object ({code})", fix) from None
        if served and _agree(stamp, served):
            return
        # Of the keys that start with this one, it is listed first.
        listed = next(entries(folder, page_size=1, start=url), None)
        if listed is None or (listed["Key"], stamp_of_entry(listed)) != (key, stamp):
            raise ObjectChanged(url)
        what = (
            f"the store lists the object with the size and ETag {stamp}, but serves it with {served}"
            if served
            else "the store lists the object, but cannot find it"
        )
        fix = "If a cache or gateway stands before the store, clear it or use the store's own endpoint."
        if _fails_others(store, folder, bucket, key):
            raise InputError(
                f"The folder {folder.path!r} cannot be read, since no object that was tried is served as it is "
                f"listed. For {url}, {what}. {fix}"
            )
        raise _refusal(what, f"Upload it again. {fix}")


def _fails_others(store: Any, folder: Folder, bucket: str, key: str) -> bool:
    """Whether the folder has other objects, and none of a sample of them is served as it is listed."""
    has_others = False
    for entry in _possible_witnesses(folder):
        if entry["Key"] != key:
            has_others = True
            if _is_served(store, bucket, entry):
                _witnesses[folder.path] = entry
                return False
    return has_others


def _possible_witnesses(folder: Folder) -> Iterator[JsonObject]:
    """Yield the listing of the object that was last served, and then of a few from all over the folder."""
    if folder.path in _witnesses:
        yield _witnesses[folder.path]
    listed = [entry for entry in entries(folder) if entry["Size"]]
    yield from listed[:: len(listed) // MOST_WITNESSES + 1]


def _is_served(store: Any, bucket: str, entry: JsonObject) -> bool:
    """Whether an object is as it was listed, and the store gives its first byte or says that it is archived."""
    try:
        if not _agree(stamp_of_entry(entry), _served_stamp(store, bucket, entry["Key"])):
            return False
        # HEAD alone succeeds without the right to decrypt.
        store.cat_file(f"{S3}{bucket}/{entry['Key']}", start=0, end=1)
    except (PermissionError, FileNotFoundError) as error:
        return _code(error) == _ARCHIVED
    return True


def _served_stamp(store: Any, bucket: str, key: str) -> str:
    head = store.call_s3("head_object", Bucket=bucket, Key=key)
    return stamp_of_entry({"Size": head["ContentLength"], "ETag": head.get("ETag", "").removeprefix("W/")})


def _agree(listed: str, served: str) -> bool:
    """Whether two stamps differ only in spelling. Some stores add a count of parts to just one of the ETags."""
    short, long = sorted((listed.lower(), served.lower()), key=len)
    return long == short or long.startswith(f"{short}-")


def _code(error: OSError) -> str | None:
    """Return the code that the store answered with, which s3fs keeps in the error's cause, or None."""
    code: str | None = getattr(error.__cause__, "response", {}).get("Error", {}).get("Code")
    return code


def _refusal(what: str, fix: str) -> Refusal:
    return Refusal(Problem(READABLE, what, fix, is_transient=True))
