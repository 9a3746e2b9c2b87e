"""The facts of many drops, held in narrow columns, and handed out one benchmark at a time.

A harness writes a file for each model, so a benchmark's facts lie in hundreds of drops. Each drop is packed once and
whole. A benchmark's part of it is only a range of rows, and texts are looked at when the parts are joined.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import compress, pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from bq_assets.intake.ledger.facts import Holding, coded, kept_columns
from bq_assets.intake.ledger.narrow_columns import Column, stacked
from bq_assets.intake.ledger.row_hashes import checksum_of_texts
from bq_assets.readers.arrays import Positions, used_codes, whole


class _Part(NamedTuple):
    """One benchmark's rows in one drop."""

    drop_id: int
    columns: dict[str, Column]
    rows: slice

    @property
    def n_rows(self) -> int:
        return int(self.rows.stop - self.rows.start)


class PackedFacts:
    """Takes facts drop by drop, and gives them back by benchmark. They take about a tenth of the space."""

    def __init__(self) -> None:
        self.n_rows = self.n_bytes = 0
        self._parts: dict[str, list[_Part]] = defaultdict(list)
        # By checksum. The files of one suite have the same items and questions, which are then held once.
        self._known_texts: dict[int, pa.Array] = {}
        self._last_brief: tuple[list[int], dict[str, Column | None]] = [], {}

    def add(self, drop_id: int, facts: pa.Table) -> list[Holding]:
        """Pack a drop's facts, and return what it holds of each benchmark."""
        codes, names = coded(facts, "benchmark")
        order, ranges = _ranges(codes, len(names))
        columns = {
            name: self._packed(whole(facts[name]), order)
            for name in kept_columns(facts)
            if name != "benchmark"
        }
        self.n_rows += len(facts)
        for code, rows in ranges.items():
            self._parts[names[code]].append(_Part(drop_id, columns, rows))
        models, subjects = (_texts_in(columns.get(name), ranges.values()) for name in ("model", "subject"))
        return [
            Holding(drop_id, names[code], *own) for code, *own in zip(ranges, models, subjects, strict=True)
        ]

    def facts_of(self, benchmarks: Sequence[str], drop_ids: Collection[int]) -> pa.Table:
        """Return these drops' facts of these benchmarks, with only the texts and columns that they use."""
        ids = set(drop_ids)
        parts = [part for name in benchmarks for part in self._parts[name] if part.drop_id in ids]
        sizes = np.array([part.n_rows for part in parts])
        drops, ranges = [part.columns for part in parts], [part.rows for part in parts]
        columns = {
            name: brief.repeated(sizes) if brief else stacked([own.get(name) for own in drops], ranges, sizes)
            for name, brief in self._brief_columns(drops).items()
        }
        facts = pa.table({name: column.to_arrow() for name, column in columns.items()})
        return facts.select(kept_columns(facts))

    def drops_in_groups(self, most_rows: int) -> Iterator[tuple[str, list[int]]]:
        """Yield each benchmark with the ids of its drops, in groups that have at most so many of its rows.

        A drop that has more is a group by itself.
        """
        for name, parts in self._parts.items():
            ids, n_rows = list[int](), 0
            for part in parts:
                if ids and n_rows + part.n_rows > most_rows:
                    yield name, ids
                    ids, n_rows = [], 0
                ids.append(part.drop_id)
                n_rows += part.n_rows
            yield name, ids

    def filled_columns(self) -> dict[tuple[int, str], list[str]]:
        """Return, by drop and benchmark, the columns in which those rows hold anything."""
        return {
            (drop_id, benchmark): [
                name for name, own in columns.items() if own.valid is None or own.valid[rows].any()
            ]
            for benchmark, parts in self._parts.items()
            for drop_id, columns, rows in parts
        }

    def _brief_columns(self, drops: Sequence[dict[str, Column]]) -> dict[str, Column | None]:
        """Return each column that any of these drops has, with a row for each drop. It is None if it varies in one.

        Most columns of a model's file, such as its name and its date, have one value. The next benchmark is usually
        in the same drops, so the answer is kept.
        """
        if (key := list(map(id, drops))) != self._last_brief[0]:
            ranges, sizes, brief = [slice(1)] * len(drops), np.ones(len(drops), np.int64), {}
            for name in dict.fromkeys(name for own in drops for name in own):
                pieces = [own.get(name) for own in drops]
                varies = any(piece and not piece.is_constant for piece in pieces)
                brief[name] = None if varies else stacked(pieces, ranges, sizes)
            self._last_brief = key, brief
        return self._last_brief[1]

    def _packed(self, array: pa.Array, order: Positions | slice) -> Column:
        column = Column.narrow(array, order)
        self.n_bytes += column.values.nbytes + (0 if column.valid is None else column.valid.nbytes)
        return column if column.texts is None else column._replace(texts=self._held_once(column.texts))

    def _held_once(self, texts: pa.Array) -> pa.Array:
        key = checksum_of_texts(texts)
        if (known := self._known_texts.get(key)) is not None and known.equals(texts):
            return known
        self._known_texts[key] = texts
        self.n_bytes += texts.nbytes
        return texts


def by_benchmark(drop_id: int, facts: pa.Table) -> Iterator[tuple[str, pa.Table]]:
    """Yield each benchmark of one drop with its facts."""
    packed = PackedFacts()
    for holding in packed.add(drop_id, facts):
        yield holding.benchmark, packed.facts_of([holding.benchmark], [drop_id])


def _ranges(codes: NDArray[np.int32], n_codes: int) -> tuple[Positions | slice, dict[int, slice]]:
    """Return an order of the rows that puts equal codes together, and each code's range in it. The sort is stable."""
    order: Positions | slice = slice(None)
    ends = np.flatnonzero(codes[1:] != codes[:-1]) if n_codes > 1 else np.empty(0, np.intp)
    if len(ends) >= n_codes or len(np.unique(codes[[0, *(ends + 1)]])) <= len(ends):
        order = np.argsort(codes.astype(np.min_scalar_type(n_codes)), kind="stable")
        codes = codes[order]
        ends = np.flatnonzero(codes[1:] != codes[:-1])
    starts = [0, *(ends + 1).tolist()]
    ranges = (slice(*pair) for pair in pairwise([*starts, len(codes)]))
    return order, dict(zip(codes[starts].tolist(), ranges, strict=True))


def _texts_in(column: Column | None, ranges: Collection[slice]) -> list[list[Any]]:
    """Return the distinct texts in each range of rows, with None for null."""
    if column is None or column.texts is None:
        return [[None]] * len(ranges)
    texts = column.texts.to_pylist()
    if column.is_constant:
        return [[texts[column.values[0]]]] * len(ranges)
    return [
        [*compress(texts, used_codes(codes, len(texts))), *[None] * bool(codes.min() < 0)]
        for codes in map(column.values.__getitem__, ranges)
    ]
