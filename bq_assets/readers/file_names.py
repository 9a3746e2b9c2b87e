"""What a file's name says: whether it is an archive, and the benchmark of a table that names none."""

import re
from functools import lru_cache
from pathlib import PurePath

from bq_assets.readers.formats.compression import uncompressed_name

ARCHIVES = (".zip", ".tar")
DELIMITED = (".csv", ".tsv", ".tab")
JSON = (".json", ".jsonl", ".ndjson")
YAML = (".yaml", ".yml")
PARQUET = (".parquet", ".pq")
WORKBOOKS = (".xlsx", ".xlsm")
MARKDOWN = (".md", ".markdown")
# These are as often a program's output as a table.
TEXT = (".txt", ".out", ".err")
DATA = (*DELIMITED, *JSON, *PARQUET, *WORKBOOKS)
# Every extension that says how a file is to be read.
EXTENSIONS = (*DATA, *YAML, *MARKDOWN, *TEXT, *ARCHIVES, ".eval", ".tex")

_DATE = r"(?<!\d)(20\d\d-\d\d-\d\d(?:T\d\d[-:]\d\d[-:]\d\d)?|20\d{6})(?!\d)"
# What browsers, Windows, macOS, GNOME, Google Drive and Jupyter add to the name of a copy.
_COPY_MARK = re.compile(
    r"^Copy (\(\d+\) )?of |( ?\(\d{1,3}\)| (- )?[Cc]opy( \d+)?| \((\w+ )?[Cc]opy( \d+)?\)|-Copy\d+)$"
)


def original_name(path: PurePath) -> PurePath:
    """Return the name that a file had before it was compressed or copied: r.csv for "r (1).csv.gz"."""
    return _original(path.name)


# Every reader asks this of every file, and of its neighbours.
@lru_cache(1 << 10)
def _original(text: str) -> PurePath:
    # A browser writes its mark before the last extension, as in "r.csv (1).gz".
    name = PurePath(_unmarked(uncompressed_name(PurePath(text)).name))
    return PurePath(_unmarked(name.stem) + name.suffix)


def _unmarked(text: str) -> str:
    while (shorter := _COPY_MARK.sub("", text)).strip(".") and shorter != text:
        text = shorter
    return text


def is_archive(path: PurePath) -> bool:
    """Whether the name is that of a zip or a tar, compressed or not."""
    return original_name(path).suffix.lower() in ARCHIVES


def bare_name(path: PurePath) -> str:
    """Return a file's original name without its extension. The end of wren-1.5b is no extension."""
    name = original_name(path)
    return name.stem if name.suffix.lower() in EXTENSIONS else name.name


def benchmark_name(path: PurePath) -> str | None:
    """Return the benchmark that a file's name gives, without dates, or None if it has no other words."""
    return re.sub(rf"[ _.-]*{_DATE}", "", bare_name(path)).strip(" _.-") or None
