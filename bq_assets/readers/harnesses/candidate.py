"""A file that may be a harness's log. It is read once, however many readers look at it."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from fnmatch import fnmatch
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

from bq_assets.config import limits
from bq_assets.readers.file_contents import extension_for, is_known_by_content
from bq_assets.readers.file_names import original_name
from bq_assets.readers.formats.bounds import file_blocks, regular_size, within
from bq_assets.readers.formats.cells import Refusal, unreadable
from bq_assets.readers.formats.compression import (
    CODECS,
    codec_of,
    decompress,
    uncompressed_name,
    unpacked_blocks,
)
from bq_assets.readers.harnesses.json_lines import BROKEN, lines_in, parse_json, values_in

HEAD_BYTES = 1 << 16
BLOCK_BYTES = 1 << 22
# Lines are searched several times, which is faster while they fit in the processor's cache.
_LINES_BYTES = 1 << 20
COPY_AGAIN = "If it is still being written, wait; else copy it again."


class Candidate:
    """A file, perhaps compressed, whose first bytes and parsed JSON are cached."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._codec = codec_of(path)
        # The name that it would have uncompressed.
        self.name = uncompressed_name(path).name

    @cached_property
    def suffix(self) -> str:
        """The extension that it would have uncompressed, or that suits its content if its name gives none."""
        name = original_name(self.path)
        return (extension_for(self.head) if is_known_by_content(name) else None) or name.suffix.lower()

    def open(self) -> BinaryIO:
        """Return its uncompressed content as a file that can seek."""
        regular_size(self.path)
        return io.BytesIO(self.content) if self._codec else self.path.open("rb")

    @contextmanager
    def uncompressed(self) -> Iterator[Path]:
        """Yield the file itself, or a temporary copy of its content if it is compressed."""
        if not self._codec:
            yield self.path
            return
        self.check_size()
        with TemporaryDirectory() as folder:
            yield decompress(self.path, Path(folder))

    def check_size(self) -> None:
        within(limits.FILE_BYTES, regular_size(self.path), self.path.name)

    @cached_property
    def head(self) -> bytes:
        """The first bytes of its content, which are enough to rule most files out without parsing them."""
        regular_size(self.path)
        if self._codec:
            return next(unpacked_blocks(self.path, self.path.name, HEAD_BYTES), b"")
        return next(file_blocks(self.path, HEAD_BYTES), b"")

    @cached_property
    def content(self) -> bytes:
        """Its whole content, uncompressed."""
        return self.content_within(limits.DOCUMENT_BYTES)

    def content_within(self, limit: limits.Limit) -> bytes:
        """Return its whole content, uncompressed, unless that is past the limit."""
        self.check_size()
        within(limit, regular_size(self.path), self.path.name)
        if not self._codec:
            return self.path.read_bytes()
        # Measured first, so that none of it is held if it is too large.
        size = 0
        for block in self._blocks():
            size += len(block)
            within(limit, size, self.path.name)
        return b"".join(self._blocks())

    @cached_property
    def _parsed(self) -> Any:
        """Its JSON value, or the Refusal to raise, so that a failed parse is cached too."""
        try:
            return parse_json(self.content, self.path.name)
        except ValueError:
            return unreadable(f"{self.path.name} is not whole JSON", COPY_AGAIN)
        except Refusal as refusal:
            return refusal

    @property
    def document(self) -> Any:
        """The whole file as JSON, or None if it cannot be read so."""
        return None if isinstance(self._parsed, Refusal) else self._parsed

    def required_document(self) -> Any:
        """Return the whole file as JSON, or raise Refusal."""
        if isinstance(self._parsed, Refusal):
            raise self._parsed
        if self._parsed is None:
            raise unreadable(f"{self.path.name} holds nothing but null", COPY_AGAIN)
        return self._parsed

    def lines(self) -> Iterator[bytes]:
        return lines_in(self._blocks(), self.path.name)

    def records(self, shape: Any = Any, *, skip_broken: bool = False) -> Iterator[tuple[int, Any]]:
        """Yield each line's number and JSON value. With a TypedDict as `shape`, other keys may be left out.

        A line that is no JSON is refused, unless `skip_broken` is set.
        """
        for number, value in values_in(self._blocks(), self.path.name, shape):
            if value is not BROKEN:
                yield number, value
            elif not skip_broken:
                raise unreadable(f"line {number} of {self.path.name} is not JSON", COPY_AGAIN)

    def _blocks(self) -> Iterator[bytes]:
        self.check_size()
        return (
            unpacked_blocks(self.path, self.path.name)
            if self._codec
            else file_blocks(self.path, _LINES_BYTES)
        )


def with_compressed(name: str) -> list[str]:
    """Return a file's name, followed by each name that it may have when compressed."""
    return [name + ending for ending in ("", *CODECS)]


def find_file(folder: Path, *names: str) -> Candidate | None:
    """Return the first of these files that is in the folder, plain or compressed, or None."""
    paths = (folder / spelling for name in names for spelling in with_compressed(name))
    return next((Candidate(path) for path in paths if path.is_file()), None)


def matching(folder: Path, pattern: str) -> list[Path]:
    """Return the paths that match a glob pattern once uncompressed. A file and its compressed copy count once."""
    found: dict[Path, Path] = {}
    for path in sorted(folder.glob(f"{pattern}*")):
        if fnmatch((plain := path.parent / uncompressed_name(path)).name, pattern.rpartition("/")[2]):
            found.setdefault(plain, path)
    return [found[plain] for plain in sorted(found)]
