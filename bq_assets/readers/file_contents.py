"""What the first bytes of a file say of its format, where its name does not."""

import codecs
import re
from pathlib import PurePath

from bq_assets.readers.file_names import EXTENSIONS
from bq_assets.readers.ignored_files import why_ignored

_JSON = re.compile(rb'\s*(\{\s*"|\[\s*[\[{])')
_JSON_LINES = re.compile(rb"\s*\{[^\n]*\}\s*\n\s*\{")
_LATEX_TABLE = re.compile(rb"\\begin\{(tabular|longtable|tblr|NiceTabular)|\\midrule")
_KEY = re.compile(rb'"([^"\\\n]{1,60})"\s*:')


def is_known_by_content(name: PurePath) -> bool:
    """Whether a file's name leaves its format open, as acme-wren-1.5b does.

    A name such as r.csv.disabled does not: it is a file that was set aside, or that is still being copied.
    """
    return {suffix.lower() for suffix in name.suffixes}.isdisjoint(EXTENSIONS) and not why_ignored(name)


def extension_for(head: bytes) -> str | None:
    """Return the extension that suits a file which starts with these bytes, or None if none does."""
    if head.startswith(b"PAR1"):
        return ".parquet"
    if head.startswith(b"PK\x03\x04"):
        return ".xlsx" if re.search(rb"xl/(workbook|worksheets|theme|_rels)", head) else ".zip"
    text = _as_text(head)
    if b"\0" in text:
        return None
    if _JSON.match(text):
        return ".jsonl" if _JSON_LINES.match(text) else ".json"
    return ".txt"


def is_latex_table(head: bytes, suffix: str) -> bool:
    """Whether the file is LaTeX that holds a table. A program's output that only quotes one is not."""
    text = _as_text(head)
    return bool(_LATEX_TABLE.search(text)) and (suffix == ".tex" or text.lstrip().startswith((b"\\", b"%")))


def json_keys(head: bytes) -> list[str]:
    """Return the keys at the start of JSON, which need not be whole."""
    return [key.decode(errors="replace") for key in _KEY.findall(_as_text(head))]


def _as_text(head: bytes) -> bytes:
    """Return the bytes without a byte order mark, and as UTF-8 if that mark is UTF-16's."""
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return head.decode("utf-16", errors="replace").encode()
    return head.removeprefix(codecs.BOM_UTF8)
