"""The command as a user meets it, with its messages and exit status, but without the cost of a process."""

import io
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple
from unittest.mock import patch

from bq_assets.cli import main


class Done(NamedTuple):
    status: int
    out: str
    err: str


class Stream(io.TextIOWrapper):
    def __init__(self, encoding, is_terminal):
        super().__init__(io.BytesIO(), encoding=encoding, newline="", write_through=True)
        self.is_terminal = is_terminal

    def isatty(self):
        return self.is_terminal


def call(*words, encoding="utf-8", is_terminal=False):
    out, err, status = Stream(encoding, is_terminal), Stream(encoding, False), 0
    with patch("sys.argv", ["bq-assets", *map(str, words)]), redirect_stdout(out), redirect_stderr(err):
        try:
            main()
        except SystemExit as end:
            status = end.code or 0
    return Done(status, out.buffer.getvalue().decode(), err.buffer.getvalue().decode())


def files_under(root):
    return {path: path.is_file() and path.read_bytes() for path in root.rglob("*")}
