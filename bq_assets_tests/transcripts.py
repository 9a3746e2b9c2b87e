"""Runs the `console` blocks of a guide as they are printed.

A line that starts with `$ ` is a command, and the lines below it are all that it prints, with `...` for any text.
A command must exit with 0, unless `$ echo $?` follows it and shows another status.
"""

import io
import re
import shlex
import shutil
import socket
import subprocess
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout
from doctest import ELLIPSIS, OutputChecker
from pathlib import Path
from threading import Timer
from typing import NamedTuple
from unittest.mock import patch

from bq_assets.cli import main
from bq_assets_tests.cli.in_process import Stream

# Guides that open with these commands get a copy of what the first such guide made.
SHARED_OPENING = ("bq-assets init --demo", "bq-assets run")


class Step(NamedTuple):
    command: str
    shown: str
    status: int = 0


class Done(NamedTuple):
    status: int
    out: str
    # Both stdout and stderr, in the order in which a terminal shows them.
    screen: str


def steps_of(page):
    steps = []
    for block in re.findall(r"```console\n(.*?)```", page, re.S):
        for entry in re.split(r"^\$ ", block, flags=re.M)[1:]:
            command, _, shown = entry.partition("\n")
            if command == "echo $?":
                steps[-1] = steps[-1]._replace(status=int(shown))
            else:
                steps.append(Step(command, shown))
    return steps


def is_shown(shown, printed):
    shown, printed = ("\n".join(map(str.rstrip, text.rstrip().splitlines())) for text in (shown, printed))
    # Dots on a line of their own may stand for no line at all, as for progress on a fast machine.
    return OutputChecker().check_output(re.sub(r"(?m)^\.\.\.\n", "...", shown), printed, ELLIPSIS)


class Shell:
    """A user's shell in one folder. `bq-assets` runs in this process, which spares each command its imports."""

    def __init__(self, folder, saved):
        self.folder, self.saved, self.history = folder, saved, ()

    def run(self, command):
        self.history += (command,)
        if self.history in self.saved:
            copy, done = self.saved[self.history]
            shutil.copytree(copy, self.folder, dirs_exist_ok=True)
            return done
        with chdir(self.folder):
            done = _execute(command)
        if self.history == SHARED_OPENING[: len(self.history)]:
            copy = self.folder.with_name(f"saved-{len(self.history)}-{self.folder.name}")
            self.saved[self.history] = shutil.copytree(self.folder, copy), done
        return done


def _execute(command):
    if not (ours := re.fullmatch(r"(?:(.+) \| )?bq-assets (.+?)(?: > (\S+))?", command)):
        done = subprocess.run(command, shell=True, capture_output=True, text=True)
        return Done(done.returncode, done.stdout, done.stderr + done.stdout)
    source, words, target = ours[1], shlex.split(ours[2]), ours[3]
    if words[0] == "up":
        return _serve(words)
    screen, status = io.StringIO(), 0
    out, err = _Shown(io.StringIO() if target else screen), _Shown(screen)
    typed = io.TextIOWrapper(io.BytesIO(_execute(source).out.encode() if source else b""), "utf-8")
    with (
        patch.multiple(sys, argv=["bq-assets", *words], stdin=typed),
        redirect_stdout(out),
        redirect_stderr(err),
    ):
        try:
            main()
        except SystemExit as end:
            status = end.code or 0
    if target:
        Path(target).write_bytes(out.buffer.getvalue())
    return Done(status, out.buffer.getvalue().decode(), screen.getvalue())


class _Shown(Stream):
    """A stream that also writes to a screen."""

    def __init__(self, screen):
        super().__init__("utf-8", is_terminal=False)
        self.screen = screen

    def write(self, text):
        self.screen.write(text)
        return super().write(text)


def _serve(words):
    """Run `up` until it is ready, and stop it. A free port stands in for the usual one, which may be taken."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command, screen = [sys.executable, "-m", "bq_assets", *words, "--port", str(port)], ""
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as server:
        patience = Timer(300, server.terminate)
        patience.start()
        for line in server.stdout:
            screen += line.replace(f":{port}", ":3000")
            if "Ctrl-C" in line:
                break
        patience.cancel()
        server.terminate()
        server.communicate()
    return Done(server.returncode, "", screen)
