"""Archives as folders: each member of a zip or a tar is a file of its own, such as logs.zip/inner/r.csv."""

import shutil
import weakref
from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path, PurePosixPath
from tempfile import mkdtemp
from typing import NamedTuple

from bq_assets.config.limits import GIB
from bq_assets.errors import InputError
from bq_assets.intake.discovery.contents import digest_of
from bq_assets.intake.discovery.fetching import Copy, ObjectChanged, fetched
from bq_assets.intake.discovery.files import UNREADABLE, Found, stamp_of
from bq_assets.intake.discovery.folders import in_sections
from bq_assets.intake.ledger.versions import Ledger
from bq_assets.keys import content_key
from bq_assets.readers.dispatch import reading_of_fault
from bq_assets.readers.file_names import bare_name, is_archive
from bq_assets.readers.ignored_files import why_never_read
from bq_assets.readers.rows import Reading
from bq_assets.readers.unpacking import unpack
from bq_assets.version import __version__

# Archives that were unpacked to list them stay so until they are read, while they take less room than this.
KEPT_BYTES = GIB
# Readers look a few folders above a log for its other files, and must find nothing outside the archive.
_PADDING = "_/_/_/_"


class Verdict(NamedTuple):
    """What is known of an archive or a member without reading it. With no reading, it changed meanwhile."""

    reading: Reading | None
    digest: str = ""


class _Unpacked:
    """One archive in a temporary folder, which is deleted by `discard` or when this object goes."""

    def __init__(self, file: Found) -> None:
        self.root = Path()
        self.discard: Callable[[], object] = lambda: None
        self.digest = ""
        # None for a zip that is one harness's log.
        self.members: Mapping[str, Reading | None] | None = {}
        self.failure: Verdict | None = None
        try:
            self._unpack(file)
        except ObjectChanged:
            self.failure = Verdict(None)
        except InputError:
            raise
        except Exception as error:  # One archive must never stop the other files.
            self.failure = Verdict(reading_of_fault(error, Path(file.location)), self.digest)
        if not file.is_remote and stamp_of(file.location) != file.stamp:
            self.failure = Verdict(None)

    def _unpack(self, file: Found) -> None:
        folder = mkdtemp(prefix="bq-assets-")
        self.discard = weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        with fetched(file) if file.is_remote else nullcontext(Copy(Path(file.location))) as copy:
            path = copy.path
            # Some harnesses take a run's date from the name of its folder.
            self.root = Path(folder, _PADDING, bare_name(path))
            self.digest = digest_of(path)
            self.members = unpack(path, self.root)

    def size(self) -> int:
        members = self.members or {}
        return sum((self.root / name).stat().st_size for name in members if members[name] is None)


class Archives:
    """Lists the members of archives, and unpacks an archive only when it has changed or a member is to be read."""

    def __init__(self, ledger: Ledger, is_up_to_date: Callable[[Found], bool]) -> None:
        self._ledger, self._is_up_to_date = ledger, is_up_to_date
        self._unpacked: dict[str, _Unpacked] = {}
        self._verdicts: dict[str, Verdict] = {}
        self._kept_bytes = 0

    def expand(self, files: Sequence[Found]) -> list[Found]:
        """Return the files, with each archive replaced by its members.

        An archive that cannot be opened, or that holds nothing to read, stays as one file.
        """
        present = sorted(path for path, version in self._ledger.latest().items() if version.is_present)
        return [
            each
            for file in files
            for each in (self._members(file, present) if _may_be_opened(file) else [file])
        ]

    def _members(self, file: Found, present: Sequence[str]) -> list[Found]:
        """List an archive from the ledger's paths if it is as the ledger last saw it, and else by unpacking it."""
        excludes = [(place, folder.exclude) for place, folder in file.sections]
        whole = replace(file, stamp=f"archive:{content_key(file.stamp, excludes, __version__)}")
        # "0" is the character after "/".
        known = present[bisect_left(present, f"{file.path}/") : bisect_left(present, f"{file.path}0")]
        if known and all(self._ledger.of_path(path)[-1].stamp == whole.stamp for path in known):
            return list(_found(file, [path.removeprefix(f"{file.path}/") for path in known], whole.stamp))
        if settled := next(filter(self._is_up_to_date, [whole, file]), None):
            return [settled]
        unpacked, last = _Unpacked(file), self._ledger.last_of(file.path)
        # An archive that was withdrawn as one drop stays out until it changes.
        is_withdrawn = last is not None and last.status == "withdrawn" and last.digest == unpacked.digest
        if is_withdrawn or (unpacked.members is None and not unpacked.failure):
            unpacked.discard()
            return [file]
        members = list(_found(file, sorted(unpacked.members or ()), whole.stamp))
        if unpacked.failure or not members:
            unpacked.discard()
            empty = Verdict(Reading(ignored="it is an archive with no file to read"), unpacked.digest)
            self._verdicts[file.path] = unpacked.failure or empty
            return [whole]
        if self._kept_bytes < KEPT_BYTES:
            self._kept_bytes += unpacked.size()
            self._unpacked[file.path] = unpacked
        else:
            unpacked.discard()
        return members

    def on_disk(self, file: Found) -> Found | Verdict:
        """Return the file as it can be read, which for a member is its unpacked copy, or else what became of it."""
        if not file.archive:
            return self._verdicts.get(file.path, file)
        if file.archive.path not in self._unpacked:
            self._unpacked[file.archive.path] = _Unpacked(file.archive)
        unpacked, name = self._unpacked[file.archive.path], file.path.removeprefix(f"{file.archive.path}/")
        if unpacked.failure:
            # With no digest, the member keeps what it held, and the next run tries it again.
            return Verdict(unpacked.failure.reading)
        if fault := (unpacked.members or {}).get(name):
            return Verdict(fault, content_key(fault.ignored, fault.problems))
        return replace(file, location=str(unpacked.root / name), stamp=stamp_of(unpacked.root / name))

    def discard(self, archive: Found) -> None:
        """Delete an archive's unpacked copy, if it has one."""
        if unpacked := self._unpacked.pop(archive.path, None):
            unpacked.discard()

    def discard_all(self, but: str | None = None) -> None:
        """Delete the unpacked copies, but for that of the archive at this path."""
        for path in self._unpacked.keys() - {but}:
            self._unpacked.pop(path).discard()


def _may_be_opened(file: Found) -> bool:
    name = PurePosixPath(file.path.rpartition("/")[2])
    return is_archive(name) and not file.stamp.startswith(UNREADABLE) and not why_never_read(name)


def _found(archive: Found, names: Sequence[str], stamp: str) -> Iterator[Found]:
    """Yield the members of these names that no section excludes."""
    for name in names:
        member = Found(f"{archive.path}/{name}", f"{archive.location}/{name}", stamp, archive=archive)
        if kept := in_sections(member, archive.sections):
            yield kept
