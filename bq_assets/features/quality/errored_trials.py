"""What trials that errored do to a benchmark's scores, its ranking and its CAD."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from bq_assets.findings import Finding, Weight
from bq_assets.metrics import Bools, Floats, Member, ResultMatrix
from bq_assets.metrics.cad import family_pairs, inversions_by_item
from bq_assets.metrics.gaps import ranks_of
from bq_assets.metrics.matrix import known_means
from bq_assets.readers.formats.cells import in_toml
from bq_assets.wording import count, listing, percent

# From the first share of its trials on, errors weigh on a model's score. From the second, they are its score.
MANY, MOST = 0.1, 0.5
# Two models change places only if one is ahead by more than this in one of the two rankings.
_CLEAR_LEAD = 0.02


@dataclass(frozen=True)
class Errored:
    """One model's errors, with its score if they all fail and if they are all skipped."""

    model: str
    errors: int
    trials: int
    failed: float
    # NaN if every trial errored.
    skipped: float

    @property
    def share(self) -> float:
        return self.errors / self.trials

    def __str__(self) -> str:
        if self.errors == self.trials:
            return f"{self.model} errored in every trial, of {self.trials:,}"
        return (
            f"{self.model} errored in {self.errors:,} of {count(self.trials, 'trial')}, and scores "
            f"{percent(self.failed)} if they fail and {percent(self.skipped)} without them"
        )


def error_findings(
    matrix: ResultMatrix, members: Mapping[str, Member], low_cad: float | None, tie: float
) -> Iterator[Finding]:
    """One finding, if any trial errored. `low_cad` is the benchmark's CAD if that is below its threshold."""
    if matrix.recorded_trials is None or not matrix.trials.errors.any() or matrix.remarks.item_problem:
        return
    # With every model left out there is no item set, and errors may be why.
    lost = _lost_items(matrix)
    items = matrix.in_item_set | lost | ~matrix.in_item_set.any()
    rows = np.array([run.reported is None for run in matrix.runs]) & matrix.trials.attempted[:, items].any(1)
    runs = [run for run, is_kept in zip(matrix.runs, rows, strict=True) if is_kept]
    trials = matrix.trials.take(rows, items)
    failed, skipped = known_means(trials.with_errors_failed), known_means(trials.without_errors)
    columns = (trials.errors.sum(axis=1), trials.attempted.sum(axis=1), failed, skipped)
    every = [Errored(run.model, *row) for run, *row in zip(runs, *(c.tolist() for c in columns), strict=True)]
    errored = sorted((each for each in every if each.errors), key=lambda each: (-each.share, each.model))
    if not errored:
        return
    counted = np.array([run.counted for run in runs])
    models = [run.model for run in runs if run.counted]
    swap = _largest_swap(models, failed[counted], skipped[counted], tie)
    results = matrix.results[np.ix_(rows, items)][counted]
    is_cause = low_cad is not None and _cause_inversions(
        results, trials.without_errors[counted], family_pairs(models, members)
    )
    text = str(errored[0])
    if errored[1:]:
        text += f"; {count(len(errored) - 1, 'other model')} had errors too"
    if is_cause:
        text = f"CAD is {low_cad:.2f} mostly because of errors: {text}"
    if swap:
        text += f". {swap[0]} is ahead of {swap[1]} without errors, and behind it if they fail"
    if left_out := [
        run.model for run, own in zip(runs, every, strict=True) if not run.counted and own.share >= MANY
    ]:
        text += f". Too few results remain to count {listing(left_out, 3)}"
    if lost.any():
        text += (
            f". Errors keep {count(int(lost.sum()), 'item')} of {items.sum():,} out of every model's score"
        )
    has_lost = bool(left_out) or lost.sum() >= MANY * items.sum()
    worst = [each.model for each in errored if each.share >= MANY] or [errored[0].model]
    step = (
        f"Find why the trials of {listing(worst, 3)} errored. "
        "If the fault is not the model's, withdraw that run and run it again."
    )
    weight = Weight.CAUTION if swap or is_cause or has_lost or errored[0].share >= MANY else Weight.NOTE
    if matrix.remarks.errors_setting:
        # The user has said how they count, which does not excuse lost entries, lost items or a low CAD.
        weight = Weight.CAUTION if has_lost or is_cause or errored[0].share >= MOST else Weight.NOTE
    else:
        weight = Weight.DECISIVE if errored[0].share >= MOST else weight
        step += f' To count all errors alike, set errors = "fail" or "skip" under [benchmark.{in_toml(matrix.name)}].'
    least = {Weight.DECISIVE: MOST, Weight.CAUTION: min(MANY, errored[0].share), Weight.NOTE: 0}[weight]
    names = tuple(each.model for each in errored if each.share >= least)
    yield Finding("errors", weight, f"{text}.", step, names, "cad" if is_cause else None)


def _lost_items(matrix: ResultMatrix) -> Bools:
    """The items that every model which counts has tried, and that are outside the item set for skipped errors."""
    rows = np.array([run.counted and run.reported is None for run in matrix.runs])
    is_tried, has_gap = (
        (matrix.trials.attempted[rows] > 0).all(axis=0),
        np.isnan(matrix.results[rows]).any(axis=0),
    )
    return np.asarray(is_tried & has_gap & ~matrix.in_item_set)


def _largest_swap(models: list[str], failed: Floats, skipped: Floats, tie: float) -> tuple[str, str] | None:
    """The two models whose order depends most on how errors count, with the leader without errors first."""
    behind, ahead = failed[None] - failed[:, None], skipped[:, None] - skipped[None]
    if_failed, if_skipped = ranks_of(failed, tie), ranks_of(skipped, tie)
    swaps = (if_failed[:, None] > if_failed) & (if_skipped[:, None] < if_skipped)
    # A model whose trials all errored has no score without them, and so no lead.
    swaps &= np.maximum(behind, ahead) > _CLEAR_LEAD
    if not swaps.any():
        return None
    first, second = np.unravel_index(np.where(swaps, behind + ahead, 0).argmax(), swaps.shape)
    return models[first], models[second]


def _cause_inversions(results: Floats, without_errors: Floats, pairs: list[tuple[int, int]]) -> bool:
    """Whether leaving out the errored trials would at least halve the inversion rate."""
    (before, n_before), (after, n_after) = (
        (each.sum() for each in inversions_by_item(cells, pairs)) for cells in (results, without_errors)
    )
    return bool(before > 0 and 2 * after * n_before <= before * n_after)
