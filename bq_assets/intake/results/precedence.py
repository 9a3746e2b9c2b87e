"""Which facts count when several give the same result: restatements, cutoffs and repeats."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from bq_assets.intake.ledger.facts import Codes, is_constant, to_micros
from bq_assets.intake.ledger.versions import DropVersion
from bq_assets.metrics import Bools, Floats, Ints
from bq_assets.readers.arrays import used_codes


@dataclass(frozen=True, eq=False)
class FactArrays:
    """One benchmark's facts as arrays of equal length. Text is coded, and -1 is null."""

    row: Ints
    model: Codes
    item: Codes
    setup: Codes
    repeat: Codes
    # Whether the repeat is a harness's name for a trial of one run, as opposed to a number that any run may have.
    is_named_trial: Bools
    limited: Bools
    score: Floats
    scale: np.ndarray[tuple[int], np.dtype[np.int8]]
    drop_id: Codes
    dated_at: Ints
    undated: Bools

    def where(self, keep: Bools) -> Self:
        """Return the rows that the mask keeps, without a copy if it keeps all."""
        return self if keep.all() else self.take(keep)

    def take(self, rows: Bools | Ints) -> Self:
        return type(self)(*(getattr(self, each.name)[rows] for each in fields(self)))

    def followed_by(self, other: Self) -> Self:
        names = (each.name for each in fields(self))
        return type(self)(*(np.concatenate([getattr(self, name), getattr(other, name)]) for name in names))


def group_ids(keys: Ints) -> tuple[Ints, Ints]:
    """Return `np.unique(keys, return_inverse=True)` for keys from 0, without a sort where they are dense."""
    size = int(keys.max(initial=-1)) + 1
    if size > 8 * len(keys):
        return np.unique(keys, return_inverse=True)
    seen = used_codes(keys, size)
    return np.flatnonzero(seen), keys if seen.all() else (np.cumsum(seen) - 1)[keys]


def largest(values: np.ndarray, groups: Ints, size: int) -> np.ndarray:
    """Return the largest value in each of `size` groups.

    An empty group gets the smallest of all the values.
    """
    if is_constant(values):
        return np.full(size, values[0], values.dtype)
    result = np.full(size, values.min() if len(values) else 0, values.dtype)
    np.maximum.at(result, groups, values)
    return result


def dated_until(facts: FactArrays, drops: Mapping[int, DropVersion], cutoff: int) -> FactArrays:
    """Return the facts that were known before the cutoff, which is in microseconds."""
    # Unchanged rows keep their old date in an edited file, but do not count before the edit was loaded.
    later = [id_ for id_, drop in drops.items() if to_micros(drop.seen_at) >= cutoff]
    return facts.where((facts.dated_at < cutoff) & ~(facts.undated & np.isin(facts.drop_id, later)))


def after_restatements(facts: FactArrays, drops: Mapping[int, DropVersion]) -> FactArrays:
    """Keep, for each file and model, only the rows of the file's last version that holds the model."""
    files = [drop.file for drop in drops.values()]
    if len({*files}) < len(drops):
        file_of = np.zeros(max(drops) + 1, np.int64)
        file_of[list(drops)] = files
        pairs, pair = group_ids(file_of[facts.drop_id] * (facts.model.max(initial=0) + 1) + facts.model)
        facts = facts.where(facts.drop_id == largest(facts.drop_id, pair, len(pairs))[pair])
    # A file that became a copy of another replaces its own earlier rows, and adds none.
    copies = [id_ for id_, drop in drops.items() if drop.duplicate_of is not None]
    return facts.where(~np.isin(facts.drop_id, copies)) if copies else facts


def cell_means(cell: Ints, scores: Floats, size: int) -> tuple[Floats, Ints]:
    """Return the mean and the number of scores in each of `size` cells. An empty cell's mean is NaN."""
    # Summed in order of value, so that row order cannot reach even the last bit. Ones add up exactly anyway.
    counts = np.bincount(cell, minlength=size)
    if counts.max(initial=0) > 2 and not ((scores == 0) | (scores == 1)).all():
        order = np.argsort(scores, kind="stable")
        cell, scores = cell[order], scores[order]
    sums = np.bincount(cell, scores, size)
    return np.divide(sums, counts, out=np.full(size, np.nan), where=counts > 0), counts


def newest_of_each(slot: Ints, codes: Codes, dated_at: Ints, size: int) -> Codes:
    """Return the code of the newest text in each slot, or -1 if it has none.

    On equal dates, the highest code wins.
    """
    known = codes >= 0
    width = int(codes.max(initial=0)) + 1
    age = 0 if is_constant(dated_at) else np.unique(dated_at[known], return_inverse=True)[1]
    best = np.full(size, -1, np.int64)
    np.maximum.at(best, slot[known], age * width + codes[known])
    return np.where(best < 0, -1, best % width).astype(np.int32)
