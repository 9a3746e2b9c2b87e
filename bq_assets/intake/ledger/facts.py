"""Facts: accepted rows, each with its drop and its date."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from bq_assets.intake.ledger.versions import DropVersion
from bq_assets.readers.arrays import from_numpy, from_texts, to_numpy, used_codes, whole
from bq_assets.readers.rows import EPOCH, INSTANT, public_columns
from bq_assets.readers.rows import to_micros as to_micros
from bq_assets.readers.tables.text import Coded

Codes = NDArray[np.int32]


class Holding(NamedTuple):
    """What one drop holds of one benchmark. Names are as written, and None is no subject."""

    drop_id: int
    benchmark: str
    models: list[str]
    subjects: list[str | None]


def counted(holdings: Iterable[Holding], drops: Mapping[int, DropVersion]) -> Iterator[Holding]:
    """Yield the holdings of these drops, without the models that are withdrawn from them."""
    withdrawn = {id_: drop.withdrawn_pairs for id_, drop in drops.items()}
    for holding in (each for each in holdings if each.drop_id in drops):
        if not (pairs := withdrawn[holding.drop_id]):
            yield holding
        elif models := [model for model in holding.models if (holding.benchmark, model) not in pairs]:
            yield holding._replace(models=models)


def from_micros(micros: int) -> datetime:
    return EPOCH + timedelta(microseconds=int(micros))


def to_facts(rows: pa.Table, drop: DropVersion) -> pa.Table:
    """Add to accepted rows their drop's id and a date: their own, else the path's, else the time of loading.

    Rows that got the time of loading are marked `undated`.
    """
    size, date = rows.num_rows, to_micros(drop.path_date or drop.seen_at)
    added = {
        "drop_id": _in_every_row(from_numpy(np.array([drop.id], np.int32)), size),
        "dated_at": _in_every_row(from_numpy(np.array([date], np.int64)).view(INSTANT), size),
        "undated": _in_every_row(from_numpy(np.array([drop.path_date is None])), size),
    }
    if "evaluated_at" in rows.column_names:
        added["dated_at"] = from_numpy(numbers(rows, "evaluated_at", np.int64, date)).view(INSTANT)
        if drop.path_date is None:
            added["undated"] = whole(rows["evaluated_at"].is_null())
    own = public_columns(rows).column_names
    return pa.table({name: rows[name] for name in own if name != "evaluated_at"} | added)


def _in_every_row(value: pa.Array, size: int) -> pa.Array:
    """Return a column of one value, which takes no memory. `numbers` reads it."""
    kind, children = (
        pa.run_end_encoded(pa.int64(), value.type),
        [from_numpy(np.array([size], np.int64)), value],
    )
    # `from_arrays` would import pandas.
    return pa.RunEndEncodedArray.from_buffers(kind, size, [None], children=children)


def with_benchmark(facts: pa.Table, benchmark: str) -> pa.Table:
    """Return one benchmark's facts with a column that names it."""
    codes = from_numpy(np.zeros(len(facts), np.int32))
    return facts.append_column(
        "benchmark", pa.DictionaryArray.from_arrays(codes, from_texts([benchmark]).cast(pa.string()))
    )


def distinct(facts: pa.Table, column: str) -> list[str]:
    """Return the texts that occur in a column."""
    codes, names = coded(facts, column)
    return [name for name, is_used in zip(names, used_codes(codes, len(names)), strict=True) if is_used]


def coded(facts: pa.Table, name: str) -> tuple[Codes, list[str]]:
    """Return a text column as codes, and the text of each code.

    Null, or an absent column, has the code -1.
    """
    if name not in facts.column_names or (column := facts[name]).null_count == facts.num_rows:
        return constant(np.int32(-1), facts.num_rows), []
    array = whole(column if pa.types.is_dictionary(column.type) else column.dictionary_encode())
    return to_numpy(array.indices, np.int32, -1), array.dictionary.to_pylist()


def constant(value: np.generic, size: int) -> NDArray[Any]:
    """Return a read-only column of one value, which takes no memory."""
    return np.broadcast_to(value, size)


def is_constant(values: NDArray[Any]) -> bool:
    """Whether there are values, and all are equal."""
    if not len(values) or values[0] != values[-1]:
        return False
    return values.strides == (0,) or bool(values.min() == values.max())


def numbers(facts: pa.Table, name: str, dtype: type[np.generic], null: float = 0) -> NDArray[Any]:
    """Return a column as NumPy values, with `null` for each null and for an absent column."""
    if name not in facts.column_names:
        return constant(dtype(null), facts.num_rows)
    if pa.types.is_run_end_encoded((column := whole(facts[name])).type):
        return constant(to_numpy(column.values, dtype)[0], facts.num_rows)
    return to_numpy(column, dtype, null)


def renamed(codes: Codes, names: Sequence[str | None]) -> tuple[Codes, list[str]]:
    """Recode a column to new names, and return the codes and the sorted names in use.

    Equal names are merged, and a name of None gives -1.
    """
    used = used_codes(codes, len(names))
    kept = sorted({name for name, is_used in zip(names, used, strict=True) if is_used and name is not None})
    if kept == names:
        return codes, kept
    position: dict[str | None, int] = {name: index for index, name in enumerate(kept)}
    return np.array([*(position.get(name, -1) for name in names), -1], np.int32).take(codes), kept


def kept_columns(facts: pa.Table) -> list[str]:
    """Return the names of the columns that hold anything, and of those that all facts have."""
    always = ("item", "score")
    return [name for name in facts.column_names if name in always or facts[name].null_count < len(facts)]


def of_drops(facts: pa.Table, drop_ids: Sequence[int]) -> pa.Table:
    """Return the facts of these drops, without the texts and columns that only other drops use."""
    drop_id = numbers(facts, "drop_id", np.int32)
    is_wanted = np.zeros(max(drop_id.max(), *drop_ids) + 1, np.bool_)
    is_wanted[list(drop_ids)] = True
    if (rows := is_wanted[drop_id]).all():
        return facts
    facts = facts.filter(from_numpy(rows))
    columns = {name: whole(facts[name]) for name in kept_columns(facts)}
    for name, column in columns.items():
        if pa.types.is_dictionary(column.type):
            columns[name] = Coded(to_numpy(column.indices, np.int32, -1), column.dictionary).to_arrow()
    return pa.table(columns)


def of_subject(facts: pa.Table, subject: str | None) -> pa.Table:
    """Return the facts of one subject, or those with no subject for None."""
    codes, names = coded(facts, "subject")
    return facts.filter(np.array([name == subject for name in [*names, None]])[codes])


def is_among(facts: pa.Table, column: str, texts: Collection[str]) -> NDArray[np.bool_]:
    """Return a mask of the rows that have one of these texts in a column."""
    codes, names = coded(facts, column)
    return np.array([*(name in texts for name in names), False])[codes]


def joined(tables: list[pa.Table]) -> pa.Table:
    """Stack tables of facts. A column that some of them lack is null there."""
    return pa.concat_tables(tables, promote_options="default")
