"""Times whole processes, and keeps each figure's median over the rounds of one run."""

import os
import subprocess
import sys
import tempfile
import threading
import time
from collections import defaultdict
from contextlib import suppress
from statistics import median

import psutil

SECONDS_BETWEEN_SAMPLES = 0.2


def execute(*command):
    """Run a command. Return its seconds, its peak memory in GB, and its output."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start, ended, samples = time.perf_counter(), threading.Event(), [0]
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=errors)
        threading.Thread(target=_sample_memory, args=(process.pid, ended, samples), daemon=True).start()
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        ended.set()
        for stream in (output, errors):
            stream.seek(0)
        if status:
            sys.exit(f"{command} failed:\n{errors.read()}")
        return seconds, max(usage.ru_maxrss * 1024, *samples) / 1e9, output.read()


def _sample_memory(pid, ended, samples):
    """The system reports the peak of the largest process alone, so the sum over all of them is sampled."""
    while not ended.wait(SECONDS_BETWEEN_SAMPLES):
        with suppress(psutil.Error):
            parent = psutil.Process(pid)
            samples.append(sum(each.memory_info().rss for each in [parent, *parent.children(recursive=True)]))


class Timings:
    def __init__(self):
        self._rounds = defaultdict(list)

    def take(self, label, *command):
        """Time a command once more under this label, and return its output."""
        seconds, gigabytes, output = execute(*command)
        self._rounds[label].append((seconds, gigabytes))
        print(f"  {label}: {seconds:.2f} s, {gigabytes:.2f} GB", file=sys.stderr, flush=True)
        return output

    def __getitem__(self, label):
        return median(seconds for seconds, _ in self._rounds[label])

    def print(self):
        for label, rounds in self._rounds.items():
            seconds, gigabytes = zip(*rounds, strict=True)
            spread = f"{min(seconds):.1f} to {max(seconds):.1f}"
            print(f"{label:64} {self[label]:7.2f} s ({spread:>14}) {max(gigabytes):5.2f} GB")
