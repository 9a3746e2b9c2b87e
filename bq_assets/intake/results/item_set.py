"""The one set of items on which a benchmark's models are compared."""

import math

import numpy as np

from bq_assets.config.settings import MetricSettings
from bq_assets.metrics import Bools, Floats, Ints
from bq_assets.metrics.draws import hash_values, signatures

ROUNDING = 1e-9


def count_in_rows(mask: Bools) -> Ints:
    """Return `mask.sum(axis=1)`, several times as fast."""
    return np.asarray(np.bitwise_count(np.packbits(mask, axis=1)).sum(axis=1, dtype=np.int64))


def covers(has: Bools, item_set: Bools, settings: MetricSettings) -> Bools:
    """Return a mask of the runs that have enough of the item set. None covers an empty set."""
    size = int(item_set.sum())
    return np.asarray((size > 0) & (count_in_rows(has & item_set) >= settings.coverage * size - ROUNDING))


def choose_item_set(has: Bools, results: Floats, model_of_run: Ints, settings: MetricSettings) -> Bools:
    """Return, as a mask of items, the largest set that one run has and enough models cover.

    It is empty if there is none. `has` marks the items that each run has a result for.
    """
    voting = has.any(axis=1)
    n_models = len(np.unique(model_of_run[voting]))
    needed = max(
        min(settings.item_set_models, n_models), math.ceil(settings.item_set_share * n_models - ROUNDING)
    )
    # Sets are compared 64 items at a time, and equal ones once.
    octets = np.packbits(has, axis=1)
    words = np.zeros((len(has), -(-octets.shape[1] // 8)), np.uint64)
    words.view(np.uint8)[:, : octets.shape[1]] = octets
    first: dict[bytes, int] = {}
    like = np.array([first.setdefault(own.tobytes(), run) for run, own in enumerate(words)], np.int64)
    owners, set_of_run = np.unique(like, return_inverse=True)
    sets = words[owners]
    sizes = np.bitwise_count(sets).sum(axis=1, dtype=np.int64)

    def support(own: int) -> int:
        shared = np.bitwise_count(sets & sets[own]).sum(axis=1)
        covering = (shared >= settings.coverage * sizes[own] - ROUNDING)[set_of_run] & voting
        return int(np.count_nonzero(np.bincount(model_of_run[covering])))

    # A set whose items few runs have is ruled out without comparing it with each of them.
    holders = has.view(np.uint8).sum(axis=0, dtype=np.uint32)
    reach = np.array([holders[has[run]].sum(dtype=np.int64) for run in owners])
    hopeful = (sizes > 0) & (reach >= needed * (settings.coverage * sizes - ROUNDING))
    for size in np.unique(sizes[hopeful])[::-1]:
        candidates = np.flatnonzero(hopeful & (sizes == size))
        supports = np.array([support(own) for own in candidates.tolist()])
        if supports.max() >= needed:
            best = candidates[supports == supports.max()]
            # Of equally supported sets, the one that holds the most results is taken.
            return _least_arbitrary(owners[best[reach[best] == reach[best].max()]], has, results)
    return np.zeros(has.shape[1], bool)


def _least_arbitrary(runs: Ints, has: Bools, results: Floats) -> Bools:
    """Break a tie between these runs' item sets by a hash of the results, so that no name or order decides it."""

    if len(runs) > 1:
        _, marks = signatures(hash_values(results))
        runs = runs[np.argsort([marks[has[run]].sum() for run in runs], kind="stable")]
    return np.array(has[runs[0]])
