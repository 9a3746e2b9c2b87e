"""All that one file costs, as one pure task: hashing, parsing and summing up."""

import hashlib
import time
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

import numpy as np
import pyarrow as pa

from bq_assets.intake.buckets import ObjectChanged, fetched
from bq_assets.intake.contents import changed_since, companion_files, current_stamp, digest_of, joint_stamp
from bq_assets.intake.facts import distinct, numbers
from bq_assets.intake.ledger import DropVersion
from bq_assets.intake.path_dates import date_in_path
from bq_assets.intake.scanning import Found, stamp_of
from bq_assets.keys import content_key
from bq_assets.readers.arrays import to_numpy, whole
from bq_assets.readers.dispatch import read_file
from bq_assets.readers.ignoring import why_never_read
from bq_assets.readers.options import ReadOptions
from bq_assets.readers.rows import HAS_COLUMNS, Problem, Reading


@dataclass(frozen=True)
class Summary:
    outcome: str
    all_fractions: bool
    path_date: datetime | None


@dataclass(frozen=True)
class Inspection:
    stamp: str
    # None where the bytes are those of the last version, or did not hold still.
    reading: Reading | None = None
    digest: str = ""
    companion_digests: tuple[str, ...] = ()
    summary: Summary | None = None
    was_changing: bool = False


def inspect_file(file: Found, options: ReadOptions | None, last: DropVersion | None) -> Inspection:
    """`last` is a version whose verdict stands if the bytes are still its own."""
    if not file.is_remote:
        return _inspect(file, options, last)
    if reason := why_never_read(Path(file.within)):
        return Inspection(file.stamp, Reading(ignored=reason), digest=content_key(file.stamp))
    try:
        with fetched(file) as copy:
            seen = _inspect(replace(file, location=str(copy), stamp=stamp_of(copy)), options, last)
    except ObjectChanged:
        return Inspection(file.stamp, was_changing=True)
    # The copy is gone, and a listing holds the whole of each log anyway.
    reading = seen.reading and replace(seen.reading, part_of=None)
    patterns = reading.companions if reading else last.companions if last else ()
    return replace(seen, reading=reading, stamp=current_stamp(file, patterns))


def _inspect(file: Found, options: ReadOptions | None, last: DropVersion | None) -> Inspection:
    if not file.stamp.startswith("unreadable") and stamp_of(file.location) != file.stamp:
        return Inspection(file.stamp, was_changing=True)
    if last:
        companions = companion_files(file, last.companions)
        stamp = joint_stamp(file, companions)
        if last.has_bytes(digest_of(file.location), tuple(map(digest_of, companions))):
            return Inspection(stamp)
    start = time.time_ns()
    reading = _read(file, options)
    companions = companion_files(file, reading.companions)
    digest, *others = map(digest_of, [Path(file.location), *companions])
    stamp = joint_stamp(file, companions)
    if digest and (stamp_of(file.location) != file.stamp or changed_since(companions, start)):
        return Inspection(stamp, was_changing=True)
    summary = None if reading.rows is None else summarise(file.path, reading, reading.rows)
    return Inspection(stamp, reading, digest, tuple(others), summary)


def summarise(path: str, reading: Reading, rows: pa.Table) -> Summary:
    names = {
        name: sorted(distinct(rows[name]))
        for name in ("model", "benchmark", "setup", "metric")
        if name in rows.column_names
    }
    scores = to_numpy(whole(rows["score"]).drop_null(), np.float64)
    is_dated = "evaluated_at" in rows.column_names and rows["evaluated_at"].null_count == 0
    filled = {name: rows[name].null_count for name in rows.column_names}
    days = numbers(rows, "evaluated_at", np.int64).tobytes() if "evaluated_at" in filled else b""
    # The gate has not yet seen these scores, so they may be infinite.
    with np.errstate(invalid="ignore", over="ignore"):
        total = scores.sum()
    return Summary(
        outcome=content_key(names, dict(reading.headers), filled, hashlib.sha256(days).hexdigest(), total),
        all_fractions=bool(scores.min(initial=0) >= 0 and scores.max(initial=0) <= 1),
        path_date=None if is_dated else date_in_path(path, [*names["model"], *names["benchmark"]]),
    )


def _read(file: Found, options: ReadOptions | None) -> Reading:
    reading = read_file(Path(file.location), options or ReadOptions())
    if options is None and not reading.ignored and file.folder:
        what = f"its path within the folder, {file.within!r}, does not match {file.folder.from_path!r}"
        return Reading(problems=(Problem(HAS_COLUMNS, what, "Correct from_path, or exclude the file."),))
    return reading
