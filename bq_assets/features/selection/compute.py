"""Choose the items that stand in for a benchmark."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bq_assets.config.settings import MetricSettings
from bq_assets.features.selection.item_curves import ItemCurves, filled, fit_item_curves
from bq_assets.metrics import Bools, Floats, Ints
from bq_assets.metrics.cad import inversions_by_item
from bq_assets.metrics.draws import ItemDraws, nameless_draws
from bq_assets.metrics.matrix import known_means

METHODS = ("default", "paper", "random")

_PAPER_LOWEST_CAD = 0.15
# The default method aims at models across the known range, and at one this many logits above the best.
_KNOWN_QUANTILES, _PROGRESS = (0.1, 0.3, 0.5, 0.7, 0.9, 1.0), 1.0
_ROUNDS, _DEPARTURES = 25, 18
_DIGITS = 9


@dataclass(frozen=True, eq=False)
class Selection:
    """The chosen items, and their weights, which sum to 1."""

    # Sorted positions among the benchmark's items.
    items: Ints
    # The share of the benchmark that each item stands for: those nearest in difficulty in its subject.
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
    """Choose `size` items, or all if there are fewer, from results given as models × items.

    "default" takes the items that best predict the full score, in proportion to `subjects`. "paper" follows
    Benchmark², using the family `pairs`, and gives fewer items when too few pass its CAD filter. The random
    seed comes from the results, so the same results give the same choice.
    """
    if method not in METHODS:
        raise ValueError(f"There is no selection method {method!r}; use one of {', '.join(METHODS)}.")
    n_items = results.shape[1]
    if size < 1 or not n_items:
        raise ValueError("A selection needs at least one item.")
    size = min(size, n_items)
    answered = results[~np.isnan(results).all(axis=1)]
    draws = nameless_draws(answered)
    shuffled = np.random.default_rng(draws.seed).permutation(draws.item_order)
    if method == "random":
        return _evenly_weighted(shuffled[:size])
    if method == "paper":
        return _evenly_weighted(shuffled[_paper(results[:, shuffled], pairs, settings)[:size]])
    groups = np.zeros(n_items, dtype=np.int64) if subjects is None else subjects[shuffled]
    chosen, weights = _default(answered[np.ix_(draws.model_order, shuffled)], size, groups)
    order = np.argsort(shuffled[chosen])
    return Selection(shuffled[chosen][order], weights[order] / weights.sum())


def random_baseline(results: Floats, draws: ItemDraws, size: int, n_draws: int) -> list[Floats]:
    """The models' scores on each of `n_draws` random sets of `size` items, to compare a selection with."""
    generator = np.random.default_rng(draws.seed)
    return [known_means(results[:, generator.permutation(draws.item_order)[:size]]) for _ in range(n_draws)]


def _evenly_weighted(items: Ints) -> Selection:
    return Selection(np.sort(items), np.full(len(items), 1 / len(items)))


def _discrimination(results: Floats) -> Floats:
    """The correlation of each item's results with the models' scores; 0 for a constant item."""
    if not len(results):
        return np.zeros(results.shape[1])
    centred = results - results.mean(axis=0)
    leads = centred.mean(axis=1)
    scale = np.linalg.norm(centred, axis=0) * np.linalg.norm(leads)
    return np.asarray(leads @ centred / (scale + 1e-12)).round(_DIGITS)


def _paper(results: Floats, pairs: Sequence[tuple[int, int]], settings: MetricSettings) -> Ints:
    """The items that pass the paper's CAD filter (all, if none does), the most discriminating first."""
    sums, comparisons = inversions_by_item(results, pairs)
    passes = np.exp(-settings.lambda_ * sums / np.maximum(comparisons, 1)) > _PAPER_LOWEST_CAD
    best_first = np.argsort(-_discrimination(filled(results)), kind="stable")
    return best_first[passes[best_first]] if passes.any() else best_first


def _default(results: Floats, size: int, subjects: Ints) -> tuple[Ints, Floats]:
    """The most informative items of each subject, and the number of items that each stands for."""
    # Subjects are numbered as they appear, so that their labels have no say.
    _, first, subjects = np.unique(subjects, return_index=True, return_inverse=True)
    subjects = np.argsort(np.argsort(first))[subjects] if size >= len(first) else np.zeros_like(subjects)
    curves = fit_item_curves(results)
    chosen = _most_informative(curves, subjects, _quotas(np.bincount(subjects), size))
    weights = np.zeros(len(chosen))
    for subject in range(subjects.max() + 1):
        items = np.flatnonzero(subjects == subject)
        items = items[np.argsort(curves.ease[items].round(_DIGITS), kind="stable")]
        places = np.flatnonzero(chosen[items])
        weights[items[places]] = np.diff(np.r_[0, (places[1:] + places[:-1] + 1) / 2, len(items)])
    return np.flatnonzero(chosen), weights[chosen]


def _most_informative(curves: ItemCurves, subjects: Ints, quotas: Ints) -> Bools:
    """Fill each subject's quota, round by round, with the items that most reduce the full score's variance.

    The variance is summed over the abilities that a new model is likely to have.
    """
    known = curves.abilities if len(curves.abilities) else np.zeros(1)
    designs, noises = [], []
    for ability in (*np.quantile(known, _KNOWN_QUANTILES), known.max() + _PROGRESS):
        _, noise, rise, scale = curves.at(ability)
        designs.append(np.vstack([2 * rise, curves.departures.T[:_DEPARTURES] * scale]))
        noises.append(noise)
    # Abilities × effects × items.
    design, noise = np.array(designs), np.array(noises)
    precision = np.tile(np.eye(design.shape[1]), (len(design), 1, 1))
    is_open, left = np.ones(len(subjects), dtype=bool), quotas.copy()
    size = int(quotas.sum())
    n_rounds = min(size, _ROUNDS)
    solved = np.empty_like(design)
    for n_taken in np.diff(np.arange(n_rounds + 1) * size // n_rounds).tolist():
        np.matmul(np.linalg.inv(precision), design, out=solved)
        rest = design @ is_open.astype(float)
        with_total = (rest[:, None] @ solved)[:, 0] + noise
        gains = (with_total**2 / (np.einsum("aei,aei->ai", solved, design) + noise)).sum(axis=0)
        # Items that the known models answer alike must tie, or the processor's rounding would choose among them.
        gains = (gains / gains.max()).round(_DIGITS)
        taken = _best_within_quotas(gains, is_open, subjects, left, n_taken)
        is_open[taken] = False
        left -= np.bincount(subjects[taken], minlength=len(left))
        added = design[:, :, taken]
        precision += (added / noise[:, None, taken]) @ added.swapaxes(1, 2)
    return ~is_open


def _best_within_quotas(gains: Floats, is_open: Bools, subjects: Ints, left: Ints, n: int) -> Ints:
    """The `n` open items that gain most, the best first, with no more of a subject than it has `left`."""
    candidates = np.flatnonzero(is_open & (left[subjects] > 0))
    losses = -gains[candidates]
    # Only the best few need sorting, unless they overfill a subject.
    few = np.flatnonzero(losses <= np.partition(losses, n - 1)[n - 1])
    best: Ints = candidates[few[np.argsort(losses[few], kind="stable")[:n]]]
    if len(best) == n and (np.bincount(subjects[best], minlength=len(left)) <= left).all():
        return best
    ranked, room, taken = candidates[np.argsort(losses, kind="stable")], left.tolist(), []
    for item, subject in zip(ranked.tolist(), subjects[ranked].tolist(), strict=True):
        if room[subject]:
            room[subject] -= 1
            taken.append(item)
            if len(taken) == n:
                break
    return np.array(taken)


def _quotas(counts: Ints, size: int) -> Ints:
    """Share `size` items among subjects in proportion to their `counts`, with at least one for each."""
    fair = counts * size / counts.sum()
    quotas: Ints = np.maximum(1, fair.astype(np.int64))
    while (spare := size - quotas.sum()) > 0:
        quotas[np.argsort(quotas - fair, kind="stable")[:spare]] += 1
    while quotas.sum() > size:
        quotas[np.argmax(np.where(quotas > 1, quotas - fair, -np.inf))] -= 1
    return quotas
