"""One file in, one reading out, whatever is wrong with the file."""

import stat
from collections.abc import Callable
from pathlib import Path

import pyarrow as pa

from bq_assets.readers.cells import Cells, Refusal
from bq_assets.readers.csv_file import read_csv
from bq_assets.readers.harnesses.registry import read_log
from bq_assets.readers.ignoring import why_ignored
from bq_assets.readers.jsonl_file import read_jsonl
from bq_assets.readers.options import ReadOptions
from bq_assets.readers.parquet_file import read_parquet
from bq_assets.readers.rows import HAS_RESULTS, READABLE, Problem, Reading
from bq_assets.readers.shapes import to_reading

FORMATS: dict[str, Callable[[Path], Cells]] = {
    ".csv": read_csv,
    ".jsonl": read_jsonl,
    ".ndjson": read_jsonl,
    ".parquet": read_parquet,
    ".pq": read_parquet,
}


def read_file(path: Path, options: ReadOptions) -> Reading:
    if reason := why_ignored(path):
        return Reading(ignored=reason)
    try:
        if path.is_file() and (log := read_log(path, options)):
            return log
        return to_reading(_cells(path), options.columns)
    except Refusal as refusal:
        return Reading(problems=refusal.problems)
    except OSError as error:
        what = f"the file cannot be read ({error.strerror or error})"
        return Reading(problems=(Problem(READABLE, what, "Check that it exists and that you may read it."),))
    except (pa.ArrowException, UnicodeError) as error:
        what = f"the file cannot be parsed ({' '.join(str(error).split())[:200]})"
        return Reading(problems=(Problem(READABLE, what, "Export it again, as plain text and numbers."),))


def _cells(path: Path) -> Cells:
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise Refusal(Problem(READABLE, "this is not a regular file", "Save the results in a file."))
    suffix = path.suffix.lower()
    if suffix not in FORMATS:
        # Refused rather than ignored: it may hold results that someone believes are counted.
        kind = f"{suffix} files" if suffix else "files with no extension"
        cure = "Save the results as .csv, .jsonl or .parquet, or move the file away if it holds none."
        raise Refusal(Problem(READABLE, f"{kind} cannot be read yet", cure))
    if status.st_size == 0:
        raise Refusal(Problem(HAS_RESULTS, "the file is empty", "Write the results into it, or remove it."))
    return FORMATS[suffix](path)
