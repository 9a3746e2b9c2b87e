"""What an invented team does in a year, and what the manual says that it must hear.

Nothing here reads what bq-assets stored, or imports its rules: the expected messages come from the plot alone.
"""

import os
import statistics
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import combinations

from bq_assets_tests.cli.in_process import call
from bq_assets_tests.team import Team, results

START = datetime(2027, 1, 5, tzinfo=UTC)
# The plot repeats, with the benchmarks changing roles. It is no whole number of weeks, so the digests move in it.
PLOT_DAYS = 45
ITEMS = 100
# The middle of the models' scores, and how far the best and the worst lie from it.
SHAPES = {
    "healthy": (0.5, 0.28),
    "inverted": (0.5, -0.28),
    "narrow": (0.5, 0.13),
    "narrower": (0.5, 0.06),
    "saturated": (0.67, 0.3),
}
SHORT_OUTAGES = [
    ("webhook", "500"),
    ("discord", "429"),
    ("mail", "recipient"),
    ("webhook", "refused"),
    ("mail", "421"),
    ("discord", "500"),
    ("webhook", "429"),
    ("mail", "refused"),
    ("discord", "refused"),
]
# The first day, the day on which it works again, the destination and its fault. The first that fits counts.
OUTAGES = [
    (100, 140, "webhook", "503"),
    (200, 240, "mail", "recipient"),
    (280, 315, "discord", "refused"),
    *((2 + 8 * n, 8 + 8 * n, *SHORT_OUTAGES[n % len(SHORT_OUTAGES)]) for n in range(44)),
]


def moment(day, hours=0.0):
    return START + timedelta(days=day, hours=hours)


def fault_of(destination, day):
    return next((f for first, end, name, f in OUTAGES if name == destination and first <= day < end), None)


@dataclass
class Expected:
    """A message: the day on which it is due, its title, and some phrases of its text."""

    day: int
    title: str
    # How often each occurs. None is once or more.
    phrases: dict[str, int | None]


class Story:
    def __init__(self, root, urls):
        self.team, self.day, self.expected = Team(root), 0, []
        self.settings = f'[alerts]\nurls = {list(urls)}\ndigest = "monday"\n'
        # By its first name, what each benchmark is called today.
        self.names = {name: name for name in ("sums", "quiz", "logic", "prose")}
        self.aliases = {name: [] for name in self.names}
        self.shapes = dict.fromkeys(self.names, "healthy")
        # A model's size, from 10 to 990, sets its place between the worst and the best.
        self.sizes = [10, 140, 260, 380, 500, 620, 740, 900, 990]
        # The title and the benchmark of today's message about a value.
        self._news = None
        self.is_broken = self.is_digest_due = False
        # The open alerts, and the alerts that opened or ended since the last digest.
        self.open, self.changes = set(), []
        self.team.write("bq-assets.toml", self.settings)
        self._write_benchmarks()
        self._drop("first", self.names, self.sizes)

    def live(self, day):
        """Do what the team does before this day's nightly run, and note all that it must hear today."""
        self.day, self._news = day, None
        turn, (a, b, _, _) = day % PLOT_DAYS, self._roles()
        self._act()
        if day % 7 == 3 and day % 35 != 24 and not self.is_broken:
            size = next(s for n in range(day, 9999) if (s := 20 + n * 367 % 950) not in self.sizes)
            self.sizes.append(size)
            self._drop(f"fern-{size}b", self.names, [size])
            # A `fix` that stands is told again for each further model that is far behind a smaller one.
            if turn in (41, 42) and self._solved(b, 10) - self._solved(b, size) > ITEMS / 4:
                self._expect("1 recommendation to fix", b, f"for a new cause (fern-{size}b)")
        # Only now, since the new model moves the value too.
        if self._news:
            self._expect(*self._news, self._ds(self._news[1]))
        if turn == 13:
            self._expect("1 decision expired, 1 alert still open after a decision", b, self._ds(b))
        self.is_digest_due |= moment(day).weekday() == 0
        if self.is_digest_due and not self.is_broken:
            self._expect_digest()
        if turn == 29:
            self._expect("1 alert still open after a silence", a, self._ds(a))

    @property
    def is_early(self):
        """Whether today's changes come early enough for a sensor to start a run before the nightly one."""
        # On that day of the plot, the order of two messages would depend on who looks first.
        return self.day % 4 == 2 and self.day % PLOT_DAYS != 29

    def _act(self):
        day, (a, b, c, d) = self.day, self._roles()
        match day % PLOT_DAYS:
            # One benchmark degrades, gets worse and recovers.
            case 2:
                self._rerun(a, "narrow", "1 benchmark degraded")
            case 5:
                self._rerun(a, "narrower", "1 benchmark worse")
            case 9:
                self._rerun(a, "healthy", "1 alert resolved")
            # An acceptance expires. The recovery falls in a silence, and is told since the breach was.
            case 3:
                self._rerun(b, "narrow", "1 benchmark degraded")
            case 4:
                self._command("decide", b, "accept", "--by", "Evals", "--until", moment(day + 8).date())
            case 19:
                self._command("alerts silence", b, "--for", "5d", "--reason", "under review")
            case 20:
                self._rerun(b, "healthy", "1 alert resolved")
            case 21:
                self._command("decide", b, "--clear")
            # An accepted benchmark gets worse.
            case 6:
                self._rerun(c, "narrow", "1 benchmark degraded")
            case 7:
                self._command("decide", c, "accept", "--reason", "harder items are on order")
            case 10:
                self._rerun(c, "narrower", "1 decision overtaken by worse results, 1 benchmark worse")
            case 16:
                self._rerun(c, "healthy", "1 alert resolved")
            case 17:
                self._command("decide", c, "--clear")
            # A drop is rejected, and lies there for three nights.
            case 8:
                self.team.write(f"drops/cut-{day}.jsonl", f'{{"model": "fern-{day}b", "bench')
                self._expect("1 drop rejected", None, f"cut-{day}.jsonl")
            case 11:
                (self.team.root / f"drops/cut-{day - 3}.jsonl").unlink()
            # Nobody hears any more of a retired benchmark.
            case 14:
                self._rerun(d, "saturated")
                self._expect("1 recommendation to retire", d, "97")
            case 15:
                self._command("decide", d, "retire", "--reason", "replaced by a harder set")
            case 18:
                self._rerun(d, "narrow")
            case 41:
                self._rerun(d, "healthy")
            case 42:
                self._command("decide", d, "--clear")
            # A silence follows a rename. What it held back is told once when it ends.
            case 22:
                self._command("alerts silence", a, "--until", moment(day + 6).date())
            case 23:
                self._rerun(a, "narrow")
            case 24:
                self.aliases[a].append(self.names[a])
                self.names[a] = f"{a}-v{len(self.aliases[a]) + 1}"
                self._write_benchmarks()
            case 25:
                self._rerun(a, "narrower")
            case 31:
                self._rerun(a, "healthy", "1 alert resolved")
            # A breach that begins and ends within a silence is never told.
            case 26:
                self._command("alerts silence", c, "--for", "5d")
            case 27:
                self._rerun(c, "narrow")
            case 30:
                self._rerun(c, "healthy")
            # Three nightly runs fail, since a file lies where they make their copy of the warehouse.
            case 32:
                self.team.write("warehouse/staging", "")
                self.is_broken = True
                self._expect("1 run failed", None, "cannot be written")
            case 33:
                self._expect("1 pipeline gone stale", None, f"since {moment(day - 2).date()}")
            case 35:
                (self.team.root / "warehouse/staging").unlink()
                self.is_broken = False
            # A slip in the settings stops the sensors and the nightly run.
            case 38:
                self.team.write("bq-assets.toml", f"{self.settings}[thresholds]\nmin_sd = 0.2\n")
                self.is_broken = True
                # Each tells of it once, the sensors first if they look first.
                told = ["1 sensor failed", "1 run failed"]
                for title in told if self.is_early else reversed(told):
                    self._expect(title, None, "min_sd")
            case 39:
                self.team.write("bq-assets.toml", self.settings)
                self.is_broken = False
            # Larger models do worse.
            case 40:
                self._rerun(b, "inverted")
                self._expect("1 recommendation to fix, 1 benchmark degraded", b, "CAD is")
            case 43:
                self._rerun(b, "healthy")
                self._expect("1 alert resolved", b, "CAD")

    def _roles(self):
        shift, names = self.day // PLOT_DAYS % len(self.names), list(self.names)
        return names[shift:] + names[:shift]

    def _solved(self, benchmark, size):
        middle, reach = SHAPES[self.shapes[benchmark]]
        return round(ITEMS * (middle + reach * (size - 500) / 490))

    def _ds(self, benchmark):
        """DS by the formula in docs/reference/metrics.md, as a message gives it."""
        solved = [self._solved(benchmark, size) for size in self.sizes]
        apart = statistics.mean(abs(x - y) > 0.02 * ITEMS for x, y in combinations(solved, 2))
        return f"{statistics.pstdev(solved) / statistics.mean(solved) * apart**0.5:.2f}"

    def _drop(self, name, benchmarks, sizes):
        rows = []
        for benchmark in benchmarks:
            for size in sizes:
                solved = self._solved(benchmark, size)
                scores = [1] * solved + [0] * (ITEMS - solved)
                rows += results(f"fern-{size}b", scores, self.names[benchmark], date=moment(self.day).date())
        now = datetime.now(UTC).timestamp()
        os.utime(self.team.drop(f"{self.day:03}-{name}.csv", rows), (now, now))

    def _rerun(self, benchmark, shape, title=None):
        """Every model is run again on a benchmark, whose scores take another shape."""
        self.shapes[benchmark] = shape
        self._drop(benchmark, [benchmark], self.sizes)
        is_low = shape not in ("healthy", "saturated")
        if is_low != (benchmark in self.open):
            self.open ^= {benchmark}
            self.changes.append((benchmark, self.day, "an alert opened" if is_low else "the alert on"))
        self._news = title and (title, benchmark)

    def _write_benchmarks(self):
        rows = [f"{name},{'|'.join(self.aliases[first])},evals\n" for first, name in self.names.items()]
        self.team.write("benchmarks.csv", "".join(["benchmark,aliases,owner\n", *rows]))

    def _command(self, command, benchmark, *words):
        done = call(*command.split(), self.names[benchmark], *words, "--data", self.team.root)
        assert done.status == 0, done

    def _expect(self, title, benchmark, phrase):
        named = {f"{self.names[benchmark]}: ": None} if benchmark else {}
        self.expected.append(Expected(self.day, f"bq-assets: {title}", named | {phrase: None}))

    def _expect_digest(self):
        phrases = {f" to {moment(self.day).date()}.": 1, "has been open since": len(self.open)}
        phrases["an alert opened"] = sum(what == "an alert opened" for _, _, what in self.changes)
        phrases["was resolved"] = len(self.changes) - phrases["an alert opened"]
        phrases |= {
            f"{self.names[name]}, {moment(day).date()}: {what}": 1 for name, day, what in self.changes
        }
        phrases |= {f"Open: {self.names[name]}: the alert": 1 for name in self.open}
        self.expected.append(Expected(self.day, "bq-assets digest", phrases))
        self.is_digest_due, self.changes = False, []
