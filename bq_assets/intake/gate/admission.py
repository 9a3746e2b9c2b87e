"""Deciding what becomes of each file: loaded, rejected, duplicate or ignored."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import cache, partial
from pathlib import Path

import pyarrow as pa

from bq_assets.config.settings import Settings
from bq_assets.grouping import grouped
from bq_assets.intake.catalog.entries import Catalog
from bq_assets.intake.catalog.roster import build_roster
from bq_assets.intake.discovery.contents import companion_files
from bq_assets.intake.discovery.files import Found
from bq_assets.intake.gate.breaches import OWN_RULE, Breach, Label
from bq_assets.intake.gate.changed_files import Examined, Examiner, Touched
from bq_assets.intake.gate.inspection import Inspection, Summary, summarise
from bq_assets.intake.gate.limits import Census
from bq_assets.intake.gate.rules import Gate
from bq_assets.intake.gate.suites.checking import OwnSuites
from bq_assets.intake.gate.suites.files import SuiteFile
from bq_assets.intake.ledger.arrivals import Arrivals, is_in_future
from bq_assets.intake.ledger.facts import Holding, counted, to_facts
from bq_assets.intake.ledger.known_rows import KnownRows
from bq_assets.intake.ledger.recognition import Arrival, unpacked_name
from bq_assets.intake.ledger.versions import DropVersion, Ledger
from bq_assets.intake.ledger.withdrawals import withdraw_command
from bq_assets.readers.path_dates import ISO_DATE
from bq_assets.readers.rows import Problem
from bq_assets.wording import count, listing, storable
from bq_assets.workers import Workers

# The gate has a fixed cost for each call, so small files go through it together.
BATCH_ROWS = 500_000
Accepted = list[tuple[DropVersion, pa.Table]]


@dataclass
class Admission:
    """One pass over a folder. It updates the ledger, and yields the facts of accepted drops."""

    ledger: Ledger
    settings: Settings
    catalog: Catalog
    gate: Gate
    now: datetime
    on_file: Callable[[str], None] = lambda path: None
    # Whether a samples file, named alone, brings in the log that it belongs to.
    follows_parts: bool = False
    warnings: list[str] = field(default_factory=list)
    # Without them, files are read one by one in this thread.
    workers: Workers | None = None
    # What the ledger's drops hold.
    holdings: Sequence[Holding] = ()
    # The user's own, which a drop meets once it has passed the gate.
    suites: Sequence[SuiteFile] = ()

    def __post_init__(self) -> None:
        self.revision = self.ledger.revision + 1
        self.score_headers: dict[str, str | None] = {}
        self.unused_columns: dict[str, Mapping[str, str]] = {}
        # By path, for every file that this pass has checked.
        self.breaches: dict[str, list[Breach]] = {}
        self._own_suites = OwnSuites(self.suites)
        self._bounds = cache(lambda name: self.catalog.benchmark(name).bounds)
        counting = list(counted(self.holdings, self.ledger.counting_versions()))
        self._census = Census(counting)
        self._known = KnownRows(self.ledger, self.holdings)
        self._arrivals = Arrivals(self.ledger, self._known, self.revision, self.now, self.warnings)
        self._ahead = [h for h in counting if self._is_ahead(self.ledger.versions[h.drop_id])]
        self._returned: set[str] = set()
        # The note and the path of each ignored file that seems to hold results.
        self._passed_over: list[tuple[str, str]] = []
        self._rejected_before = grouped(
            (key, each)
            for each in self.ledger.latest().values()
            if each.status == "rejected"
            for key in (each.digest, unpacked_name(each.path))
        )
        self.examiner = Examiner(
            self.ledger, self.settings, self.catalog, self.on_file, self.warnings, self.suites
        )

    def admit_files(self, files: Sequence[Found]) -> Iterator[Accepted]:
        """Record what becomes of each file that is new or changed, and yield the accepted drops in batches.

        Files that are missing from the list are marked as absent.
        """
        files = self.examiner.with_members(files)
        present = {file.path for file in files}
        for version in self.ledger.latest().values():
            if version.is_present != (version.path in present):
                self.ledger.put(replace(version, is_present=not version.is_present))
                self._returned.add(version.path)
        self._arrivals.note_comings_and_goings(self._returned)
        yield from self.admit_some(files)
        self._warn_of_the_future(self.ledger.versions.values())

    def admit_some(self, files: Sequence[Found]) -> Iterator[Accepted]:
        """As `admit_files`, for some of the folder's files. The others stay as they are."""
        files = sorted(files, key=self._turn)
        yield from self._admit_in_batches(files)
        yield from self._admit_in_batches(self.examiner.schedule_rereads(files))
        if self.follows_parts:
            yield from self._admit_in_batches(self.examiner.main_files(files))
        self.examiner.close()
        self.warnings += self.cautions()

    def _turn(self, file: Found) -> tuple[bool, bool, str]:
        """Return a file's place in the order of reading. Of two files with the same rows, the later is the copy."""
        last = self.ledger.last_accepted(file.path)
        return not (last and last.status == "loaded"), not ISO_DATE.search(file.path), file.path

    def _admit_in_batches(self, files: Sequence[Found]) -> Iterator[Accepted]:
        batch: list[Examined] = []
        n_rows, by_path = 0, {file.path: file for file in files}
        for examined in self.examiner.examine(files, self.workers):
            if isinstance(examined, Touched):
                version = self.ledger.versions[examined.version_id]
                lacks = _lacks_companions(by_path[version.path], version)
                self.ledger.put(replace(version, stamp=examined.stamp, lacks_companions=lacks))
                continue
            batch.append(examined)
            n_rows += len(examined.reading.rows or ())
            if n_rows >= BATCH_ROWS:
                self._check(batch)
                yield self._accepted()
                batch, n_rows = [], 0
        if accepted := self.admit(batch):
            yield accepted

    def admit(self, batch: Sequence[Examined]) -> Accepted:
        """Check a batch of readings, record each in the ledger, and return those that add facts."""
        if batch:
            self._check(batch)
        self._arrivals.settle()
        self.warnings += [
            f"{listing(paths, 2)}: {note}" for note, paths in grouped(self._passed_over).items()
        ]
        self._passed_over.clear()
        return self._accepted()

    def _check(self, batch: Sequence[Examined]) -> None:
        readings = [each.reading for each in batch]
        problems = self.gate(readings, self._bounds)
        for examined, own in zip(batch, problems, strict=True):
            own = own or list(self._own_suites.breaches(examined.reading))
            self.breaches[examined.file.path] = [each for each in own if isinstance(each, Breach)]
            self._record(
                examined, [each for each in own if not isinstance(each, Breach) or each.unmet.label.rejects]
            )

    def has_unproven_copy(self) -> bool:
        """Whether a log with some of another's files was taken for its copy, though only their ends were hashed.

        It has fewer rows, so they cannot show an edit as those of a whole copy do.
        """
        versions = self.ledger.versions.values()
        return self.examiner.skims_parts and any(
            each.lacks_companions and each.companion_digests for each in versions
        )

    def cautions(self) -> list[str]:
        """Return a warning for each expectation below critical that files of this pass have not met."""
        unmet: dict[Label, list[str]] = grouped(
            (each.unmet.label, storable(each.describe(path)))
            for path, own in self.breaches.items()
            for each in own
            if not each.unmet.label.rejects
        )
        return [
            f"{first} It is not met by {count(len(others), 'other drop')} either." if others else first
            for first, *others in unmet.values()
        ]

    def _accepted(self) -> Accepted:
        """Return the versions that have added rows since the last call, with their facts."""
        added = self._arrivals.take_added()
        self._warn_of_the_future(version for version, _ in added)
        self.warnings += [
            f"{version.path} is dated {version.seen_at:%Y-%m-%d %H:%M} UTC, so that it follows an earlier "
            "load of the same models. The clock has gone back since: check it."
            for version, _ in added
            if version.seen_at > self.now
        ]
        return [(version, to_facts(rows, version)) for version, rows in added]

    def _record(self, examined: Examined, problems: list[Problem]) -> None:
        """Record a checked file that gives no new rows, and hand any other to the arrivals."""
        file, reading, seen, plan = examined.file, examined.reading, examined.inspection, examined.plan
        last = self.ledger.last_of(file.path)
        unchanged = last if last and last.has_bytes(seen.digest, seen.companion_digests) else None
        if last and (withdrawn := self._still_withdrawn(file.path, seen)):
            self.ledger.put(replace(withdrawn, id=last.id, stamp=seen.stamp, added_in=None, removed_in=None))
            return
        # A file that was unreadable, went away and is unreadable again gets a new version, so that it is
        # reported again.
        fails_again = not seen.digest and file.path in self._returned
        self._returned.discard(file.path)
        is_retry = unchanged and unchanged.status in ("rejected", "ignored") and not fails_again
        summary = None
        if reading.rows is not None and not problems:
            summary = seen.summary or summarise(file.path, reading, reading.rows)
        too_many_names = summary and self._census.add(summary.models, summary.benchmarks)
        is_transient = too_many_names or any(problem.is_transient for problem in problems)
        problems = [too_many_names] if too_many_names else problems
        version = DropVersion(
            id=unchanged.id if unchanged and is_retry else self.ledger.next_id,
            path=file.path,
            status="ignored",
            digest=seen.digest,
            stamp=seen.stamp,
            seen_at=self.now,
            judged_under="" if is_transient else plan.gate_cache_key,
            companions=tuple(map(storable, reading.companions)),
            companion_digests=seen.companion_digests,
            reason=reading.ignored and storable(reading.ignored),
        )
        if problems:
            messages = tuple((problem.rule, storable(problem.describe(file.path))) for problem in problems)
            reason = "\n".join(message for _, message in messages)
            if problems[0].rule == OWN_RULE and (loaded := self._loaded_from(seen)):
                reason += (
                    "\nIts results were loaded before, and still count. "
                    f"To take them out, run `{withdraw_command(loaded.path)}`."
                )
            version = replace(version, status="rejected", reason=reason, problems=messages)
            self.ledger.put(replace(version, content_id=self._rejected_elsewhere(version)))
            return
        if reading.rows is None or summary is None:
            self._passed_over += [(note, file.path) for note in reading.notes]
            if reading.companions or reading.is_absorbed:
                earlier = map(self.ledger.versions.__getitem__, seen.continues)
                alone = [each.id for each in earlier if reading.is_absorbed or not each.companions]
                self._arrivals.remove(alone, "It was read alone, before the rest of its log had arrived.")
            self.ledger.put(version)
            return
        version = replace(
            version,
            status="loaded",
            n_rows=reading.rows.num_rows,
            outline=summary.outline,
            last_date=summary.last_date,
            has_undated_rows=summary.has_undated_rows,
            outcome=summary.outcome,
            all_fractions=summary.all_fractions,
            path_date=summary.path_date,
            judged_under=plan.read_cache_key,
            reason=storable(" ".join(reading.notes)) or None,
            assumptions=reading.assumptions,
        )
        if unchanged and unchanged.is_read_like(version) and not self.ledger.is_orphan(unchanged):
            checked = replace(
                unchanged.described_like(version), stamp=seen.stamp, judged_under=plan.read_cache_key
            )
            self.ledger.put(replace(checked, assumptions=reading.assumptions))
            return
        self.score_headers[file.path] = reading.headers.get("score")
        self.unused_columns[file.path] = reading.unused_columns
        version = self._dated_after_earlier_loads(version, summary)
        again = partial(self.examiner.read_again, file)
        self._arrivals.add(Arrival(version, reading.rows, reading.notes, seen.continues, again))

    def _loaded_from(self, seen: Inspection) -> DropVersion | None:
        """Return the loaded version that has the rows of these very bytes, at whatever path, or None."""
        same = self.ledger.having("digest", seen.digest)
        originals = (self.ledger.versions[each.duplicate_of or each.id] for each in same)
        return next((each for each in originals if each.status == "loaded"), None)

    def _rejected_elsewhere(self, version: DropVersion) -> int | None:
        """Return the content of a rejected file that this one is a moved, copied or packed form of, or None."""

        def faults(each: DropVersion) -> list[str]:
            return [message.removeprefix(each.path) for _, message in each.problems]

        same = (
            other.content
            for other in self._rejected_before.get(unpacked_name(version.path), [])
            + self._rejected_before.get(version.digest, [])
            if other.path != version.path and other.was_read and faults(other) == faults(version)
            # Files of one name often have one fault, so a namesake counts only if it has gone.
            if other.digest == version.digest or not self.ledger.of_path(other.path)[-1].is_present
        )
        return next(same, None)

    def _still_withdrawn(self, path: str, seen: Inspection) -> DropVersion | None:
        """Return the withdrawn version whose bytes a file still has after a time of being unreadable, or None."""
        *before, last = self.ledger.of_path(path)
        if before and last.status == "rejected" and not (last.was_read and last.judged_under):
            was = before[-1]
            if was.status == "withdrawn" and was.has_bytes(seen.digest, seen.companion_digests):
                return was
        return None

    def _is_ahead(self, version: DropVersion) -> bool:
        """Whether a version is dated by its load time, and that time is not before now."""
        return version.path_date is None and version.seen_at >= self.now

    def _dated_after_earlier_loads(self, version: DropVersion, summary: Summary) -> DropVersion:
        """Return the version, dated after earlier loads of the same models and benchmarks if the clock has
        gone back.

        Other loads do not move it, so a clock that was once years ahead leaves other results their true
        dates.
        """
        if not self._ahead or version.path_date:
            return version
        benchmarks = {self.catalog.benchmark(name).name for name in summary.benchmarks}
        rivals = [h for h in self._ahead if self.catalog.benchmark(h.benchmark).name in benchmarks]
        names = build_roster({*summary.models}.union(*(h.models for h in rivals)), self.catalog).canonical
        own = {names.get(model, model) for model in summary.models}
        times = [
            self.ledger.versions[rival.drop_id].seen_at
            for rival in rivals
            if any(names.get(model, model) in own for model in rival.models)
        ]
        return replace(version, seen_at=max(times) + timedelta(microseconds=1)) if times else version

    def _warn_of_the_future(self, versions: Iterable[DropVersion]) -> None:
        """Warn of each loaded version that is dated after tomorrow, unless this pass has done so."""
        for version in versions:
            if version.status == "loaded" and is_in_future(version, self.now):
                warning = (
                    f"{version.path} is dated {version.last_date:%Y-%m-%d}, which is in the future, so no real run "
                    "can replace its results. Correct the date in the file or in its path, or withdraw it."
                )
                self.warnings += [] if warning in self.warnings else [warning]


def _lacks_companions(file: Found, version: DropVersion) -> bool:
    """Whether a log on this machine has fewer files than the version was read from."""
    if not (version.companion_digests and Path(file.location).is_file()):
        return False
    return len(companion_files(file, version.companions)) < len(version.companion_digests)
