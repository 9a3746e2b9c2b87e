"""CAD, the capability alignment deviation of "Benchmark²: Systematic Evaluation of LLM Benchmarks"."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain

import numpy as np

from bq_assets.config.settings import MetricSettings
from bq_assets.grouping import grouped
from bq_assets.metrics.draws import item_draws
from bq_assets.metrics.intervals import with_interval
from bq_assets.metrics.records import Benchmark, Estimate, Floats, Ints, Member

# The most same-family pairs that one benchmark may have: about what one family of 1,400 sizes makes.
MOST_PAIRS = 1_000_000
_CELLS_AT_ONCE = 1 << 18


def family_pairs(models: Sequence[str], members: Mapping[str, Member]) -> list[tuple[int, int]]:
    """The positions (smaller, larger) in `models` of every two models of one family that differ in size.

    Empty if there would be more than `MOST_PAIRS`.
    """
    families = _families(models, members)
    if _n_pairs(families) > MOST_PAIRS:
        return []
    return [
        (smaller, larger)
        for family in families
        for smaller, small_size in family
        for larger, large_size in family
        if small_size < large_size
    ]


def pairs_by_family(models: Sequence[str], members: Mapping[str, Member]) -> dict[str, list[tuple[int, int]]]:
    """The pairs that `family_pairs` gives, under the name of their family."""
    return grouped((members[models[pair[0]]].family, pair) for pair in family_pairs(models, members))


def rows_by_family(models: Sequence[str], members: Mapping[str, Member]) -> dict[str, list[int]]:
    """The positions in `models` of each family's models. A model with no family is left out."""
    return grouped((members[model].family, row) for row, model in enumerate(models) if model in members)


def _n_pairs(families: list[list[tuple[int, float]]]) -> int:
    """How many pairs `family_pairs` would make, counted without making them."""
    alike = (n for family in families for n in Counter(size for _, size in family).values())
    return sum(math.comb(len(family), 2) for family in families) - sum(math.comb(n, 2) for n in alike)


def _families(models: Sequence[str], members: Mapping[str, Member]) -> list[list[tuple[int, float]]]:
    """The position and size of each family's models. Size is `rank` if the whole family has one."""
    unranked = {member.family for member in members.values() if member.rank is None}
    families: defaultdict[str, list[tuple[int, float]]] = defaultdict(list)
    for position, model in enumerate(models):
        if member := members.get(model):
            size = member.params_b if member.family in unranked else member.rank
            if size is not None:
                families[member.family].append((position, size))
    return list(families.values())


def inversions_by_item(results: Floats, pairs: Sequence[tuple[int, int]]) -> tuple[Floats, Ints]:
    """For each item, the sum of its inversions and the number of pairs in which both models have a result.

    `results` is models × items. An inversion is max(0, the smaller model's result - the larger model's).
    """
    n_items = results.shape[1]
    sums, comparisons = np.zeros(n_items), np.zeros(n_items, dtype=np.int64)
    rows, places = np.unique(np.fromiter(chain.from_iterable(pairs), np.int64), return_inverse=True)
    results, places = results[rows] if len(rows) < len(results) else results, places.reshape(-1, 2)
    solved, failed, missing = results == 1, results == 0, np.isnan(results)
    # Right-or-wrong results are compared as bytes, which is several times as fast.
    are_plain, has_holes = (solved | failed | missing).all(), missing.any()
    step = max(1, _CELLS_AT_ONCE // max(1, n_items))
    for start in range(0, len(pairs), step):
        smaller, larger = places[start : start + step].T
        if are_plain:
            sums += (solved[smaller] & failed[larger]).sum(axis=0, dtype=np.int32)
        else:
            sums += np.fmax(results[smaller] - results[larger], 0).sum(axis=0)
        comparisons += len(smaller)
        if has_holes:
            comparisons -= (missing[smaller] | missing[larger]).sum(axis=0, dtype=np.int32)
    return sums, comparisons


def measure_cad(benchmark: Benchmark, members: Mapping[str, Member], settings: MetricSettings) -> Estimate:
    """CAD = exp(-λ × inversion rate), with the rate pooled over all families and items.

    Null, with the reason, unless two sizes of one family have results on a common item.
    """
    if np.isnan(benchmark.results).all():
        return Estimate(None, reason="it needs item-level results; add a drop with a score for each item")
    if benchmark.item_problem:
        return Estimate(None, reason=benchmark.item_problem)
    pairs = family_pairs(benchmark.models, members)
    if not pairs and (n_pairs := _n_pairs(_families(benchmark.models, members))):
        excess = f"its families make {n_pairs:,} pairs, and the limit is {MOST_PAIRS:,}"
        return Estimate(None, reason=f"{excess}; split them in models.csv")
    if not pairs:
        reason = "no two models are of one family and differ in size; give both in models.csv"
        return Estimate(None, reason=reason)
    sums, comparisons = inversions_by_item(benchmark.results, pairs)
    if not comparisons.any():
        reason = "no two sizes of one family share an item; add item-level results for both"
        return Estimate(None, reason=reason)
    rate = math.fsum(sums) / int(comparisons.sum())
    resamples = None
    if settings.resamples:
        draws = item_draws(benchmark)
        by_item = np.column_stack([sums, comparisons])[draws.item_order]
        inverted, compared = np.concatenate([c @ by_item for c in draws.counts(settings.resamples)]).T
        rates = np.divide(inverted, compared, out=np.full(len(compared), np.nan), where=compared > 0)
        resamples = np.exp(-settings.lambda_ * rates)
    return with_interval(math.exp(-settings.lambda_ * rate), resamples, settings.confidence, (0, 1))


def family_cads(
    benchmark: Benchmark, members: Mapping[str, Member], settings: MetricSettings
) -> dict[str, float]:
    """The CAD of each family alone. A family with nothing to compare is left out."""
    pairs = {} if benchmark.item_problem else pairs_by_family(benchmark.models, members)
    counts = {family: inversions_by_item(benchmark.results, own) for family, own in pairs.items()}
    return {
        family: math.exp(-settings.lambda_ * sums.sum() / comparisons.sum())
        for family, (sums, comparisons) in counts.items()
        if comparisons.any()
    }
