"""Scores and dates from cells. A cell that is neither valid nor missing is kept for the gate to judge."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from bq_assets.readers.arrays import Mask, Positions, from_numpy, null_unless, to_numpy
from bq_assets.readers.cells import Chunks
from bq_assets.readers.rows import INSTANT
from bq_assets.readers.text import Coded, among, encode, matching

MISSING = ("null", "none", "nan", "nat", "na", "n/a", "#n/a", "<na>", "-", "--", "–", "—", "−")
_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?[\s\pZ]*%?$"
_ISO_DATE = re.compile(r"(\d{4}-\d\d-\d\d|(19|20)\d{6})([T ].+)?")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


@dataclass(frozen=True, eq=False)
class Scores:
    # NaN where the score is missing or bad.
    numbers: NDArray[np.float64]
    percent: Mask | None = None
    bad: Coded | None = None

    @property
    def written(self) -> Mask:
        valid = ~np.isnan(self.numbers)
        return valid if self.bad is None else valid | self.bad.present

    def take(self, rows: Positions) -> "Scores":
        percent = None if self.percent is None else self.percent[rows]
        return Scores(self.numbers[rows], percent, None if self.bad is None else self.bad.take(rows))


def parse_scores(chunks: Chunks) -> Scores:
    if all(_is_exact_number(chunk.type) for chunk in chunks):
        numbers = np.concatenate([to_numpy(chunk, np.float64, np.nan) for chunk in chunks])
        if not np.isinf(numbers).any():
            return Scores(numbers)
    cells = encode(chunks).compact()
    digits = pc.replace_substring_regex(cells.texts, r"[\s\pZ]*%$", "")
    digits = null_unless(digits, matching(cells.texts, _NUMBER))
    numbers = to_numpy(digits.cast(pa.float64()), np.float64, np.nan).copy()
    numbers[among(cells.texts, ["true"])] = 1
    numbers[among(cells.texts, ["false"])] = 0
    valid = np.isfinite(numbers)
    percent = valid & matching(cells.texts, "%$")
    bad = ~valid & ~among(cells.texts, MISSING)
    return Scores(
        cells.spread(np.where(valid, numbers, np.nan), np.nan),
        cells.spread(percent, False) if percent.any() else None,
        cells.only(bad) if bad.any() else None,
    )


def _is_exact_number(kind: pa.DataType) -> bool:
    # A narrower float goes by way of text, so that its 0.1 is 0.1 and not 0.10000000149.
    return bool(pa.types.is_integer(kind) or pa.types.is_float64(kind) or pa.types.is_boolean(kind))


def parse_dates(cells: Coded) -> tuple[pa.Array, Coded | None]:
    """UTC instants, and the cells that are no dates."""
    cells = cells.compact()
    missing = among(cells.texts, MISSING)
    instants = _instants(null_unless(cells.texts, ~missing))
    bad = ~missing & to_numpy(instants.is_null(), np.bool_)
    return instants.take(from_numpy(cells.codes, cells.present)), cells.only(bad) if bad.any() else None


def _instants(texts: pa.Array) -> pa.Array:
    for kind in (INSTANT, pa.timestamp("us")):
        # Arrow takes years that Python's dates cannot hold.
        with suppress(pa.ArrowInvalid):
            return null_unless(texts.cast(kind).cast(INSTANT), matching(texts, "^[12]"))
    parsed = [_microseconds(text or "") for text in texts.to_pylist()]
    valid = np.array([value is not None for value in parsed], np.bool_)
    return from_numpy(np.array([value or 0 for value in parsed], np.int64), valid).cast(INSTANT)


def _microseconds(text: str) -> int | None:
    text = re.sub(r" ?UTC$", "Z", text.upper())
    if not text.startswith(("1", "2")) or not _ISO_DATE.fullmatch(text):
        return None
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return None
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) // timedelta(microseconds=1)
