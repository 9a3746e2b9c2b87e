"""Estimate a model's score on a whole benchmark from its results on a selection."""

from dataclasses import dataclass

import numpy as np

from bq_assets.analysis.selection import Selection, filled, item_logits, row_means
from bq_assets.metrics.records import Floats

_Z = 1.96
_PATTERNS = 24
_PATTERN_VARIANCE = 0.5
_CURVE_KNOTS = np.linspace(0, 1, 6)
_CURVE_SPREAD = 0.08
_LEVEL_SPREAD = 0.5
_NOISE_FLOOR = 0.02
_ABILITIES = np.linspace(-9, 9, 73)


@dataclass(frozen=True, eq=False)
class Estimates:
    """For each model, the full score and its 95% interval; NaN for a model without results."""

    score: Floats
    low: Floats
    high: Floats


def estimate_scores(reference: Floats, selection: Selection, observed: Floats, method: str) -> Estimates:
    """`reference` is fully run models × all items, `observed` new models × selected items."""
    if method == "default":
        score, spread = _predicted(filled(reference), selection, observed)
        return Estimates(score, np.clip(score - _Z * spread, 0, 1), np.clip(score + _Z * spread, 0, 1))
    score = row_means(observed)
    n_items = reference.shape[1]
    n_seen = (~np.isnan(observed)).sum(axis=1)
    # Two successes and two failures more keep a perfect run from looking certain.
    centre = (score * n_seen + 2) / (n_seen + 4)
    squares = (np.nansum(observed**2, axis=1) + 2) / (n_seen + 4)
    margin = _Z * np.sqrt((squares - centre**2) / np.maximum(n_seen, 1) * (1 - n_seen / n_items))
    if method == "paper":
        # Its items are no fair sample, so the interval must span the shifts that the known models show.
        shifts = np.abs(row_means(reference[:, selection.items]) - row_means(reference))
        margin += np.nanmax(shifts, initial=0)
    return Estimates(score, np.clip(score - margin, 0, 1), np.clip(score + margin, 0, 1))


def _predicted(reference: Floats, selection: Selection, observed: Floats) -> tuple[Floats, Floats]:
    """Scores and their standard errors: seen items count as they are, and the others are predicted."""
    n_items = reference.shape[1]
    logits = item_logits(reference)
    features = _features(reference, logits)
    grid = _logistic(_ABILITIES[:, None] + logits[selection.items])
    score, spread = np.full((2, len(observed)), np.nan)
    for model, row in enumerate(observed):
        has = ~np.isnan(row)
        if not has.any():
            continue
        seen, results = selection.items[has], row[has]
        unseen = np.ones(n_items)
        unseen[seen] = 0
        ability = np.interp((results.sum() + 0.25) / (1 + 0.5 / len(seen)), grid @ has, _ABILITIES)
        expected = _logistic(ability + logits)
        noise = expected * (1 - expected) + _NOISE_FLOOR
        # A model can only depart far from its curve where the curve is far from 0 and 1.
        reach = np.sqrt(noise / 0.25)
        design = features[seen] * reach[seen, None]
        scaled = design.T / noise[seen]
        covariance = np.linalg.inv(scaled @ design + np.eye(features.shape[1]))
        surprise = results - expected[seen]
        effects = covariance @ (scaled @ surprise)
        rest = (unseen * reach) @ features
        predicted = np.clip(unseen @ expected + rest @ effects, 0, unseen.sum())
        score[model] = (results.sum() + predicted) / n_items
        misfit = (surprise @ ((surprise - design @ effects) / noise[seen]) + 4) / (len(seen) + 3)
        spread[model] = np.sqrt(misfit * (rest @ covariance @ rest + unseen @ noise)) / n_items
    return score, spread


def _features(reference: Floats, logits: Floats) -> Floats:
    """Items × the ways in which a model may depart from its curve, each scaled by its prior spread."""
    ease = _logistic(logits)
    bumps = _CURVE_SPREAD * np.exp(-(((ease[:, None] - _CURVE_KNOTS) / _CURVE_KNOTS[1]) ** 2))
    columns = [np.full(len(ease), _LEVEL_SPREAD), bumps]
    if len(reference) > 1:
        centred = reference - reference.mean(axis=0)
        centred -= centred.mean(axis=1, keepdims=True)
        directions = np.linalg.eigh(centred @ centred.T)[1][:, -_PATTERNS:]
        columns.append(centred.T @ directions * np.sqrt(_PATTERN_VARIANCE / len(reference)))
    return np.column_stack(columns)


def _logistic(logits: Floats) -> Floats:
    chances: Floats = 1 / (1 + np.exp(-logits))
    return chances
