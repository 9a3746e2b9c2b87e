"""CSV. Arrow parses the cells; Python's strict parser finds the lines where the file is irregular."""

import csv
import re
from array import array
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pyarrow import csv as arrow_csv

from bq_assets.readers.cells import Cells, Refusal, not_utf8
from bq_assets.readers.rows import HAS_RESULTS, MOST_PLACES, READABLE, TEXT, Problem, with_remainder
from bq_assets.wording import count

BLOCK_BYTES = 1 << 24
_UNDECODED = re.compile("[\udc80-\udcff]")


def read_csv(path: Path) -> Cells:
    with closing(_records(path)) as records:
        header_line, headers = next((record for record in records if not _is_blank(record[1])), (0, []))
    if not headers:
        raise Refusal(Problem(HAS_RESULTS, "the file is empty", "Write the results into it, or remove it."))
    if len(headers) == 1 and (separator := re.search("[;\t|]", headers[0])):
        what = f"the cells are separated by {separator[0]!r}, which cannot be read yet"
        raise Refusal(Problem(READABLE, what, "Save the file with commas.", f"line {header_line}"))

    table = places = None
    with suppress(pa.ArrowInvalid):
        table = _parse(path, header_line, len(headers), vetted=False)
    # Arrow lets a stray quote swallow the following lines, so a cell with a line break gets a second look.
    if table is None or _has_line_breaks(table) or _may_end_in_open_quote(path):
        places = _vet_lines(path, header_line, len(headers))
    if table is None:
        table = _parse(path, header_line, len(headers), vetted=True)
    columns = [column.chunks for column in table.slice(1).columns]
    return Cells(headers, columns.__getitem__, table.num_rows - 1, "line", places, header_line + 1)


def _parse(path: Path, header_line: int, width: int, *, vetted: bool) -> pa.Table:
    """Every cell as text. The header is the first row, and an empty line is a row of empty cells."""
    names = [str(position) for position in range(width)]
    reading = arrow_csv.ReadOptions(
        column_names=names, skip_rows=header_line - 1, block_size=BLOCK_BYTES, use_threads=not vetted
    )
    # In a vetted file, the only lines of another width are those of white space alone.
    parsing = arrow_csv.ParseOptions(
        newlines_in_values=True,
        ignore_empty_lines=False,
        invalid_row_handler=(lambda _: "skip") if vetted else None,
    )
    converting = arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, TEXT))
    with path.open("rb") as file:
        if file.seek(0, 2) > BLOCK_BYTES:
            return arrow_csv.read_csv(path, reading, parsing, converting)
        file.seek(0)
        content = file.read()
    # Arrow cannot parse a lone line that has no line end.
    ending = b"" if content.endswith((b"\n", b"\r")) else b"\n"
    copy = pa.BufferOutputStream()
    copy.write(content + ending)
    return arrow_csv.read_csv(copy.getvalue(), reading, parsing, converting)


def _has_line_breaks(table: pa.Table) -> bool:
    return any(
        pc.any(pc.match_substring_regex(chunk.dictionary, "[\r\n]")).as_py()
        for column in table.columns
        for chunk in column.chunks
    )


def _may_end_in_open_quote(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(max(0, file.seek(0, 2) - BLOCK_BYTES))
        return file.read().rpartition(b"\n")[2].count(b'"') % 2 == 1


def _vet_lines(path: Path, header_line: int, width: int) -> NDArray[np.int64]:
    """The line on which each row starts."""
    lines = array("q")
    ragged: list[Problem] = []
    n_ragged = 0
    for line, cells in _records(path):
        if line <= header_line:
            continue
        if len(cells) in (0, width):
            lines.append(line)
        elif not _is_blank(cells):
            n_ragged += 1
            if n_ragged <= MOST_PLACES:
                what = f"the line has {count(len(cells), 'cell')}, but the header has {width}"
                cure = "Give it one cell for each column, and put quotes around text that holds a comma."
                ragged.append(Problem(READABLE, what, cure, f"line {line}"))
    if ragged:
        raise Refusal(*with_remainder(ragged, n_ragged))
    return np.array(lines, dtype=np.int64)


def _records(path: Path) -> Generator[tuple[int, list[str]], None, None]:
    csv.field_size_limit(max(csv.field_size_limit(), BLOCK_BYTES))
    reader = csv.reader(_lines(path), strict=True)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error:
        what = "a quote that opens here is not closed at the end of its cell"
        cure = 'Close the quote, and write a quote inside a cell as "".'
        raise Refusal(Problem(READABLE, what, cure, f"line {line}")) from None


def _lines(path: Path) -> Iterator[str]:
    with path.open(encoding="utf-8-sig", errors="surrogateescape", newline="") as file:
        for number, line in enumerate(file, 1):
            if "\0" in line or (not line.isascii() and _UNDECODED.search(line)):
                raise Refusal(not_utf8(number))
            yield line


def _is_blank(cells: list[str]) -> bool:
    return not any(cell.strip() for cell in cells)
