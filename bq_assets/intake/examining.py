"""Reading the files whose last verdict may no longer stand, and no others."""

import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from bq_assets.intake.catalog import Catalog
from bq_assets.intake.contents import changed_since, companion_files, digest_of, joint_stamp
from bq_assets.intake.folders import read_options
from bq_assets.intake.ledger import DropVersion, Ledger
from bq_assets.intake.scanning import Found, stamp_of
from bq_assets.keys import content_key
from bq_assets.readers.dispatch import read_file
from bq_assets.readers.options import ReadOptions
from bq_assets.readers.rows import HAS_COLUMNS, Problem, Reading
from bq_assets.settings import Settings
from bq_assets.version import __version__

# Formats whose verdict no other file can change.
SELF_CONTAINED = (".csv", ".tsv", ".xlsx", ".parquet", ".zip")


@dataclass(frozen=True)
class Examined:
    file: Found
    reading: Reading
    digest: str = ""
    companion_digests: tuple[str, ...] = ()
    stamp: str = ""
    reading_key: str = ""
    # A rejection may also be cured by a declared scale, or by a newer bq-assets.
    judging_key: str = ""


class Examiner:
    def __init__(
        self,
        ledger: Ledger,
        settings: Settings,
        catalog: Catalog,
        on_file: Callable[[str], None],
        warnings: list[str],
    ) -> None:
        self._ledger, self._settings, self._catalog = ledger, settings, catalog
        self._on_file, self._warnings = on_file, warnings
        self._scales_key = content_key(
            [(e.name, e.aliases, e.bounds) for e in catalog.benchmarks if e.bounds]
        )
        self._read: set[str] = set()
        self._main_files: dict[str, Found] = {}
        self._due: set[str] = set()

    def examine(self, file: Found) -> Examined | None:
        options = read_options(file, self._settings, self._catalog)
        reading_key = content_key(options)
        judging_key = content_key(reading_key, self._scales_key, __version__)
        last = next(reversed(self._ledger.of_path(file.path)), None)
        is_settled = last and (last.status == "withdrawn" or last.judged_under in (reading_key, judging_key))
        if last and is_settled and file.path not in self._due and self._is_unchanged(file, last):
            return None
        self._on_file(file.path)
        self._read.add(file.path)
        start = time.time_ns()
        reading = _read(file, options)
        companions = companion_files(file, reading.companions)
        digest, *others = map(digest_of, [Path(file.location), *companions])
        stamp = joint_stamp(file, companions)
        if digest and (stamp_of(file.location) != file.stamp or changed_since(companions, start)):
            self._warnings.append(f"{file.path} changed while it was being read. The next run will load it.")
            return None
        if reading.part_of:
            self._note_main_file(file, reading.part_of)
        return Examined(file, reading, digest, tuple(others), stamp, reading_key, judging_key)

    def second_look(self, files: Sequence[Found]) -> list[Found]:
        """The files that the first pass gave a reason to read."""
        latest = self._ledger.latest()
        self._due = {path for path, version in latest.items() if self._ledger.is_orphan(version)}
        if self._read:
            # A log may have been refused for a companion that has now been mended.
            refused = {version.path for version in self._ledger.rejected()} - self._read
            self._due |= {path for path in refused if not path.lower().endswith(SELF_CONTAINED)}
        return [file for file in files if file.path in self._due]

    def main_files(self, files: Sequence[Found]) -> list[Found]:
        """The logs that were not among these files, though a part of them was."""
        given = {os.path.normpath(file.location) for file in files}
        return [file for location, file in self._main_files.items() if location not in given]

    def _is_unchanged(self, file: Found, last: DropVersion) -> bool:
        if not last.digest:
            return False
        companions = companion_files(file, last.companions) if last.companions else []
        stamp = joint_stamp(file, companions)
        if stamp != last.stamp:
            if not last.has_bytes(digest_of(file.location), tuple(map(digest_of, companions))):
                return False
            self._ledger.put(replace(last, stamp=stamp))
        return True

    def _note_main_file(self, part: Found, main: Path) -> None:
        step = os.path.relpath(main, Path(part.location).parent)
        path = Path(os.path.normpath(Path(part.path).parent / step)).as_posix()
        within = Path(os.path.normpath(Path(part.within).parent / step)).as_posix()
        self._main_files[os.path.normpath(main)] = Found(path, str(main), stamp_of(main), part.folder, within)


def _read(file: Found, options: ReadOptions | None) -> Reading:
    reading = read_file(Path(file.location), options or ReadOptions())
    if options is None and not reading.ignored and file.folder:
        what = f"its path within the folder, {file.within!r}, does not match {file.folder.from_path!r}"
        return Reading(problems=(Problem(HAS_COLUMNS, what, "Correct from_path, or exclude the file."),))
    return reading
