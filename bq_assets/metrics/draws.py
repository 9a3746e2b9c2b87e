"""Bootstrap draws of items that depend on the results alone, never on their order or their names."""

from collections.abc import Iterator
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from bq_assets.metrics.records import Benchmark, Floats, Ints

Hashes = NDArray[np.uint64]

_CELLS_AT_ONCE = 1 << 21
_CELLS_IN_CACHE = 1 << 16
# With more draws than this for each item, one multinomial draw is quicker than counting single ones.
_DRAWS_FOR_AN_ITEM = 8
_HASH_ROUNDS = 3


@dataclass(frozen=True, eq=False)
class ItemDraws:
    """A random seed, and a canonical order of a benchmark's models and items, all derived from its results."""

    seed: int
    model_order: Ints
    item_order: Ints

    def counts(self, resamples: int) -> Iterator[Floats]:
        """How often each bootstrap resample draws each item of `item_order`, in blocks of resamples × items."""
        generator = np.random.default_rng(self.seed)
        n_items = len(self.item_order)
        step = max(1, _CELLS_AT_ONCE // max(1, n_items))
        for start in range(0, resamples, step):
            yield drawn_counts(generator, min(step, resamples - start), n_items, n_items)


_CACHE: WeakKeyDictionary[Benchmark, ItemDraws] = WeakKeyDictionary()


def drawn_counts(generator: np.random.Generator, samples: int, n_drawn: int, n_items: int) -> Floats:
    """Samples × items: how often each item comes up in `n_drawn` draws with replacement."""
    if n_drawn > _DRAWS_FOR_AN_ITEM * n_items:
        return generator.multinomial(n_drawn, np.full(n_items, 1 / n_items), samples).astype(float)
    counts = np.empty((samples, n_items))
    step = max(1, _CELLS_IN_CACHE // max(n_drawn, n_items, 1))
    for start in range(0, samples, step):
        block = counts[start : start + step]
        drawn = generator.integers(n_items, size=(len(block), n_drawn))
        drawn += np.arange(len(block))[:, np.newaxis] * n_items
        block[:] = np.bincount(drawn.ravel(), minlength=block.size).reshape(block.shape)
    return counts


def item_draws(benchmark: Benchmark) -> ItemDraws:
    """The benchmark's seed and canonical order, cached for as long as the benchmark lives."""
    if benchmark not in _CACHE:
        _CACHE[benchmark] = _draws_for(benchmark.results, benchmark.models)
    return _CACHE[benchmark]


def nameless_draws(results: Floats) -> ItemDraws:
    """The same as `item_draws`, for an array of models × items that has no names."""
    return _draws_for(results, ("",) * len(results))


def signatures(cells: Hashes) -> tuple[Hashes, Hashes]:
    """A hash of each row and of each column, whatever their order."""
    # Each is hashed from the other in turn. Wrapping integer sums are exact in any order.
    columns = np.ones(cells.shape[1], dtype=np.uint64)
    for _ in range(_HASH_ROUNDS):
        rows = scramble(cells @ columns)
        columns = scramble(np.einsum("m,mi->i", rows, cells))
    return rows, columns


def _draws_for(results: Floats, models: tuple[str, ...]) -> ItemDraws:
    cells = hash_values(results)
    rows, _ = signatures(cells)
    # Names only settle the order of models that the results cannot tell apart.
    model_order = np.lexsort((np.array(models, dtype=str), rows))
    places = scramble(np.argsort(model_order).astype(np.uint64))
    columns = scramble(np.einsum("m,mi->i", places, cells))
    # The default sort orders equal items differently on each kind of processor.
    return ItemDraws(int(rows.sum()), model_order, np.argsort(columns, kind="stable"))


def hash_values(values: Floats) -> Hashes:
    """A hash of each value, rounded to about seven decimals so that rounding error does not change it."""
    solved = values == 1
    if not (solved | (values == 0)).all():
        return _hash_each(values)
    of_zero, of_one = np.split(_hash_each(np.array([0.0, 1.0])), 2)
    hashes: Hashes = solved * (of_one - of_zero)
    hashes += of_zero
    return hashes


def _hash_each(values: Floats) -> Hashes:
    # The offset keeps common fractions away from the edges of a step, where rounding error would flip them.
    steps = np.floor(np.where(np.isnan(values), -1.0, values) * 2.0**24 + 0.381966)
    return scramble(steps.astype(np.int64).view(np.uint64))


def scramble(values: Hashes) -> Hashes:
    """The SplitMix64 mixing function."""
    mixed = values + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed ^= mixed >> np.uint64(shift)
        mixed *= np.uint64(factor)
    mixed ^= mixed >> np.uint64(31)
    return mixed
