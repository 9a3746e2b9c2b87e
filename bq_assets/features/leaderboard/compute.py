"""A benchmark's leaderboard, from its results and the trials behind them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bq_assets.config.settings import MetricSettings
from bq_assets.features.leaderboard.costs import comparable, frontier, mean_cost
from bq_assets.features.leaderboard.entrants import Entrants
from bq_assets.features.leaderboard.intervals import score_intervals
from bq_assets.features.leaderboard.ranks import rank_ranges
from bq_assets.features.leaderboard.reliability import is_flaky, is_right_or_wrong, pass_rates
from bq_assets.features.leaderboard.resolution import Noise, noise_of, resolution_of
from bq_assets.features.leaderboard.tables import Standing, Summary
from bq_assets.grouping import grouped
from bq_assets.metrics import Benchmark, Floats, Ints, ResultMatrix
from bq_assets.metrics.gaps import ranks_of, scale_fault
from bq_assets.metrics.matrix import ModelRun, Trials, known_means
from bq_assets.wording import count, listing

NO_PASS_RATES = "No pass_all or pass_any for {}: "


@dataclass
class _Entry:
    """What one entry's own trials show."""

    # Fields of its `Standing`.
    values: dict[str, Any] = field(default_factory=dict)
    # Each has {} where the entries that share it are named.
    notes: list[str] = field(default_factory=list)
    noise: Noise | None = None
    # A caution about its items' cost, or the reason why they give none.
    cost_note: str | None = None
    # Its score if errors had "failed" or were "skipped". Empty where it has no errors.
    score_if: dict[str, float] = field(default_factory=dict)


def rank_entrants(
    matrix: ResultMatrix, entrants: Entrants, settings: MetricSettings, k: int | None = None
) -> tuple[list[Standing], Summary]:
    """Every entry's standing, the best first, and what is said of them all."""
    benchmark, fault = entrants.benchmark, scale_fault(entrants.benchmark)
    scores, models = benchmark.scores, benchmark.models
    entries = _entries(matrix, entrants, k, is_share=not fault)
    _settle_error_rates(matrix, entrants.rows, entries)
    costs = _settle_costs([matrix.runs[row] for row in entrants.rows], entries)
    columns: dict[str, list[Any]] = {}
    if not benchmark.rank_problem:
        columns["rank"] = ranks_of(scores, settings.tie).tolist()
        columns["on_frontier"] = _where_known(frontier(scores, costs, settings.tie), costs)
        columns |= _other_ways(scores, entries, settings.tie)
    resolution = None
    if not fault:
        low, high = score_intervals(benchmark, settings.confidence)
        ends = (low, high, *rank_ranges(benchmark, settings.tie))
        for name, values in zip(("low", "high", "rank_low", "rank_high"), ends, strict=True):
            columns[name] = _where_known(values, low)
        for row in np.flatnonzero(np.isnan(low)):
            entries[row].notes.append(
                "No interval or range of ranks for {}: a score without item results needs a standard error, "
                "or `items` in benchmarks.csv."
            )
        resolution = resolution_of(benchmark, [entry.noise for entry in entries])
    standings = [
        Standing(
            benchmark=benchmark.name,
            model=model,
            score=float(scores[row]),
            **entries[row].values,
            **{name: values[row] for name, values in columns.items()},
        )
        for row, model in enumerate(models)
    ]
    standings.sort(key=lambda each: (each.rank or 0, each.model))
    notes = [*_scale_notes(benchmark), *entrants.notes, *_entry_notes(models, entries)]
    if len({each.k for each in standings if each.pass_all is not None}) > 1:
        notes.append("The entries differ in k, so their pass_all and pass_any do not compare. Give --k.")
    sentences = resolution.sentences() if resolution else []
    if not resolution and not fault:
        sentences = ["The smallest gap that it can detect is unknown: that needs two entries with intervals."]
    return standings, Summary(benchmark=benchmark.name, resolution=sentences, notes=notes)


def _settle_error_rates(matrix: ResultMatrix, rows: Ints, entries: list[_Entry]) -> None:
    """Give each entry with item results its error rate. It is 0 only if its files would have shown an error."""
    recording, recorded = {*matrix.remarks.models_recording_errors}, matrix.recorded_trials
    for row, entry in zip(rows, entries, strict=True):
        if "n_trials" not in entry.values:
            continue
        if matrix.runs[row].model in recording or (recorded and recorded.errors[row].any()):
            entry.values["error_rate"] = entry.values["n_errors"] / entry.values["n_trials"]
        else:
            entry.values["n_errors"] = None
            entry.notes.append("No error rate for {}: the results do not say whether a trial errored.")


def _settle_costs(runs: list[ModelRun], entries: list[_Entry]) -> Floats:
    """Give each entry its items' cost, or else a table's. Return the costs that compare, with NaN for the rest."""
    measured = np.array([entry.values["cost"] for entry in entries], float)
    listed = np.array([run.reported_cost or None for run in runs], float)
    costs = comparable(measured, listed)
    for run, entry, cost in zip(runs, entries, costs, strict=True):
        if entry.values["cost"] is None and run.reported_cost:
            entry.values["cost"] = run.reported_cost
            entry.notes.append("The cost of {} is as a table of scores gives it, and may be a whole run's.")
        elif entry.cost_note:
            entry.notes.append(entry.cost_note)
        elif entry.values["cost"] is None:
            is_zero = run.reported_cost == 0
            why = (
                "it is written as 0, which tools write for an unknown price"
                if is_zero
                else "the results state none"
            )
            entry.notes.append(f"No cost for {{}}: {why}.")
        if entry.values["cost"] and math.isnan(cost):
            entry.notes.append(
                "The frontier leaves out {}, since a cost beside a score may not compare with the cost of one "
                "trial. Give every entry's cost in the same way."
            )
    return costs


def _entries(matrix: ResultMatrix, entrants: Entrants, k: int | None, *, is_share: bool) -> list[_Entry]:
    """What each entry's own trials show."""
    results, entries = entrants.benchmark.results, []
    # Most results are one trial each, and these are counted for all entries at once.
    is_single = matrix.recorded_trials is None and is_share and (k or 1) == 1
    sizes, solved, failed = (
        cells.sum(axis=1).tolist() for cells in (~np.isnan(results), results == 1, results == 0)
    )
    for place, row in enumerate(entrants.rows.tolist()):
        if matrix.runs[row].reported is not None:
            note = "No error rate, pass_all or pass_any for {}: these need item results."
            entries.append(_Entry({"cost": None}, [note]))
        elif is_single and solved[place] + failed[place] == sizes[place] > 0:
            rate = solved[place] / sizes[place]
            values = {"n_trials": sizes[place], "n_errors": 0, "cost": None, "k": 1}
            entries.append(_Entry(values | {"pass_all": rate, "pass_any": rate}, noise=Noise(None, 1.0)))
        else:
            trials = matrix.trials.take(np.array([row]), entrants.columns)
            entries.append(_from_trials(results[place], trials, k, is_share=is_share))
    return entries


def _from_trials(results: Floats, trials: Trials, k: int | None, *, is_share: bool) -> _Entry:
    """An entry with item results. `trials` has its one row."""
    n_trials, n_errors = int(trials.attempted.sum()), int(trials.errors.sum())
    cost, cost_note = mean_cost(trials)
    values = {"n_trials": n_trials, "n_errors": n_errors, "cost": cost}
    entry = _Entry(values, noise=noise_of(trials), cost_note=cost_note)
    if n_errors and is_share:
        ways = {"failed": trials.with_errors_failed, "skipped": trials.without_errors}
        entry.score_if = {way: float(known_means(own)[0]) for way, own in ways.items()}
    has = trials.counted[0] > 0
    counted, successes = trials.counted[0, has], trials.successes[0, has]
    if not is_share or not is_right_or_wrong(results[has], counted, successes):
        entry.notes.append(
            NO_PASS_RATES + "they need trials that score 0 or 1, not graded or averaged results."
        )
        return entry
    fewest, most = int(counted.min()), int(counted.max())
    entry.values["k"] = k or fewest
    if most > 1:
        entry.values["n_flaky"] = int(is_flaky(counted, successes).sum())
    if k and k > fewest:
        entry.notes.append(NO_PASS_RATES + f"k is {k:,}, and some item has only {count(fewest, 'trial')}.")
    else:
        entry.values["pass_all"], entry.values["pass_any"] = pass_rates(counted, successes, k or fewest)
    if not k and fewest < most:
        entry.notes.append("For {}, some items have more trials than others, and k is the fewest.")
    return entry


def _other_ways(scores: Floats, entries: list[_Entry], tie: float) -> dict[str, list[Any]]:
    """The scores and ranks under each other way to count errors that would change a rank."""
    columns = {}
    for way in ("failed", "skipped"):
        other = np.array([entry.score_if.get(way, own) for entry, own in zip(entries, scores, strict=True)])
        if ((ranks := ranks_of(other, tie)) != ranks_of(scores, tie)).any():
            columns[f"score_if_{way}"] = _where_known(other, other)
            columns[f"rank_if_{way}"] = _where_known(ranks, other)
    return columns


def _where_known(values: np.ndarray, known: Floats) -> list[Any]:
    """The values as a list, with None wherever `known` is NaN."""
    return [None if math.isnan(k) else v for v, k in zip(values.tolist(), known.tolist(), strict=True)]


def _scale_notes(benchmark: Benchmark) -> Iterator[str]:
    if benchmark.rank_problem:
        yield f"The entries are in order of name, with no ranks, intervals or frontier: {benchmark.rank_problem}."
    elif fault := scale_fault(benchmark):
        yield f"No intervals, ranges of ranks or detectable gap: {fault}."
    elif benchmark.item_problem:
        yield f"The entries are compared without pairing, which widens the ranges: {benchmark.item_problem}."
    if benchmark.lower_is_better:
        yield "Lower is better as its files give it. The scores are turned round, so that higher is better."


def _entry_notes(models: tuple[str, ...], entries: list[_Entry]) -> Iterator[str]:
    """Each note once, with the entries that it is about."""
    pairs = [(note, model) for model, entry in zip(models, entries, strict=True) for note in entry.notes]
    for note, names in grouped(pairs).items():
        is_all = len(names) == len(models) > 1
        everyone = "any entry" if note.startswith("No ") else "each entry"
        yield note.format(everyone if is_all else listing(names))
