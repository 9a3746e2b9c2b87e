"""Two runs of one benchmark, set against each other: the change, its interval and the verdict."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from bq_assets.features.diff.intervals import (
    ANY_CHANGE,
    Interval,
    normal_interval,
    paired_interval,
    trial_noise,
    unpaired_interval,
)
from bq_assets.features.diff.pairing import Pairs, pair_items
from bq_assets.features.diff.runs import Run
from bq_assets.features.quality.errored_trials import MOST
from bq_assets.metrics.records import Floats, Ints
from bq_assets.wording import count, listing

# The gravest first.
VERDICTS = ("worse", "missing", "unclear", "better", "same")
FAILING = ("worse", "missing")
# NEW is missing if it lacks more than this share of BASE's items, or if more than `MOST` of its trials errored.
MOST_ABSENT = 0.1
# Results this close are equal: one number may have been stored in single precision.
ROUNDING = 1e-6


@dataclass
class Change:
    """One benchmark and entry. Higher is better, and the difference is new minus base."""

    benchmark: str
    model: str
    base: float | None = None
    new: float | None = None
    difference: float | None = None
    low: float | None = None
    high: float | None = None
    verdict: str = "unclear"
    # The items whose result rose and fell, the largest change first. None where items are not paired.
    gained: list[str] | None = None
    lost: list[str] | None = None
    notes: list[str] = field(default_factory=list)
    # Gives the interval, once the number of tests is known.
    test: Callable[[int], Interval] | None = field(default=None, repr=False)
    has_crashed: bool = False

    @property
    def is_untested(self) -> bool:
        """Whether it passes the check only because no fall, however large, could have failed it."""
        return self.verdict == "unclear" and (self.low is None or (self.low, self.high) == ANY_CHANGE)

    def miss(self, why: str) -> None:
        self.verdict = "missing"
        self.notes.insert(0, why)


def judge(changes: Sequence[Change], tolerance: float) -> None:
    """Give each change its interval and verdict. The intervals hold for all of them together."""
    n_tests = sum(change.test is not None for change in changes)
    for change in changes:
        if change.test:
            change.low, change.high = change.test(n_tests)
            change.verdict = verdict_of(change.low, change.high, tolerance)
            if change.is_untested and not change.has_crashed:
                change.notes.insert(0, "Not tested: on so few items, no fall can fail the check. Add items.")
        # Crashes that count as failures cannot lower a score that is near 0, nor show on a few items.
        if change.has_crashed and change.verdict != "worse":
            change.verdict = "missing"


def verdict_of(low: float, high: float, tolerance: float) -> str:
    if -tolerance <= low and high <= tolerance:
        return "same"
    return "worse" if high < 0 else "better" if low > 0 else "unclear"


def measure(benchmark: str, model: str, base: Run | None, new: Run | None) -> Change:
    """The change from one run to the other, ready to be judged. None stands for a run that is absent."""
    change = Change(benchmark, model, base.score if base else None, new.score if new else None)
    if base is None or base.is_empty:
        lack = "has no result that counts" if base else "does not have it"
        change.notes.append(f"Not tested, since BASE {lack}.")
    elif new is None or new.is_empty:
        change.miss("NEW has no result that counts." if new else "NEW does not have it.")
    elif why := _why_unlike(base, new):
        change.new = None
        change.miss(why)
    else:
        (_from_items if base.has_items else _from_totals)(change, base, new)
        change.notes += _cautions(base, new)
    if (shown := base or new) and shown.lower_is_better:
        how = "1 minus its share of the scale" if shown.is_bounded else "its negative"
        change.notes.append(f"Lower is better, so each score is shown as {how}.")
    _note_errors(change, base, new)
    return change


def _why_unlike(base: Run, new: Run) -> str | None:
    """Why NEW's results cannot be set against BASE's at all."""
    if base.metric_kinds and new.metric_kinds and base.metric_kinds != new.metric_kinds:
        return (
            f"BASE is scored by {listing(base.metrics)}, and NEW by {listing(new.metrics)}. "
            "If both have one of these, set it as the benchmark's metric in the settings."
        )
    if base.is_held_out or new.is_held_out or base.is_bounded != new.is_bounded:
        return "BASE and NEW seem to be on different scales. Declare its min and max in benchmarks.csv."
    if base.lower_is_better != new.lower_is_better:
        return "Lower is better on one side alone. Set higher_is_better in benchmarks.csv."
    if base.has_items and not new.has_items:
        return "BASE has item results, and NEW only a total. Give NEW's items too, or totals on both sides."
    return None


def _from_items(change: Change, base: Run, new: Run) -> None:
    pairs = pair_items(base, new)
    before, after = base.results[pairs.base], new.results[pairs.new]
    differences = np.where(np.abs(after - before) > ROUNDING, after - before, 0.0)
    change.notes += pairs.notes
    if len(differences):
        names = [base.items[column].item for column in pairs.base]
        change.gained, change.lost = _risen(names, differences), _risen(names, -differences)
    n_absent = base.n_results - len(differences)
    absent = f"NEW has no result that counts on {n_absent:,} of BASE's {count(base.n_results, 'item')}"
    if n_absent > MOST_ABSENT * base.n_results + ROUNDING:
        change.miss(f"{absent}: {_absence(base, new, pairs)}.")
        return
    change.base, change.new = float(before.mean()), float(after.mean())
    change.difference = float(differences.mean())
    noise = trial_noise(
        differences,
        (base.trials.counted[0, pairs.base], new.trials.counted[0, pairs.new]),
        (base.trials.variance[0, pairs.base], new.trials.variance[0, pairs.new]),
    )
    change.test = partial(paired_interval, differences, trial_noise=noise)
    change.has_crashed = _mostly_errored(new, pairs.new)
    # A script that crashes may leave a trial's score blank, and name no error.
    if new.mostly_blank(pairs.new) and not base.mostly_blank(pairs.base):
        change.has_crashed = True
    if n_absent:
        if_failed = (after.sum() - np.nansum(base.results)) / base.n_results
        change.notes.append(f"{absent}. With 0 on those, the difference would be {if_failed:+.3f}.")
    if n_extra := new.n_results - len(differences):
        change.notes.append(
            f"Left out: {n_extra:,} of NEW's {count(new.n_results, 'item')} without a result in BASE."
        )
    each = [
        f"{run.trials.attempted[0, own].mean():.3g}" for run, own in ((base, pairs.base), (new, pairs.new))
    ]
    if each[0] != each[1]:
        change.notes.append(f"Trials for each item: {each[0]} in BASE, and {each[1]} in NEW.")


def _risen(names: Sequence[str], differences: Floats) -> list[str]:
    order = np.argsort(-differences.round(9), kind="stable")
    return [names[index] for index in order[: np.count_nonzero(differences > 0)]]


def _absence(base: Run, new: Run, pairs: Pairs) -> str:
    """What the absent items are, and the likely cause."""
    ours, theirs = ([item.item for item in run.items] for run in (base, new))
    if not len(pairs.base) and {*ours}.isdisjoint(theirs):
        return f"no id matches. BASE has ids such as {ours[0]!r}, and NEW such as {theirs[0]!r}"
    absent = np.setdiff1d(np.flatnonzero(~np.isnan(base.results)), pairs.base)
    return listing((ours[column] for column in absent), 3)


def _from_totals(change: Change, base: Run, new: Run) -> None:
    assert base.score is not None and new.score is not None
    if why := _shortfall(base, new):
        change.miss(why)
        return
    change.difference = new.score - base.score
    size = base.size or new.size
    if base.is_limited != new.is_limited or (base.subjects and new.subjects - base.subjects):
        change.notes.append("Not tested, since BASE's total is of fewer items than NEW's score.")
    elif base.is_bounded and size:
        change.test = partial(unpaired_interval, base.score, new.score, (size, new.size or size))
        change.notes.append("With a total in place of items nothing is paired, so the interval is wider.")
        if not (base.size and new.size):
            change.notes.append(f"Both scores are taken to be of {count(size, 'item')}, as one of them is.")
    elif base.standard_error and new.standard_error:
        change.test = partial(normal_interval, change.difference, (base.standard_error, new.standard_error))
    else:
        needs = "a stderr above 0, or items in benchmarks.csv" if base.is_bounded else "a stderr above 0"
        change.notes.append(f"Not tested, so no fall can fail the check. Totals need {needs}.")


def _shortfall(base: Run, new: Run) -> str | None:
    """Why NEW's score is of much less than BASE's total is."""
    if new.is_limited and not base.is_limited:
        return "NEW is a limited run, and BASE's total is that of a full one."
    absent = sorted(base.subjects - new.subjects) if new.subjects else []
    if len(absent) > MOST_ABSENT * len(base.subjects) + ROUNDING:
        return f"NEW lacks {len(absent):,} of BASE's {count(len(base.subjects), 'subject')}: {listing(absent, 3)}."
    size = base.declared_items or new.trials.attempted.astype(bool).sum()
    if new.has_items and not base.is_limited and size - new.n_results > MOST_ABSENT * size + ROUNDING:
        return f"NEW has a result that counts on {new.n_results:,} of the benchmark's {size:,} items."
    return None


def _cautions(base: Run, new: Run) -> list[str]:
    notes = []
    if base.setup != new.setup:
        first, second = (run.setup or "none named" for run in (base, new))
        notes.append(f"The setups differ, which may explain a change: {first} in BASE, and {second} in NEW.")
    if base.metrics and new.metrics and base.metrics != new.metrics:
        notes.append(f"BASE is scored by {listing(base.metrics)}, and NEW by {listing(new.metrics)}.")
    if limited := [side for side, run in (("BASE", base), ("NEW", new)) if run.is_limited]:
        notes.append(f"{listing(limited)} ran only a part of the benchmark.")
    return notes


def _mostly_errored(run: Run, columns: slice | Ints = slice(None)) -> bool:
    return bool(run.trials.errors[0, columns].sum() > MOST * run.trials.attempted[0, columns].sum())


def _note_errors(change: Change, base: Run | None, new: Run | None) -> None:
    change.has_crashed |= new is not None and _mostly_errored(new)
    if change.has_crashed:
        change.notes.insert(0, "Over half of NEW's trials errored or have no score, so it fails the check.")
    if base and _mostly_errored(base):
        change.notes.insert(0, "BASE mostly crashed, so a fall may not show. Run it again.")
    runs = {side: run.trials for side, run in (("BASE", base), ("NEW", new)) if run and run.items}
    if new and any(trials.errors.any() for trials in runs.values()):
        shares = (
            f"{trials.errors.sum():,} of {trials.attempted.sum():,} in {side}"
            + (f" ({trials.skipped.sum():,} left out)" if trials.skipped.any() else "")
            for side, trials in runs.items()
        )
        change.notes.append(f"Trials that errored: {listing(shares)}.")
