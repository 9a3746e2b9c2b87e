"""All that one file costs, as one pure task: hashing, parsing and summing up."""

import time
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bq_assets.intake.contents import changed_since, companion_files, digest_of, joint_stamp
from bq_assets.intake.facts import distinct
from bq_assets.intake.ledger import DropVersion
from bq_assets.intake.path_dates import date_in_path
from bq_assets.intake.scanning import Found, stamp_of
from bq_assets.keys import content_key
from bq_assets.readers.dispatch import read_file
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
    scores = rows["score"].drop_null().to_numpy()
    is_dated = "evaluated_at" in rows.column_names and rows["evaluated_at"].null_count == 0
    filled = {name: rows[name].null_count for name in rows.column_names}
    days = pc.min_max(rows["evaluated_at"]).as_py() if "evaluated_at" in rows.column_names else None
    # The gate has not yet seen these scores, so they may be infinite.
    with np.errstate(invalid="ignore", over="ignore"):
        total = scores.sum()
    return Summary(
        outcome=content_key(names, dict(reading.headers), filled, days, total),
        all_fractions=bool(scores.min(initial=0) >= 0 and scores.max(initial=0) <= 1),
        path_date=None if is_dated else date_in_path(path, [*names["model"], *names["benchmark"]]),
    )


def _read(file: Found, options: ReadOptions | None) -> Reading:
    reading = read_file(Path(file.location), options or ReadOptions())
    if options is None and not reading.ignored and file.folder:
        what = f"its path within the folder, {file.within!r}, does not match {file.folder.from_path!r}"
        return Reading(problems=(Problem(HAS_COLUMNS, what, "Correct from_path, or exclude the file."),))
    return reading
