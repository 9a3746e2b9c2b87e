"""Comparing the rows of a file with those of the versions that were loaded before it."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from enum import IntEnum
from functools import cached_property

import numpy as np
import pyarrow as pa

from bq_assets.grouping import grouped
from bq_assets.intake.ledger.facts import (
    Holding,
    coded,
    distinct,
    is_among,
    joined,
    numbers,
    to_micros,
    with_benchmark,
)
from bq_assets.intake.ledger.row_hashes import (
    content_digest,
    filled_columns,
    last_own_date,
    outline,
    row_hashes,
)
from bq_assets.intake.ledger.versions import DropVersion, Ledger
from bq_assets.intake.results.precedence import group_ids
from bq_assets.readers.arrays import from_numpy, to_numpy, whole
from bq_assets.readers.rows import INSTANT, public_columns

# A model's results on a benchmark: the benchmark and the model, as written.
Pair = tuple[str, str]
# The columns that say which result a row gives.
RESULT = ("benchmark", "model", "item", "subject", "setup", "repeat", "evaluated_at")
# Rows that this pass has loaded stay at hand up to this many. The others are read again if they are needed.
KEPT_ROWS = 500_000


class Likeness(IntEnum):
    """How a file's rows compare with those of a version. The date in the path is left aside."""

    OTHER = 0
    # The same bytes under other names, as when the path gives the model.
    RENAMED = 1
    # The same bytes read otherwise, or the same rows with more columns.
    REREAD = 2
    SAME = 3


def pairs_in(rows: pa.Table) -> set[Pair]:
    """Return the pairs of benchmark and model that the rows hold."""
    (benchmark, benchmarks), (model, models) = coded(rows, "benchmark"), coded(rows, "model")
    if len(benchmarks) == 1:
        return {(benchmarks[0], name) for name in distinct(rows, "model")}
    keys = group_ids(benchmark.astype(np.int64) * len(models) + model)[0]
    return {(benchmarks[key // len(models)], models[key % len(models)]) for key in keys.tolist()}


def is_in_whole_zip(new: DropVersion, old: DropVersion) -> bool:
    """Whether a file is the member of a zip, and a version is a zip that release 0.1 loaded as one drop.

    Such a version gives way to all its members together, so no one of them is its copy or its edit.
    """
    return ".zip/" in new.path.lower() and old.path.lower().endswith(".zip") and old.status != "withdrawn"


class KnownRows:
    """The rows of the ledger's versions. They are fetched only when a file may be a copy or an edit of one."""

    def __init__(self, ledger: Ledger, holdings: Sequence[Holding]) -> None:
        self._ledger = ledger
        self._holdings = grouped((holding.drop_id, holding) for holding in holdings)
        self._recent: dict[int, Callable[[], pa.Table | None]] = {}
        self._n_kept = 0
        # By id, the columns that a version fills and the digest of its rows.
        self._digests: dict[int, tuple[frozenset[str], int]] = {}

    def add(self, id_: int, rows: pa.Table, read_again: Callable[[], pa.Table | None]) -> None:
        """Note the rows of a version that this pass has loaded, and which may not be stored yet."""
        self._n_kept += len(rows)
        self._recent[id_] = (lambda: rows) if self._n_kept <= KEPT_ROWS else read_again

    def pairs(self, version: DropVersion) -> set[Pair]:
        """Return the pairs of benchmark and model that a version holds."""
        if version.id in self._recent and (rows := self.rows(version)) is not None:
            return pairs_in(rows)
        return {
            (each.benchmark, model) for each in self._holdings.get(version.id, ()) for model in each.models
        }

    def rows(self, version: DropVersion) -> pa.Table | None:
        """Return a version's rows as they were read, or None if they are not to be had."""
        if version.id in self._recent:
            rows = self._recent[version.id]()
            return None if rows is None else public_columns(rows)
        if not (self._ledger.facts_of and version.id in self._holdings):
            return None
        names = [holding.benchmark for holding in self._holdings[version.id]]
        parts = [_as_read(self._ledger.facts_of([name], [version.id]), name, version) for name in names]
        return joined(parts).unify_dictionaries()

    def candidates(self, new: DropVersion) -> list[DropVersion]:
        """Return the versions that may have the same bytes or rows as a new one, oldest first."""
        for id_ in self._without_outline.pop(new.n_rows, ()):
            self._describe(self._ledger.versions[id_])
        alike = [*self._ledger.having("digest", new.digest), *self._ledger.having("outline", new.outline)]
        originals = {each.duplicate_of or each.id for each in alike if each.outline == new.outline}
        originals |= {each.id for each in alike if not each.duplicate_of}
        versions = map(self._ledger.versions.__getitem__, sorted(originals))
        return [
            each
            for each in versions
            if each.added_in and not (each.replaced_by or is_in_whole_zip(new, each))
        ]

    def likeness(self, new: DropVersion, rows: pa.Table, old: DropVersion) -> Likeness:
        """Return how the rows of a new version compare with those of one of its candidates."""
        if old.has_bytes(new.digest, new.companion_digests):
            # A log whose samples were cleaned away is still that log.
            is_pruned = len(new.companion_digests) < len(old.companion_digests) and new.n_rows < old.n_rows
            if new.is_read_like(old) or is_pruned:
                return Likeness.SAME
            if pairs_in(rows) != self.pairs(old):
                return Likeness.RENAMED
            return max(Likeness.REREAD, self._by_rows(rows, old))
        return self._by_rows(rows, old)

    def share_kept(self, rows: pa.Table, old: DropVersion, columns: Collection[str]) -> float:
        """Return the share of a version's rows that the new rows have too, by these columns.

        Only the pairs of benchmark and model that both hold are looked at.
        """
        if (before := self.rows(old)) is None:
            return 0
        shared = np.isin(row_hashes(before, RESULT[:2]), row_hashes(rows, RESULT[:2]))
        kept = np.isin(row_hashes(before, columns)[shared], row_hashes(rows, columns))
        return float(kept.sum() / max(len(kept), 1))

    def changed_pairs(self, rows: pa.Table, old: DropVersion, pairs: set[Pair]) -> Iterator[Pair]:
        """Yield those of the pairs for which the rows have other results than a version had."""
        before = self.rows(old)
        for pair in sorted(pairs & pairs_in(rows)):
            if before is None or _digest_of_pair(before, pair) != _digest_of_pair(rows, pair):
                yield pair

    def _by_rows(self, rows: pa.Table, old: DropVersion) -> Likeness:
        if old.id not in self._digests:
            if (before := self.rows(old)) is None:
                return Likeness.OTHER
            self._digests[old.id] = filled_columns(before), content_digest(before, before.column_names)
        columns, digest = self._digests[old.id]
        if content_digest(rows, columns) != digest:
            return Likeness.OTHER
        added = filled_columns(public_columns(rows)) - columns
        if added & {*RESULT}:
            return Likeness.OTHER
        return Likeness.REREAD if added and content_digest(rows, columns | added) != digest else Likeness.SAME

    @cached_property
    def _without_outline(self) -> dict[int, list[int]]:
        """By their number of rows, the ids of the stored versions that have no outline."""
        ids: dict[int, list[int]] = defaultdict(list)
        for version in map(self._ledger.versions.__getitem__, self._holdings):
            ids[version.n_rows] += [] if version.outline else [version.id]
        return ids

    def _describe(self, version: DropVersion) -> None:
        """Give a version of release 0.1 its outline and dates, from its stored facts."""
        if version.outline or (rows := self.rows(version)) is None:
            return
        models, benchmarks = (sorted(distinct(rows, name)) for name in ("model", "benchmark"))
        scores, last = to_numpy(whole(rows["score"]).drop_null(), np.float64), last_own_date(rows)
        same = replace(
            version,
            outline=outline(len(rows), models, benchmarks, scores, last),
            last_date=last,
            has_undated_rows=rows["evaluated_at"].null_count > 0,
        )
        self._ledger.put(version.described_like(same))


def _as_read(facts: pa.Table, benchmark: str, version: DropVersion) -> pa.Table:
    """Return one benchmark's stored facts as rows: with their benchmark, and with no dates but their own."""
    dates, is_own = numbers(facts, "dated_at", np.int64), ~numbers(facts, "undated", np.bool_)
    if version.path_date:
        is_own &= dates != to_micros(version.path_date)
    rows = with_benchmark(facts.drop_columns(["drop_id", "dated_at", "undated"]), benchmark)
    return rows.append_column("evaluated_at", from_numpy(dates, is_own).view(INSTANT))


def _digest_of_pair(rows: pa.Table, pair: Pair) -> int:
    own = is_among(rows, "benchmark", pair[:1]) & is_among(rows, "model", pair[1:])
    return content_digest(rows.filter(from_numpy(own)), (*RESULT, "score"))
