"""Choose the items that stand in for a benchmark."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bq_assets.metrics.cad import inversions_by_item
from bq_assets.metrics.records import Floats, Ints
from bq_assets.metrics.stability import nameless_draws
from bq_assets.settings import MetricSettings

METHODS = ("default", "paper", "random")

_PAPER_LOWEST_CAD = 0.15
# Models to come are stronger: this much, in logits, than the known ones.
_PROGRESS = (0.0, 1.0)
_DIGITS = 9


@dataclass(frozen=True, eq=False)
class Selection:
    # Sorted positions among the benchmark's items.
    items: Ints
    # The share of the benchmark that each item stands for.
    weights: Floats


def select_items(
    results: Floats,
    size: int,
    method: str,
    *,
    subjects: Ints | None,
    pairs: Sequence[tuple[int, int]],
    settings: MetricSettings,
) -> Selection:
    """`size` items, or all if there are fewer. `paper` gives fewer when too few pass its CAD filter."""
    if method not in METHODS:
        raise ValueError(f"There is no selection method {method!r}; use one of {', '.join(METHODS)}.")
    n_items = results.shape[1]
    if size < 1 or not n_items:
        raise ValueError("A selection needs at least one item.")
    size = min(size, n_items)
    draws = nameless_draws(results)
    shuffled = np.random.default_rng(draws.seed).permutation(draws.item_order)
    if method == "random":
        return evenly_weighted(shuffled[:size])
    if method == "paper":
        return evenly_weighted(shuffled[_paper(results[:, shuffled], pairs, settings)[:size]])
    groups = np.zeros(n_items, dtype=np.int64) if subjects is None else subjects[shuffled]
    chosen, weights = _default(filled(results[draws.model_order][:, shuffled]), size, groups)
    order = np.argsort(shuffled[chosen])
    return Selection(shuffled[chosen][order], weights[order] / weights.sum())


def evenly_weighted(items: Ints) -> Selection:
    return Selection(np.sort(items), np.full(len(items), 1 / len(items)))


def row_means(results: Floats) -> Floats:
    """The mean of the results that each row has; NaN where it has none."""
    with np.errstate(invalid="ignore"):
        means: Floats = np.nansum(results, axis=1) / (~np.isnan(results)).sum(axis=1)
    return means


def filled(results: Floats) -> Floats:
    """The models that have results, each hole filled from the item's ease and the model's lead."""
    missing = np.isnan(results)
    if not missing.any():
        return results
    results = results[~missing.all(axis=1)]
    ease = np.nan_to_num(row_means(results.T), nan=np.nanmean(results) if results.size else 0.5)
    guesses = np.clip(ease + row_means(results - ease)[:, None], 0, 1)
    return np.where(np.isnan(results), guesses, results)


def item_logits(results: Floats) -> Floats:
    """How easy each item is, kept finite where all models or none solve it."""
    solved = results.sum(axis=0)
    logits: Floats = np.log((solved + 0.5) / (len(results) - solved + 0.5))
    return logits


def _discrimination(results: Floats) -> Floats:
    """The correlation of each item's results with the models' scores; 0 for a constant item."""
    if not len(results):
        return np.zeros(results.shape[1])
    centred = results - results.mean(axis=0)
    leads = centred.mean(axis=1)
    scale = np.linalg.norm(centred, axis=0) * np.linalg.norm(leads)
    correlations: Floats = (leads @ centred / (scale + 1e-12)).round(_DIGITS)
    return correlations


def _paper(results: Floats, pairs: Sequence[tuple[int, int]], settings: MetricSettings) -> Ints:
    sums, comparisons = inversions_by_item(results, pairs)
    passes = np.exp(-settings.lambda_ * sums / np.maximum(comparisons, 1)) > _PAPER_LOWEST_CAD
    best_first = np.argsort(-_discrimination(filled(results)), kind="stable")
    return best_first[passes[best_first]] if passes.any() else best_first


def _default(results: Floats, size: int, subjects: Ints) -> tuple[Ints, Floats]:
    """A systematic sample along difficulty in each subject, denser where results vary most."""
    logits = item_logits(results).round(_DIGITS)
    discrimination = _discrimination(results)
    chances = 1 / (1 + np.exp(-logits - np.array(_PROGRESS)[:, None]))
    worth = np.sqrt((chances * (1 - chances)).mean(axis=0))
    _, first, group_of, counts = np.unique(
        subjects, return_index=True, return_inverse=True, return_counts=True
    )
    groups = np.argsort(first)
    if size < len(groups):
        return _default(results, size, np.zeros_like(subjects))
    chosen, weights = [], []
    for group, quota in zip(groups, _quotas(counts[groups], size), strict=True):
        items = np.flatnonzero(group_of == group)
        items = items[np.lexsort((discrimination[items], logits[items]))]
        inclusion = _inclusion(worth[items], quota)
        picked = np.searchsorted(inclusion.cumsum(), np.arange(quota) + 0.5 + 1e-7)
        stands_for = 1 / inclusion[picked]
        chosen.append(items[picked])
        weights.append(stands_for * len(items) / stands_for.sum())
    return np.concatenate(chosen), np.concatenate(weights)


def _quotas(counts: Ints, size: int) -> Ints:
    """Items for each subject: in proportion, and at least one."""
    fair = counts * size / counts.sum()
    quotas: Ints = np.maximum(1, fair.astype(np.int64))
    while (spare := size - quotas.sum()) > 0:
        quotas[np.argsort(quotas - fair, kind="stable")[:spare]] += 1
    while quotas.sum() > size:
        quotas[np.argmax(np.where(quotas > 1, quotas - fair, -np.inf))] -= 1
    return quotas


def _inclusion(worth: Floats, size: int) -> Floats:
    """Chances of being chosen that follow `worth`, stop at 1 and add up to `size`."""
    chances = np.ones(len(worth))
    is_open = np.ones(len(worth), dtype=bool)
    while is_open.any():
        chances[is_open] = worth[is_open] * (size - (~is_open).sum()) / worth[is_open].sum()
        if chances.max() <= 1:
            break
        is_open &= chances < 1
        chances = np.minimum(chances, 1)
    return chances
