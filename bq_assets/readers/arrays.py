"""Converting between NumPy, Python text and Arrow without importing pandas.

Arrow's usual converters (`pa.array`, `pa.scalar`, `Array.to_numpy`, `fill_null(0)`) each import pandas on
first use. With pyarrow 27 that was measured at 0.4 to 0.5 s, which is more than reading most files takes.
So Arrow arrays are built from buffers here, and read back through DLPack.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Mask = NDArray[np.bool_]
Positions = NDArray[np.intp]


def from_numpy(values: NDArray[Any], valid: Mask | None = None) -> pa.Array:
    """Return the values as an Arrow array, null wherever `valid` is false.

    Memory is shared where it can be.
    """
    data = _bits(values) if values.dtype == np.bool_ else pa.py_buffer(np.ascontiguousarray(values))
    validity = None if valid is None or valid.all() else _bits(valid)
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [validity, data])


def from_texts(texts: Sequence[str | None]) -> pa.Array:
    """Return an Arrow array of the texts. None becomes null, and a lone surrogate is written as an escape."""
    encoded = [(text or "").encode(errors="backslashreplace") for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
    validity = _bits(np.array([text is not None for text in texts], dtype=np.bool_))
    buffers = [validity, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.large_string(), len(texts), buffers)


def to_numpy(array: pa.Array, dtype: type[np.generic], null: float = 0) -> NDArray[Any]:
    """Return the values as `dtype`, with `null` in place of each null. The result may be a read-only view."""
    if len(array) == 0:
        return np.empty(0, dtype)
    if array.type != (kind := pa.from_numpy_dtype(dtype)):
        array = array.cast(kind, safe=False)
    if array.null_count:
        array = array.fill_null(from_numpy(np.array([null], dtype))[0])
    if dtype is np.bool_:
        bits = np.unpackbits(np.frombuffer(array.buffers()[1], np.uint8), bitorder="little")
        return bits[array.offset : array.offset + len(array)].view(np.bool_)
    return np.from_dlpack(array)


def to_mask(flags: pa.Array) -> Mask:
    """Return the flags as a NumPy mask, in which null is false."""
    return to_numpy(flags, np.bool_)


def null_unless(array: pa.Array, keep: Mask) -> pa.Array:
    """Return the array with nulls wherever `keep` is false."""
    return array if keep.all() else array.take(from_numpy(np.arange(len(array)), keep))


def whole(column: pa.ChunkedArray) -> pa.Array:
    """Return a chunked column as one array, without a copy if it has a single chunk."""
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def concatenated(tables: Sequence[pa.Table]) -> pa.Table:
    """Stack tables into one chunk. A column that some of them lack is null there."""
    return pa.concat_tables(tables, promote_options="default").unify_dictionaries().combine_chunks()


def _bits(flags: Mask) -> pa.Buffer:
    return pa.py_buffer(np.packbits(flags, bitorder="little"))


def used_codes(codes: NDArray[Any], size: int) -> Mask:
    """Return a mask of the codes from 0 up to `size` that occur.

    The code -1 means null and is not counted.
    """
    seen = np.zeros(size + 1, np.bool_)
    # A small sample usually holds every code, which saves a pass over all the rows.
    spread = codes[:: max(1, len(codes) // (8 * size + 1))]
    for sample in (codes[: 4 * size], spread, codes) if len(codes) > 16 * size else (codes,):
        seen[sample] = True
        if seen[:-1].all():
            break
    return seen[:-1]
