"""JSON Lines, a block at a time. Python parses only the blocks that Arrow cannot take faithfully."""

import codecs
import json
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pyarrow import json as arrow_json

from bq_assets.readers.arrays import whole
from bq_assets.readers.cells import Cells, Refusal, not_utf8
from bq_assets.readers.rows import MOST_PLACES, READABLE, Problem, quoted, with_remainder
from bq_assets.readers.text import from_objects

BLOCK_BYTES = 1 << 24
# A block's columns, and the line of each of its rows, counted from 0.
Block = tuple[dict[str, pa.Array], NDArray[np.int64]]


def read_jsonl(path: Path) -> Cells:
    blocks: list[Block] = []
    faults = _Faults()
    first_line = 1
    for content in _blocks(path):
        columns, lines = _parse_in_arrow(content) or _parse_in_python(content, first_line, faults)
        blocks.append((columns, lines + first_line))
        first_line += content.count(b"\n")
    if faults.total:
        raise Refusal(*with_remainder(faults.first, faults.total))
    headers = list(dict.fromkeys(key for columns, _ in blocks for key in columns))
    places = np.concatenate([np.empty(0, np.int64), *(lines for _, lines in blocks)])
    chunks = [[columns.get(key, pa.nulls(len(lines))) for columns, lines in blocks] for key in headers]
    regular = len(places) == 0 or places[-1] == len(places)
    return Cells(headers, chunks.__getitem__, len(places), "line", None if regular else places)


class _Faults:
    def __init__(self) -> None:
        self.first: list[Problem] = []
        self.total = 0

    def add(self, what: str, line: int) -> None:
        self.total += 1
        if self.total <= MOST_PLACES:
            cure = "Put one whole JSON object on each line; if the file was cut short, copy it again."
            self.first.append(Problem(READABLE, what, cure, f"line {line}"))


def _blocks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        if file.read(3) != codecs.BOM_UTF8:
            file.seek(0)
        while content := file.read(BLOCK_BYTES) + file.readline():
            lines = re.sub(rb"\r(?!\n)", b"\n", content) if b"\r" in content else content
            yield lines if lines.endswith(b"\n") else lines + b"\n"


def _parse_in_arrow(content: bytes) -> Block | None:
    # Arrow takes any run of JSON values, so first see that each line looks like one object.
    codes = np.frombuffer(content, np.uint8)
    ends = np.flatnonzero(codes == ord("\n"))
    starts = np.concatenate([[0], ends[:-1] + 1])
    ends -= codes[ends - 1] == ord("\r")
    lines = np.flatnonzero(ends > starts)
    if (codes[starts[lines]] != ord("{")).any() or (codes[ends[lines] - 1] != ord("}")).any():
        return None
    try:
        table = _read(content, [])
        # Arrow turns text that looks like a date into one, which would rewrite an id.
        if dates := [field.name for field in table.schema if pa.types.is_timestamp(field.type)]:
            table = _read(content, dates)
        table.validate(full=True)
        columns = dict(zip(table.column_names, map(whole, table.columns), strict=True))
    except (pa.ArrowException, UnicodeDecodeError):
        return None
    if table.num_rows != len(lines) or any(map(_lost_digits, columns.values())):
        return None
    return {
        key: cells.dictionary_encode() if pa.types.is_string(cells.type) else cells
        for key, cells in columns.items()
    }, lines


def _read(content: bytes, text_keys: list[str]) -> pa.Table:
    reading = arrow_json.ReadOptions(use_threads=False, block_size=len(content) + 1)
    parsing = arrow_json.ParseOptions(explicit_schema=pa.schema([(key, pa.string()) for key in text_keys]))
    return arrow_json.read_json(pa.BufferReader(content), reading, parsing)


def _lost_digits(cells: pa.Array) -> bool:
    return pa.types.is_floating(cells.type) and (pc.max(pc.abs(cells)).as_py() or 0) >= 2**53


def _parse_in_python(content: bytes, first_line: int, faults: _Faults) -> Block:
    records, lines = [], []
    decoder = json.JSONDecoder(object_pairs_hook=without_repeats)
    for offset, line in enumerate(content.split(b"\n")):
        if not line.strip() or line.lstrip().startswith((b"//", b"```")):
            continue
        try:
            record = decoder.decode(line.decode("utf-8-sig"))
        except UnicodeDecodeError:
            raise Refusal(not_utf8(first_line + offset)) from None
        except json.JSONDecodeError as error:
            what = f"the line is cut short or is not JSON ({error.msg}, character {error.pos + 1})"
            faults.add(what, first_line + offset)
        except (ValueError, RecursionError) as error:
            faults.add(str(error), first_line + offset)
        else:
            if isinstance(record, dict):
                records.append(record)
                lines.append(offset)
            else:
                faults.add(f"{quoted(line.decode().strip())} is not a JSON object", first_line + offset)
    keys = dict.fromkeys(key for record in records for key in record)
    columns = {key: from_objects(record.get(key) for record in records).dictionary_encode() for key in keys}
    return columns, np.array(lines, dtype=np.int64)


def without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    record = dict(pairs)
    if len(record) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"the key {quoted(key)} is repeated")
    return record
