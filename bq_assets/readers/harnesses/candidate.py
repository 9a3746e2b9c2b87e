"""A file that may be a harness's log. It is read once, however many readers look at it."""

import json
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa

from bq_assets.readers.cells import Refusal
from bq_assets.readers.rows import READABLE, Problem

CODECS = {".gz": "gzip", ".zst": "zstd"}
HEAD_BYTES = 1 << 16
TORN = "If it is still being written, wait; else copy it again."


class Candidate:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._codec = CODECS.get(path.suffix.lower())
        # The name and the suffix that it would have uncompressed.
        self.name = path.stem if self._codec else path.name
        self.suffix = Path(self.name).suffix.lower()

    def open(self) -> BinaryIO:
        stream: BinaryIO = pa.input_stream(self.path, self._codec) if self._codec else self.path.open("rb")
        return stream

    @cached_property
    def head(self) -> bytes:
        """Its first bytes: enough to rule most files out without parsing them."""
        with self.open() as stream:
            return stream.read(HEAD_BYTES)

    @cached_property
    def content(self) -> bytes:
        with self.open() as stream:
            return stream.read()

    @cached_property
    def document(self) -> Any:
        """The whole file as JSON, or None if it is not."""
        try:
            return json.loads(self.content)
        except (ValueError, RecursionError):
            return None

    def required_document(self) -> Any:
        if self.document is None:
            raise Refusal(Problem(READABLE, f"{self.path.name} is not whole JSON", TORN))
        return self.document

    def records(self, *, skip_torn: bool = False) -> Iterator[tuple[int, Any]]:
        """Each line's number and JSON value."""
        for number, line in enumerate(self.content.split(b"\n"), 1):
            try:
                if line.strip():
                    yield number, json.loads(line)
            except (ValueError, RecursionError):
                if not skip_torn:
                    raise Refusal(
                        Problem(READABLE, f"line {number} of {self.path.name} is not JSON", TORN)
                    ) from None
