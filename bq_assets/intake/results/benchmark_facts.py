"""All the facts of one benchmark, named, scaled and coded as arrays."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from bq_assets.intake.catalog.entries import BenchmarkEntry
from bq_assets.intake.catalog.records.reviews_file import Review, corrections_in
from bq_assets.intake.catalog.roster import Roster
from bq_assets.intake.ledger.facts import Codes, coded, constant, is_constant, numbers, renamed
from bq_assets.intake.ledger.row_hashes import filled_columns
from bq_assets.intake.ledger.versions import DropVersion
from bq_assets.intake.results.item_ids import item_ids
from bq_assets.intake.results.meaning.answer_keys import Rescoring, rescore
from bq_assets.intake.results.meaning.scales import Scaled, Written, rescale
from bq_assets.intake.results.precedence import FactArrays, after_restatements, cell_means, group_ids
from bq_assets.metrics import Bools, Floats, Ints

TEXT_COLUMNS = (
    "subject",
    "question",
    "answer",
    "target",
    "metric",
    "harness",
    "item_date",
    "judge",
    "length",
    "agent",
)
# A log's own total is exact, but for the digits that it is written with.
LOG_ROUNDING = 1e-3


@dataclass(frozen=True, eq=False)
class BenchmarkFacts:
    """Every fact of one benchmark, coded once, so that the results of many days can be resolved from it."""

    entry: BenchmarkEntry
    drops: Mapping[int, DropVersion]
    facts: FactArrays
    models: list[str]
    items: list[str]
    setups: list[str]
    texts: dict[str, tuple[Codes, list[str]]]
    scaled: Scaled
    # By row, on the scale of the rescaled scores. None if no file gives any.
    standard_errors: Floats | None
    # By row, whether the trial errored, and its cost or NaN. Each is None if no file gives any.
    errored: Bools | None
    costs: Floats | None
    # By row, whether its file has a place for errors.
    records_errors: Bools
    # By drop and model, the mean of a log's samples and the total that it states, where they differ.
    log_mismatches: dict[tuple[int, int], tuple[float, float]]
    checkpoints: Mapping[str, tuple[str, float]]
    # For each id in exclusions.csv, whether the benchmark has it.
    excluded: dict[str, bool]
    # By item, the row of reviews.csv that is in force.
    reviews: Mapping[str, Review]
    # None if no item has another key.
    rescoring: Rescoring | None


def gather(
    table: pa.Table,
    entry: BenchmarkEntry,
    drops: Mapping[int, DropVersion],
    roster: Roster,
    excluded: Collection[str] = (),
    subsets: Sequence[Collection[str]] = (),
    errors: str | None = None,
    reviews: Mapping[str, Review] = {},
) -> BenchmarkFacts:
    """Code one benchmark's facts as arrays, with the roster's model names and with scores rescaled.

    Excluded models and items are dropped. A run that holds only one of the `subsets` is marked as limited.
    Trials that errored count as their files say, unless `errors` is "fail" or "skip". Items are dropped and
    rekeyed as `reviews` says.
    """
    written, names = coded(table, "model")
    model, models = renamed(written, [roster.canonical.get(name) for name in names])
    texts = {name: renamed(*coded(table, name)) for name in TEXT_COLUMNS if name in table.column_names}
    drop_id, dated_at = (
        _brief(numbers(table, "drop_id", np.int32)),
        _brief(numbers(table, "dated_at", np.int64)),
    )
    item, items = item_ids(renamed(*coded(table, "item")), texts.get("subject"), model, drop_id, dated_at)
    setup, setups = renamed(*coded(table, "setup"))
    repeat, repeats = coded(table, "repeat")
    is_named_trial = constant(np.False_, table.num_rows)
    if names := [name for name in repeats if not name.isdigit()]:
        is_named_trial = _among(repeats, names)[repeat] & (coded(table, "harness")[0] >= 0)
    limited = numbers(table, "limited", np.bool_)
    if "subject" in texts or subsets:
        run = (model.astype(np.int64) + 1) * (len(setups) + 1) + setup + 1
    if "subject" in texts:
        limited = _limited_runs(limited, run, texts["subject"][0])
        # A leaderboard's scores for subjects are averaged, like repeats, and never replace one another.
        apart = repeat + (len(repeats) + 1) * (texts["subject"][0] + 1)
        repeat = np.where(item < 0, apart, repeat).astype(np.int32)
    for subset in subsets:
        limited = limited | _ran_only(_among(items, subset), item, run, drop_id)
    facts = FactArrays(
        row=np.arange(table.num_rows),
        model=model,
        item=item,
        setup=setup,
        repeat=repeat,
        is_named_trial=is_named_trial,
        limited=limited,
        score=numbers(table, "score", np.float64, np.nan),
        scale=constant(np.int8(0), table.num_rows),
        drop_id=drop_id,
        dated_at=dated_at,
        undated=numbers(table, "undated", np.bool_),
    )
    kept = model >= 0
    scaled = rescale(Written(table, model, item, _is_current(facts, kept, drops)), drops, entry)
    stderr = numbers(table, "stderr", np.float64, np.nan) if "stderr" in table.column_names else None
    mismatches = _log_mismatches(facts, table) if "total" in table.column_names else {}
    scores, errored = scaled.scores, coded(table, "error")[0] >= 0
    if errors and errored.any():
        scores = np.where(errored & (item >= 0), 0 if errors == "fail" else np.nan, scores)
    facts, rescoring = replace(facts, score=scores, scale=scaled.scales), None
    corrections = corrections_in(reviews)
    if new_keys := {name: key for name, key in corrections.items() if key is not None}:
        facts, texts, rescoring = rescore(facts, items, texts, errored, new_keys)
    if taken_out := {*excluded, *corrections.keys() - new_keys.keys()}:
        kept &= ~_among(items, taken_out)[item]
    return BenchmarkFacts(
        entry,
        drops,
        facts.where(kept),
        models,
        items,
        setups,
        texts,
        scaled,
        None if stderr is None else stderr / scaled.widths,
        errored if errored.any() else None,
        numbers(table, "cost", np.float64, np.nan) if "cost" in filled_columns(table) else None,
        numbers(table, "records_errors", np.bool_),
        mismatches,
        roster.checkpoints,
        dict.fromkeys(excluded, False) | dict.fromkeys({*excluded} & {*items}, True),
        reviews,
        rescoring,
    )


def _brief(values: NDArray[Any]) -> NDArray[Any]:
    """Return equal values as a constant, which later steps know as one without a pass over it."""
    return constant(values[0], len(values)) if is_constant(values) else values


def _is_current(facts: FactArrays, kept: Bools, drops: Mapping[int, DropVersion]) -> Bools:
    """Return a mask of the kept facts that no later version of their file has restated."""
    rows = after_restatements(facts.where(kept), drops).row
    if len(rows) == len(kept):
        return kept
    is_current = np.zeros(len(kept), bool)
    is_current[rows] = True
    return is_current


def _log_mismatches(facts: FactArrays, table: pa.Table) -> dict[tuple[int, int], tuple[float, float]]:
    """Compare each log's samples, as written and before any is excluded, with the total that it states."""
    stated = numbers(table, "total", np.float64, np.nan)
    facts = facts.where(~np.isnan(stated) & ~np.isnan(facts.score) & (facts.model >= 0) & (facts.item >= 0))
    n_models, n_items = (int(codes.max(initial=0)) + 1 for codes in (facts.model, facts.item))
    logs, log = group_ids(facts.drop_id.astype(np.int64) * n_models + facts.model)
    cells, cell = group_ids(log * n_items + facts.item)
    means = cell_means(cells // n_items, cell_means(cell, facts.score, len(cells))[0], len(logs))[0]
    totals = cell_means(log, stated[facts.row], len(logs))[0]
    return {
        divmod(int(logs[at]), n_models): (float(means[at]), float(totals[at]))
        for at in np.flatnonzero(np.abs(means - totals) > LOG_ROUNDING)
    }


def _limited_runs(limited: Bools, run: Ints, subject: Codes) -> Bools:
    """Clear the limited flag of subjects that complete an otherwise full run, and have no full run of their
    own.

    HELM logs each subject apart and caps only the large ones.
    """
    if not limited.any():
        return limited
    part = run * (subject.max() + 2) + subject + 1
    completes = (subject >= 0) & np.isin(run, run[~limited & (subject >= 0)]) & ~np.isin(part, part[~limited])
    return np.asarray(limited & ~completes)


def _among(items: list[str], chosen: Collection[str]) -> Bools:
    """Return a mask of the chosen items by code, with a last false entry for the code -1."""
    chosen = set(chosen)
    return np.array([*(item in chosen for item in items), False])


def _ran_only(in_subset: Bools, item: Codes, run: Ints, drop_id: Codes) -> Bools:
    """Return a mask of the rows whose run, or its part in one drop, holds most of a stored selection and
    nothing else.
    """
    width, size = len(in_subset), in_subset.sum()

    def n_items(group: Ints, among: Bools) -> Ints:
        cells = group_ids(group[among] * width + item[among] % width)[0]
        return np.bincount(cells // width, minlength=group.max(initial=0) + 1)

    run, inside = group_ids(run)[1], in_subset[item]
    found = np.zeros(len(item), bool)
    # A selection of nearly everything is the benchmark itself, and its runs are full ones.
    if (0.9 * n_items(run, item >= 0) > size).sum() >= 2:
        for group in (run, group_ids(run * (drop_id.max() + 1) + drop_id)[1]):
            found |= ((n_items(group, ~inside) == 0) & (2 * n_items(group, inside) > size))[group]
    return found
