"""A log's rows as an Arrow table, without an object for each row and without importing pandas."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np
import pyarrow as pa

from bq_assets.readers.arrays import from_numpy
from bq_assets.readers.rows import INSTANT, OPTIONAL_COLUMNS, REQUIRED_COLUMNS, TEXT

# By column, one value for all of some rows, or a list with a value for each. Without a list of items it is one row.
RowGroup = dict[str, Any]
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def table_of(groups: Sequence[RowGroup]) -> pa.Table:
    """Return the groups' rows, with the required columns and each other one that has a value."""
    sizes = [len(group["item"]) if "item" in group else 1 for group in groups]
    columns = {}
    for name, kind in (REQUIRED_COLUMNS | OPTIONAL_COLUMNS).items():
        cells = [group.get(name) for group in groups]
        values, repeats = cells, sizes
        if any(isinstance(cell, list) for cell in cells):
            values, repeats = [], [1]
            for cell, size in zip(cells, sizes, strict=True):
                values += cell if isinstance(cell, list) else [cell] * size
        if name in REQUIRED_COLUMNS or values.count(None) < len(values):
            columns[name] = _texts(values, repeats) if kind == TEXT else _numbers(values, repeats, kind)
    return pa.table(columns)


def _texts(values: list[str | None], repeats: list[int]) -> pa.Array:
    """Return the texts, each repeated so often. Raises TypeError or ValueError for one that is no valid text."""
    distinct = [value for value in dict.fromkeys(values) if value is not None]
    codes = np.arange(len(values), dtype=np.int32)
    if len(distinct) < len(values):
        code_of = dict(zip([None, *distinct], range(-1, len(distinct)), strict=True))
        codes = np.fromiter(map(code_of.__getitem__, values), np.int32, len(values))
    codes = codes.repeat(repeats)
    encoded = list(map(str.encode, distinct))
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    texts = pa.Array.from_buffers(pa.large_string(), len(encoded), buffers).cast(TEXT.value_type)
    return pa.DictionaryArray.from_arrays(from_numpy(codes.clip(0), codes >= 0), texts)


def _numbers(values: list[Any], repeats: list[int], kind: pa.DataType) -> pa.Array:
    """Return numbers, flags or instants, each repeated so often. An instant with no zone is taken as UTC."""
    valid = np.array([value is not None for value in values])
    if kind == INSTANT:
        zoned = (value.replace(tzinfo=value.tzinfo or UTC) if value else _EPOCH for value in values)
        numbers = np.array([(value - _EPOCH) // timedelta(microseconds=1) for value in zoned], np.int64)
    else:
        # Unlike NumPy's own conversion, this takes no text for a number.
        numbers = np.array(
            [0 if value is None else +value for value in values], bool if kind == pa.bool_() else float
        )
    return from_numpy(numbers.repeat(repeats), valid.repeat(repeats)).cast(kind)
