"""What has to be said about the meaning of the scores that count."""

from dataclasses import dataclass

import numpy as np

from bq_assets.assumptions import Assumption
from bq_assets.findings import Finding, Weight
from bq_assets.intake.results.benchmark_facts import BenchmarkFacts
from bq_assets.intake.results.meaning.inference import Scale
from bq_assets.intake.results.meaning.knowledge import DECLARE, Knowledge
from bq_assets.intake.results.meaning.scales import SET_FOR_FOLDER, scale_problems
from bq_assets.intake.results.precedence import FactArrays
from bq_assets.intake.results.runs import Runs
from bq_assets.known.metrics import is_similarity, known_metric
from bq_assets.metrics import Bools, Ints
from bq_assets.metrics.matrix import known_means
from bq_assets.wording import listing

DECLARE_STEP = "Give its min and max in benchmarks.csv."


@dataclass(frozen=True)
class Meaning:
    """The parts of a benchmark's remarks that follow from its scale, its direction and its kind."""

    scale_problem: str | None
    rank_problem: str | None
    # Its item results, and not just its leaderboard scores, are outside its scale.
    has_items_out_of_scale: bool
    measures_bias: bool
    is_relative: bool
    lower_is_better: bool
    written_bounds: tuple[float, float] | None
    chance: float | None
    assumptions: list[Assumption]
    findings: list[Finding]


def meaning_of(
    benchmark: BenchmarkFacts, facts: FactArrays, counts: Bools, runs: Runs, counted: Ints
) -> Meaning:
    """Describe the meaning of each model's chosen facts, of which `counts` marks those that count.

    `counted` holds the runs that count.
    """
    scales = {*np.unique(facts.scale[counts]).tolist()} if facts.scale.any() else {0}
    is_unscaled = max(scales, default=0) > Scale.BOUNDED
    out_of_scale = is_unscaled and bool((counts & (facts.scale > Scale.BOUNDED) & (facts.item >= 0)).any())
    scale_problem, rank_problem = scale_problems(scales, out_of_scale)

    codes, metrics = benchmark.texts.get("metric", (facts.item, []))
    used = np.flatnonzero(np.bincount(codes[facts.row[counts]] + 1)[1:]).tolist() if metrics else []
    known = Knowledge(
        benchmark.entry, next(filter(None, (known_metric(metrics[c]) for c in used)), None), bool(used)
    )
    measures_bias, of_kind = known.measures_bias()
    is_relative, of_relative = known.is_relative([metrics[c] for c in used])
    scores = np.empty(0)
    # Where the answer keys are known, they show the number of options themselves.
    if known.benchmark and not scale_problem and "target" not in benchmark.texts:
        scores = np.where(
            runs.is_reported[counted], runs.reported[counted], known_means(runs.results[counted])
        )
    chance, of_chance = known.chance(scores)

    assumptions = [*of_kind, *of_relative, *of_chance]
    if benchmark.scaled.grounds:
        is_used = np.zeros(len(benchmark.scaled.scores), bool)
        is_used[facts.row[counts]] = True
        assumptions[:0] = [each.assumption for each in benchmark.scaled.grounds if is_used[each.rows].any()]
    findings = []
    if (held := facts.scale == Scale.DOUBTFUL).any():
        models, scores_quoted = _quoted(benchmark, facts.where(held))
        text = f"Held out, as perhaps on another scale than the other scores: {scores_quoted}."
        step = f"Write a percentage with its % sign, or {SET_FOR_FOLDER}."
        findings.append(Finding("unclear_scale", Weight.DECISIVE, text, step, models))
        assumed = f"{listing(models, 3)} cannot be compared with the other models"
        why = "the scores seem to be on different scales"
        assumptions.append(Assumption("scale", assumed, why, SET_FOR_FOLDER))
    if benchmark.scaled.strays and (stray := counts & np.isin(facts.row, benchmark.scaled.strays)).any():
        models, scores_quoted = _quoted(benchmark, facts.where(stray))
        text = f"Its table is read as percentages, but these may be on another scale than the rest: {scores_quoted}."
        findings.append(
            Finding(
                "unclear_scale",
                Weight.CAUTION,
                text,
                f"Correct them, or if they are right, {DECLARE}.",
                models,
            )
        )
    if rank_problem:
        text = f"Its scores cannot be compared, since {rank_problem.partition(';')[0]}."
        findings.append(Finding("unclear_scale", Weight.DECISIVE, text, DECLARE_STEP))
    elif scales == {Scale.UNCLEAR}:
        text = "Its best score is between 1 and 10, so its scores may be points or percentages."
        findings.append(Finding("unclear_scale", Weight.NOTE, text, DECLARE_STEP))
        findings.append(Finding("too_little_data", Weight.DECISIVE, text, DECLARE_STEP))
    is_lower = any(np.isin(facts.row[counts], rows).any() for rows in benchmark.scaled.turned)
    bounds = None
    if is_lower or any(map(is_similarity, [benchmark.entry.name, *(metrics[c] for c in used)])):
        width = float(benchmark.scaled.widths[facts.row[counts]].max(initial=1))
        bounds = benchmark.entry.bounds or (0.0, width)
    return Meaning(
        scale_problem,
        rank_problem,
        out_of_scale,
        measures_bias,
        is_relative,
        is_lower,
        bounds,
        chance,
        list(dict.fromkeys(assumptions)),
        findings,
    )


def _quoted(benchmark: BenchmarkFacts, facts: FactArrays) -> tuple[tuple[str, ...], str]:
    """Return the models of these facts, and a phrase that gives their scores as they were written."""
    columns = (facts.model.tolist(), benchmark.scaled.written[facts.row].tolist(), facts.drop_id.tolist())
    cells = sorted(
        (benchmark.models[m], score, benchmark.drops[id_].path)
        for m, score, id_ in zip(*columns, strict=True)
    )
    phrase = listing((f"{model} ({score:g} in {path})" for model, score, path in cells), 3)
    return tuple(dict.fromkeys(model for model, *_ in cells)), phrase
