"""Unpacking gzip, zstd and zip, within a bound."""

import zlib
from pathlib import Path
from zipfile import BadZipFile, ZipFile

import pyarrow as pa

from bq_assets.readers.cells import Refusal
from bq_assets.readers.rows import READABLE, Problem

CODECS = {".gz": "gzip", ".gzip": "gzip", ".zst": "zstd", ".zstd": "zstd", ".bz2": "bz2"}
MOST_BYTES = 4 << 30
MOST_MEMBERS = 50_000
_ZIP_ERRORS = (BadZipFile, zlib.error, EOFError, RuntimeError, ValueError)


def decompress(path: Path, folder: Path) -> Path:
    target = folder / path.stem
    with path.open("rb") as packed, target.open("wb") as file:
        stream = pa.input_stream(packed, CODECS[path.suffix.lower()])
        while block := _next_block(stream):
            if file.tell() + len(block) > MOST_BYTES:
                raise _too_large()
            file.write(block)
    return target


def open_zip(path: Path) -> ZipFile:
    try:
        archive = ZipFile(path)
    except _ZIP_ERRORS as error:
        raise _damaged(error) from None
    # zipfile never gives more of a member than its stated size.
    members = archive.infolist()
    if len(members) > MOST_MEMBERS or sum(member.file_size for member in members) > MOST_BYTES:
        archive.close()
        raise _too_large()
    return archive


def extract(path: Path, folder: Path) -> list[Path]:
    with open_zip(path) as archive:
        try:
            archive.extractall(folder)
        except _ZIP_ERRORS as error:
            raise _damaged(error) from None
    files = sorted(file for file in folder.rglob("*") if file.is_file())
    return [
        file
        for file in files
        if not any(part.startswith((".", "__MACOSX")) for part in file.relative_to(folder).parts)
    ]


def _next_block(stream: pa.NativeFile) -> bytes:
    try:
        return bytes(stream.read(1 << 22))
    except (OSError, pa.ArrowException) as error:
        raise _damaged(error) from None


def _damaged(error: Exception) -> Refusal:
    what = f"the file is truncated, damaged or locked ({str(error)[:100]})"
    return Refusal(Problem(READABLE, what, "Copy or save it again, with no password."))


def _too_large() -> Refusal:
    what = f"it unpacks to more than {MOST_BYTES >> 30} GiB or {MOST_MEMBERS:,} files"
    return Refusal(Problem(READABLE, what, "Unpack it yourself, and keep the files that hold results."))
