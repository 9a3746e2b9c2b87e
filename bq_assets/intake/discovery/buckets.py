"""Listing objects on S3-compatible storage. Credentials come from the environment alone."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from uuid import uuid4

from bq_assets.config.settings import S3, Folder
from bq_assets.config.variables import conceal
from bq_assets.errors import InputError, missing_extra
from bq_assets.intake.discovery.files import Bundle, Found
from bq_assets.intake.discovery.neighbours import log_groups
from bq_assets.keys import content_key
from bq_assets.readers.ignored_files import is_hidden_folder
from bq_assets.readers.rows import JsonObject

LIMITS = {"connect_timeout": 5, "read_timeout": 60, "retries": {"max_attempts": 2}}


def scan_bucket(folder: Folder) -> list[Found]:
    """List every object below a prefix.

    A store that does not answer raises InputError, and never looks empty.
    """
    root = f"{folder.path.rstrip('/')}/"
    prefix = folder.in_store(root).removeprefix(S3).partition("/")[2]
    stamps = {
        within: stamp_of_entry(entry)
        for entry in entries(folder)
        if _is_visible(within := entry["Key"].removeprefix(prefix))
    }
    bundles: dict[str, Bundle] = {}
    listing_id = uuid4().hex
    for names in log_groups(sorted(stamps)):
        objects = tuple((root + name, stamps[name]) for name in names if is_plain(root + name))
        bundles |= dict.fromkeys(names, Bundle(content_key(objects), objects, listing_id))
    return [
        Found(root + name, root + name, stamp, folder, name, bundles.get(name))
        for name, stamp in sorted(stamps.items())
    ]


def is_empty(folder: Folder) -> bool:
    return next(entries(folder, page_size=1), None) is None


def entries(folder: Folder, page_size: int = 1000, start: str | None = None) -> Iterator[JsonObject]:
    """Yield S3's listing of each object whose URL has this start, by default the folder's, a page at a time."""
    bucket, _, prefix = (
        folder.in_store(start or f"{folder.path.rstrip('/')}/").removeprefix(S3).partition("/")
    )
    request = {"Bucket": bucket, "Prefix": prefix, "MaxKeys": page_size}
    while True:
        # Not `find`, which answers a missing bucket with an empty list.
        with open_store(folder) as store:
            page = store.call_s3("list_objects_v2", **request)
        yield from page.get("Contents", ())
        if not page.get("IsTruncated"):
            return
        request["ContinuationToken"] = page["NextContinuationToken"]


@contextmanager
def open_store(folder: Folder) -> Iterator[Any]:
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


def stamp_of_entry(entry: JsonObject) -> str:
    """Return a listed object's size and ETag as one text."""
    etag: str = entry["ETag"].strip('"')
    return f"{entry['Size']}:{etag}"


def _is_visible(within: str) -> bool:
    """Whether an object is a file, and lies in no hidden folder."""
    *folders, name = within.split("/")
    return bool(name) and not any(map(is_hidden_folder, folders))


def is_plain(url: str) -> bool:
    """Whether its name, as a path, stays inside the folder that it is fetched to."""
    return {"", ".", ".."}.isdisjoint(url.removeprefix(S3).replace("\\", "/").split("/"))
