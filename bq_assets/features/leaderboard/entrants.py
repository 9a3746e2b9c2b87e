"""Which entries a leaderboard ranks, and on which items."""

from dataclasses import dataclass, replace
from datetime import date

import numpy as np

from bq_assets.config.settings import MetricSettings
from bq_assets.errors import InputError
from bq_assets.intake.results.item_set import covers
from bq_assets.metrics import Benchmark, Bools, Ints, ResultMatrix
from bq_assets.metrics.gaps import ranks_of
from bq_assets.metrics.matrix import known_means
from bq_assets.wording import count, listing


@dataclass(frozen=True)
class Entrants:
    benchmark: Benchmark
    # Where its entries and its items are in the matrix.
    rows: Ints
    columns: Bools
    # What was left out.
    notes: list[str]


def on_all_items(matrix: ResultMatrix, settings: MetricSettings) -> Entrants:
    """The entries that count, on the item set."""
    is_counted, size = np.array([run.counted for run in matrix.runs]), int(matrix.in_item_set.sum())
    left_out = []
    for row in np.flatnonzero(~is_counted):
        has = ~np.isnan(matrix.results[[row]])
        is_short = has.any() and not covers(has, matrix.in_item_set, settings)[0]
        why = f" ({(has & matrix.in_item_set).sum():,} of {size:,} items)" if is_short and size else ""
        left_out.append(matrix.runs[row].model + why)
    notes = [f"Left out: {listing(left_out)}. `bq-assets explain` says why."] if left_out else []
    return Entrants(matrix.benchmark, np.flatnonzero(is_counted), matrix.in_item_set, notes)


def on_later_items(matrix: ResultMatrix, settings: MetricSettings, after: date) -> Entrants:
    """Those of them that have enough results on the items dated later than this day."""
    whole = on_all_items(matrix, settings)
    days = [item.item_date for item in matrix.items if item.in_item_set]
    if not any(days):
        raise InputError(
            f"No item of {matrix.name} has a date, so none is after {after}. "
            "Add a drop with the columns model, benchmark, item, score and item_date, then `bq-assets run`."
        )
    is_later = np.array([bool(item.item_date and item.item_date > after) for item in matrix.items])
    columns, kept = is_later & whole.columns, is_later[whole.columns]
    if not kept.any():
        raise InputError(
            f"No item of {matrix.name} is dated after {after}. "
            f"Give a day before {max(filter(None, days))}, the date of its latest."
        )
    benchmark = whole.benchmark
    is_covered = covers(~np.isnan(benchmark.results), kept, settings)
    results, models = benchmark.results[np.ix_(is_covered, kept)], np.array(benchmark.models, object)
    notes = [*whole.notes]
    if not is_covered.all():
        notes.append(
            f"Left out, with results on under {settings.coverage:.0%} of the later items: "
            f"{listing(models[~is_covered])}."
        )
    if n_undated := days.count(None):
        notes.append(f"Left out for want of a date: {count(n_undated, 'item')}.")
    if n_outside := int((is_later & ~whole.columns).sum()):
        notes.append(f"Left out, since too few entries have them: {count(n_outside, 'later item')}.")
    later = replace(
        benchmark,
        models=tuple(models[is_covered]),
        scores=known_means(results),
        items=tuple(item for item, is_kept in zip(benchmark.items, kept, strict=True) if is_kept),
        results=results,
    )
    return Entrants(later, whole.rows[is_covered], columns, notes)


def earlier_scores(
    matrix: ResultMatrix, settings: MetricSettings, until: date, models: tuple[str, ...]
) -> dict[str, tuple[float, int]]:
    """The score and the rank on the items dated up to this day, of those of the models that cover these items."""
    benchmark = matrix.benchmark
    days = (item.item_date for item in matrix.items if item.in_item_set)
    is_earlier = np.array([bool(day and day <= until) for day in days])
    if benchmark.rank_problem or not is_earlier.any():
        return {}
    rows = np.isin(benchmark.models, models) & covers(~np.isnan(benchmark.results), is_earlier, settings)
    scores = known_means(benchmark.results[np.ix_(rows, is_earlier)])
    pairs = zip(scores.tolist(), ranks_of(scores, settings.tie).tolist(), strict=True)
    return dict(zip(np.array(benchmark.models, object)[rows], pairs, strict=True))
