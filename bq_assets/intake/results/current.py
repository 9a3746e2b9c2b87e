"""From all the facts of one benchmark to its current results, or those of a past day."""

import math
from collections.abc import Collection
from datetime import date, datetime
from typing import Any

import numpy as np

from bq_assets.config.settings import BenchmarkSettings, Settings
from bq_assets.errors import did_you_mean
from bq_assets.intake.catalog.cells import read_day
from bq_assets.intake.ledger.facts import Codes, from_micros, is_constant, renamed, to_micros
from bq_assets.intake.results import precedence
from bq_assets.intake.results.benchmark_facts import BenchmarkFacts
from bq_assets.intake.results.checkpoints import checkpoint_scores
from bq_assets.intake.results.checks.item_edits import item_edits
from bq_assets.intake.results.checks.joined_runs import joined_runs
from bq_assets.intake.results.checks.likeness import (
    mixed_agents,
    mixed_questions,
    mixed_setups,
    namesakes,
    setup_assumptions,
)
from bq_assets.intake.results.checks.mixed_keys import mixed_keys
from bq_assets.intake.results.checks.stale_reviews import split_reviews
from bq_assets.intake.results.checks.totals import total_mismatches
from bq_assets.intake.results.eligibility import Texts, barred_runs, early_checkpoints, passed_over, voters
from bq_assets.intake.results.item_set import choose_item_set, count_in_rows, covers
from bq_assets.intake.results.meaning.remarks import meaning_of
from bq_assets.intake.results.runs import Runs, TooManyCells, choose_runs, collect_runs, without_replaced
from bq_assets.intake.results.standard_errors import implied_sizes
from bq_assets.intake.results.trials import models_recording_errors, reported_costs, trials_of
from bq_assets.metrics import Bools, Ints, ResultMatrix
from bq_assets.metrics.matrix import Item, ModelRun, Remarks
from bq_assets.wording import count, listing


def resolve(
    benchmark: BenchmarkFacts,
    settings: Settings,
    cutoff: datetime | None = None,
    models: Collection[str] | None = None,
) -> ResultMatrix | None:
    """Return the matrix of results that count, or None if there are none.

    Only facts dated before `cutoff`, and of these `models`, are used if either is given. Each model gets one
    run, and the remarks say what was left out and why.
    """
    facts = benchmark.facts
    if cutoff is not None:
        facts = precedence.dated_until(facts, benchmark.drops, to_micros(cutoff))
    if models is not None:
        facts = facts.where(np.array([name in models for name in benchmark.models], bool)[facts.model])
    first_days, ever = _first_days(facts), facts
    facts = precedence.after_restatements(facts, benchmark.drops)
    facts = without_replaced(facts, benchmark.drops, benchmark.rescoring)
    if not len(facts.row):
        return None
    try:
        runs = collect_runs(facts, len(benchmark.items), benchmark.drops, len(benchmark.facts.row))
    except TooManyCells as excess:
        return _unmeasured(benchmark, facts, str(excess))
    pins = settings.for_benchmark(benchmark.entry.name, *benchmark.entry.aliases)
    has = runs.has
    barred, metric_notes = barred_runs(benchmark, runs, pins)
    allowed = barred == ""
    item_set, pin_warnings = _item_set(benchmark, runs, has & allowed[:, None], pins, settings)
    covering = covers(has, item_set, settings.metrics)
    chosen, counted = choose_runs(runs, covering, allowed)
    checkpoints = checkpoint_scores(benchmark, runs, chosen[counted], item_set)
    is_early = early_checkpoints(
        [benchmark.models[model] for model in runs.model[chosen]], counted, benchmark
    )
    chosen, counted = chosen[~is_early], counted[~is_early]

    from_items = counted & ~runs.is_reported[chosen]
    item_set &= from_items.any()
    trials = trials_of(benchmark, runs)
    was_tried = has[chosen] if trials is None else trials.attempted[chosen] > 0
    kept_items = np.flatnonzero(item_set | was_tried.any(axis=0))
    position = np.full(len(runs.model), -1)
    position[chosen] = np.arange(len(chosen))
    current, row_of_fact = runs.facts, runs.run_of_fact
    if len(chosen) < len(position):
        row_of_fact = position[row_of_fact]
        current, row_of_fact = current.where(row_of_fact >= 0), row_of_fact[row_of_fact >= 0]
    model_runs = _describe_runs(benchmark, runs, chosen, counted, current, row_of_fact, first_days)

    in_use = np.ones(len(row_of_fact), bool) if counted.all() else counted[row_of_fact]
    in_force = chosen[counted]
    meaning = meaning_of(benchmark, current, in_use, runs, in_force)
    findings = [*meaning.findings]
    if not meaning.scale_problem:
        # A stated total counts errors in its own way, so it says nothing of a score that counts them in another.
        as_written = in_force[~trials.errors[in_force].any(axis=1)] if trials and pins.errors else in_force
        findings += total_mismatches(benchmark, runs, as_written, allowed)
    replaced = namesakes(benchmark, facts, runs)
    doubtful_entries, joined_assumptions = joined_runs(benchmark, current)
    findings += doubtful_entries
    question_warnings: list[str] = []
    shuffled = None
    if "question" in benchmark.texts:
        question_warnings, shuffled = mixed_questions(
            current.where(in_use), benchmark.texts["question"], benchmark.items, benchmark.drops
        )
    if not shuffled:
        findings += mixed_keys(benchmark, current.where(in_use))
    findings += mixed_setups(model_runs)
    notes = _coverage_notes(model_runs, has[chosen], item_set, barred[chosen], runs.limited[chosen])
    if pins.split_by_subject and "/" not in benchmark.entry.name:
        pin_warnings.append("These results name no subject, so they cannot be split. Log their samples.")
    if unclear := [text for text in benchmark.texts.get("item_date", (None, []))[1] if not _day(text)]:
        pin_warnings.append(
            f"These item dates are not used: {listing(unclear, 3)}. Write them as 2025-03-31."
        )
    labels = _item_labels(benchmark, current)
    ids, in_set = benchmark.items, item_set.tolist()
    items = tuple(
        Item(ids[i], in_set[i], **{name: texts[i] for name, texts in labels.items()} if labels else {})
        for i in kept_items.tolist()
    )
    reviewed, reopened = split_reviews(benchmark, ever, items)
    edit_notes, edit_warnings = item_edits(benchmark, runs, chosen, reopened)
    notes += edit_notes
    if is_early.any():
        notes.append(
            f"Each training run counts at its last step, which leaves out {count(int(is_early.sum()), 'checkpoint')}."
        )
    remarks = Remarks(
        declared_items=benchmark.entry.items,
        implied_sizes={} if meaning.scale_problem else implied_sizes(benchmark, runs, in_force),
        itemised_models=tuple(run.model for run in model_runs if run.counted and run.reported is None),
        chance=meaning.chance,
        checkpoints=checkpoints,
        reviewed=reviewed,
        reopened=reopened,
        errors_setting=pins.errors,
        models_recording_errors=models_recording_errors(benchmark, current),
        measures_bias=meaning.measures_bias,
        is_relative=meaning.is_relative,
        lower_is_better=meaning.lower_is_better,
        written_bounds=meaning.written_bounds,
        has_domain=benchmark.entry.domain is not None,
        parts=benchmark.entry.parts,
        scale_problem=meaning.scale_problem,
        rank_problem=meaning.rank_problem,
        item_problem=meaning.scale_problem if meaning.has_items_out_of_scale else shuffled,
        notes=(*metric_notes, *notes),
        warnings=(
            *(f"{each.text} {each.next_step}" for each in findings if each.models),
            *replaced,
            *mixed_agents(benchmark, facts),
            *runs.warnings,
            *pin_warnings,
            *edit_warnings,
            *passed_over(benchmark, runs, chosen[counted], barred, pins),
            *question_warnings,
        ),
        assumptions=(
            *meaning.assumptions,
            *setup_assumptions(
                benchmark, runs, in_force, allowed & (covering | runs.is_reported) & ~runs.limited
            ),
            *runs.assumptions,
            *joined_assumptions,
        ),
        findings=tuple(findings),
    )
    answers, answer_texts = _answers(benchmark, current, row_of_fact, len(chosen))
    return ResultMatrix(
        name=benchmark.entry.name,
        runs=model_runs,
        items=items,
        results=runs.results[chosen]
        if len(kept_items) == len(item_set)
        else runs.results[np.ix_(chosen, kept_items)],
        remarks=remarks,
        answers=None if answers is None else answers[:, kept_items],
        answer_texts=answer_texts,
        recorded_trials=trials and trials.take(chosen, kept_items),
    )


def _unmeasured(benchmark: BenchmarkFacts, facts: precedence.FactArrays, excess: str) -> ResultMatrix:
    """Return a matrix in which no model counts, with a warning that the benchmark has too many cells."""
    width = max(len(benchmark.items), len(benchmark.models)) + 1
    drop_id, model_of = facts.drop_id.astype(np.int64), facts.model.astype(np.int64)
    pairs = [precedence.group_ids(drop_id * width + codes + 1)[0] for codes in (facts.item, facts.model)]
    sizes = np.bincount(np.concatenate(pairs) // width)
    ids = sorted(np.flatnonzero(sizes).tolist(), key=lambda id_: -sizes[id_])
    paths = listing(dict.fromkeys(benchmark.drops[id_].path for id_ in ids), 3)
    warning = (
        f"It is not measured, since its drops together hold {excess}. Check that models share their items' ids, "
        f"and its aliases; or withdraw a drop. The largest are {paths}."
    )
    dates = precedence.largest(facts.dated_at, model_of, len(benchmark.models))
    drop_of = precedence.largest(facts.drop_id, model_of, len(benchmark.models)).tolist()
    runs = tuple(
        ModelRun(
            benchmark.models[model], False, None, None, 0.0, from_micros(dates[model]), (drop_of[model],)
        )
        for model in np.unique(facts.model).tolist()
    )
    return ResultMatrix(
        benchmark.entry.name, runs, (), np.empty((len(runs), 0)), Remarks(warnings=(warning,))
    )


def _item_set(
    benchmark: BenchmarkFacts, runs: Runs, has: Bools, pins: BenchmarkSettings, settings: Settings
) -> tuple[Bools, list[str]]:
    """Return a mask of the items on which models are compared, and warnings about settings that match
    nothing.

    The settings may pin the set. Otherwise the runs choose it.
    """
    warnings = []
    if pins.setup is not None and pins.setup not in benchmark.setups:
        warnings.append(
            f"No result has the pinned setup {pins.setup!r}. {did_you_mean(pins.setup, benchmark.setups)}"
        )
    if pins.item_ids is not None:
        pinned = set(pins.item_ids)
        if unknown := sorted(pinned - set(benchmark.items)):
            warnings.append(f"No model has these pinned items: {listing(unknown)}.")
        return np.array([item in pinned for item in benchmark.items], bool), warnings
    if pins.items_from is not None:
        own = np.array([name == pins.items_from for name in benchmark.models])[runs.model] & has.any(axis=1)
        if own.any():
            newest = np.lexsort((runs.dated_at, ~runs.limited, own))[-1]
            return has[newest].copy(), warnings
        warnings.append(f"The item set is pinned to {pins.items_from!r}, which has no results here.")
        return np.zeros(has.shape[1], bool), warnings
    # Limited runs help to choose the item set only if there are no others.
    voting = ~runs.limited if (~runs.limited).any() else runs.limited
    has = has & voting[:, None]
    return choose_item_set(has, runs.results, voters(benchmark, runs), settings.metrics), warnings


def _first_days(facts: precedence.FactArrays) -> dict[int, date]:
    """Return the day of each model's first dated fact, by the model's code."""
    never = np.iinfo(np.int64).max
    dates = np.where(facts.undated, never, facts.dated_at) if facts.undated.any() else facts.dated_at
    first = np.full(facts.model.max(initial=0) + 1, dates[0] if is_constant(dates) else never)
    if not is_constant(dates):
        np.minimum.at(first, facts.model, dates)
    days = {micros: from_micros(micros).date() for micros in {*first.tolist()} - {never}}
    return {model: days[micros] for model, micros in enumerate(first.tolist()) if micros != never}


def _describe_runs(
    benchmark: BenchmarkFacts,
    runs: Runs,
    chosen: Ints,
    counted: Bools,
    facts: precedence.FactArrays,
    row_of_fact: Ints,
    first_days: dict[int, date],
) -> tuple[ModelRun, ...]:
    """Return a ModelRun for each chosen run. `row_of_fact` gives each fact's position among them."""
    width = max(benchmark.drops) + 1
    drop_ids: list[list[int]] = [[] for _ in chosen]
    # A run's facts mostly follow one another, so only the rows at which the run or the drop changes are needed.
    is_first = np.ones(len(row_of_fact), bool)
    is_first[1:] = (row_of_fact[1:] != row_of_fact[:-1]) | (facts.drop_id[1:] != facts.drop_id[:-1])
    firsts = np.flatnonzero(is_first)
    for pair in precedence.group_ids(row_of_fact[firsts] * width + facts.drop_id[firsts])[0].tolist():
        drop_ids[pair // width].append(pair % width)
    dates = {micros: from_micros(micros) for micros in {*runs.dated_at.tolist()}}
    columns = (
        runs.model,
        runs.setup,
        runs.reported,
        runs.repeats,
        runs.dated_at,
        reported_costs(benchmark, runs),
    )
    return tuple(
        ModelRun(
            model=benchmark.models[model],
            counted=counts,
            setup=benchmark.setups[setup] if setup >= 0 else None,
            reported=None if math.isnan(reported) else reported,
            repeats=repeats,
            dated_at=dates[micros],
            drop_ids=tuple(ids),
            first_day=first_days.get(model),
            reported_cost=None if math.isnan(cost) else cost,
        )
        for model, setup, reported, repeats, micros, cost, counts, ids in zip(
            *(column[chosen].tolist() for column in columns), counted.tolist(), drop_ids, strict=True
        )
    )


def _coverage_notes(
    runs: tuple[ModelRun, ...], has: Bools, item_set: Bools, barred: Texts, limited: Bools
) -> list[str]:
    """Return notes on the models that were left out, have gaps, or count on a limited run."""
    size = int(item_set.sum())
    covered = count_in_rows(has & item_set)
    notes = []

    def why(i: int) -> str:
        return barred[i] or (f"{covered[i]:,} of {size:,} items" if size else "no shared item set")

    if left_out := [f"{run.model} ({why(i)})" for i, run in enumerate(runs) if not run.counted]:
        notes.append(f"Left out: {listing(left_out)}.")
    from_items = np.array([run.counted and run.reported is None for run in runs])
    if missing := int((size - covered)[from_items].sum()):
        gaps = [run.model for i, run in enumerate(runs) if from_items[i] and covered[i] < size]
        notes.append(f"{count(missing, 'result')} missing, from {listing(gaps, 3)}.")
    if partial := [run.model for i, run in enumerate(runs) if run.counted and limited[i]]:
        notes.append(f"Counted on a limited run: {listing(partial, 3)}.")
    return notes


def _item_labels(benchmark: BenchmarkFacts, facts: precedence.FactArrays) -> dict[str, list[Any]]:
    """Return each item's newest subject, question, target and date, for those of the columns that the facts have."""
    labels: dict[str, list[Any]] = {}
    for name, (codes, texts) in benchmark.texts.items():
        if name in ("subject", "question", "target", "item_date"):
            slot = facts.item.astype(np.int64) + 1
            newest = precedence.newest_of_each(
                slot, codes[facts.row], facts.dated_at, len(benchmark.items) + 1
            )
            values = [*(map(_day, texts) if name == "item_date" else texts), None]
            labels[name] = [values[code] for code in newest[1:]]
    return labels


def _day(text: str) -> date | None:
    """Parse an item's date, or return None."""
    try:
        return read_day(text)
    except ValueError:
        return None


def _answers(
    benchmark: BenchmarkFacts, facts: precedence.FactArrays, row_of_fact: Ints, n_runs: int
) -> tuple[Codes | None, tuple[str, ...]]:
    """Return each run's newest answer to each item as codes, and their texts.

    With no answers, the codes are None.
    """
    if "answer" not in benchmark.texts:
        return None, ()
    codes, texts = benchmark.texts["answer"]
    width = len(benchmark.items) + 1
    slot = row_of_fact * width + facts.item + 1
    answers, used = renamed(
        precedence.newest_of_each(slot, codes[facts.row], facts.dated_at, n_runs * width), texts
    )
    return (answers.reshape(n_runs, width)[:, 1:], tuple(used)) if used else (None, ())
