"""Lives through a simulated year, checks that each change is told once and in order, and measures the disk.

  pip install time-machine
  python -m perf.year [--days 365] [--keep FOLDER]

Dagster's own scheduler and sensor loops start the runs, on an instance on disk, and Apprise sends to servers on
loopback. All is in this process, whose clock jumps from one hour of interest to the next. story.py has the plot.
It exits with 1 if a message is lost, repeated, late, out of order or unexpected.
"""

import argparse
import os
import statistics
import sys
import tempfile
import time
from contextlib import redirect_stderr
from pathlib import Path

import time_machine

from perf.year.audit import report_messages
from perf.year.daemon import daemon, spare_repeated_work
from perf.year.disk import measure, report_disk
from perf.year.recipients import Destinations
from perf.year.story import Story, moment

MEASURED_DAYS = (30, 60, 90, 180, 270, 365)


def live(root, days):
    """On some days, yields how many have passed, the story, what each recipient has heard, and the measurements."""
    nights = []
    with time_machine.travel(moment(0)) as clock, Destinations() as destinations:
        story = Story(root, destinations.urls)
        with daemon(story.team.project) as (schedule, sense):
            schedule()
            for day in range(days):
                destinations.set_faults(day)
                clock.move_to(moment(day, 1))
                story.live(day)
                # The first tick sees a change, and the second starts its run.
                for hour in (1.1, 1.2) if story.is_early else ():
                    clock.move_to(moment(day, hour))
                    sense()
                clock.move_to(moment(day, 2))
                wall, cpu = time.perf_counter(), time.process_time()
                schedule()
                nights.append((time.perf_counter() - wall, time.process_time() - cpu))
                clock.move_to(moment(day, 9))
                sense()
                destinations.collect(day)
                print(f"Day {day} has ended.", file=sys.stderr, flush=True)
                if day + 1 in (*MEASURED_DAYS, days):
                    wall, cpu = map(statistics.median, zip(*nights[-30:], strict=True))
                    times = {"seconds a night": wall, "seconds of CPU a night": cpu}
                    yield day + 1, story, destinations.heard, times | measure(story.team)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--days", type=int, default=365)
    parser.add_argument("--keep", type=Path, help="a new folder for the data, the log and the messages")
    options = parser.parse_args()
    # Only the servers on loopback may be sent to, and only the story's own Dagster home be used.
    for name in ("BQ_ASSETS_ALERT_URLS", "DAGSTER_HOME"):
        os.environ.pop(name, None)
    os.environ["no_proxy"] = "127.0.0.1"
    spare_repeated_work()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch, "year")).absolute()
        folder.mkdir()
        columns = {}
        with (folder / "daemon.log").open("w") as log, redirect_stderr(log):
            for days, story, heard, figures in live(folder / "data", options.days):
                columns[days] = figures
                n_faults = report_messages(story, heard, days)
                for recipient, messages in heard.items():
                    texts = (f"Day {each.day}: {each.title}\n{each.text}\n\n" for each in messages)
                    (folder / f"{recipient}.txt").write_text("".join(texts), encoding="utf-8")
                report_disk(columns)
    sys.exit(bool(n_faults))


if __name__ == "__main__":
    main()
