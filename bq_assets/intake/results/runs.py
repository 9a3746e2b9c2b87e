"""Runs: a model's current results in one setup. Results from different setups are never mixed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from bq_assets.assumptions import Assumption
from bq_assets.intake.gate.limits import MOST_CELLS, too_many_cells
from bq_assets.intake.ledger.facts import Codes, is_constant
from bq_assets.intake.ledger.versions import DropVersion
from bq_assets.intake.results import precedence, reruns
from bq_assets.intake.results.item_set import count_in_rows
from bq_assets.intake.results.meaning.answer_keys import Rescoring
from bq_assets.metrics import Bools, Floats, Ints


@dataclass(frozen=True, eq=False)
class Runs:
    """One entry for each run. A leaderboard's score is a run of its own, with no results."""

    model: Ints
    setup: Ints
    limited: Bools
    is_reported: Bools
    reported: Floats
    results: Floats
    # Where `results` holds one.
    has: Bools
    repeats: Floats
    dated_at: Ints
    # The facts that count, and the run of each.
    facts: precedence.FactArrays
    run_of_fact: Ints
    # The facts that have no score, whether or not a rerun has replaced them, and the run of each.
    unscored: precedence.FactArrays
    run_of_unscored: Ints
    warnings: list[str]
    assumptions: Sequence[Assumption] = ()

    def code_of_each(self, codes: Codes) -> Codes:
        """Return for each run the code that its newest facts have in a text column, or -1."""
        facts = self.facts
        return precedence.newest_of_each(self.run_of_fact, codes[facts.row], facts.dated_at, len(self.model))


class TooManyCells(Exception):
    """A benchmark's drops exceed the limit on cells together, although each is within it."""


def collect_runs(
    facts: precedence.FactArrays, n_items: int, drops: Mapping[int, DropVersion], n_facts: int = MOST_CELLS
) -> Runs:
    """Group facts into runs, keeping each item's latest run and averaging its repeats.

    Raises TooManyCells if the matrix is too large or too sparse. Sparseness is measured by `n_facts`, all
    that the benchmark has, so that a past day is not refused for having fewer.
    """
    n_setups = int((facts.setup[:1] if is_constant(facts.setup) else facts.setup).max(initial=-1)) + 2
    keys, run = _run_of_each(facts, n_setups)
    if what := too_many_cells(len(keys), n_items, n_facts):
        raise TooManyCells(what)
    # An errored item is no result, so it does not replace an earlier score.
    scored = ~np.isnan(facts.score)
    gaps = np.flatnonzero(~scored)
    unscored, run_of_unscored = facts.take(gaps), run[gaps]
    if not len(gaps):
        dated_at = precedence.largest(facts.dated_at, run, len(keys))
    else:
        dating = scored | (np.bincount(run, scored, len(keys)) == 0)[run]
        dated_at = precedence.largest(facts.dated_at[dating], run[dating], len(keys))
        facts, run = facts.where(scored), run[scored]
    shape = len(keys), n_items + 1
    cell = run * shape[1]
    cell += facts.item
    cell += 1
    means = np.full(shape, np.nan)
    means.ravel()[cell] = facts.score
    has = ~np.isnan(means)
    n_cells = count_in_rows(has)
    n_results, assumptions = n_cells, list[Assumption]()
    warnings = reruns.unrelated_items(facts, run, cell, dated_at, drops)
    # Usually each cell has one result, and there is nothing to choose between or to average.
    if n_cells.sum() < len(cell):
        wins, doubts, assumptions = reruns.latest(facts, cell, drops)
        warnings += doubts
        facts, run = facts.where(wins), run[wins]
        flat, counts = precedence.cell_means(cell[wins], facts.score, means.size)
        means, n_results = flat.reshape(shape), counts.reshape(shape).sum(axis=1)
    return Runs(
        model=keys // 4 // n_setups,
        setup=keys // 4 % n_setups - 1,
        limited=keys & 2 > 0,
        is_reported=keys & 1 > 0,
        reported=means[:, 0],
        results=means[:, 1:],
        has=has[:, 1:],
        repeats=n_results / np.maximum(n_cells, 1),
        dated_at=dated_at,
        facts=facts,
        run_of_fact=run,
        unscored=unscored,
        run_of_unscored=run_of_unscored,
        warnings=warnings,
        assumptions=assumptions,
    )


def without_replaced(
    facts: precedence.FactArrays, drops: Mapping[int, DropVersion], rescoring: Rescoring | None
) -> precedence.FactArrays:
    """Keep only the latest run of each cell in which a rekey left a result out.

    Such a result has no score, but unlike an errored one it did replace those before it.
    """
    if rescoring is None:
        return facts
    is_lost = np.isin(facts.row, np.concatenate([*rescoring.left_out.values()]))
    if not is_lost.any():
        return facts
    cell = _run_of_each(facts, int(facts.setup.max()) + 2)[1] * (int(facts.item.max()) + 2) + facts.item + 1
    rivals = np.isin(cell, cell[is_lost]) & (is_lost | ~np.isnan(facts.score))
    keep = ~rivals
    keep[rivals] = reruns.latest(facts.where(rivals), cell[rivals], drops)[0]
    return facts.where(keep)


def _run_of_each(facts: precedence.FactArrays, n_setups: int) -> tuple[Ints, Ints]:
    """Return a number for each run that packs its model, setup and two flags, and the run of each fact."""
    model, is_reported = facts.model.astype(np.int64), facts.item < 0
    if all(map(is_constant, (facts.setup, facts.limited, is_reported))):
        models, run = precedence.group_ids(model)
        flags = 2 * int(facts.limited[0]) + int(is_reported[0])
        return (models * n_setups + facts.setup[0] + 1) * 4 + flags, run
    return precedence.group_ids((model * n_setups + facts.setup + 1) * 4 + facts.limited * 2 + is_reported)


def choose_runs(runs: Runs, covering: Bools, allowed: Bools) -> tuple[Ints, Bools]:
    """Return each model's best run, in order of model, and whether that run counts.

    Runs that count come first, then full runs, then runs with items, then the newest.
    """
    counts = allowed & (covering | (runs.is_reported & ~np.isnan(runs.reported)))
    # Between setups of one date, the one that most models share compares like with like.
    popularity = np.bincount(runs.setup + 1, counts)[runs.setup + 1]
    order = np.lexsort(
        (runs.setup, -popularity, -runs.dated_at, runs.is_reported, runs.limited, ~counts, runs.model)
    )
    chosen = order[np.diff(runs.model[order], prepend=-1) != 0]
    return chosen, counts[chosen]
