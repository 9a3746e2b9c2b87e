"""The smallest gap that a benchmark can detect, and whether more items or more trials would shrink it."""

from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean, median, median_low
from typing import NamedTuple

import numpy as np

from bq_assets.metrics import Benchmark
from bq_assets.metrics.gaps import Gap, gaps_between, is_pairable
from bq_assets.metrics.matrix import Trials
from bq_assets.wording import count, percent

# More trials are worth running if twice as many bring this share of what twice the items would.
WORTHWHILE = 0.5


class Noise(NamedTuple):
    """How much one entry's trials of one item vary."""

    # The variance of one trial. None unless most of its items were repeated.
    of_a_trial: float | None
    # The share of that variance which is left in a result: the mean of 1 / trials.
    left: float


def noise_of(trials: Trials) -> Noise:
    counted = trials.counted[trials.counted > 0]
    is_repeated = trials.counted > 1
    is_known = 2 * is_repeated.sum() > len(counted)
    return Noise(
        float(trials.variance[is_repeated].mean()) if is_known else None, float((1 / counted).mean())
    )


@dataclass(frozen=True)
class Resolution:
    """The differences on single items between two typical neighbours on a leaderboard."""

    n_items: int
    variance: float
    # The share of that variance which lies between the trials of one item. None without repeated trials.
    within: float | None

    def gap(self, items: float = 1, trials: float = 1) -> float | None:
        """The smallest true gap found four times in five, with so many times the items and the trials."""
        variance = self.variance * (1 - (self.within or 0) * (1 - 1 / trials))
        return Gap(0, variance, round(self.n_items * items)).detectable()

    def sentences(self) -> list[str]:
        """The gap, and then what would shrink it."""
        gap, with_items, with_trials = self.gap(), self.gap(items=2), self.gap(trials=2)
        size = count(self.n_items, "item")
        if gap is None or with_items is None or with_trials is None:
            return [f"With {size}, it cannot detect any gap reliably.", "Add items."]
        first = (
            f"On {size}, the smallest gap that it detects between typical neighbours, four times in five, "
            f"is {points(gap)}."
        )
        doubled = f"Twice the items would shrink it to {points(with_items)}"
        if self.within is None:
            return [first, f"{doubled}. Only repeated trials can show whether more of them would help."]
        helps = gap - with_trials >= WORTHWHILE * (gap - with_items)
        return [
            first,
            f"{doubled}, and twice the trials to {points(with_trials)}. No number of trials takes it below "
            f"{points(self.gap(trials=np.inf) or gap)}. "
            + ("Add items or trials: either helps." if helps else "Add items rather than trials."),
        ]


def points(gap: float) -> str:
    """A gap between two shares, in percentage points."""
    return f"{percent(gap, 1 if abs(gap) >= 0.001 else 2).rstrip('%')} points"


def resolution_of(benchmark: Benchmark, noises: list[Noise | None]) -> Resolution | None:
    """From the entries that are next to each other by score. None if no two can be tested.

    An entry without repeated trials is taken to be as noisy as the mean of those that have them.
    """
    pairs = list(pairwise(np.argsort(benchmark.scores, kind="stable").tolist()))
    gaps = {pair: gap for pair, gap in zip(pairs, gaps_between(benchmark, pairs), strict=True) if gap}
    if not gaps:
        return None
    measured = [noise.of_a_trial for noise in noises if noise and noise.of_a_trial is not None]
    paired = [pair for pair in gaps if measured and is_pairable(benchmark, *pair)]
    within = None
    if paired:
        usual = fmean(measured)
        own = [noises[row] for pair in paired for row in pair]
        noise = sum(n.left * (usual if n.of_a_trial is None else n.of_a_trial) for n in own if n)
        within = noise and noise / max(noise, sum(gaps[pair].variance for pair in paired))
    n_items = median_low(gap.n_items for gap in gaps.values())
    return Resolution(n_items, median(gap.variance for gap in gaps.values()), within)
