"""Deciding what becomes of each file: loaded, rejected, duplicate or ignored."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

import pyarrow as pa

from bq_assets.intake.catalog import Catalog
from bq_assets.intake.facts import distinct, to_facts
from bq_assets.intake.ledger import DropVersion, Ledger
from bq_assets.intake.path_dates import ISO_DATE, date_in_path
from bq_assets.intake.rules import Gate
from bq_assets.intake.scanning import Found, stamp_of
from bq_assets.keys import content_key
from bq_assets.readers.dispatch import read_file
from bq_assets.readers.rows import Problem, Reading
from bq_assets.settings import Settings
from bq_assets.version import __version__

# The gate has a fixed cost for each call, so small files go through it together.
BATCH_ROWS = 500_000


@dataclass(frozen=True)
class Examined:
    file: Found
    digest: str
    reading: Reading


@dataclass
class Admission:
    """One pass over a folder. It updates the ledger, and yields the facts of accepted drops."""

    ledger: Ledger
    settings: Settings
    catalog: Catalog
    gate: Gate
    now: datetime
    on_file: Callable[[str], None] = lambda path: None
    warnings: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.revision = self.ledger.revision + 1
        scales = [(e.name, e.aliases, e.bounds) for e in self.catalog.benchmarks if e.bounds]
        self.rules_key = content_key(__version__, self.settings.columns.model_dump(), scales)

    def admit_files(self, files: Sequence[Found]) -> Iterator[list[tuple[DropVersion, pa.Table]]]:
        present = {file.path for file in files}
        for version in self.ledger.latest().values():
            self.ledger.put(replace(version, is_present=version.path in present))
        batch: list[Examined] = []
        n_rows = 0
        # Dated paths go first, so that of two copies the undated one is the duplicate.
        for file in sorted(files, key=lambda file: (not ISO_DATE.search(file.path), file.path)):
            if examined := self._examine(file):
                batch.append(examined)
                n_rows += len(examined.reading.rows or ())
            if n_rows >= BATCH_ROWS:
                yield self.admit(batch)
                batch, n_rows = [], 0
        if batch:
            yield self.admit(batch)

    def admit(self, batch: Sequence[Examined]) -> list[tuple[DropVersion, pa.Table]]:
        verdicts = self.gate(
            [each.reading for each in batch], lambda name: self.catalog.benchmark(name).bounds
        )
        judged = [self._judge(each, problems) for each, problems in zip(batch, verdicts, strict=True)]
        return [(version, facts) for version, facts in judged if facts is not None]

    def _examine(self, file: Found) -> Examined | None:
        """The parsed file, unless its last verdict still stands."""
        last = next(reversed(self.ledger.of_path(file.path)), None)
        settled = last and (last.status not in ("rejected", "ignored") or last.judged_under == self.rules_key)
        if last and settled and last.stamp == file.stamp and last.digest:
            return None
        digest = _digest(file)
        if last and settled and digest and last.digest == digest:
            self.ledger.put(replace(last, stamp=file.stamp))
            return None
        self.on_file(file.path)
        reading = read_file(Path(file.location), self.settings.columns)
        if digest and stamp_of(file.location) != file.stamp:
            self.warnings.append(f"{file.path} changed while it was being read. The next run will load it.")
            return None
        return Examined(file, digest, reading)

    def _judge(self, examined: Examined, problems: list[Problem]) -> tuple[DropVersion, pa.Table | None]:
        file, reading = examined.file, examined.reading
        earlier = self.ledger.of_path(file.path)
        is_retry = earlier and earlier[-1].digest == examined.digest
        version = DropVersion(
            id=earlier[-1].id if is_retry else self.ledger.next_id,
            path=file.path,
            status="ignored",
            digest=examined.digest,
            stamp=file.stamp,
            seen_at=self.now,
            judged_under=self.rules_key,
            reason=reading.ignored,
        )
        if problems:
            messages = tuple((problem.rule, problem.describe(file.path)) for problem in problems)
            reason = "\n".join(message for _, message in messages)
            return self.ledger.put(
                replace(version, status="rejected", reason=reason, problems=messages)
            ), None
        if reading.rows is None:
            return self.ledger.put(version), None
        self.warnings += [f"{file.path}: {note}" for note in reading.notes]
        version = replace(
            version,
            status="loaded",
            n_rows=reading.rows.num_rows,
            reason=" ".join(reading.notes) or None,
            path_date=_path_date(file.path, reading.rows),
        )
        restated = [each for each in earlier if each.added_in and not each.removed_in]
        if original := self._original_of(version):
            reason = f"The same bytes as {original.path}."
            version = replace(version, status="duplicate", reason=reason, duplicate_of=original.id)
            if not restated:
                return self.ledger.put(version), None
        for each in restated:
            reason = "The file changed. Pairs of model and benchmark that it no longer holds still stand."
            self.ledger.put(replace(each, status="superseded", reason=reason))
        version = self.ledger.put(replace(version, added_in=self.revision))
        return version, to_facts(reading.rows, version)

    def _original_of(self, version: DropVersion) -> DropVersion | None:
        for other in self.ledger.with_digest(version.digest):
            is_standing = other.added_in and not other.removed_in and other.duplicate_of is None
            if is_standing and other.path != version.path and version.path_date in (None, other.path_date):
                return other
        return None


def _digest(file: Found) -> str:
    """Empty where the file cannot be read; its reader then says why."""
    try:
        with Path(file.location).open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    except OSError:
        return ""


def _path_date(path: str, rows: pa.Table) -> datetime | None:
    if "evaluated_at" in rows.column_names and rows["evaluated_at"].null_count == 0:
        return None
    return date_in_path(path, [*distinct(rows["model"]), *distinct(rows["benchmark"])])
