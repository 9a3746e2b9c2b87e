"""The one set of items on which a benchmark's models are compared."""

import math

import numpy as np

from bq_assets.metrics.records import Bools, Ints
from bq_assets.settings import MetricSettings

ROUNDING = 1e-9


def covers(has: Bools, item_set: Bools, settings: MetricSettings) -> Bools:
    """For each run, whether it has enough of the item set."""
    size = int(item_set.sum())
    return np.asarray((size > 0) & ((has & item_set).sum(axis=1) >= settings.coverage * size - ROUNDING))


def choose_item_set(has: Bools, model_of_run: Ints, settings: MetricSettings) -> Bools:
    """The largest of the runs' own sets that enough models cover; empty if there is none."""
    voting = has.any(axis=1)
    has, model_of_run = has[voting], model_of_run[voting]
    n_models = len(np.unique(model_of_run))
    needed = max(
        min(settings.item_set_models, n_models), math.ceil(settings.item_set_share * n_models - ROUNDING)
    )
    own_sets = {packed.tobytes(): own for packed, own in zip(np.packbits(has, axis=1), has, strict=True)}
    sizes = {packed: int(own.sum()) for packed, own in own_sets.items()}
    for size in sorted(set(sizes.values()), reverse=True):
        support = {
            packed: len(np.unique(model_of_run[covers(has, own_sets[packed], settings)]))
            for packed in own_sets
            if sizes[packed] == size
        }
        best = max(support, key=lambda packed: (support[packed], packed))
        if support[best] >= needed:
            return np.asarray(own_sets[best])
    return np.zeros(has.shape[1], bool)
