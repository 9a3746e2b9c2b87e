"""Columns as codes into their distinct texts, so that the work on a value is done once."""

import json
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from bq_assets.readers.arrays import Mask, from_numpy, from_texts, null_unless, to_mask, to_numpy, used_codes
from bq_assets.readers.formats.cells import Chunks, unreadable
from bq_assets.readers.remembered import remembered
from bq_assets.readers.rows import quoted

NULL = -1
# White space, and the invisible characters that exports and pasting leave around a text.
_PADDING = "".join(filter(str.isspace, map(chr, range(0x3001)))) + "\0\u200b\ufeff"


@dataclass(frozen=True, eq=False)
class Coded:
    """A column of text, as each row's position in a list of distinct texts.

    An empty cell has the code NULL.
    """

    codes: NDArray[np.int32]
    # Distinct, stripped and never empty.
    texts: pa.Array

    @property
    def present(self) -> Mask:
        """A mask of the rows that are not empty."""
        return np.not_equal(self.codes, NULL)

    def spread(self, by_text: NDArray[Any], null: float) -> NDArray[Any]:
        """Return a value for each row, given a value for each text. Empty rows get `null`."""
        return np.append(by_text, np.array([null], by_text.dtype)).take(self.codes)

    def only(self, keep_text: Mask) -> Self:
        """Return the column with every row emptied whose text is not marked in `keep_text`."""
        kept = np.where(keep_text, np.arange(len(self.texts), dtype=np.int32), NULL)
        return type(self)(self.spread(kept, NULL), self.texts)

    def take(self, rows: NDArray[Any] | slice) -> Self:
        return type(self)(self.codes[rows], self.texts)

    def compact(self) -> Self:
        """Return the same column without the texts that no row uses."""
        used = used_codes(self.codes, len(self.texts))
        if used.all():
            return self
        codes = self.spread(np.cumsum(used, dtype=np.int32) - 1, NULL)
        return type(self)(codes, self.texts.filter(from_numpy(used)))

    def to_arrow(self) -> pa.Array:
        column = self.compact()
        codes = from_numpy(column.codes, column.present)
        return pa.DictionaryArray.from_arrays(codes, column.texts.cast(pa.string()), safe=False)


def encode(chunks: Chunks) -> Coded:
    """Turn chunks of any type into one coded column of stripped text. Blank cells become NULL."""
    pieces = [_dictionary(chunk) for chunk in chunks]
    if len(pieces) == 1:
        merged = _merged(pieces[0].dictionary)
        if len(merged.dictionary) == len(merged):
            return Coded(to_numpy(pieces[0].indices, np.int32, NULL), merged.dictionary)
    else:
        merged = _merged(
            pa.concat_arrays([from_texts([]), *(_as_text(piece.dictionary) for piece in pieces)])
        )
    merged_codes = to_numpy(merged.indices, np.int32, NULL)
    codes = np.empty(sum(map(len, pieces)), np.int32)
    row = entry = 0
    for piece in pieces:
        recode = np.append(merged_codes[entry : entry + len(piece.dictionary)], np.int32(NULL))
        own = to_numpy(piece.indices, np.int32, NULL)
        is_same = (recode[:-1] == np.arange(len(recode) - 1)).all()
        codes[row : row + len(piece)] = own if is_same else recode.take(own)
        row += len(piece)
        entry += len(piece.dictionary)
    return Coded(codes, merged.dictionary)


@remembered
def _merged(values: pa.Array) -> pa.Array:
    """Return the values as stripped text, dictionary-encoded, with null for a blank."""
    texts = pc.utf8_trim(_as_text(values), _PADDING)
    return null_unless(texts, to_numpy(pc.binary_length(texts), np.int64) > 0).dictionary_encode()


def from_objects(values: Iterable[object]) -> pa.Array:
    """Turn Python values of mixed types into an Arrow array of text."""
    return from_texts([_spell(value) for value in values])


def _spell(value: object) -> str | None:
    """Return a value as text: a whole float as an integer, a container as JSON, and NaN as None."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, float | np.floating):
        if math.isnan(value):
            return None
        return str(int(value)) if float(value).is_integer() else str(value)
    if isinstance(value, bool | dict | list):
        return json.dumps(value, ensure_ascii=False, default=str)
    return str(value)


def _dictionary(chunk: pa.Array) -> pa.Array:
    """Return the chunk dictionary-encoded, with nested values as JSON text."""
    if pa.types.is_dictionary(chunk.type):
        return chunk
    if pa.types.is_null(chunk.type):
        chunk = chunk.cast(pa.string())
    elif pa.types.is_nested(chunk.type) or isinstance(chunk.type, pa.BaseExtensionType):
        try:
            chunk = from_objects(chunk.to_pylist())
        except (OverflowError, ValueError) as error:
            what = f"a column of nested values cannot be read ({quoted(str(error))})"
            raise unreadable(what, "Export it again, as plain text and numbers.") from None
    elif pa.types.is_float16(chunk.type):
        chunk = chunk.cast(pa.float32())
    return chunk.dictionary_encode()


def _as_text(values: pa.Array) -> pa.Array:
    """Cast values to text, with timestamps in UTC and whole floats as integers."""
    if pa.types.is_timestamp(values.type):
        # Dropping the zone leaves the UTC time, which is how a time without a zone is read.
        values = values.cast(pa.timestamp("us"), safe=False)
    texts = values.cast(pa.large_string())
    if not pa.types.is_floating(values.type):
        return texts
    # 7.0 is the id "7", however large: pandas turns whole numbers into floats beside a gap.
    numbers = to_numpy(values, np.float64, np.nan)
    integral = (np.abs(numbers) < 2.0**63) & (numbers == np.floor(numbers))
    integers = from_numpy(np.where(integral, numbers, 0).astype(np.int64)).cast(pa.large_string())
    return null_unless(pc.if_else(from_numpy(integral), integers, texts), ~np.isnan(numbers))


def row_keys(columns: Sequence[Coded], rows: Mask) -> NDArray[np.int64]:
    """Return a number for each of these rows, which is equal for rows that are equal in all the columns."""
    return _keys(columns, rows).astype(np.int64, copy=False)


def _keys(columns: Sequence[Coded], rows: Mask) -> NDArray[Any]:
    """As `row_keys`, in 32 bits where those are enough."""
    size, is_all = 1, rows.all()
    is_small = math.prod(len(column.texts) + 1 for column in columns) < 1 << 31
    keys: NDArray[Any] = np.zeros(np.count_nonzero(rows), np.int32 if is_small else np.int64)
    for column in columns:
        width = len(column.texts) + 1
        if size * width >= 1 << 62:
            keys, size = np.unique(keys, return_inverse=True)[1].astype(np.int64), len(keys)
        keys *= width
        keys += column.codes if is_all else column.codes[rows]
        size *= width
    return keys


def has_repeated_rows(columns: Sequence[Coded], rows: Mask) -> bool:
    """Whether any two of these rows are equal in all the columns."""
    keys = _keys(columns, rows)
    # Codes are given in the order of the file, so the keys of a file that a program wrote usually rise already.
    if (keys[1:] > keys[:-1]).all():
        return False
    keys.sort()
    return bool((keys[1:] == keys[:-1]).any())


def among(texts: pa.Array, words: Iterable[str]) -> Mask:
    """Return a mask of the texts that are one of these lower-case words, in any letter case."""
    return to_mask(_among(texts, tuple(words)))


@remembered
def _among(texts: pa.Array, words: tuple[str, ...]) -> pa.Array:
    return pc.is_in(pc.utf8_lower(texts), value_set=from_texts(words))


def matching(texts: pa.Array, pattern: str) -> Mask:
    """Return a mask of the texts in which the regular expression is found."""
    return to_mask(_matching(texts, pattern))


_matching = remembered(pc.match_substring_regex)
