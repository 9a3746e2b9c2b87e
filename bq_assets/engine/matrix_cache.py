"""Matrices kept in memory. Ten steps ask for each, and DuckDB is slow to return arrays."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bq_assets.metrics import Bools, ResultMatrix

MOST_BYTES = 128 << 20
BYTES_FOR_A_RECORD = 400


class _Kept(NamedTuple):
    matrix: ResultMatrix
    # Set where every result is 0 or 1; the matrix then holds none.
    solved: Bools | None


class MatrixCache:
    """Keeps the first matrices that fit. Steps go through them in order, so evicting old ones would lose all."""

    def __init__(self) -> None:
        self._kept: dict[str, _Kept] = {}
        self._size = 0

    def add(self, key: str, matrix: ResultMatrix) -> None:
        solved = matrix.results == 1
        is_plain = (solved | (matrix.results == 0)).all()
        size = (solved if is_plain else matrix.results).nbytes + getattr(matrix.answers, "nbytes", 0)
        if matrix.recorded_trials:
            size += sum(each.nbytes for each in vars(matrix.recorded_trials).values() if any(each.strides))
        size += BYTES_FOR_A_RECORD * (len(matrix.runs) + len(matrix.items))
        size += sum(len(item.question or "") for item in matrix.items) + sum(map(len, matrix.answer_texts))
        if size + self._size <= MOST_BYTES:
            bare = replace(matrix, results=np.empty((0, 0)) if is_plain else matrix.results.copy())
            self._kept[key] = _Kept(bare, solved if is_plain else None)
            self._size += size

    def get(self, key: str) -> ResultMatrix | None:
        if key not in self._kept:
            return None
        matrix, solved = self._kept[key]
        return replace(matrix, results=(matrix.results if solved is None else solved).astype(float))
