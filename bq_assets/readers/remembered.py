"""Doing the work on a column's distinct texts once, for all the files that have the same texts.

A harness writes a file for each model, and each lists the same items.
"""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import lru_cache, wraps
from typing import TypeVar, cast

import pyarrow as pa

Function = TypeVar("Function", bound=Callable[..., object])
# So each function keeps 32 MB at most. Fewer texts than this take no time, and would push the others out.
FEWEST_TEXTS, MOST_BYTES, MOST_ARRAYS = 100, 4 << 20, 8


@dataclass(frozen=True, eq=False)
class _Content:
    array: pa.Array

    def __hash__(self) -> int:
        return len(self.array)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Content) and self.array.equals(other.array)


def remembered(function: Function) -> Function:
    """Keep the latest results of a pure function of an Arrow array and hashable values. They must never be changed."""

    @lru_cache(MOST_ARRAYS)
    def kept(content: _Content, *arguments: Hashable) -> object:
        return function(content.array, *arguments)

    @wraps(function)
    def call(array: pa.Array, *arguments: Hashable) -> object:
        if len(array) < FEWEST_TEXTS or array.get_total_buffer_size() > MOST_BYTES:
            return function(array, *arguments)
        return kept(_Content(array), *arguments)

    return cast(Function, call)
