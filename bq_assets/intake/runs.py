"""Runs: a model's standing results in one setup. Setups are never spliced."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from bq_assets.intake.facts import Codes
from bq_assets.intake.ledger import DropVersion
from bq_assets.intake.standing import Columns, cell_means, group_ids, largest, latest, newest_of_each
from bq_assets.metrics.records import Bools, Floats, Ints


@dataclass(frozen=True, eq=False)
class Runs:
    """One entry for each run. A leaderboard's score is a run of its own, with no results."""

    model: Ints
    setup: Ints
    limited: Bools
    is_reported: Bools
    reported: Floats
    results: Floats
    repeats: Floats
    dated_at: Ints
    # The facts that stand, and the run of each.
    facts: Columns
    run_of_fact: Ints
    warnings: list[str]

    def code_of_each(self, codes: Codes) -> Codes:
        """For each run, the code that its newest facts have in a text column, or -1."""
        facts = self.facts
        return newest_of_each(self.run_of_fact, codes[facts.row], facts.dated_at, len(self.model))


def collect_runs(facts: Columns, n_items: int, drops: Mapping[int, DropVersion]) -> Runs:
    n_setups = int(facts.setup.max(initial=-1)) + 2
    keys, run = group_ids(
        (facts.model.astype(np.int64) * n_setups + facts.setup + 1) * 4 + facts.limited * 2 + (facts.item < 0)
    )
    # An errored item is no result, so it does not replace an earlier score.
    scored = ~np.isnan(facts.score)
    is_empty = np.bincount(run, scored, len(keys)) == 0
    dating = scored | is_empty[run]
    dated_at = largest(facts.dated_at[dating], run[dating], len(keys))
    facts, run = facts.where(scored), run[scored]
    cell = run * (n_items + 1) + facts.item + 1
    wins, warnings = latest(facts, cell, drops)
    facts, run, cell = facts.where(wins), run[wins], cell[wins]
    means, counts = cell_means(cell, facts.score, len(keys) * (n_items + 1))
    means, counts = means.reshape(len(keys), n_items + 1), counts.reshape(len(keys), n_items + 1)
    return Runs(
        model=keys // 4 // n_setups,
        setup=keys // 4 % n_setups - 1,
        limited=keys & 2 > 0,
        is_reported=keys & 1 > 0,
        reported=means[:, 0],
        results=means[:, 1:],
        repeats=counts.sum(axis=1) / np.maximum((counts > 0).sum(axis=1), 1),
        dated_at=dated_at,
        facts=facts,
        run_of_fact=run,
        warnings=warnings,
    )


def choose_runs(runs: Runs, covering: Bools, allowed: Bools) -> tuple[Ints, Bools]:
    """For each model, in order, the run that it stands in; and whether that run counts."""
    counts = allowed & (covering | (runs.is_reported & ~np.isnan(runs.reported)))
    # Between setups of one date, the one that most models share compares like with like.
    popularity = np.bincount(runs.setup + 1, counts)[runs.setup + 1]
    order = np.lexsort(
        (runs.setup, -popularity, -runs.dated_at, runs.is_reported, runs.limited, ~counts, runs.model)
    )
    chosen = order[np.diff(runs.model[order], prepend=-1) != 0]
    return chosen, counts[chosen]
