"""The lines of a harness's JSON Lines file, parsed without building the prompts that no reader asks for.

Python's `json` wrote these files, and decides what is valid. msgspec, which is many times faster, takes each line
on which the two agree. It leaves those with NaN, a lone surrogate, a byte order mark or a fault.
"""

import json
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any, is_typeddict

import msgspec
import numpy as np
import pyarrow as pa

from bq_assets.config import limits
from bq_assets.readers.formats.bounds import PastLimit, is_too_deep, within

# What stands for the value of a line that is no JSON.
BROKEN = object()
# Some bytes, and the positions around their whole lines: before the first, between each two, and after the last.
_Stretch = tuple[bytes, list[int]]


def lines_in(blocks: Iterable[bytes], name: str) -> Iterator[bytes]:
    """Yield the lines of a file that comes in blocks. `name` is what messages call it."""
    for content, edges in _stretches(blocks, name):
        yield from (content[before + 1 : end] for before, end in pairwise(edges))


def values_in(blocks: Iterable[bytes], name: str, shape: Any) -> Iterator[tuple[int, Any]]:
    """Yield the number of each line that is not blank, with its JSON value or BROKEN.

    If `shape` is a TypedDict, a value may lack the keys that it does not name. A line that does not fit comes whole.
    Where it asks for a float, a number in quotes may come as one.
    """
    if is_typeddict(shape) and not all(map(str.isascii, shape.__annotations__)):
        # msgspec never finds such a key of a TypedDict, and would drop its value.
        shape = Any
    decode, number = msgspec.json.Decoder(shape, strict=False).decode, 0
    for content, edges in _stretches(blocks, name):
        view = memoryview(content)
        for (before, end), is_safe in zip(pairwise(edges), _safe_to_skim(content, edges), strict=True):
            number += 1
            try:
                value = decode(view[before + 1 : end]) if is_safe else BROKEN
            except (msgspec.DecodeError, ValueError):
                value = BROKEN
            if value is not BROKEN:
                yield number, value
            elif (line := content[before + 1 : end]).strip():
                yield number, _whole_value(line, f"line {number} of {name}")


def parse_json(content: bytes, subject: str) -> Any:
    """Parse JSON that is within the limit on nesting. Raises ValueError if it is no JSON."""
    if is_too_deep(content):
        raise PastLimit(limits.NESTING, subject)
    try:
        return json.loads(content)
    except RecursionError:
        # In UTF-16, other characters hold the bytes of quotes, and may hide the depth.
        raise PastLimit(limits.NESTING, subject) from None


def _whole_value(line: bytes, place: str) -> Any:
    try:
        return parse_json(line, place)
    except ValueError:
        return BROKEN


def _stretches(blocks: Iterable[bytes], name: str) -> Iterator[_Stretch]:
    """Yield the lines within each block without copying them, and apart from them any line that spans blocks."""
    pending: list[bytes] = []
    for block in blocks:
        edges, at = [], -1
        while (at := block.find(b"\n", at + 1)) >= 0:
            edges.append(at)
        pending.append(block[: edges[0]] if edges else block)
        within(limits.LINE_BYTES, size := sum(map(len, pending)), name)
        if edges:
            yield b"".join(pending), [-1, size]
            pending = [block[edges[-1] + 1 :]]
            yield block, edges
    yield b"".join(pending), [-1, sum(map(len, pending))]


def _safe_to_skim(content: bytes, edges: list[int]) -> list[bool]:
    """Whether each line is UTF-8 and within the limit on nesting. msgspec checks neither in what it skips."""
    try:
        offsets = pa.py_buffer(np.array([min(edges[0] + 1, edges[-1]), edges[-1]], np.int64))
        pa.Array.from_buffers(pa.large_string(), 1, [None, offsets, pa.py_buffer(content)]).validate(
            full=True
        )
    except pa.ArrowInvalid:
        return [False] * (len(edges) - 1)
    # The two opening brackets differ in this one bit.
    folded = np.frombuffer(content, np.uint8) | 0x20
    is_opening = np.equal(folded, ord("{"), out=folded.view(np.bool_))
    return [
        int(np.count_nonzero(is_opening[before + 1 : end])) <= limits.NESTING.most
        or not is_too_deep(content[before + 1 : end])
        for before, end in pairwise(edges)
    ]
