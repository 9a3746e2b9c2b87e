"""The interval of each entry's score."""

from statistics import NormalDist

import numpy as np

from bq_assets.metrics import Benchmark, Floats
from bq_assets.metrics.gaps import sizes_behind
from bq_assets.metrics.intervals import wilson_bound


def score_intervals(benchmark: Benchmark, confidence: float) -> tuple[Floats, Floats]:
    """The low and the high ends, with an item's trials as one cluster. NaN where the number of items is unknown.

    This is Wilson's interval on an effective number of items. Results between 0 and 1, such as means of trials,
    vary less than right-or-wrong ones, and so are worth more items. Their variance is taken with Agresti and
    Coull's added failures and successes, so that a few results which happen to agree give no narrow interval.
    """
    z, scores = NormalDist().inv_cdf((1 + confidence) / 2), benchmark.scores
    sizes = np.where(known := sizes_behind(benchmark), known, np.nan)
    centre = (scores * sizes + z * z / 2) / (sizes + z * z)
    shortfalls = np.multiply(benchmark.results, 1 - benchmark.results, order="C")
    shortfalls[np.isnan(shortfalls)] = 0
    shortfall = shortfalls.sum(axis=1)
    effective = sizes / (1 - shortfall / ((sizes + z * z) * centre * (1 - centre)))
    low, high = (wilson_bound(scores, effective, end) for end in (-z, z))
    return np.where(scores == 0, 0 * sizes, low.clip(0, scores)), high.clip(scores, 1)
