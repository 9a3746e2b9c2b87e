"""Facts: accepted rows, each with its drop and its date."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from bq_assets.intake.ledger import DropVersion
from bq_assets.metrics.records import Bools
from bq_assets.readers.rows import INSTANT, public_columns

Codes = NDArray[np.int32]
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class Holding(NamedTuple):
    """What one drop holds of one benchmark. Names are as written, and None is no subject."""

    drop_id: int
    benchmark: str
    models: list[str]
    subjects: list[str | None]


def to_micros(instant: datetime) -> int:
    return (instant - EPOCH) // timedelta(microseconds=1)


def from_micros(micros: int) -> datetime:
    return EPOCH + timedelta(microseconds=int(micros))


def to_facts(rows: pa.Table, drop: DropVersion) -> pa.Table:
    size = rows.num_rows
    fallback = pa.scalar(drop.path_date or drop.seen_at, INSTANT)
    own = rows["evaluated_at"] if "evaluated_at" in rows.column_names else pa.nulls(size, INSTANT)
    return pa.table(
        {name: rows[name] for name in public_columns(rows).column_names if name != "evaluated_at"}
        | {
            "drop_id": pa.repeat(pa.scalar(drop.id, pa.int32()), size),
            "dated_at": pc.fill_null(own, fallback),
            "undated": pa.repeat(False, size) if drop.path_date else own.is_null(),
        }
    )


def distinct(column: pa.ChunkedArray) -> list[str]:
    return [name for name in pc.unique(column).to_pylist() if name is not None]


def coded(facts: pa.Table, name: str) -> tuple[Codes, list[str]]:
    """A text column as numbers, and the text of each. Null, or an absent column, is -1."""
    if name not in facts.column_names or facts[name].null_count == facts.num_rows:
        return np.full(facts.num_rows, -1, np.int32), []
    column = facts[name]
    array = (column if pa.types.is_dictionary(column.type) else column.dictionary_encode()).combine_chunks()
    return pc.fill_null(array.indices, -1).to_numpy(), array.dictionary.to_pylist()


def renamed(codes: Codes, names: list[str] | list[str | None]) -> tuple[Codes, list[str]]:
    """The same column with names merged and sorted, unused ones gone, and -1 where the name is None."""
    used = np.zeros(len(names) + 1, bool)
    used[codes] = True
    kept = sorted({name for name, is_used in zip(names, used, strict=False) if is_used and name is not None})
    position: dict[str | None, int] = {name: index for index, name in enumerate(kept)}
    return np.array([*(position.get(name, -1) for name in names), -1], np.int32)[codes], kept


def flags(facts: pa.Table, name: str) -> Bools:
    if name not in facts.column_names:
        return np.zeros(facts.num_rows, bool)
    return np.asarray(pc.fill_null(facts[name], False).to_numpy(), bool)


def split_drops(accepted: Iterable[tuple[DropVersion, pa.Table]]) -> Iterator[tuple[Holding, pa.Table]]:
    for drop, facts in accepted:
        for name, part in _by_benchmark(facts):
            subjects = pc.unique(part["subject"]).to_pylist() if "subject" in part.column_names else [None]
            yield Holding(drop.id, name, distinct(part["model"]), subjects), part


def of_subject(facts: pa.Table, subject: str | None) -> pa.Table:
    codes, names = coded(facts, "subject")
    return facts.filter(np.array([name == subject for name in [*names, None]])[codes])


def _by_benchmark(facts: pa.Table) -> Iterator[tuple[str, pa.Table]]:
    codes, names = coded(facts, "benchmark")
    starts = np.flatnonzero(np.diff(codes, prepend=-1))
    if len(starts) > len(names):
        order = np.argsort(codes.astype(np.min_scalar_type(len(names))), kind="stable")
        facts, codes = facts.take(order), codes[order]
        starts = np.flatnonzero(np.diff(codes, prepend=-1))
    for start, end in zip(starts, [*starts[1:], len(codes)], strict=True):
        yield names[codes[start]], facts.slice(start, end - start)


def joined(tables: list[pa.Table]) -> pa.Table:
    return pa.concat_tables(tables, promote_options="default")
