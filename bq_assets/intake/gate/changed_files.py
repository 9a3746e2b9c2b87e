"""Reading the files that are new or changed, or whose settings have changed, and no others."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import starmap
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from bq_assets.config.settings import Settings
from bq_assets.intake.catalog.entries import Catalog
from bq_assets.intake.discovery.archives import Archives, Verdict
from bq_assets.intake.discovery.contents import current_stamp
from bq_assets.intake.discovery.files import Found, stamp_of
from bq_assets.intake.discovery.folders import mapping_of, names_in_path, read_options
from bq_assets.intake.discovery.neighbours import stands_alone
from bq_assets.intake.gate.inspection import Inspection, deadly, inspect_file, inspect_sample, is_deadly
from bq_assets.intake.gate.suites.files import SuiteFile
from bq_assets.intake.ledger.versions import DropVersion, Ledger
from bq_assets.keys import content_key
from bq_assets.readers.formats.compression import uncompressed_name
from bq_assets.readers.options import ReadOptions
from bq_assets.readers.rows import Reading
from bq_assets.version import __version__
from bq_assets.workers import SideProcesses, Workers

# Less JSON than this is parsed sooner than processes can start.
LEAST_BYTES_FOR_PROCESSES = 1 << 28
# A file that leads a harness's log, and so is parsed by Python and not by Arrow.
_DOCUMENTS = (".json", ".eval")


class ReadPlan(NamedTuple):
    """How a file is to be read, and the cache keys that say whether its last outcome still holds."""

    options: ReadOptions | None = None
    read_cache_key: str = ""
    # Also covers the declared scales, which may turn a rejection into a load.
    gate_cache_key: str = ""


@dataclass(frozen=True)
class Examined:
    """A file that has been read, and is ready for the gate."""

    file: Found
    reading: Reading
    inspection: Inspection = field(default_factory=lambda: Inspection(""))
    plan: ReadPlan = field(default_factory=ReadPlan)


class Touched(NamedTuple):
    """A file whose stamp has changed, but whose bytes are still those of this version."""

    version_id: int
    stamp: str


_Task = tuple[Found, ReadOptions | None, DropVersion | None, Sequence[DropVersion]]


def _inspect(
    file: Found | Verdict,
    options: ReadOptions | None,
    last: DropVersion | None,
    earlier: Sequence[DropVersion],
    aside: SideProcesses | None = None,
    skims_parts: bool = False,
) -> Inspection:
    """Inspect a file, unless unpacking has already shown what becomes of it. Then the stamp is left empty."""
    if isinstance(file, Verdict):
        return Inspection("", file.reading, file.digest, was_changing=file.reading is None)
    is_document = aside and uncompressed_name(Path(file.path)).suffix in _DOCUMENTS
    return inspect_file(file, options, last, earlier, aside if is_document else None, skims_parts=skims_parts)


def _json_bytes(files: Iterable[Found]) -> int:
    """Return the size of those files that hold JSON, as far as their names and stamps tell."""
    sizes = (file.stamp.partition(":")[0] for file in files if ".json" in file.path or ".eval" in file.path)
    return sum(int(size) for size in sizes if size.isdigit())


def _has_no_rows(seen: Inspection) -> bool:
    return seen.reading is None or seen.reading.rows is None


class Examiner:
    """Decides which files need reading, and reads them. It never writes to the ledger."""

    def __init__(
        self,
        ledger: Ledger,
        settings: Settings,
        catalog: Catalog,
        on_file: Callable[[str], None],
        warnings: list[str],
        suites: Sequence[SuiteFile],
    ) -> None:
        self._ledger, self._settings, self._catalog = ledger, settings, catalog
        self._on_file, self._warnings = on_file, warnings
        scales = [(entry.name, entry.aliases, entry.bounds) for entry in catalog.benchmarks if entry.bounds]
        self._scales_cache_key = content_key(scales)
        self._suites_cache_keys = [content_key(suites)] if suites else []
        # Only for a ledger that is neither kept nor compared with another. Within one pass, a log is a copy
        # only if its main file's bytes and its rows say so too, so the ends of its other files are enough.
        # `Admission.has_unproven_copy` tells of the one exception.
        self.skims_parts = False
        self._read: set[str] = set()
        self._main_files: dict[str, Found] = {}
        self._due: set[str] = set()
        self._plans: dict[tuple[int, int, tuple[tuple[str, str], ...] | None], ReadPlan] = {}
        self._archives = Archives(ledger, lambda file: not any(self._tasks([file])))
        # These are kept apart from the copies that workers may be reading.
        self._reread = Archives(ledger, lambda file: False)

    def with_members(self, files: Sequence[Found]) -> list[Found]:
        """Return the files, with each archive replaced by its members."""
        for file in files:
            # Another archive may have been unpacked under this path.
            self._archives.discard(file)
        return self._archives.expand(files)

    def on_disk(self, file: Found) -> Found | None:
        """Return the file, or for an archive's member its unpacked copy. None if it cannot be unpacked."""
        found = self._archives.on_disk(file) if file.archive else file
        return found if isinstance(found, Found) else None

    def examine(self, files: Sequence[Found], workers: Workers | None) -> Iterator[Examined | Touched]:
        """Read those of the files that need it, on the workers if there are any.

        A file that changes while it is read is skipped with a warning.
        """
        tasks = [(*task, self._ledger.current_versions(task[0].path)) for task in self._tasks(files)]
        listed = {os.path.normpath(file.location): file.stamp for file in files} if tasks else {}
        for (file, _, last, _), seen in zip(tasks, self._inspections(tasks, workers), strict=True):
            # Comparing with the listing finds a changed companion even if the file server's clock differs
            # from ours.
            if any(listed.get(os.path.normpath(at), own) != own for at, own in seen.companion_stamps.items()):
                seen = Inspection(seen.stamp, was_changing=True)
            if last and seen.reading is None and not seen.was_changing:
                yield Touched(last.id, seen.stamp)
                continue
            self._on_file(file.path)
            self._read.add(file.path)
            if seen.reading is None:
                self._warnings.append(
                    f"{file.path} changed while it was being read. The next run will load it."
                )
                continue
            if seen.reading.part_of and os.path.normpath(seen.reading.part_of) not in listed:
                self._note_main_file(file, seen.reading.part_of)
            yield Examined(file, seen.reading, seen, self._plan_for(file))

    def read_again(self, file: Found) -> pa.Table | None:
        """Return the rows of a file that this pass has read already, or None if it can no longer be read."""
        if file.archive:
            self._reread.discard_all(but=file.archive.path)
        reading = _inspect(self._reread.on_disk(file), self._plan_for(file).options, None, ()).reading
        return reading.rows if reading else None

    def close(self) -> None:
        """Delete the copy of the archive that was last read again."""
        self._reread.discard_all()

    def _inspections(self, tasks: Sequence[_Task], workers: Workers | None) -> Iterator[Inspection]:
        """Yield what each task finds. An archive stays unpacked only until its last member has been read."""
        last_members = {file.archive.path: file for file, *_ in tasks if file.archive}
        is_much = _json_bytes(file for file, *_ in tasks) >= LEAST_BYTES_FOR_PROCESSES
        aside = workers.side_processes if workers and is_much else None
        on_disk = ((self._archives.on_disk(file), *rest, aside, self.skims_parts) for file, *rest in tasks)
        # With nothing to read, the workers are not started.
        results = (
            workers.map_surviving(
                _inspect, on_disk, [file.path for file, *_ in tasks], inspect_sample, _has_no_rows
            )
            if workers and tasks
            else starmap(_inspect, on_disk)
        )
        for (file, options, last, earlier), result in zip(tasks, results, strict=True):
            seen = result or deadly(file)
            if workers and (seen.was_changing or (seen.reading and not seen.digest)):
                # A worker on another machine may have another file at that path, or none.
                seen = _inspect(self._archives.on_disk(file), options, last, earlier, None, self.skims_parts)
            if file.archive:
                # The unpacked copy will be gone, and all of a log's files are among the members anyway.
                reading = seen.reading and replace(seen.reading, part_of=None)
                seen = replace(seen, reading=reading, stamp="", companion_stamps={})
                if last_members[file.archive.path] is file:
                    self._archives.discard(file.archive)
            yield seen if seen.stamp else replace(seen, stamp=file.stamp)
        if aside:
            # Their memory is wanted for what follows.
            aside.close()

    def _tasks(
        self, files: Sequence[Found]
    ) -> Iterator[tuple[Found, ReadOptions | None, DropVersion | None]]:
        """Yield each file that needs a look, with its options and the version that still holds if its bytes
        are the same.
        """
        for file in files:
            options, *cache_keys = self._plan_for(file)
            last = self._ledger.last_of(file.path)
            is_settled = last and (last.status == "withdrawn" or last.judged_under in cache_keys)
            if not (last and is_settled and last.was_read) or file.path in self._due:
                yield file, options, None
            elif current_stamp(file, last.companions) != last.stamp:
                yield file, options, last

    def _plan_for(self, file: Found) -> ReadPlan:
        names = names_in_path(file)
        kind = id(file.folder), id(mapping_of(file)), None if names is None else tuple(names.items())
        if kind not in self._plans:
            options = read_options(file, self._settings, self._catalog)
            # A new release reads every file again, so that its corrections reach stored results. So does a
            # change to the user's suites, so that every file in the folder has met them or is named.
            cache_key = content_key(options, __version__, *self._suites_cache_keys)
            gate_cache_key = content_key(cache_key, self._scales_cache_key)
            self._plans[kind] = ReadPlan(options, cache_key, gate_cache_key)
        return self._plans[kind]

    def schedule_rereads(self, files: Sequence[Found]) -> list[Found]:
        """Mark and return the files to read in a second pass.

        They are the duplicates whose original has changed, and the rejected logs whose companions may have
        been fixed.
        """
        latest = self._ledger.latest()
        self._due = {path for path, version in latest.items() if self._ledger.is_orphan(version)}
        if self._read:
            # A log may have been refused for a companion that has now been mended.
            refused = {each.path for each in self._ledger.rejected() if not is_deadly(each)} - self._read
            # A member's companions cannot change unless its archive does.
            refused -= {file.path for file in files if file.archive}
            self._due |= {path for path in refused if not stands_alone(path)}
        return [file for file in files if file.path in self._due]

    def main_files(self, files: Sequence[Found]) -> list[Found]:
        """Return the logs that are not among these files, though one of their parts was read."""
        given = {os.path.normpath(file.location) for file in files}
        return [file for location, file in self._main_files.items() if location not in given]

    def _note_main_file(self, part: Found, main: Path) -> None:
        step = os.path.relpath(main, Path(part.location).parent)
        path = Path(os.path.normpath(Path(part.path).parent / step)).as_posix()
        within = Path(os.path.normpath(Path(part.within).parent / step)).as_posix()
        self._main_files[os.path.normpath(main)] = Found(path, str(main), stamp_of(main), part.folder, within)
