"""Columns of facts as NumPy arrays of the smallest type that holds them, and the joining of such columns."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from bq_assets.intake.results.precedence import group_ids
from bq_assets.metrics import Ints
from bq_assets.readers.arrays import Mask, Positions, from_numpy, to_mask, to_numpy
from bq_assets.readers.rows import INSTANT, TEXT
from bq_assets.readers.tables.text import NULL, Coded

_WIDE: dict[pa.DataType, type[np.generic]] = {
    pa.bool_(): np.bool_,
    pa.int32(): np.int32,
    pa.float64(): np.float64,
    INSTANT: np.int64,
    TEXT: np.int32,
}
_TRUE, _FALSE, _NO_TEXT = np.ones(1, np.bool_), np.zeros(1, np.bool_), np.full(1, NULL, np.int8)


class Column(NamedTuple):
    kind: pa.DataType
    # The numbers, or the codes of the texts with NULL for none. A single value stands for every row.
    values: NDArray[Any]
    # None if no row is null.
    valid: Mask | None = None
    texts: pa.Array | None = None

    @classmethod
    def narrow(cls, array: pa.Array, order: Positions | slice) -> "Column":
        """Return an Arrow array's rows in this order. One that is run-end encoded must have a single run."""
        if pa.types.is_run_end_encoded(array.type):
            return cls.narrow(array.values, order)
        valid = to_mask(array.is_valid())[order] if array.null_count else None
        if pa.types.is_dictionary(array.type):
            kind, texts, values = (
                TEXT,
                array.dictionary.cast(pa.string()),
                to_numpy(array.indices, np.int32, NULL),
            )
        else:
            kind, texts, values = array.type, None, to_numpy(array, _WIDE[array.type])
        values = _narrowed(values)
        return cls(kind, values if len(values) == 1 else values[order], valid, texts)

    @property
    def is_constant(self) -> bool:
        return len(self.values) == 1 and self.valid is None

    def repeated(self, times: Ints) -> "Column":
        """Return the column with each row as many times as is given for it."""
        valid = None if self.valid is None else self.valid.repeat(times)
        return self._replace(values=self.values.repeat(times), valid=valid)

    def to_arrow(self) -> pa.Array:
        """Return a column that `stacked` has made, as an Arrow array."""
        array = from_numpy(self.values, self.valid)
        if self.texts is None:
            return array.view(self.kind)
        return pa.DictionaryArray.from_arrays(array, self.texts, safe=False)


def stacked(columns: Sequence[Column | None], ranges: Sequence[slice], sizes: Ints) -> Column:
    """Join a range of each column's rows, at their full width and with only the texts that they use.

    A column that is None gives nulls. `sizes` holds the length of each range.
    """
    kind = next(each.kind for each in columns if each)
    absent = _NO_TEXT if kind == TEXT else _FALSE
    values = _spelled_out([each.values if each else absent for each in columns], ranges, sizes, _WIDE[kind])
    valid = None
    if not all(each and each.valid is None for each in columns):
        masks = [_FALSE if not each else _TRUE if each.valid is None else each.valid for each in columns]
        valid = _spelled_out(masks, ranges, sizes, np.bool_)
    if kind != TEXT:
        return Column(kind, values, valid)
    dictionaries = {id(each.texts): each.texts for each in columns if each and each.texts is not None}
    if len(dictionaries) == 1:
        text = Coded(values, *dictionaries.values()).compact()
    else:
        starts = dict(zip(dictionaries, accumulate(map(len, dictionaries.values()), initial=0), strict=False))
        offsets = np.array([starts[id(each.texts)] if each else 0 for each in columns]).repeat(sizes)
        text = _merged(np.where(values == NULL, NULL, values + offsets), list(dictionaries.values()))
    return Column(kind, text.codes, valid, text.texts)


def _narrowed(values: NDArray[Any]) -> NDArray[Any]:
    """Return the values in the smallest type that holds them exactly, or one of them alone if all are equal."""
    low, high = values.min(), values.max()
    if low == high:
        return values[:1].copy()
    if values.dtype != np.bool_ and low >= NULL and high < 2**15:
        narrow = values.astype(np.int8 if high < 2**7 else np.int16)
        if values.dtype.kind != "f" or (narrow == values).all():
            return narrow
    return values


def _spelled_out(
    arrays: Sequence[NDArray[Any]], ranges: Sequence[slice], sizes: Ints, dtype: type[np.generic]
) -> NDArray[Any]:
    """Join a range of each array. An array of one value stands for any number of them."""
    pieces = [
        each[rows] if len(each) > 1 else each.repeat(size)
        for each, rows, size in zip(arrays, ranges, sizes.tolist(), strict=True)
    ]
    return np.concatenate(pieces, dtype=dtype, casting="unsafe")


def _merged(places: Ints, dictionaries: Sequence[pa.Array]) -> Coded:
    """Return the texts at these places in the dictionaries, which are taken as one list. A place may be NULL."""
    used, codes = group_ids(places + 1)
    starts = list(accumulate(map(len, dictionaries), initial=1))
    cuts = np.searchsorted(used, starts).tolist()
    texts = [
        each if high - low == len(each) else each.take(from_numpy(used[low:high] - start))
        for each, start, (low, high) in zip(dictionaries, starts, pairwise(cuts), strict=False)
    ]
    merged = pa.concat_arrays(texts).dictionary_encode()
    recode = np.append(np.full(cuts[0], NULL, np.int32), to_numpy(merged.indices, np.int32))
    return Coded(recode[codes], merged.dictionary)
