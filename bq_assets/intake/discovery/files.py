"""Finding files, without reading them."""

import errno
import os
import stat
from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from bq_assets.config.settings import Folder
from bq_assets.readers.ignored_files import is_hidden_folder
from bq_assets.wording import storable

# Links can lead to one folder by any number of paths. A few may mean something, such as another date.
MOST_PATHS_TO_A_FOLDER = 16
# How the stamp begins for what cannot be read, and the whole stamp of a folder that was not entered again.
UNREADABLE = "unreadable:"
REPEATED = f"{UNREADABLE}repeated"


@dataclass(frozen=True, slots=True)
class Bundle:
    """Objects in a bucket that are fetched together, each as its URL and stamp."""

    cache_key: str
    objects: tuple[tuple[str, str], ...] = field(compare=False, repr=False)
    # Differs in each listing, so that a worker does not remember for the next run what it could not fetch.
    listing_id: str = ""


@dataclass(frozen=True, slots=True)
class Found:
    """A file that a scan has listed but not read."""

    # The name that the ledger and messages use: relative to drops/, with forward slashes.
    path: str
    location: str
    # Changes whenever the bytes may have.
    stamp: str
    # The section of the settings that covers it, and its path from there.
    folder: Folder | None = None
    within: str = ""
    bundle: Bundle | None = None
    # For an archive: the sections that may cover its members, outermost first, each with its location.
    sections: tuple[tuple[str, Folder], ...] = ()
    # For a member of an archive: that archive. The member's location is no file until it is unpacked.
    archive: "Found | None" = None

    @property
    def is_remote(self) -> bool:
        """Whether it is an object in a bucket. A member of one is unpacked on this machine, and so is not."""
        return self.folder is not None and self.folder.is_remote and self.archive is None


def stamp_of(location: str | Path) -> str:
    """Return text that changes whenever the file's bytes may have.

    It starts with UNREADABLE for what is no readable file.
    """
    try:
        return _stamp(os.stat(location))  # noqa: PTH116 - a Path for each of 10,000 files is slow
    except OSError as error:
        return f"{UNREADABLE}{error.errno}"


def _stamp(status: os.stat_result) -> str:
    if not stat.S_ISREG(status.st_mode):
        return f"{UNREADABLE}special"
    # ctime too, since `cp -p` can replace a file and keep both its size and its mtime.
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


class _Place(NamedTuple):
    """A folder that is waiting to be listed."""

    location: str
    prefix: str
    real: str
    # The real folders that hold the links which led here.
    links_in: tuple[str, ...] = ()


def scan(folder: Path, prefix: str = "") -> list[Found]:
    """Every file below a folder, by path. Links are followed, but never in a circle.

    What cannot be read is listed as a file, so that it is rejected in plain sight instead of being skipped.
    """
    stamp = stamp_of(folder)
    is_absent = stamp == f"{UNREADABLE}{errno.ENOENT}" and not folder.is_symlink()
    if is_absent or not stamp.startswith(UNREADABLE):
        return []
    waiting = deque([_Place(str(folder), prefix, os.path.realpath(folder))])
    visits: Counter[str] = Counter()
    files: list[Found] = []
    while waiting:
        place = waiting.popleft()
        visits[place.real] += 1
        if place.links_in and visits[place.real] > MOST_PATHS_TO_A_FOLDER:
            files.append(Found(place.prefix.rstrip("/"), place.location, REPEATED))
        else:
            files += _visit(place, waiting)
    return sorted(files, key=lambda file: file.path.split("/"))


def _visit(place: _Place, waiting: deque[_Place]) -> Iterator[Found]:
    """Yield a folder's files, and add its subfolders to the queue, with those behind a link last."""
    try:
        entries = sorted(os.scandir(place.location), key=lambda entry: entry.name)
    except OSError as error:
        yield Found(place.prefix.rstrip("/") or ".", place.location, f"{UNREADABLE}{error.errno}")
        return
    for entry in entries:
        path = place.prefix + storable(entry.name)
        try:
            status = entry.stat()
        except OSError as error:
            if error.errno != errno.ENOENT or entry.is_symlink():
                yield Found(path, entry.path, f"{UNREADABLE}{error.errno}")
            continue
        if not stat.S_ISDIR(status.st_mode):
            yield Found(path, entry.path, _stamp(status))
        elif is_hidden_folder(entry.name):
            continue
        elif not entry.is_symlink():
            waiting.appendleft(
                _Place(entry.path, f"{path}/", str(Path(place.real, entry.name)), place.links_in)
            )
        else:
            target, links_in = os.path.realpath(entry.path), (*place.links_in, place.real)
            if not any(Path(each).is_relative_to(target) for each in links_in):
                waiting.append(_Place(entry.path, f"{path}/", target, links_in))
