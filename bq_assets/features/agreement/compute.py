"""How well one benchmark agrees with a reference, after "Benchmark Agreement Testing Done Right"."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, Self

import numpy as np

from bq_assets.metrics import Floats, Ints, ScoreSample
from bq_assets.metrics.kendall import cosine, pair_signs, tau_matrices
from bq_assets.metrics.matrix import known_means
from bq_assets.metrics.status import ROUNDING_ERROR

Correlation = Literal["kendall", "pearson"]
Draws = Literal["random", "adjacent"]

MIN_MODELS = 5
ADVISED_MODELS = 10
DRAW_SIZES = (5, 10, 20)
N_DRAWS = 500
MIN_Z = -1
MIN_BENCHMARKS_FOR_Z = 3
TIERS = ("bottom", "middle", "top")
_PAIRWISE_UP_TO = 30


def score_table(samples: Sequence[ScoreSample]) -> Floats:
    """The scores as benchmarks × models, with the models sorted by name.

    NaN marks a missing score, and every score of a benchmark that cannot rank its models by ability.
    """
    columns = {model: i for i, model in enumerate(sorted({m for each in samples for m in each.models}))}
    table = np.full((len(samples), len(columns)), np.nan)
    for row, sample in zip(table, samples, strict=True):
        if not sample.ability_problem:
            row[[columns[model] for model in sample.models]] = sample.scores
    return table


def win_rates(table: Floats, tie: float) -> Floats:
    """For each cell of a score table, the share of that benchmark's other models that the model beats.

    A tie counts as half. A benchmark on which all models tie gives NaN.
    """
    rates = np.full(table.shape, np.nan)
    for row, scores in zip(rates, table, strict=True):
        present = ~np.isnan(scores)
        own, ladder = scores[present], np.sort(scores[present])
        if len(own) and np.ptp(own) > tie:
            beaten, not_above = ladder.searchsorted(own - tie), ladder.searchsorted(own + tie, "right")
            row[present] = (beaten + not_above - 1) / (2 * (len(own) - 1))
    return rates


def mean_win_rate(rates: Floats) -> Floats:
    """Each model's mean over the benchmarks that have it: the reference ranking. NaN if none has it."""
    return known_means(rates, axis=0)


def correlate(one: Floats, other: Floats, correlation: Correlation, tie: float) -> Floats:
    """The correlation of each row of `one` with the same row of `other`. NaN where either is all tied."""
    if correlation == "pearson":
        varies = (np.ptp(one, axis=1) > tie) & (np.ptp(other, axis=1) > tie)
        one, other = (each - each.mean(axis=1, keepdims=True) for each in (one, other))
        return cosine(one * varies[:, np.newaxis], other)
    if one.shape[1] > _PAIRWISE_UP_TO:
        return tau_matrices(np.stack([one, other], axis=1), tie)[:, 0, 1]
    first, second = _pairs_among(one.shape[1])
    # With a row for each model, whole rows are copied, which is quicker than picking columns.
    by_model = (np.ascontiguousarray(each.T) for each in (one, other))
    own, theirs = (pair_signs(each[first] - each[second], tie) for each in by_model)
    net, *untied = (
        (a * b).sum(axis=0, dtype=np.int16) for a, b in ((own, theirs), (own, own), (theirs, theirs))
    )
    scale = np.sqrt(untied[0].astype(float) * untied[1])
    return np.asarray(net / np.where(scale > 0, scale, np.nan))


@lru_cache(_PAIRWISE_UP_TO)
def _pairs_among(n_models: int) -> tuple[Ints, ...]:
    return np.triu_indices(n_models, 1)


def known_mean(values: Floats | Sequence[float | None]) -> float | None:
    """The mean of the values that are neither None nor NaN. None if there are none."""
    numbers = np.array(values, float)
    return None if np.isnan(numbers).all() else float(np.nanmean(numbers))


@dataclass(frozen=True, eq=False)
class Pairing:
    """A benchmark's scores beside the reference, for the models that have both, sorted by the reference."""

    scores: Floats
    reference: Floats
    correlation: Correlation
    tie: float

    @classmethod
    def of(cls, scores: Floats, reference: Floats, correlation: Correlation, tie: float) -> Self:
        """Pair two rows of a score table, leaving out the models that either lacks."""
        shared = ~np.isnan(scores) & ~np.isnan(reference)
        scores, reference = scores[shared], reference[shared].round(12)
        # The order depends on values, never on names. Ties in the reference are shuffled, since breaking them
        # by the benchmark's own scores would bias the result.
        order = np.random.default_rng(0).permutation(np.lexsort((scores, reference)))
        order = order[reference[order].argsort(kind="stable")]
        return cls(scores[order], reference[order], correlation, tie)

    def __len__(self) -> int:
        return len(self.scores)

    def among(self, picks: Ints) -> Floats:
        """The correlation within each draw. `picks` holds positions, as draws × models."""
        return correlate(self.scores[picks], self.reference[picks], self.correlation, self.tie)

    def by_size(self, draws: Draws, sizes: Sequence[int], seed: int = 0) -> dict[int, float | None]:
        """The mean correlation over draws of each size. Sizes above the number of models are left out."""
        return {
            size: known_mean(self.among(draw_models(len(self), size, draws, seed)))
            for size in sizes
            if size <= len(self)
        }

    def by_tier(self) -> dict[str, float | None]:
        """The correlation within each third of the reference ranking. All None with too few models."""
        if len(self) < len(TIERS) * MIN_MODELS:
            return dict.fromkeys(TIERS)
        thirds = np.array_split(np.arange(len(self)), len(TIERS))
        return {
            tier: known_mean(self.among(third[np.newaxis])) for tier, third in zip(TIERS, thirds, strict=True)
        }


@lru_cache(64)
def draw_models(n_models: int, size: int, draws: Draws, seed: int = 0) -> Ints:
    """Positions of models, as draws × size.

    "adjacent" gives every run of neighbours. "random" gives `N_DRAWS` draws that use all models about equally
    often.
    """
    if draws == "adjacent" or size == n_models:
        return np.arange(n_models - size + 1)[:, np.newaxis] + np.arange(size)
    per_shuffle = n_models // size
    decks = np.tile(np.arange(n_models), (-(-N_DRAWS // per_shuffle), 1))
    shuffled = np.random.default_rng([seed, size]).permuted(decks, axis=1)
    return shuffled[:, : per_shuffle * size].reshape(-1, size)[:N_DRAWS]


def interval(agreement: float, n_models: int, correlation: Correlation) -> tuple[float, float]:
    """A 95% interval for the agreement on other models like these. It needs `MIN_MODELS` models.

    It uses Fisher's transform, with Fieller's variance for τ.
    """
    variance = 0.437 / (n_models - 4) if correlation == "kendall" else 1 / (n_models - 3)
    # A perfect match would give an interval of no width, so it is moved in by half a swapped pair.
    limit = 1 - 2 / (n_models * (n_models - 1))
    centre, reach = np.arctanh(np.clip(agreement, -limit, limit)), 1.96 * np.sqrt(variance)
    return min(agreement, float(np.tanh(centre - reach))), max(agreement, float(np.tanh(centre + reach)))


def z_scores(agreements: Sequence[float | None]) -> list[float | None]:
    """Each agreement's z-score among the known ones. All None if they are too few, or all equal."""
    known = np.array([each for each in agreements if each is not None])
    if len(known) < MIN_BENCHMARKS_FOR_Z or known.std() <= ROUNDING_ERROR:
        return [None] * len(agreements)
    return [None if each is None else float((each - known.mean()) / known.std()) for each in agreements]


def agrees(z: float | None) -> bool | None:
    """Whether a benchmark with this z-score agrees with the reference. None if the z-score is unknown."""
    return None if z is None else z > MIN_Z + ROUNDING_ERROR
