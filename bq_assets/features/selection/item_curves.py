"""What the known models teach about how a new one will answer each item.

A result is a two-parameter logistic curve of the model's ability, plus a Gaussian departure that similar
items share, plus noise. It is fitted dozens of times in one proof, so it is lighter than `irt.fit_irt`.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from bq_assets.metrics import Floats, Ints
from bq_assets.metrics.irt import logistic, newton_step
from bq_assets.metrics.matrix import known_means

ABILITY_GRID = np.linspace(-9, 9, 145)
# The scale of an item's departures, over the standard deviation of its noise.
SCALE_TO_NOISE = 2

# Prior standard deviations: of slope and ease in logits, and of the bumps in results.
_SLOPE_SPREAD, _EASE_SPREAD = 0.5, 3.0
_BUMP_SPREAD = 0.08
# A bump is a departure that items of similar difficulty share.
_BUMP_CENTRES = np.linspace(0, 1, 6)
# A new model shares about half of its departures with known ones.
_SHARED = 0.5
_PATTERNS = 24
# No item is certain, however alike the known models answer it.
_NOISE_FLOOR = 0.02
_LOWEST_SLOPE = 0.05
_NEWTON_STEPS = 5
_MOST_CELLS_CACHED = 100_000


@dataclass(frozen=True, eq=False)
class ItemCurves:
    """Each item's fitted curve, with its uncertainty and the ways in which models depart from it."""

    # The known models' abilities, centred on 0.
    abilities: Floats
    slopes: Floats
    # The logit of solving each item at ability 0.
    ease: Floats
    # Items × the ways to depart from the curves, the most common first, scaled by their prior spread.
    departures: Floats
    # The variance of each item's logit, as the coefficients of 1, ability and ability².
    logit_variance: Floats

    def logits(self, abilities: Floats, items: Ints) -> Floats:
        """Abilities × items: the log odds of a right answer, damped by the uncertainty of each curve."""
        variance = np.vander(abilities, 3, increasing=True) @ self.logit_variance[:, items]
        sharp = abilities[:, None] * self.slopes[items] + self.ease[items]
        return np.asarray(sharp * _damping(variance))

    def at(self, ability: float | Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """For each item: the expected result, its noise, its rise with ability, and the scale of departures.

        An array of abilities gives a row for each.
        """
        own = np.asarray(ability)[..., np.newaxis]
        damping = _damping(np.concatenate([np.ones_like(own), own, own**2], axis=-1) @ self.logit_variance)
        expected = logistic(damping * (own * self.slopes + self.ease))
        variance = expected * (1 - expected)
        noise = variance + _NOISE_FLOOR
        return expected, noise, damping * self.slopes * variance, SCALE_TO_NOISE * np.sqrt(noise)


def fit_item_curves(results: Floats) -> ItemCurves:
    """Fit a curve to each item. `results` is models × items, with NaN where missing."""
    if results.size > _MOST_CELLS_CACHED:
        return _fit(results)
    return _cached_fit(results.astype(float).tobytes(), results.shape)


@lru_cache(maxsize=16)
def _cached_fit(cells: bytes, shape: tuple[int, ...]) -> ItemCurves:
    """A proof asks for the same fit at each size, so small fits are cached by their results' bytes."""
    return _fit(np.frombuffer(cells).reshape(shape))


def _fit(results: Floats) -> ItemCurves:
    """Take abilities from the models' scores, then fit each item's ease and slope by Newton's method."""
    results = filled(results)
    n_models, n_items = results.shape
    solved = results.sum(axis=0)
    ease, slopes = np.log((solved + 0.5) / (n_models - solved + 0.5)), np.ones(n_items)
    typical = np.quantile(ease, np.linspace(0.01, 0.99, 50))
    scores = (results.sum(axis=1) + 0.5) / (n_items + 1)
    abilities = np.interp(scores, logistic(ABILITY_GRID[:, None] + typical).mean(axis=1), ABILITY_GRID)
    abilities -= abilities.sum() / max(1, n_models)
    powers = np.vander(abilities, 3, increasing=True).T
    observed = powers[:2] @ results
    # Models with one score have one ability, and the logistic function is most of the cost.
    levels, level_of = np.unique(abilities, return_inverse=True)
    for _ in range(_NEWTON_STEPS):
        expected = logistic(levels[:, None] * slopes + ease)[level_of]
        ease_gradient, slope_gradient = observed - powers[:2] @ expected
        ease_gradient -= ease / _EASE_SPREAD**2
        slope_gradient -= (slopes - 1) / _SLOPE_SPREAD**2
        on_ease, on_both, on_slope = powers @ (expected * (1 - expected))
        on_ease += _EASE_SPREAD**-2
        on_slope += _SLOPE_SPREAD**-2
        ease_step, slope_step = newton_step((ease_gradient, slope_gradient), (on_ease, on_both, on_slope))
        ease += np.clip(ease_step, -1, 1)
        slopes += np.clip(slope_step, -0.5, 0.5)
        slopes = np.maximum(slopes, _LOWEST_SLOPE)
    bumps = _BUMP_SPREAD * np.exp(-(((logistic(ease)[:, None] - _BUMP_CENTRES) / _BUMP_CENTRES[1]) ** 2))
    residuals = (results - logistic(levels[:, None] * slopes + ease)[level_of])[
        np.argsort(abilities, kind="stable")
    ]
    logit_variance = np.array([on_slope, -2 * on_both, on_ease]) / (on_ease * on_slope - on_both**2)
    return ItemCurves(abilities, slopes, ease, np.column_stack([bumps, _patterns(residuals)]), logit_variance)


def filled(results: Floats) -> Floats:
    """Drop the models without results, and fill each missing one with the item's mean plus the model's lead."""
    missing = np.isnan(results)
    if not missing.any():
        return results
    results = results[~missing.all(axis=1)]
    means = np.nan_to_num(known_means(results.T), nan=float(np.nanmean(results)) if results.size else 0.5)
    guesses = np.clip(means + known_means(results - means)[:, None], 0, 1)
    return np.where(np.isnan(results), guesses, results)


def _damping(variance: Floats) -> Floats:
    """The factor by which an uncertain logit shrinks towards even odds when averaged (MacKay, 1992)."""
    return 1 / np.sqrt(1 + np.pi / 8 * variance)


def _patterns(residuals: Floats) -> Floats:
    """Items × the leading principal components of the known models' residuals."""
    n_models = len(residuals)
    if not n_models:
        return residuals.T
    centred = residuals - residuals.mean(axis=0)
    if n_models > 3 * _PATTERNS:
        # One step of subspace iteration finds the leading components at a fraction of the cost.
        some = centred[np.linspace(0, n_models - 1, 2 * _PATTERNS).astype(int)]
        centred = np.linalg.qr(centred @ some.T)[0].T @ centred
    directions = np.linalg.eigh(centred @ centred.T)[1][:, ::-1][:, :_PATTERNS]
    return np.asarray(centred.T @ directions * np.sqrt(_SHARED / n_models))
