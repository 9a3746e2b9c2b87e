"""Hashes of rows, by which results are known again in another file, order or format."""

import zlib
from collections.abc import Collection, Sequence
from datetime import datetime

import numpy as np
import pyarrow as pa

from bq_assets.intake.ledger.facts import coded, from_micros, numbers
from bq_assets.keys import content_key
from bq_assets.metrics import Floats
from bq_assets.metrics.draws import Hashes, scramble
from bq_assets.readers.arrays import to_numpy, whole

_ROWS_AT_ONCE = 1 << 16


def outline(
    n_rows: int, models: Sequence[str], benchmarks: Sequence[str], scores: Floats, last_date: datetime | None
) -> str:
    """Return a key that equal rows share. It takes one sum, so that only rows with equal keys need be hashed."""
    return content_key(
        n_rows, models, benchmarks, int(scores.view(np.uint32).sum(dtype=np.uint64)), last_date
    )


def checksum(rows: pa.Table) -> int:
    """Return a number that changes with any value or with the rows' order, and is the same in every process."""
    crc = 0
    for name in sorted(filled_columns(rows)):
        if pa.types.is_dictionary(kind := rows[name].type):
            column = whole(rows[name])
            crc = checksum_of_texts(column.dictionary, crc)
            if len(column.dictionary) > 1 or column.null_count:
                crc = zlib.crc32(to_numpy(column.indices, np.int32, -1).data, crc)
        else:
            dtype = (
                np.bool_
                if pa.types.is_boolean(kind)
                else np.float64
                if pa.types.is_floating(kind)
                else np.int64
            )
            crc = zlib.crc32(np.ascontiguousarray(numbers(rows, name, dtype)).data, crc)
    return crc


def checksum_of_texts(texts: pa.Array, crc: int = 0) -> int:
    """Return a checksum of the texts and their order, without making a Python string of each."""
    texts = texts.cast(pa.string())
    _, ends, data = texts.buffers()
    if not len(texts) or data is None:
        return crc
    offsets = np.frombuffer(ends, np.int32, len(texts) + 1, 4 * texts.offset)
    return zlib.crc32(data[offsets[0] : offsets[-1]], zlib.crc32(np.diff(offsets).data, crc))


def last_own_date(rows: pa.Table) -> datetime | None:
    """Return the latest date in the rows' own column of dates, or None."""
    if "evaluated_at" not in filled_columns(rows):
        return None
    return from_micros(numbers(rows, "evaluated_at", np.int64, np.iinfo(np.int64).min).max())


def filled_columns(rows: pa.Table) -> frozenset[str]:
    """Return the names of the columns that hold anything."""
    return frozenset(name for name in rows.column_names if rows[name].null_count < len(rows))


def row_hashes(rows: pa.Table, columns: Collection[str]) -> Hashes:
    """Return a hash of each row's values in these columns. An absent column, a null and false hash alike.

    Python's own `hash` is used for texts, so these hashes hold within one process, and are never stored.
    """
    hashes = np.zeros(len(rows), np.uint64)
    pieces = [slice(start, start + _ROWS_AT_ONCE) for start in range(0, len(rows), _ROWS_AT_ONCE)]
    for name in filled_columns(rows).intersection(columns):
        kind, salt = rows[name].type, np.uint64(hash(name) % 2**64)
        if pa.types.is_boolean(kind):
            hashes[numbers(rows, name, np.bool_)] += salt
        elif pa.types.is_floating(kind) or pa.types.is_temporal(kind):
            is_float = pa.types.is_floating(kind)
            values = numbers(rows, name, np.float64, np.nan) if is_float else numbers(rows, name, np.int64)
            for piece in pieces:
                own = values[piece]
                # Adding zero turns -0.0 into 0.0.
                bits = (own + 0).view(np.uint64)
                hashes[piece] += scramble(bits ^ salt) * (~np.isnan(own) if is_float else own != 0)
        else:
            codes, texts = coded(rows, name)
            of_text = scramble(np.fromiter(map(hash, texts), np.int64).view(np.uint64) ^ salt)
            of_code = np.append(of_text, np.uint64(0))
            for piece in pieces:
                hashes[piece] += of_code[codes[piece]]
    for piece in pieces:
        hashes[piece] = scramble(hashes[piece])
    return hashes


def content_digest(rows: pa.Table, columns: Collection[str]) -> int:
    """Return one number for the rows' values in these columns, whatever the order of the rows."""
    return int(row_hashes(rows, columns).sum())
