"""The record of every version of every file."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal, NamedTuple, get_args

import pyarrow as pa

from bq_assets.assumptions import Assumption

DropStatus = Literal["loaded", "rejected", "duplicate", "superseded", "withdrawn", "ignored"]
# The fields by which the ledger finds versions.
Indexed = Literal["digest", "outline", "file", "content"]
# Gives the stored facts of some benchmarks, by their names as written, from some versions.
FactsOf = Callable[[Sequence[str], Sequence[int]], pa.Table]


class WithdrawnPart(NamedTuple):
    """One model's results on one benchmark, by their names as written, that count no more from a revision on."""

    benchmark: str
    model: str
    revision: int


@dataclass(frozen=True)
class DropVersion:
    """One state of one file, and what became of it.

    Its fields are stored in the warehouse under these names.
    """

    id: int
    path: str
    status: DropStatus
    digest: str
    stamp: str
    seen_at: datetime
    # The cache key of the settings that it was checked under. Empty if every run is to try it again.
    judged_under: str
    n_rows: int = 0
    reason: str | None = None
    # (rule, message) for each problem of a rejected drop.
    problems: tuple[tuple[str, str], ...] = ()
    # Tells apart two readings of the same bytes, as under two settings.
    outcome: str | None = None
    # Every score in the file lies within 0 to 1.
    all_fractions: bool = False
    # For a log of several files: the patterns that find the others, and their digests.
    companions: tuple[str, ...] = ()
    companion_digests: tuple[str, ...] = ()
    path_date: datetime | None = None
    duplicate_of: int | None = None
    is_present: bool = True
    # Its rows count from the first of these revisions of the ledger, up to the second.
    added_in: int | None = None
    removed_in: int | None = None
    # What its reader inferred.
    assumptions: tuple[Assumption, ...] = ()
    # The id of the first version of the same file, wherever that was. The versions of a file restate one another.
    file_id: int | None = None
    # The id of the first version that had the same rows, or was rejected for the same faults, at any path.
    content_id: int | None = None
    # Equal in all versions with the same rows, and in few others. Release 0.1 stored none.
    outline: str | None = None
    # The latest date that its rows or its path give, and whether some rows have none.
    last_date: datetime | None = None
    has_undated_rows: bool = False
    # The version that took its place whole, by reading the same rows otherwise or giving them another date.
    replaced_by: int | None = None
    withdrawn_parts: tuple[WithdrawnPart, ...] = ()
    # Some files of the log have been cleaned away, so the folder no longer holds all its rows.
    lacks_companions: bool = False

    @property
    def file(self) -> int:
        return self.file_id or self.id

    @property
    def content(self) -> int:
        return self.content_id or self.id

    @property
    def is_overwritten(self) -> bool:
        """Whether it is a copy whose rows are stored only to restate those of the file that it overwrote."""
        return self.status == "duplicate" and self.added_in is not None

    @property
    def withdrawn_pairs(self) -> set[tuple[str, str]]:
        """The pairs of benchmark and model that are withdrawn from it."""
        return {(part.benchmark, part.model) for part in self.withdrawn_parts}

    @property
    def short_reason(self) -> str:
        """Why it was rejected, in one line: its first problem, and whatever the reason adds to its problems."""
        messages = [message for _, message in self.problems]
        _, _, added = (self.reason or "").rpartition(messages[-1])
        return " ".join([messages[0], *added.split("\n")[1:]])

    @property
    def was_read(self) -> bool:
        """Whether the file and all its companions could be opened and hashed."""
        return bool(self.digest) and all(self.companion_digests)

    def is_read_like(self, other: "DropVersion") -> bool:
        """Whether the two have one outcome. Release 0.1 stored only the part before the colon."""
        ours, theirs = sorted([self.outcome or "", other.outcome or ""], key=len)
        return ours in (theirs, theirs.partition(":")[0])

    def has_bytes(self, digest: str, companion_digests: tuple[str, ...]) -> bool:
        """Whether these digests show the same content.

        A companion that is gone is no change, since deleting a file removes no results.
        """
        return digest == self.digest and set(companion_digests) <= set(self.companion_digests)

    def counts_in(self, revision: int) -> bool:
        """Whether its rows count in this revision of the ledger."""
        return self.added_in is not None and self.added_in <= revision < (self.removed_in or revision + 1)

    def described_like(self, same: "DropVersion") -> "DropVersion":
        """Return it with the outline and dates of a version with the same rows, if release 0.1 stored it without."""
        if self.outline:
            return self
        last_date = max(filter(None, [self.last_date, same.last_date]), default=None)
        is_undated = same.has_undated_rows and not self.path_date
        return replace(self, outline=same.outline, last_date=last_date, has_undated_rows=is_undated)

    def without(self, pairs: Iterable[tuple[str, str]], revision: int) -> "DropVersion":
        """Return it with these pairs of benchmark and model withdrawn from this revision on."""
        parts = (WithdrawnPart(*pair, revision) for pair in sorted({*pairs} - self.withdrawn_pairs))
        return replace(self, withdrawn_parts=(*self.withdrawn_parts, *parts))


class Ledger:
    """Every version of every file, in memory, with the ids of those that have yet to be stored.

    `facts_of` reads the versions' rows from the warehouse, for as long as that is open.
    """

    def __init__(self, versions: Iterable[DropVersion] = (), facts_of: FactsOf | None = None) -> None:
        self.versions: dict[int, DropVersion] = {}
        self.facts_of = facts_of
        self._ids_by_path: dict[str, list[int]] = defaultdict(list)
        self._ids_by_value: dict[tuple[str, object], set[int]] = defaultdict(set)
        # Ids that are new or altered since they were last stored.
        self.unsaved: set[int] = set()
        for version in versions:
            self.put(version)
        self.unsaved.clear()

    def put(self, version: DropVersion) -> DropVersion:
        """Add a version, or replace the one with its id, and return it."""
        if version.id not in self.versions:
            self._ids_by_path[version.path].append(version.id)
        for name in get_args(Indexed):
            self._ids_by_value[name, getattr(version, name)].add(version.id)
        if self.versions.get(version.id) != version:
            self.unsaved.add(version.id)
        self.versions[version.id] = version
        return version

    @property
    def next_id(self) -> int:
        return len(self.versions) + 1

    @property
    def revision(self) -> int:
        """A number that rises whenever rows are added or withdrawn. Unlike the clock, it never goes back."""
        versions = self.versions.values()
        whole = (max(version.added_in or 0, version.removed_in or 0) for version in versions)
        return max([0, *whole, *(part.revision for version in versions for part in version.withdrawn_parts)])

    def having(self, name: Indexed, value: object) -> list[DropVersion]:
        """Return the versions in which a field has this value, oldest first."""
        ever = map(self.versions.__getitem__, sorted(self._ids_by_value.get((name, value), ())))
        return [version for version in ever if getattr(version, name) == value]

    def of_path(self, path: str) -> list[DropVersion]:
        """Return the versions that were found at a path, oldest first."""
        return [self.versions[id_] for id_ in self._ids_by_path.get(path, [])]

    def last_of(self, path: str) -> DropVersion | None:
        """Return the newest version at a path, or None."""
        return next(reversed(self.of_path(path)), None)

    def last_accepted(self, path: str) -> DropVersion | None:
        """Return the newest version at a path that passed the gate, or None."""
        return next((version for version in reversed(self.of_path(path)) if version.n_rows), None)

    def current_versions(self, path: str) -> list[DropVersion]:
        """Return the versions at a path whose rows count now."""
        return [each for each in self.of_path(path) if each.added_in and not each.removed_in]

    def current_of_file(self, file: int) -> list[DropVersion]:
        """Return a file's versions whose rows count now, at whatever path, oldest first."""
        return [each for each in self.having("file", file) if each.added_in and not each.removed_in]

    def date_sources(self, version: DropVersion) -> list[list[int]]:
        """Return, in groups, the ids of the earlier versions whose dates this one's unchanged rows keep.

        A later group overrides an earlier one. A version with a date in its path has none.
        """
        if version.path_date:
            return []
        earlier = [
            each for each in self.having("file", version.file) if each.id < version.id and each.added_in
        ]
        # A withdrawn version that counts again under a new path has lent its load time.
        revived = [each for each in earlier if each.status == "withdrawn" and each.seen_at == version.seen_at]
        # The oldest comes last and so wins, since later ones may have been half copied.
        replaced = [each for each in reversed(earlier) if each.removed_in == version.added_in]
        current = [each.id for each in earlier if not each.removed_in]
        return [*([each.id] for each in [*revived, *replaced]), *filter(None, [current])]

    def latest(self) -> dict[str, DropVersion]:
        """Return the newest version at each path."""
        return {path: self.versions[ids[-1]] for path, ids in self._ids_by_path.items()}

    def is_orphan(self, version: DropVersion) -> bool:
        """Whether the version that stood for this one no longer does, so that its file must be read again.

        That version was replaced whole; or it was edited, and this file had been overwritten with its rows.
        """
        original = self.versions.get(version.duplicate_of or version.id, version)
        if version.is_overwritten and original.status == "superseded":
            return True
        return version.status in ("duplicate", "superseded") and original.replaced_by is not None

    def rejected(self) -> list[DropVersion]:
        """Return the newest versions of the files that are present and rejected."""
        return [v for v in self.latest().values() if v.status == "rejected" and v.is_present]

    def counting_versions(self, revision: int | None = None) -> dict[int, DropVersion]:
        """Return, by id, the versions whose rows count in a revision, by default the newest.

        Each has only the withdrawn parts of that revision.
        """
        revision = self.revision if revision is None else revision
        # A version that replaced another takes over that one's load time, so that past days keep their
        # results.
        since: dict[tuple[int, int | None], datetime] = {}
        counting = {}
        for version in self.versions.values():
            first = min(version.seen_at, since.get((version.file, version.added_in), version.seen_at))
            if version.removed_in:
                place = version.file, version.removed_in
                since[place] = min(first, since.get(place, first))
            if version.counts_in(revision):
                parts = tuple(part for part in version.withdrawn_parts if part.revision <= revision)
                is_same = (first, parts) == (version.seen_at, version.withdrawn_parts)
                counting[version.id] = (
                    version if is_same else replace(version, seen_at=first, withdrawn_parts=parts)
                )
        return counting
