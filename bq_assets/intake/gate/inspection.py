"""Hashing, parsing and summarising one file, as a pure task that any worker can run."""

import hashlib
import os
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa

from bq_assets.intake.discovery import contents
from bq_assets.intake.discovery.fetching import Copy, ObjectChanged, fetched
from bq_assets.intake.discovery.files import MOST_PATHS_TO_A_FOLDER, REPEATED, UNREADABLE, Found, stamp_of
from bq_assets.intake.discovery.folders import section_for
from bq_assets.intake.gate.limits import oversized
from bq_assets.intake.ledger.facts import distinct, numbers
from bq_assets.intake.ledger.row_hashes import checksum, last_own_date, outline
from bq_assets.intake.ledger.versions import DropVersion
from bq_assets.keys import content_key
from bq_assets.readers.arrays import to_numpy, whole
from bq_assets.readers.dispatch import read_file
from bq_assets.readers.formats.cells import Refusal
from bq_assets.readers.ignored_files import why_ignored, why_never_read
from bq_assets.readers.options import ReadOptions
from bq_assets.readers.path_dates import date_in_path
from bq_assets.readers.rows import HAS_COLUMNS, READABLE, Reading, public_columns, rejected
from bq_assets.workers import SideProcesses

# How the digest begins for a file that killed its reader, and so was never hashed.
_DEADLY = "deadly-"


@dataclass(frozen=True)
class Summary:
    """What the ledger needs to know of a file's rows.

    `outcome` is a hash that differs when the same bytes are read differently. `outline` is one that is equal
    wherever the rows are, in any order and format.
    """

    outcome: str
    all_fractions: bool
    path_date: datetime | None
    models: list[str]
    benchmarks: list[str]
    outline: str
    last_date: datetime | None
    has_undated_rows: bool


@dataclass(frozen=True)
class Inspection:
    """What was found in one file."""

    stamp: str
    # None if the bytes are those of the last version, or changed while they were read.
    reading: Reading | None = None
    digest: str = ""
    companion_digests: tuple[str, ...] = ()
    summary: Summary | None = None
    was_changing: bool = False
    # The ids of the earlier versions that it has only been appended to.
    continues: tuple[int, ...] = ()
    # By location.
    companion_stamps: Mapping[str, str] = field(default_factory=dict)


def inspect_file(
    file: Found,
    options: ReadOptions | None,
    last: DropVersion | None,
    earlier: Sequence[DropVersion] = (),
    aside: SideProcesses | None = None,
    *,
    skims_parts: bool = False,
) -> Inspection:
    """Read and hash a local or remote file.

    If its bytes are still those of `last`, it is not parsed. `earlier` holds its versions whose rows count
    now, which it may have grown from. With `aside`, it is parsed there and hashed here. With
    `skims_parts`, only the ends of a log's other files are hashed.
    """
    if not file.is_remote:
        return _inspect(file, options, last, earlier, aside, skims_parts)
    if reason := why_never_read(Path(file.within)):
        return Inspection(file.stamp, Reading(ignored=reason), digest=content_key(file.stamp))
    try:
        with fetched(file) as copy:
            local = replace(file, location=str(copy.path), stamp=stamp_of(copy.path))
            seen = _inspect(local, options, last, earlier, aside, skims_parts)
            _require_whole_log(copy, seen.reading, last)
    except Refusal as refusal:
        # With no digest, the object keeps what it held, and the next run tries it again.
        return Inspection(file.stamp, Reading(problems=refusal.problems))
    except ObjectChanged:
        return Inspection(file.stamp, was_changing=True)
    # The copy is gone, and a listing holds the whole of each log anyway.
    reading = seen.reading and replace(seen.reading, part_of=None)
    patterns = reading.companions if reading else last.companions if last else ()
    return replace(seen, reading=reading, stamp=contents.current_stamp(file, patterns), companion_stamps={})


def inspect_sample() -> None:
    """Read a tiny table, to show that a process can read anything at all."""
    with TemporaryDirectory(prefix="bq-assets-") as folder:
        path = Path(folder, "sample.csv")
        path.write_text("model,benchmark,score\na,quiz,0.5\n", "utf-8")
        inspect_file(Found(path.name, str(path), stamp_of(path)), ReadOptions(), None)


def deadly(file: Found) -> Inspection:
    """Return the rejection of a file that kills its reader. Its digest keeps it from being read until it changes."""
    what = "reading it killed the process each time that it was tried, most likely for lack of memory"
    again = "rename" if (file.archive or file).is_remote else "touch"
    fix = f"Split it, or export it again. Or add memory, and {again} the file to have it tried again."
    return Inspection(file.stamp, rejected(READABLE, what, fix), _DEADLY + content_key(file.stamp))


def is_deadly(version: DropVersion) -> bool:
    return version.digest.startswith(_DEADLY)


def _require_whole_log(copy: Copy, reading: Reading | None, last: DropVersion | None) -> None:
    """Raise Refusal if a log lacks an object that is in the bucket, since a part of it would give other numbers."""
    is_only_a_part = reading.part_of if reading else last and last.status == "ignored"
    patterns = [*(reading.companions if reading else ()), *(last.companions if last else ())]
    if not is_only_a_part and (problems := copy.lacking(patterns)):
        raise Refusal(*problems)


def _inspect(
    file: Found,
    options: ReadOptions | None,
    last: DropVersion | None,
    earlier: Sequence[DropVersion],
    aside: SideProcesses | None,
    skims_parts: bool,
) -> Inspection:
    """Inspect a local file, and report it as changing if it or a companion is modified meanwhile."""
    if file.stamp.startswith(UNREADABLE):
        return Inspection(file.stamp, _unreadable(file))
    changing = Inspection(file.stamp, was_changing=True)
    if stamp_of(file.location) != file.stamp:
        return changing
    digest_of_part = contents.digest_of_ends if skims_parts else contents.digest_of
    if last:
        companions = contents.companion_files(file, last.companions)
        stamp = contents.joint_stamp(file, [*map(stamp_of, companions)])
        if last.has_bytes(
            contents.digest_like(file.location, last.digest), tuple(map(digest_of_part, companions))
        ):
            return Inspection(stamp)
    start = time.time_ns()
    try:
        reading = _read(file, options, aside)
    except Exception:
        # A file that changes while it is read can make a reader fail in any way.
        if stamp_of(file.location) != file.stamp:
            return changing
        raise
    companions = contents.companion_files(file, reading.companions)
    others = [*map(digest_of_part, companions)]
    is_skimmed = contents.is_large_document(file) if reading.problems else skims_parts and reading.part_of
    digest = (contents.digest_of_ends if is_skimmed else contents.digest_of)(file.location)
    continues = tuple(_continued(file, digest, dict(zip(companions, others, strict=True)), earlier))
    stamps = {str(path): stamp_of(path) for path in companions}
    if stamp_of(file.location) != file.stamp or contents.changed_since(companions, start):
        return changing
    reading = within_limits(reading)
    return Inspection(
        contents.joint_stamp(file, stamps.values()),
        reading,
        digest,
        tuple(others),
        None if reading.rows is None else summarise(file.path, reading, reading.rows),
        continues=continues,
        companion_stamps=stamps,
    )


def _continued(
    file: Found, digest: str, known: Mapping[Path, str], earlier: Sequence[DropVersion]
) -> Iterator[int]:
    """Yield the ids of the earlier versions that the file and its companions have only been appended to."""
    others = {version.digest for version in earlier} - {digest}
    intact = {digest, *(contents.matching_prefixes(file.location, others) if digest and others else ())}
    for version in (each for each in earlier if each.digest in intact):
        now = {
            path: known.get(path) or contents.digest_of(path)
            for path in contents.companion_files(file, version.companions)
        }
        missing = set(version.companion_digests) - {"", *now.values()}
        for path in (path for path in now if missing and now[path] not in version.companion_digests):
            missing -= contents.matching_prefixes(path, missing)
        if not missing:
            yield version.id


def _unreadable(file: Found) -> Reading:
    """Return the reading of a file, folder or link that could not be opened."""
    why = file.stamp.removeprefix(UNREADABLE)
    if file.stamp == REPEATED:
        return Reading(ignored=f"links have led to this folder by {MOST_PATHS_TO_A_FOLDER} other paths")
    is_folder = file.path == "." or os.path.isdir(file.location)  # noqa: PTH112 - this never raises
    if not is_folder and (reason := why_ignored(Path(file.location))):
        return Reading(ignored=reason)
    if not why.isdigit():
        what, fix = "this is not a regular file", "Save the results in a file."
    elif os.path.islink(file.location) and not os.path.exists(file.location):  # noqa: PTH110, PTH114
        what, fix = f"the link cannot be followed ({os.strerror(int(why))})", "Mend it, or mount its target."
    else:
        noun = "the folder of drops" if file.path == "." else "the folder" if is_folder else "the file"
        what, fix = f"{noun} cannot be read ({os.strerror(int(why))})", "Check that you may read it."
    return rejected(READABLE, what, fix)


def within_limits(reading: Reading) -> Reading:
    """Return the reading, or a rejection if it has more names or cells than can be measured."""
    problem = None if reading.rows is None else oversized(reading.rows)
    return replace(reading, rows=None, problems=(problem,)) if problem else reading


def summarise(path: str, reading: Reading, rows: pa.Table) -> Summary:
    """Summarise a reading's rows. The path's date is looked for only if some row has none."""
    columns = {"model", "benchmark", "setup", "metric"}.intersection(rows.column_names)
    names = {name: sorted(distinct(rows, name)) for name in columns}
    scores = to_numpy(whole(rows["score"]).drop_null(), np.float64)
    is_dated = "evaluated_at" in rows.column_names and rows["evaluated_at"].null_count == 0
    filled = {name: rows[name].null_count for name in rows.column_names}
    days = numbers(rows, "evaluated_at", np.int64).tobytes() if "evaluated_at" in filled else b""
    # The gate has not yet seen these scores, so they may be infinite.
    with np.errstate(invalid="ignore", over="ignore"):
        total = scores.sum()
    path_date = None if is_dated else date_in_path(path, [*names["model"], *names["benchmark"]])
    in_brief = content_key(names, dict(reading.headers), filled, hashlib.sha256(days).hexdigest(), total)
    last_own = last_own_date(rows)
    return Summary(
        outcome=f"{in_brief}:{checksum(public_columns(rows))}",
        all_fractions=bool(scores.min(initial=0) >= 0 and scores.max(initial=0) <= 1),
        path_date=path_date,
        models=names["model"],
        benchmarks=names["benchmark"],
        outline=outline(len(rows), names["model"], names["benchmark"], scores, last_own),
        last_date=max(filter(None, [last_own, path_date]), default=None),
        has_undated_rows=not (is_dated or path_date),
    )


def _read(file: Found, options: ReadOptions | None, aside: SideProcesses | None) -> Reading:
    """Read a file.

    With no options its path did not match `from_path`, so it is rejected unless it is ignored anyway.
    """
    path, own = Path(file.location), replace(options or ReadOptions(), section=section_for(file))
    reading = aside.call(read_file, path, own) if aside else read_file(path, own)
    if options is None and not reading.ignored and file.folder:
        what = f"its path within the folder, {file.within!r}, does not match {file.folder.from_path!r}"
        return rejected(HAS_COLUMNS, what, "Correct from_path, or exclude the file.")
    return reading
