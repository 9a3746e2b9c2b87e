"""Listing and fetching objects on S3-compatible storage. Credentials come from the environment alone."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock
from typing import Any

from bq_assets.config.settings import S3, Folder
from bq_assets.config.variables import conceal
from bq_assets.errors import InputError, missing_extra
from bq_assets.intake.discovery.files import Bundle, Found
from bq_assets.intake.discovery.neighbours import log_groups
from bq_assets.keys import content_key
from bq_assets.readers.ignored_files import is_hidden_folder
from bq_assets.readers.rows import JsonObject

LIMITS = {"connect_timeout": 5, "read_timeout": 60, "retries": {"max_attempts": 2}}
# Logs of several files that each process keeps on disk, so that their parts are fetched once.
KEPT_BUNDLES = 4
_keeping = Lock()


class ObjectChanged(Exception):
    """An object was replaced or deleted after it was listed."""


def scan_bucket(folder: Folder) -> list[Found]:
    """List every object below a prefix.

    A store that does not answer raises InputError, and never looks empty.
    """
    root = f"{folder.path.rstrip('/')}/"
    prefix = folder.in_store(root).removeprefix(S3).partition("/")[2]
    stamps = {
        within: _stamp(entry["Size"], entry["ETag"])
        for entry in _entries(folder)
        if _is_visible(within := entry["Key"].removeprefix(prefix))
    }
    bundles: dict[str, Bundle] = {}
    for names in log_groups(sorted(stamps)):
        objects = tuple((root + name, stamps[name]) for name in names if _is_plain(root + name))
        bundles |= dict.fromkeys(names, Bundle(content_key(objects), objects))
    return [
        Found(root + name, root + name, stamp, folder, name, bundles.get(name))
        for name, stamp in sorted(stamps.items())
    ]


def is_empty(folder: Folder) -> bool:
    return next(_entries(folder, page_size=1), None) is None


@contextmanager
def fetched(file: Found) -> Iterator[Path]:
    """Yield a local copy of an object, with the other files of its log around it as they are in the bucket.

    Raises ObjectChanged if one of them is no longer as it was listed.
    """
    assert file.folder
    if not _is_plain(file.location):
        raise InputError(f"{file.path} has '..' or '//' in its name. Rename the object, or exclude it.")
    if file.bundle and len(file.bundle.objects) > 1:
        with _keeping:
            mirror = _kept_mirror(file.bundle, file.folder)
    else:
        mirror = _Mirror(((file.location, file.stamp),), file.folder)
    yield mirror.download() / file.location.removeprefix(S3)


class _Mirror:
    """A temporary folder for copies of objects. It is deleted when the last task or cache lets go of it."""

    def __init__(self, objects: tuple[tuple[str, str], ...], folder: Folder) -> None:
        self._missing, self._folder, self._lock = list(objects), folder, Lock()
        self._directory = TemporaryDirectory(prefix="bq-assets-")

    def __del__(self) -> None:
        self._directory.cleanup()

    def download(self) -> Path:
        """Fetch the objects that are still missing, and return the folder."""
        root = Path(self._directory.name)
        with self._lock:
            while self._missing:
                url, stamp = self._missing[-1]
                _download(self._folder, url, stamp, root / url.removeprefix(S3))
                self._missing.pop()
        return root


@lru_cache(KEPT_BUNDLES)
def _kept_mirror(bundle: Bundle, folder: Folder) -> _Mirror:
    return _Mirror(bundle.objects, folder)


def _download(folder: Folder, url: str, stamp: str, target: Path) -> None:
    """Copy one object, and raise ObjectChanged if it no longer has this stamp."""
    bucket, _, key = folder.in_store(url).removeprefix(S3).partition("/")
    with _store(folder) as store:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            store.get_file(folder.in_store(url), str(target))
            head = store.call_s3("head_object", Bucket=bucket, Key=key)
        except FileNotFoundError:
            head = None
    if head is None or _stamp(head["ContentLength"], head["ETag"]) != stamp:
        raise ObjectChanged(url)


def _entries(folder: Folder, page_size: int = 1000) -> Iterator[JsonObject]:
    """Yield S3's listing of each object below the prefix, a page at a time."""
    bucket, _, prefix = folder.in_store(f"{folder.path.rstrip('/')}/").removeprefix(S3).partition("/")
    request = {"Bucket": bucket, "Prefix": prefix, "MaxKeys": page_size}
    while True:
        # Not `find`, which answers a missing bucket with an empty list.
        with _store(folder) as store:
            page = store.call_s3("list_objects_v2", **request)
        yield from page.get("Contents", ())
        if not page.get("IsTruncated"):
            return
        request["ContinuationToken"] = page["NextContinuationToken"]


@contextmanager
def _store(folder: Folder) -> Iterator[Any]:
    """Yield an S3 client, and turn any failure inside the block into an InputError."""
    try:
        import s3fs
        from aiohttp import ClientError as TransferError
        from botocore.exceptions import BotoCoreError, ClientError
    except ImportError:
        raise missing_extra("s3", f"The folder {folder.path!r}") from None
    try:
        yield s3fs.S3FileSystem(
            endpoint_url=folder.endpoint_url, use_listings_cache=False, config_kwargs=LIMITS
        )
    except (OSError, BotoCoreError, ClientError, TransferError) as error:
        why = conceal(error, folder.path, folder.endpoint)
        raise InputError(
            f"The folder {folder.path!r} cannot be read ({why}). Check its path and endpoint, "
            "and the AWS credentials in the environment, on workers too."
        ) from None


def _stamp(size: int, etag: str) -> str:
    return f"{size}:" + etag.strip('"')


def _is_visible(within: str) -> bool:
    """Whether an object is a file, and lies in no hidden folder."""
    *folders, name = within.split("/")
    return bool(name) and not any(map(is_hidden_folder, folders))


def _is_plain(url: str) -> bool:
    """Whether its name, as a path, stays inside the folder that it is fetched to."""
    return {"", ".", ".."}.isdisjoint(url.removeprefix(S3).replace("\\", "/").split("/"))
