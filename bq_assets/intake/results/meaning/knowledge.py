"""What is known of a benchmark before its values are looked at, in order of authority.

benchmarks.csv comes first, then what its files state, then the name of its metric, then the catalogue.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from bq_assets.assumptions import Assumption
from bq_assets.intake.catalog.entries import BenchmarkEntry
from bq_assets.intake.results.meaning.inference import PERCENT, Bounds
from bq_assets.known.benchmarks import KnownBenchmark, known_benchmark
from bq_assets.known.metrics import KnownMetric, is_mean_win_rate, known_metric
from bq_assets.metrics import Floats

DECLARE = "declare its min and max in benchmarks.csv"


@dataclass(frozen=True)
class Knowledge:
    """A benchmark's entry, with what its own name and its metric's name tell."""

    entry: BenchmarkEntry
    # What the metric that its files name is known to be.
    named_metric: KnownMetric | None = None
    # Its files name a metric, known or not. That outranks what its own name and the catalogue suggest.
    names_a_metric: bool = False

    @cached_property
    def benchmark(self) -> KnownBenchmark | None:
        return next(filter(None, map(known_benchmark, (self.entry.name, *self.entry.aliases))), None)

    @cached_property
    def metric(self) -> KnownMetric | None:
        if self.names_a_metric or self.entry.higher_is_better:
            return self.named_metric
        return known_metric(self.entry.name)

    @property
    def reason(self) -> str:
        """Where the knowledge comes from, as a clause."""
        if self.metric:
            return f"its {'metric' if self.named_metric else 'name'} says that it is {self.metric.name}"
        return f"it is taken for the well-known {self.benchmark.name if self.benchmark else ''}"

    @property
    def is_open(self) -> bool:
        return self.metric.is_open if self.metric else bool(self.benchmark and self.benchmark.scale == "open")

    @property
    def bounds(self) -> Bounds | None:
        """The (min, max) on which the well-known benchmark is written, when not as fractions."""
        if self.benchmark is None or self.metric:
            return None
        return PERCENT if self.benchmark.scale == "share" else self.benchmark.bounds

    def direction(self, n_lower: int, n_higher: int) -> tuple[bool, list[Assumption]]:
        """Return whether lower is better, given how many rows state either, and what that assumes."""
        if self.entry.higher_is_better is not None:
            return not self.entry.higher_is_better, []
        if n_lower or n_higher:
            is_lower, why = n_lower > n_higher, "its files disagree, and most of their rows say so"
            if not (n_lower and n_higher):
                return is_lower, []
        elif self.metric or (
            self.benchmark and self.benchmark.higher_is_better is False and not self.names_a_metric
        ):
            is_lower, why = True, self.reason
        else:
            return False, []
        assumed = f"{'lower' if is_lower else 'higher'} is better"
        return is_lower, [Assumption("direction", assumed, why, "set higher_is_better in benchmarks.csv")]

    def measures_bias(self) -> tuple[bool, list[Assumption]]:
        """Return whether it measures bias or safety rather than ability, and what that assumes."""
        if self.entry.kind in ("ability", "answer-key", "bias"):
            return self.entry.kind == "bias", []
        if self.metric and self.metric.measures_bias:
            why = self.reason
        elif self.benchmark and self.benchmark.kind == "bias":
            why = f"it is taken for the well-known {self.benchmark.name}"
        else:
            return False, []
        assumed = "it measures bias or safety, and is no peer of tests of ability"
        return True, [Assumption("kind", assumed, why, "set its kind to ability in benchmarks.csv")]

    def is_relative(self, metrics: Sequence[str]) -> tuple[bool, list[Assumption]]:
        """Return whether its scores, by these metrics, only compare the models, and what that assumes."""
        if self.entry.kind in ("ability", "answer-key", "arena"):
            return self.entry.kind == "arena", []
        if any(map(is_mean_win_rate, [self.entry.name, *metrics])):
            why = "it is called a mean win rate"
        elif self.benchmark and self.benchmark.kind == "arena" and not (self.is_open or self.names_a_metric):
            why = f"it is taken for the well-known {self.benchmark.name}"
        else:
            return False, []
        assumed = "its scores are relative to the other models, so a high one does not show saturation"
        return True, [Assumption("kind", assumed, why, "set its kind to ability in benchmarks.csv")]

    def chance(self, scores: Floats) -> tuple[float | None, list[Assumption]]:
        """Return the score of a model that guesses, and what that assumes.

        The catalogue's is not used if over a quarter of the scores are below half of it: they have been
        normalised, or the questions were asked without their options.
        """
        known = self.benchmark
        if self.entry.chance is not None or self.metric or not (known and known.chance and len(scores)):
            return self.entry.chance, []
        if (scores < known.chance / 2).mean() > 1 / 4:
            return None, []
        why = f"it is taken for {known.name}, where that is {known.chance:.0%}"
        assumed = "a model that guesses scores what it does on the well-known benchmark"
        return known.chance, [Assumption("chance", assumed, why, "set its chance in benchmarks.csv")]
