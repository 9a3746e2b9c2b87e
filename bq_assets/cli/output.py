"""Rows go to stdout, as a table, JSON or CSV. Everything else goes to stderr."""

import csv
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
from typing import Any

from rich import box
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


def console(*, stderr: bool = False) -> Console:
    width = min(shutil.get_terminal_size((WIDTH, 24)).columns, WIDTH) if sys.stdout.isatty() else WIDTH
    return Console(stderr=stderr, width=width, markup=False, emoji=False, highlight=False)


def say(text: str) -> None:
    print("\n".join(map(printable, text.split("\n"))), file=sys.stderr)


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
    if output is Format.json:
        print(json.dumps([{name: _plain(row[name]) for name in columns} for row in rows], indent=1))
    elif output is Format.csv:
        writer = csv.writer(sys.stdout, lineterminator="\n")
        writer.writerow(map(spreadsheet_safe, columns))
        writer.writerows([_csv_cell(row[name]) for name in columns] for row in rows)
    elif not rows:
        write(empty)
    elif output is Format.markdown:
        print(markdown_table(columns, ([row[name] for name in columns] for row in rows)))
    elif draw:
        draw(rows)
    else:
        draw_table(columns, [[row[name] for name in columns] for row in rows])


def write(text: str = "", style: str = "", indent: int = 0) -> None:
    """A paragraph on stdout, wrapped, with its later lines indented."""
    out = console()
    for line in textwrap.wrap(
        printable(text), out.width, subsequent_indent=" " * indent, break_on_hyphens=False
    ) or [""]:
        out.print(Text(line, style))


def draw_table(headers: Sequence[str], cells: Sequence[Sequence[Any]], whole: Sequence[str] = ()) -> None:
    """Numbers, and the columns named in `whole`, never wrap; other text takes the room that is left."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for index, header in enumerate(headers):
        is_number = any(isinstance(row[index], int | float | Decimal) for row in cells) or all(
            row[index] is None for row in cells
        )
        table.add_column(
            Text(printable(header)),
            justify="right" if is_number else "left",
            overflow="fold",
            no_wrap=is_number or header in whole,
        )
    for row in cells:
        table.add_row(*map(_cell, row))
    console().print(table)


def _cell(value: Any) -> Text:
    if isinstance(value, Text):
        return value
    if value is None:
        return Text(NULL)
    if isinstance(value, float):
        return Text(f"{value:.3f}")
    if isinstance(value, datetime):
        return Text(f"{value:%Y-%m-%d %H:%M}")
    return Text("\n".join(map(printable, str(value).split("\n"))))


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
