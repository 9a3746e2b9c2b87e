"""Choosing the reader for a file, and turning any fault in the file into a problem of its reading."""

import glob
import re
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa

from bq_assets.config import limits
from bq_assets.readers import file_names
from bq_assets.readers.error_scores import without_error_scores
from bq_assets.readers.file_contents import is_known_by_content, is_latex_table, json_keys
from bq_assets.readers.folder_scale import as_fractions
from bq_assets.readers.formats.bounds import PastLimit, check_lines, regular_size, with_sane_values, within
from bq_assets.readers.formats.cells import Refusal, no_results, unreadable
from bq_assets.readers.formats.compression import codec_of, decompress
from bq_assets.readers.formats.csv_file import read_csv
from bq_assets.readers.formats.encoding import as_utf8
from bq_assets.readers.formats.grid import find_delimiter, head
from bq_assets.readers.formats.sheet import filled, find_header
from bq_assets.readers.harnesses.candidate import Candidate, find_file
from bq_assets.readers.harnesses.registry import read_log
from bq_assets.readers.ignored_files import is_card, why_ignored, why_never_read
from bq_assets.readers.nested.documents import load_document
from bq_assets.readers.nested.mapped import read_mapped
from bq_assets.readers.nested.unmapped import read_json, read_yaml
from bq_assets.readers.options import ReadOptions
from bq_assets.readers.parts import documentation, markdown_tables, workbook
from bq_assets.readers.rows import READABLE, Problem, Reading, rejected, unforeseen
from bq_assets.readers.tables.headers import roles_of
from bq_assets.readers.tables.shapes import to_reading

# An ending like this names some format. The end of wren-1.5b or of job.o1234 names none.
_SOME_FORMAT = re.compile(r"\.([a-z]{2,8}\d?|h5|7z)")
_SAVE_AS = "save it as .csv, .xlsx, .jsonl or .parquet"


def read_file(path: Path, options: ReadOptions) -> Reading:
    """Read one file of any format. This never raises: a fault comes back in the reading's problems."""
    try:
        return as_fractions(read_foreseen(path, options), options.scale)
    except Exception as error:  # One file must never stop the others.
        return reading_of_fault(error, path)


def read_foreseen(path: Path, options: ReadOptions) -> Reading:
    """Read a file as `read_file` does, but raise if memory runs out or a reader has a bug."""
    if reason := why_never_read(path):
        is_prose = path.suffix.lower() in file_names.MARKDOWN and path.name[0].isalnum()
        return documentation(path, options, reason) if is_prose else Reading(ignored=reason)
    try:
        regular_size(path)
        file = Candidate(path)
        if file.suffix in file_names.MARKDOWN and is_card(file.head):
            return documentation(path, options, "it is the card of a model or a data set")
        reading = _mapped(file, options) or read_log(path, options) or _read_other(file, options)
        return with_sane_values(without_error_scores(reading, options))
    except MemoryError:
        raise
    except (Refusal, OSError, pa.ArrowException, UnicodeError) as error:
        return reading_of_fault(error, path)


def reading_of_fault(error: Exception, path: Path) -> Reading:
    """Return the rejection of a file whose reading raised this error."""
    if isinstance(error, Refusal):
        return Reading(problems=error.problems)
    if isinstance(error, OSError):
        what = f"the file cannot be read ({error.strerror or error})"
        fix = "Check that it is whole, that you may read it, and that the temp folder has room."
        return Reading(problems=(Problem(READABLE, what, fix, is_transient=True),))
    if isinstance(error, UnicodeEncodeError) and error.object.endswith(path.name):
        return rejected(READABLE, "its path is not UTF-8", "Rename it.")
    if isinstance(error, pa.ArrowException | UnicodeError) and not isinstance(error, MemoryError):
        what = f"the file cannot be parsed ({' '.join(str(error).split())[:200]})"
        return rejected(READABLE, what, "Export it again, as plain text and numbers.")
    return Reading(problems=(unforeseen(error),))


def _mapped(file: Candidate, options: ReadOptions) -> Reading | None:
    """Read a file through the mapping that is for it, or return None if there is none or it cannot apply."""
    suffixes = (*file_names.JSON, *file_names.YAML, *file_names.DELIMITED)
    if options.mapping is None or file.suffix not in suffixes or why_ignored(file.path):
        return None
    with file.uncompressed() as path:
        if path.stat().st_size == 0:
            raise no_results("the file is empty")
        document = load_document(path, file.suffix, options.columns)
    return read_mapped(document, options.mapping, options, file_names.benchmark_name(file.path))


def _read_other(file: Candidate, options: ReadOptions) -> Reading:
    """Read a file that is no harness's log, unpacking it first if it is compressed."""
    path, suffix = file.path, file.suffix
    if reason := why_ignored(path):
        return Reading(ignored=reason)
    if file_names.is_archive(path):
        # Any other archive has been unpacked, and its members are read in its place.
        raise unreadable("an archive inside an archive is not opened", "Unpack the outer one.")
    if suffix in (".tex", *file_names.TEXT) and is_latex_table(file.head, suffix):
        raise unreadable(
            "it is a LaTeX table, which cannot be read here", f"Instead, {_SAVE_AS}, or as Markdown."
        )
    if suffix == ".tex":
        return Reading(ignored="it is LaTeX, and no table")
    if suffix not in (*file_names.DATA, *file_names.YAML, *file_names.MARKDOWN, *file_names.TEXT):
        raise _unknown_format(path)
    if suffix in file_names.MARKDOWN and (data := _data_beside(path)):
        return Reading(
            ignored=f"it shows {data.path.name}, which is read itself",
            companions=(glob.escape(data.path.name),),
        )
    if codec_of(path) or suffix not in file_names.TEXT:
        within(limits.FILE_BYTES, path.stat().st_size)
    read = _perhaps_table if is_known_by_content(file_names.original_name(path)) else _table
    if not codec_of(path):
        return read(file, path, options)
    with TemporaryDirectory() as folder:
        return read(file, decompress(path, Path(folder)), options)


def _unknown_format(path: Path) -> Refusal:
    """Refused rather than ignored: it may hold results that someone believes are counted."""
    suffix = file_names.original_name(path).suffix.lower()
    what = "its format cannot be told from its name or its content"
    fix = f"Give it the extension of its format, or {_SAVE_AS}; move it away if it holds no results."
    return unreadable(f"{suffix} files cannot be read here" if _SOME_FORMAT.fullmatch(suffix) else what, fix)


def _data_beside(path: Path) -> Candidate | None:
    """Return the data file that has a Markdown file's name, or None. Tools often write their results as both."""
    return find_file(path.parent, *(file_names.bare_name(path) + suffix for suffix in file_names.DATA))


def _perhaps_table(file: Candidate, path: Path, options: ReadOptions) -> Reading:
    """Read a file whose format was told from its content. It may be a program's output that only starts like JSON."""
    try:
        reading = _table(file, path, options)
    except PastLimit:
        raise
    except Refusal:
        roles = roles_of(json_keys(file.head), options.columns)
        if file.suffix not in file_names.JSON or (
            "score" in roles and roles & {"model", "benchmark", "item"}
        ):
            raise
        reading = Reading(ignored="it is text, and no table of results")
    is_text = file.suffix in file_names.TEXT
    if reading.ignored and is_text and _SOME_FORMAT.fullmatch(file_names.original_name(path).suffix.lower()):
        raise _unknown_format(path)
    return reading


def _table(file: Candidate, path: Path, options: ReadOptions) -> Reading:
    """Read a file by its format. `path` holds its content, uncompressed."""
    suffix, name = file.suffix, file_names.benchmark_name(file.path)
    if suffix in file_names.MARKDOWN:
        return markdown_tables(path, options, name)
    if suffix in file_names.YAML:
        return read_yaml(file, path, options)
    if suffix in file_names.TEXT and not _is_table(path, options):
        return Reading(ignored="it is text, and no table of results")
    if path.stat().st_size == 0:
        raise no_results("the file is empty")
    if suffix in file_names.PARQUET:
        # This takes 18 MB, in each process that reads logs too.
        from bq_assets.readers.formats.parquet_file import open_parquet

        with open_parquet(path) as table:
            return to_reading(table, options, name)
    if suffix in file_names.WORKBOOKS:
        return workbook(path, options, name)
    if suffix == ".json":
        within(limits.DOCUMENT_BYTES, path.stat().st_size)
    else:
        check_lines(path)
    if suffix in file_names.JSON:
        return read_json(file, path, options)
    with as_utf8(path) as text:
        cells = read_csv(text, options.columns)
    return to_reading(cells, options, name)


def _is_table(path: Path, options: ReadOptions) -> bool:
    """Whether a text file has regular rows under a header that names a model, a benchmark or an item."""
    try:
        within(limits.FILE_BYTES, path.stat().st_size)
        check_lines(path)
        with as_utf8(path) as text:
            rows = head(text, find_delimiter(text, options.columns))
    except Refusal:
        return False
    line, headers = find_header(rows, options.columns)
    body = [cells for number, cells in rows if number > line]
    regular = sum(len(cells) == len(headers) for cells in body) > len(body) / 2
    roles = roles_of(headers, options.columns)
    return regular and filled(headers) > 1 and bool(roles & {"model", "benchmark", "item"})
