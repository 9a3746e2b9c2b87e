"""Stops real runs with a signal, and checks what they leave and what the next run makes of it.

  python -m perf.kills random 200      SIGKILL at seeded random moments
  python -m perf.kills steps           SIGKILL after each write, and at the start of each asset
  python -m perf.kills interrupt 40    Ctrl-C at seeded random moments

Half of the runs are a team's first. Each is forked with its imports done, so that no signal is wasted on those.
"""

import importlib
import multiprocessing
import os
import random
import shutil
import signal
import sys
import tempfile
import time
from collections import Counter
from contextlib import nullcontext
from itertools import count
from pathlib import Path

from bq_assets.features.registry import GRAPH
from bq_assets_tests.faults.story import after_each_write, first_night, heard, second_night, tables
from bq_assets_tests.webhook import Webhook

FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(
    [
        "perf.kills",
        "bq_assets.cli",
        "bq_assets.cli.screens.quality",
        "bq_assets.defs.local.launch",
        "bq_assets.alerts.transport",
        "great_expectations",
        "alembic.command",
        "dagster._core.storage.runs.sqlite",
        "dagster._core.storage.event_log.sqlite",
        "dagster._core.storage.schedules.sqlite",
    ]
)


def die_on_call(number):
    calls = count(1)
    return lambda *_: next(calls) == number and os.kill(os.getpid(), signal.SIGKILL)


def command(root, url, started, write=None, asset=None):
    os.environ["BQ_ASSETS_ALERT_URLS"] = url
    with (root.parent / "output").open("w") as output:
        for stream in (1, 2):
            os.dup2(output.fileno(), stream)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if asset:
        launch = importlib.import_module("bq_assets.defs.local.launch")
        listener = launch.Listener
        launch.Listener = lambda on_step: listener(die_on_call(asset))
    sys.argv = ["bq-assets", "run", "--data", str(root)]
    main = importlib.import_module("bq_assets.cli").main
    started.send(True)
    with after_each_write(root / "warehouse", die_on_call(write)) if write else nullcontext():
        main()


def run(root, url, after=None, sent=signal.SIGKILL, **point):
    """Gives the exit status, the seconds taken and the output."""
    ours, theirs = FORKS.Pipe()
    process = FORKS.Process(target=command, args=[root, url, theirs], kwargs=point)
    process.start()
    ours.recv()
    start = time.monotonic()
    process.join(after or 300)
    if process.is_alive():
        os.kill(process.pid, sent if after else signal.SIGKILL)
    process.join(300)
    return process.exitcode, time.monotonic() - start, (root.parent / "output").read_text()


class Night:
    """A run that is about to start, and what comes of it when nothing disturbs it."""

    def __init__(self, root, webhook):
        self.root, self.webhook = root, webhook
        self.start = shutil.copytree(root, tempfile.mkdtemp(dir=root.parent), dirs_exist_ok=True)
        self.before = self.published()
        webhook.messages.clear()
        _, self.seconds, _ = run(root, webhook.url)
        self.after, self.messages = tables(root), heard(webhook.messages)
        assert self.messages and self.after != self.before

    def published(self):
        return tables(self.root) if (self.root / "warehouse/warehouse.duckdb").exists() else None

    def disturb(self, tally, **how):
        """False if the run ended before the signal."""
        shutil.rmtree(self.root)
        shutil.copytree(self.start, self.root)
        self.webhook.messages.clear()
        status, seconds, output = run(self.root, self.webhook.url, **how)
        if status != -signal.SIGKILL and not ("sent" in how and seconds > how["after"]):
            self.seconds = seconds
            return False
        left = self.published()
        state = "old" if left == self.before else "new" if left == self.after else "BROKEN"
        next_status, _, next_output = run(self.root, self.webhook.url)
        messages = heard(self.webhook.messages)
        # A run that has begun and is stopped is reported as failed.
        failures = {each for each in messages if each[0] == "bq-assets: 1 run failed"}
        checks = {
            f"left the {state} state": True,
            "TRACEBACK": "Traceback" in output,
            "NEXT RUN FAILED": next_status not in (0, 3),
            "TABLES DIFFER": self.published() != self.after,
            "ALERT LOST": not set(self.messages) <= set(messages),
            "OTHER ALERT": not set(messages) - failures <= set(self.messages),
            "told that a run failed": bool(failures),
            "alert sent twice": len(messages) > len(set(messages)),
        }
        found = [name for name, is_so in checks.items() if is_so]
        tally.update(["stopped", *found])
        if any(name.isupper() or "BROKEN" in name for name in found):
            tally["FAULTS"] += 1
            print(how, found, output, next_output, messages, sep="\n", flush=True)
        return True


def main(mode, number="0"):
    tally, generator = Counter(), random.Random(9)
    with tempfile.TemporaryDirectory() as scratch, Webhook() as webhook:
        team = first_night(Path(scratch, "data"))
        nights = [Night(team.root, webhook)]
        second_night(team)
        nights.append(Night(team.root, webhook))
        if mode == "steps":
            for night in nights:
                writes = count(1)
                while night.disturb(tally, write=next(writes)):
                    tally["after a write"] += 1
            for asset in range(1, len(GRAPH.assets) + 1):
                tally["at an asset"] += nights[1].disturb(tally, asset=asset)
        sent = {"sent": signal.SIGINT} if mode == "interrupt" else {}
        while tally["stopped"] < int(number):
            night = nights[tally["stopped"] % 2]
            # A little past its usual end, since runs vary.
            night.disturb(tally, after=generator.uniform(0.001, 1.1 * night.seconds), **sent)
    print(dict(tally))
    sys.exit(bool(tally["FAULTS"]))


if __name__ == "__main__":
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    main(*sys.argv[1:])
