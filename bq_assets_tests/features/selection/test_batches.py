"""Choosing items and estimating models in batches, against doing so one at a time."""

from dataclasses import replace

import numpy as np
import pytest

from bq_assets.features.selection import compute, estimation
from bq_assets.features.selection.compute import Selection, _best_within_quotas
from bq_assets.features.selection.item_curves import fit_item_curves
from bq_assets_tests.metrics.builders import simulated_results


def test_the_best_items_are_taken_in_order_until_their_subjects_are_full():
    generator = np.random.default_rng(0)
    for _ in range(200):
        gains, subjects = generator.integers(8, size=40).astype(float), generator.integers(3, size=40)
        is_open = generator.random(40) < 0.8
        left = np.minimum(generator.integers(1, 6, 3), np.bincount(subjects[is_open], minlength=3))
        n, naive = int(generator.integers(1, left.sum() + 1)), []
        for item in sorted(np.flatnonzero(is_open), key=lambda item: -gains[item]):
            if (subjects[naive] == subjects[item]).sum() < left[subjects[item]]:
                naive.append(item)
        assert _best_within_quotas(gains, is_open, subjects, left, n).tolist() == naive[:n]


def test_rounding_error_has_no_say_in_the_choice_of_items_or_their_weights(monkeypatch):
    # Each item has twins, as many do where the models are few. Processors round the twins' sums differently.
    results, subjects = np.tile(simulated_results(1, models=10, items=40), 3), np.zeros(120, int)
    expected, generator = compute._default(results, 30, subjects), np.random.default_rng(0)

    def fit_elsewhere(results):
        curves = fit_item_curves(results)
        return replace(curves, ease=curves.ease + generator.normal(0, 1e-14, 120))

    monkeypatch.setattr(compute, "fit_item_curves", fit_elsewhere)
    for _ in range(5):
        np.testing.assert_array_equal(compute._default(results, 30, subjects), expected)


def regressed(curves, ability, seen, results):
    """One model's score and its standard error, with the regression written out."""
    unseen = np.setdiff1d(np.arange(len(curves.ease)), seen)
    expected, noise, rise, scale = curves.at(ability)
    design = np.column_stack([rise, curves.departures * scale[:, None]])
    rest, own, surprise = design[unseen].sum(axis=0), design[seen], results - expected[seen]
    covariance = np.linalg.inv(own.T / noise[seen] @ own + np.eye(len(rest)))
    effects = covariance @ own.T @ (surprise / noise[seen])
    total = results.sum() + np.clip(expected[unseen].sum() + rest @ effects, 0, len(unseen))
    dispersion = (surprise @ ((surprise - own @ effects) / noise[seen]) + 4) / (len(seen) + 3)
    outside = ability - np.clip(ability, curves.abilities.min(), curves.abilities.max())
    variance = (
        1.5 * dispersion * (rest @ covariance @ rest + noise[unseen].sum()) + (0.2 * outside * rest[0]) ** 2
    )
    return total / len(noise), np.sqrt(variance) / len(noise)


@pytest.mark.parametrize("missing", [0, 0.03, 0.5])
def test_models_are_estimated_together_as_each_is_alone(monkeypatch, missing):
    monkeypatch.setattr(estimation, "_CELLS_AT_ONCE", 180)
    results = simulated_results(1, models=16, items=60, missing=missing)
    curves, selection = fit_item_curves(results[:8]), Selection(np.arange(0, 60, 3), np.full(20, 0.05))
    observed = results[8:, selection.items]
    observed[0] = np.nan
    naive = [
        regressed(curves, ability, selection.items[has], row[has]) if has.any() else (np.nan, np.nan)
        for ability, row, has in zip(
            estimation._abilities(curves, selection, observed), observed, ~np.isnan(observed), strict=True
        )
    ]
    np.testing.assert_allclose(np.transpose(estimation._predicted(curves, selection, observed)), naive)
