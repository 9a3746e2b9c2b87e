"""Evidence of a wrong answer key, from which models were marked right and wrong.

A sound item is solved more often as ability rises. An item with a wrong answer key credits only the models
that miss the true answer and pick the keyed distractor. Both kinds are mixtures over one grid of logistic
curves, whose points are called nodes.
"""

from dataclasses import dataclass

import numpy as np

from bq_assets.metrics import Floats
from bq_assets.metrics.irt import log_odds, logistic, relative_likelihoods
from bq_assets.metrics.records import Singles

# Slopes are per standard deviation of ability; the flat one stands for items that measure something else.
_SLOPE, _LEVEL = (
    a.ravel() for a in np.meshgrid([0.1, 0.6, 1.3, 2.8], 1.6 * np.sinh(np.linspace(-2.4, 2.4, 15)))
)
# How often a model that misses the true answer picks the keyed distractor.
_PULLS = (0.02, 0.15, 0.4, 0.75)
# Of distractors taken at random, most pull little.
_SLIP_WEIGHTS = np.array([8, 4, 2, 1], np.float32) / 15
_UNKNOWN_CHANCE = 0.2
_PRIOR_ITEMS = 10
_ROUNDS = 40
# Where a hard item and a wrong answer key explain the data equally well, this cost favours the hard item.
WRONG_KEY_COST = 0.03


@dataclass(frozen=True, eq=False)
class Mixture:
    """A benchmark's items, fitted as a mixture of sound ones and ones with a wrong answer key."""

    abilities: Floats
    # Each model's weight as evidence: below 1 if its errors are correlated with other models'.
    weights: Floats
    # Models × nodes: the chance of a right answer on a sound item, and each node's share of such items.
    sound: Floats
    prior: Floats
    # For each item, its likelihood with a wrong answer key over that with a sound one.
    ratios: Floats
    wrong_share: float
    # For each item, its likelihood if a random distractor were keyed, over that under the whole mixture.
    slip_ratios: Floats

    def log_sound(self, right: Singles, seen: Singles) -> Floats:
        """For each column, the log likelihood that these are the models that solved a sound item."""
        logs = _log_likelihoods(right, seen, self.sound, self.weights)
        largest = logs.max(axis=1)
        return np.asarray(largest + np.log(relative_likelihoods(logs) @ self.prior.astype(np.float32)), float)


def fit_mixture(results: Floats, chance: float) -> Mixture:
    """Fit the mixture by expectation-maximisation. `chance` is the guessing floor, or 0 if it is unknown.

    `results` is models × items, with NaN where missing. Every model must have some results.
    """
    missing, right = np.isnan(results), results.astype(np.float32)
    right[missing] = 0
    seen = (~missing).astype(np.float32)
    scores = (right.sum(axis=1, dtype=float) + 0.5) / (seen.sum(axis=1, dtype=float) + 1)
    abilities = log_odds(scores)
    abilities = (abilities - abilities.mean()) / max(abilities.std(), 1e-6)
    weights = _independence(right, seen, abilities)

    knows = logistic(abilities[:, None] * _SLOPE + _LEVEL)
    floor = chance or _UNKNOWN_CHANCE
    sound = np.hstack([knows, floor + (1 - floor) * knows]).clip(0.003, 0.997)
    wrong = np.hstack([pull * (1 - knows) for pull in _PULLS]).clip(0.003, 0.997)
    likelihoods = relative_likelihoods(_log_likelihoods(right, seen, np.hstack([sound, wrong]), weights))
    if_sound = np.ascontiguousarray(likelihoods[:, : sound.shape[1]])
    # An answer key can be wrong whatever its item is like, so one prior serves both kinds.
    by_pull = likelihoods[:, sound.shape[1] :].reshape(-1, len(_PULLS), len(_SLOPE))
    if_wrong, if_slip = np.tile(by_pull.mean(axis=1), 2), np.tile(_SLIP_WEIGHTS @ by_pull, 2)

    prior, share = np.full(sound.shape[1], 1 / sound.shape[1], np.float32), 0.02
    for _ in range(_ROUNDS):
        as_sound, as_wrong = if_sound @ prior, if_wrong @ prior
        inverse = 1 / ((1 - share) * as_sound + share * as_wrong)
        counts = prior * ((1 - share) * (inverse @ if_sound) + share * (inverse @ if_wrong))
        counts += _PRIOR_ITEMS / len(prior)
        prior = counts / counts.sum()
        share = max(float(share * (as_wrong * inverse).mean()) / (1 + WRONG_KEY_COST), 1e-6)
    ratios = (if_wrong @ prior).astype(float) / (if_sound @ prior)
    slips = (if_slip @ prior) / (if_sound @ prior) / (1 - share + share * ratios)
    return Mixture(abilities, weights, sound, prior.astype(float), ratios, share, slips)


def _independence(right: Singles, seen: Singles, abilities: Floats) -> Floats:
    """Each model's weight: about one over the number of models whose residuals correlate with its own.

    This keeps a family whose sizes err alike from counting as many independent pieces of evidence.
    """
    residuals = seen * (right - right.sum(axis=0) / np.maximum(seen.sum(axis=0), 1))
    residuals -= seen * (residuals.sum(axis=1) / seen.sum(axis=1))[:, None]
    trend = (abilities / max(float(np.linalg.norm(abilities)), 1e-6)).astype(np.float32)
    residuals -= np.outer(trend, trend @ residuals)
    residuals /= np.maximum(np.linalg.norm(residuals, axis=1, keepdims=True), 1e-6)
    # Subtracting the item's mean makes even independent models correlate by -1 / (n - 1).
    shared = residuals @ residuals.T + 1 / max(len(residuals) - 1, 1)
    np.fill_diagonal(shared, 0)
    beyond_noise = shared > 3 / np.sqrt(right.shape[1])
    return np.asarray(1 / (1 + (beyond_noise * np.minimum(shared, 1) ** 2).sum(axis=1)), float)


def _log_likelihoods(right: Singles, seen: Singles, curves: Floats, weights: Floats) -> Singles:
    """Items × nodes: the weighted log likelihood of each item's results under each curve."""
    hit, miss = ((weights[:, None] * np.log(p)).astype(np.float32) for p in (curves, 1 - curves))
    return np.asarray(right.T @ (hit - miss) + (miss.sum(axis=0) if seen.all() else seen.T @ miss))
