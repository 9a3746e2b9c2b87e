"""Runs whose score says more about the harness than about the model."""

from enum import StrEnum

import numpy as np

from bq_assets.metrics import Benchmark, ResultMatrix
from bq_assets.metrics.irt import guessing_floor

# A score near zero is only suspicious if the median model, and the weakest of the others, score at least
# this. On a hard benchmark, weak models really do score nothing.
LEAST_MEDIAN, LEAST_OTHER = 0.2, 0.1
NEAR_ZERO = 0.01


class Sign(StrEnum):
    """Why a run looks broken, as a clause."""

    BELOW_CHANCE = "it scores far below chance"
    NEAR_ZERO = "it scores next to nothing"
    EMPTY = "most of its answers are empty"

    def clause(self, benchmark: Benchmark) -> str:
        """Its words, which must fit the scores as they were written."""
        turned = {
            Sign.BELOW_CHANCE: "it scores far worse than chance",
            Sign.NEAR_ZERO: "its score is at or near the worst possible",
        }
        return turned.get(self, self.value) if benchmark.lower_is_better else self.value


def stray_scores(matrix: ResultMatrix) -> set[str]:
    """The counted models whose scores may be on another scale than the others."""
    doubted = (each.models for each in matrix.remarks.findings if each.kind == "unclear_scale")
    return set().union(*doubted).intersection(matrix.benchmark.models)


def broken_runs(matrix: ResultMatrix) -> dict[str, str]:
    """The counted models whose runs look broken, each with the first reason that applies."""
    return {model: signs[0].clause(matrix.benchmark) for model, signs in signs_of_breakage(matrix).items()}


def signs_of_breakage(matrix: ResultMatrix) -> dict[str, list[Sign]]:
    """The counted models whose runs look broken, each with every sign of it.

    Empty with fewer than 3 models, or with scores on an unknown scale.
    """
    benchmark = matrix.benchmark
    if len(benchmark.models) < 3 or benchmark.scale_problem:
        return {}
    scores, median = benchmark.scores, float(np.median(benchmark.scores))
    chance = guessing_floor(matrix, matrix.remarks.chance)
    size = len(benchmark.items) or benchmark.declared_items or np.inf
    far_below_chance = min(chance / 2, chance - 3 * np.sqrt(chance * (1 - chance) / size))
    stands_apart = median >= LEAST_MEDIAN and scores[scores > NEAR_ZERO].min() >= LEAST_OTHER
    # Only a correlation or the like is negative, and a run that breaks does not give one.
    is_negative = scores < 0
    signs = {
        Sign.BELOW_CHANCE: (scores < far_below_chance) & ~is_negative,
        Sign.NEAR_ZERO: (scores <= NEAR_ZERO) & ~is_negative & stands_apart,
    }
    if matrix.answers is not None and benchmark.items:
        empty = (matrix.answers[[run.counted for run in matrix.runs]][:, matrix.in_item_set] < 0).mean(axis=1)
        signs[Sign.EMPTY] = (empty > 0.5) & (empty < 1) & (scores < median / 2)
    found = {
        benchmark.models[row]: [sign for sign, seen in signs.items() if seen[row]]
        for rows in reversed(signs.values())
        for row in np.flatnonzero(rows)
    }
    strays = stray_scores(matrix)
    return {model: own for model, own in found.items() if model not in strays}
