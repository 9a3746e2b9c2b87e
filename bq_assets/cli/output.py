"""Rows go to stdout, as a table, JSON or CSV. Everything else goes to stderr."""

import csv
import io
import json
import math
import shutil
import sys
import textwrap
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date, datetime
from decimal import Decimal
from itertools import chain, islice
from types import SimpleNamespace
from typing import Any

from rich import box
from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.table import Table
from rich.text import Text

from bq_assets.cli.markdown import markdown_table
from bq_assets.cli.options import Format
from bq_assets.wording import printable, spreadsheet_safe

Rows = Sequence[Mapping[str, Any]]
WIDTH = 100
NULL = "–"
QUIET_SECONDS = 2
# Text that wraps is still readable in a column this narrow.
NARROWEST = 8
IN_ASCII = str.maketrans(
    {NULL: "-", "…": "...", "τ": "tau", "≥": ">=", "≈": "~", "·": " "}
    | dict(zip("▁▂▃▄▅▆▇█", "_.-:=+*#", strict=True))
)


def console(*, stderr: bool = False) -> Console:
    width = min(shutil.get_terminal_size((WIDTH, 24)).columns, WIDTH) if sys.stdout.isatty() else WIDTH
    return Console(stderr=stderr, width=width, markup=False, emoji=False, highlight=False)


def say(text: str) -> None:
    print(_lines(text), file=sys.stderr)


def _lines(text: str) -> str:
    return "\n".join(map(_legible, text.split("\n")))


def _legible(text: str) -> str:
    """Printable, and in the locale's own characters, so that columns still line up."""
    text, encoding = printable(text), sys.stdout.encoding or "utf-8"
    if encoding.lower().startswith("utf"):
        return text
    return text.translate(IN_ASCII).encode(encoding, "backslashreplace").decode(encoding)


def warn(warnings: Iterable[str]) -> None:
    for warning in dict.fromkeys(warnings):
        say(f"Warning: {warning}")


@contextmanager
def progress(first: str) -> Iterator[Callable[[str], None]]:
    """A spinner on a terminal; in a log, a line now and then."""
    if sys.stderr.isatty():
        with console(stderr=True).status(Text(first)) as status:
            yield lambda text: status.update(Text(printable(text)))
        return
    last = time.monotonic()

    def update(text: str) -> None:
        nonlocal last
        if time.monotonic() - last > QUIET_SECONDS:
            say(f"{text}…")
            last = time.monotonic()

    yield update


def emit(
    rows: Rows,
    columns: Sequence[str],
    output: Format,
    draw: Callable[[Rows], None] | None = None,
    empty: str = "No rows.",
) -> None:
    if output in (Format.json, Format.csv):
        stream_rows(rows, columns, output)
    elif not rows:
        write(empty)
    elif output is Format.markdown:
        print_data(markdown_table(columns, ([row[name] for name in columns] for row in rows)))
    elif draw:
        draw(rows)
    else:
        draw_table(columns, [[row[name] for name in columns] for row in rows])


def stream_rows(rows: Iterable[Mapping[str, Any]], columns: Sequence[str], output: Format) -> None:
    """As JSON or CSV, one row at a time."""
    rows = iter(rows)
    # A query that fails at once then prints nothing.
    rows = chain(list(islice(rows, 1)), rows)
    put = _data_writer()
    if output is Format.json:
        put("[")
        for index, row in enumerate(rows):
            put(f"{',' if index else ''}\n{json.dumps({name: _plain(row[name]) for name in columns})}")
        put("\n]\n")
        return
    # The writer quotes a carriage return only if its lines end in one.
    lines = SimpleNamespace(write=lambda line: put(line.removesuffix("\r\n") + "\n"))
    writer = csv.writer(lines, lineterminator="\r\n")
    writer.writerow(map(spreadsheet_safe, columns))
    writer.writerows([_csv_cell(row[name]) for name in columns] for row in rows)


def print_data(text: str) -> None:
    _data_writer()(text + "\n")


def _data_writer() -> Callable[[str], object]:
    """A file or a pipe gets the exact text, as UTF-8 in any locale. A terminal gets nothing to obey."""
    if sys.stdout.isatty():
        return lambda text: sys.stdout.write(_lines(text))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    return sys.stdout.write


def write(text: str = "", style: str = "", indent: int = 0) -> None:
    """A paragraph on stdout, wrapped, with its later lines indented."""
    out = console()
    for line in textwrap.wrap(
        _legible(text), out.width, subsequent_indent=" " * indent, break_on_hyphens=False
    ) or [""]:
        out.print(Text(line, style))


def draw_table(headers: Sequence[str], cells: Sequence[Sequence[Any]], whole: Sequence[str] = ()) -> None:
    """Numbers, and the columns named in `whole`, never wrap; other text takes the room that is left."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    titles, rows = [Text(_legible(header)) for header in headers], [[*map(_cell, row)] for row in cells]
    needed = 2 * (len(headers) - 1)
    for index, header in enumerate(headers):
        is_number = any(isinstance(row[index], int | float | Decimal) for row in cells) or all(
            row[index] is None for row in cells
        )
        is_whole = is_number or header in whole
        table.add_column(
            titles[index], justify="right" if is_number else "left", overflow="fold", no_wrap=is_whole
        )
        width = max(cell_len(row[index].plain) for row in (titles, *rows))
        needed += width if is_whole else min(width, NARROWEST)
    out = console()
    if needed > out.width:
        _draw_records(titles, rows)
        return
    for row in rows:
        table.add_row(*row)
    out.print(table)


def _draw_records(titles: Sequence[Text], rows: Sequence[Sequence[Text]]) -> None:
    """A line for each cell, where a table would have to cut digits and columns off."""
    margin = max(title.cell_len for title in titles) + 2
    labels = [set_cell_size(title.plain, margin) for title in titles]
    records = (
        "\n".join(
            (label + cell.plain.replace("\n", "\n" + " " * margin)).rstrip()
            for label, cell in zip(labels, row, strict=True)
        )
        for row in rows
    )
    print("\n\n".join(records))


def _cell(value: Any) -> Text:
    if isinstance(value, Text):
        return Text(_legible(value.plain), value.style)
    if isinstance(value, float):
        return Text(f"{value:.3f}")
    if isinstance(value, datetime):
        return Text(f"{value:%Y-%m-%d %H:%M}")
    return Text(_lines(NULL if value is None else str(value)))


def _plain(value: Any) -> Any:
    if isinstance(value, Decimal):
        return int(value) if value == int(value) else float(value)
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    return value if value is None or isinstance(value, str | int) else str(value)


def _csv_cell(value: Any) -> Any:
    value = _plain(value)
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False)
    return spreadsheet_safe(value) if isinstance(value, str) else value
