"""Estimate a model's score on a whole benchmark from its results on a selection."""

from dataclasses import dataclass

import numpy as np

from bq_assets.features.selection.compute import Selection
from bq_assets.features.selection.item_curves import ABILITY_GRID, SCALE_TO_NOISE, ItemCurves, fit_item_curves
from bq_assets.grouping import grouped
from bq_assets.metrics import Floats, Ints
from bq_assets.metrics.matrix import known_means

_Z = 1.96
_PRIOR_ITEMS = 4
# Items are chosen for how well they fit the known models, so the posterior is too sure of itself.
_OVERCONFIDENCE = 1.5
# The error, in logits, for each logit by which a model lies outside the known ones.
_EXTRAPOLATION_ERROR = 0.2
_CELLS_AT_ONCE = 1 << 16


@dataclass(frozen=True, eq=False)
class Estimates:
    """For each model, the full score and its 95% interval; NaN for a model without results."""

    score: Floats
    low: Floats
    high: Floats


def estimate_scores(reference: Floats, selection: Selection, observed: Floats, method: str) -> Estimates:
    """Estimate new models' full scores from their results on the selected items.

    `reference` is fully run models × all items, and `observed` is new models × selected items. The default
    method predicts each unseen item. The others take the mean of the observed results.
    """
    if method == "default":
        score, spread = _predicted(fit_item_curves(reference), selection, observed)
        return Estimates(score, np.clip(score - _Z * spread, 0, 1), np.clip(score + _Z * spread, 0, 1))
    score = known_means(observed)
    n_items = reference.shape[1]
    n_seen = (~np.isnan(observed)).sum(axis=1)
    # Two successes and two failures more keep a perfect run from looking certain.
    centre = (score * n_seen + 2) / (n_seen + 4)
    squares = (np.nansum(observed**2, axis=1) + 2) / (n_seen + 4)
    margin = _Z * np.sqrt((squares - centre**2) / np.maximum(n_seen, 1) * (1 - n_seen / n_items))
    if method == "paper":
        # Its items are no fair sample, so the interval must span the shifts that the known models show.
        shifts = np.abs(known_means(reference[:, selection.items]) - known_means(reference))
        margin += np.nanmax(shifts, initial=0)
    return Estimates(score, np.clip(score - margin, 0, 1), np.clip(score + margin, 0, 1))


def _predicted(curves: ItemCurves, selection: Selection, observed: Floats) -> tuple[Floats, Floats]:
    """Scores and their standard errors: seen items count as they are, and the others are predicted."""
    score, spread = np.full((2, len(observed)), np.nan)
    abilities, has = _abilities(curves, selection, observed), ~np.isnan(observed)
    step = max(1, _CELLS_AT_ONCE // len(curves.ease))
    # Models that ran the same items share most of the work.
    for models in grouped((row.tobytes(), model) for model, row in enumerate(has) if row.any()).values():
        ran = has[models[0]]
        for start in range(0, len(models), step):
            some = models[start : start + step]
            score[some], spread[some] = _predicted_alike(
                curves, selection.items[ran], observed[np.ix_(some, ran)], abilities[some]
            )
    return score, spread


def _predicted_alike(
    curves: ItemCurves, seen: Ints, results: Floats, abilities: Floats
) -> tuple[Floats, Floats]:
    """`_predicted` for models that all have results on the `seen` items, and on no others.

    Each model's surprises are regressed on the items' rise and on their scaled departures.
    """
    n_items, departures = len(curves.ease), curves.departures[seen]
    unseen = np.ones(n_items)
    unseen[seen] = 0
    expected, noise, rise, scale = curves.at(abilities)
    rest = np.column_stack([rise @ unseen, (scale * unseen) @ curves.departures])
    surprise, seen_noise, rise, scale = (
        results - expected[:, seen],
        noise[:, seen],
        rise[:, seen],
        scale[:, seen],
    )

    def weighed(values: Floats) -> Floats:
        """Models × effects: the values' product with each regressor, weighted by the inverse of the noise."""
        values = values / seen_noise
        return np.column_stack([(values * rise).sum(axis=1), (values * scale) @ departures])

    precision = np.empty((len(results), rest.shape[1], rest.shape[1]))
    # The scale grows with the root of the noise, so this part is the same for every model.
    precision[:, 1:, 1:] = SCALE_TO_NOISE**2 * (departures.T @ departures)
    precision[:, 0] = precision[:, :, 0] = weighed(rise)
    precision += np.eye(rest.shape[1])
    evidence = weighed(surprise)
    effects, solved_rest = np.moveaxis(np.linalg.solve(precision, np.stack([evidence, rest], axis=2)), 2, 0)
    predicted = np.clip(expected @ unseen + (rest * effects).sum(axis=1), 0, n_items - len(seen))
    # Averaged repeats are steadier than single tries, and an odd model is less so.
    misfit = (surprise**2 / seen_noise).sum(axis=1) - (evidence * effects).sum(axis=1)
    dispersion = (misfit + _PRIOR_ITEMS) / (len(seen) + _PRIOR_ITEMS - 1)
    variance = _OVERCONFIDENCE * dispersion * ((rest * solved_rest).sum(axis=1) + noise @ unseen)
    outside = abilities - abilities.clip(curves.abilities.min(initial=0), curves.abilities.max(initial=0))
    variance += (_EXTRAPOLATION_ERROR * outside * rest[:, 0]) ** 2
    return (results.sum(axis=1) + predicted) / n_items, np.sqrt(variance) / n_items


def _abilities(curves: ItemCurves, selection: Selection, observed: Floats) -> Floats:
    """Each new model's posterior mean ability, under a prior twice as wide as the known models' spread."""
    logits = curves.logits(ABILITY_GRID, selection.items)
    width = 2 * (curves.abilities.std() if len(curves.abilities) else 1) + 0.5
    logs = np.nan_to_num(observed) @ logits.T - ~np.isnan(observed) @ np.log1p(np.exp(logits)).T
    logs -= (ABILITY_GRID / width) ** 2 / 2
    weights = np.exp(logs - logs.max(axis=1, keepdims=True))
    return np.asarray(weights @ ABILITY_GRID / weights.sum(axis=1))
