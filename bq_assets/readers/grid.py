"""A small table as numbered rows of text."""

from collections.abc import Iterator
from pathlib import Path

from bq_assets.readers.csv_file import _records


def read_lines(path: Path) -> Iterator[tuple[int, list[str]]]:
    return _records(path)
