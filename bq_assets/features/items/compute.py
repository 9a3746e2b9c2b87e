"""A verdict on each item of a benchmark, with its evidence."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from bq_assets.config.settings import MetricSettings
from bq_assets.features.items.answer_keys import LEAST_ITEMS, LEAST_MODELS, KeyAudit, audit_keys
from bq_assets.features.items.answers import Answers, answers_of, commonest
from bq_assets.features.items.subjects import clusters
from bq_assets.features.items.suspect_words import PRECISION, cluster_sentence
from bq_assets.features.items.tables import ItemQuality, ItemSummary
from bq_assets.metrics import Benchmark, Bools, Floats, Ints, Member, ResultMatrix
from bq_assets.metrics.cad import family_pairs, inversions_by_item, measure_cad
from bq_assets.metrics.ds import measure_ds
from bq_assets.metrics.irt import guessing_floor
from bq_assets.metrics.matrix import Item, known_means
from bq_assets.metrics.quality import plain_sample
from bq_assets.wording import count

# The strongest models are the best third, and no more than this many.
_STRONGEST = 5


def audit_of(matrix: ResultMatrix) -> KeyAudit | None:
    """The audit of a benchmark's items. None where its results allow none."""
    inputs = _audit_inputs(matrix)
    return inputs and _audit(matrix, *inputs)


def _audit_inputs(matrix: ResultMatrix) -> tuple[list[Item], Floats, Answers | None] | None:
    """The item set, with the results and answers of the models that have any. None if none has."""
    results = matrix.benchmark.results
    has_results = np.asarray(~np.isnan(results).all(axis=1))
    if not has_results.any():
        return None
    items = [item for item in matrix.items if item.in_item_set]
    results = np.ascontiguousarray(results) if has_results.all() else results[has_results]
    return items, results, answers_of(matrix, has_results, results, items)


def _audit(
    matrix: ResultMatrix, items: Sequence[Item], results: Floats, answers: Answers | None
) -> KeyAudit | None:
    """The audit, in which an item that a review keeps or rekeys is above suspicion."""
    if matrix.remarks.item_problem or _obstacle(results):
        return None
    subjects = np.unique([item.subject or "" for item in items], return_inverse=True)[1]
    chance = guessing_floor(matrix, matrix.remarks.chance)
    audit = audit_keys(results, answers.wrong if answers else None, chance, subjects)
    reviewed = set(matrix.remarks.reviewed)
    unread = np.array([item.item not in reviewed for item in items])
    backward = audit.backward & unread
    if backward.any():
        backward &= np.greater(*_thirds(results, _strongest_first(results)))
    return replace(
        audit, suspicion=audit.suspicion * unread, suspect=audit.suspect & unread, backward=backward
    )


def _scores(results: Floats) -> Floats:
    """Each model's mean result. The plain mean is several times as fast, where none is missing."""
    scores: Floats = results.mean(axis=1)
    return known_means(results) if np.isnan(scores).any() else scores


def _strongest_first(results: Floats) -> Ints:
    return np.argsort(_scores(results), kind="stable")[::-1]


def _thirds(results: Floats, order: Ints) -> tuple[Floats, Floats]:
    """Each item's mean result among the weakest third of the models, and among the strongest."""
    third = max(1, len(results) // 3)
    return known_means(results[order[-third:]], 0), known_means(results[order[:third]], 0)


def _strongest_failing(results: Floats, order: Ints, n_seen: Ints) -> Ints:
    """For each item, the number of its strongest models if they all score 0 on it, else 0."""
    # No item's strongest models lie further down than this, even if all that it lacks are at the top.
    ranked = results[order[: _STRONGEST + len(results) - n_seen.min()]]
    places = (~np.isnan(ranked)).cumsum(axis=0)
    n_strongest = np.clip(n_seen // 3, 1, _STRONGEST)
    return np.where(((ranked > 0) & (places <= n_strongest)).any(axis=0), 0, n_strongest)


def classify_items(
    matrix: ResultMatrix, members: Mapping[str, Member], settings: MetricSettings
) -> tuple[list[ItemQuality], ItemSummary] | None:
    """The rows of `item_quality`, most suspect first, and that of `item_summary`. None without item results."""
    benchmark = matrix.benchmark
    if (inputs := _audit_inputs(matrix)) is None:
        return None
    items, results, answers = inputs
    obstacle, audit = benchmark.item_problem or _obstacle(results), _audit(matrix, items, results, answers)

    seen = ~np.isnan(results)
    right, order = np.where(seen, results, 0), _strongest_first(results)
    n_seen, solved = seen.sum(axis=0), right.sum(axis=0)
    (weak, strong), n_failing = _thirds(results, order), _strongest_failing(results, order, n_seen)
    sums, comparisons = inversions_by_item(benchmark.results, family_pairs(benchmark.models, members))
    rates = _ratio(sums, comparisons * (not benchmark.item_problem))
    suspicion = audit.suspicion if audit else np.full(len(items), np.nan)
    numbers = {
        "suspicion": suspicion,
        "difficulty": 1 - _ratio(solved, n_seen),
        "discrimination": _discrimination(right, seen),
        "inversion_rate": rates,
        "item_cad": np.exp(-settings.lambda_ * rates),
    }
    columns = {name: np.where(np.isnan(v), np.array(None), v).tolist() for name, v in numbers.items()}
    originals = _originals(items, results, answers.wrong if answers else None)

    # The loop reads single values, which lists give far faster than arrays.
    n_seen, solved, weak, strong, n_failing = (
        each.tolist() for each in (n_seen, solved, weak, strong, n_failing)
    )
    rows = []
    for rank, i in enumerate(np.lexsort((numbers["discrimination"], -suspicion)).tolist(), 1):
        item, models = items[i], count(n_seen[i], "model")
        verdict, evidence = "fine", f"{models} scored {solved[i] / max(n_seen[i], 1):.0%}"
        if len(order) > 2 and not math.isnan(strong[i] + weak[i]):
            evidence = f"The strongest third of models scored {strong[i]:.0%}, the weakest {weak[i]:.0%}"
        if not n_seen[i]:
            verdict, evidence = "unknown", "No counted model has a result"
        elif audit and audit.suspect[i]:
            verdict = "suspect_key"
        elif audit and audit.backward[i]:
            verdict = "weaker_do_better"
        elif i in originals:
            verdict, evidence = "duplicate", f"It repeats item {originals[i]}, with like results"
        elif solved[i] == 0:
            verdict, evidence = "never_solved", f"Solved by none of {models}"
        elif solved[i] == n_seen[i]:
            verdict, evidence = "always_solved", f"Solved by all of {models}"
        elif n_failing[i]:
            strongest = (
                f"any of the {n_failing[i]} strongest models" if n_failing[i] > 1 else "the strongest model"
            )
            verdict, evidence = (
                "strongest_fail",
                f"Not solved by {strongest}; {models} scored {solved[i] / n_seen[i]:.0%}",
            )
        consensus, share, suggested = None, None, None
        if answers and (top := commonest(answers.given[order, i]))[1]:
            consensus, share = answers.texts[top[0]], top[1] / n_seen[i]
            rival = int(audit.rivals[i]) if audit and audit.suspect[i] else -1
            suggested = answers.texts[rival] if rival >= 0 else None
            if suggested or (top[1] > solved[i] and top[0] in answers.wrong[:, i]):
                evidence += f"; {top[1]} of {n_seen[i]} answered {consensus}"
                if suggested and rival != top[0]:
                    evidence += f", {(answers.given[:, i] == rival).sum()} answered {suggested}"
                evidence += f", and the key is {item.target}" if item.target else ""
        rows.append(
            ItemQuality(
                benchmark=matrix.name,
                item=item.item,
                verdict=verdict,
                rank=rank,
                **{name: values[i] for name, values in columns.items()},
                evidence=f"{evidence}.",
                suggested_answer=suggested,
                subject=item.subject,
                question=item.question,
                consensus_answer=consensus,
                consensus_share=share,
            )
        )
    verdicts = Counter(row.verdict for row in rows)
    summary = ItemSummary(
        benchmark=matrix.name,
        n_never_solved=verdicts["never_solved"],
        n_always_solved=verdicts["always_solved"],
        n_duplicate=verdicts["duplicate"],
    )
    if not (audit and audit.used_answers):
        why = obstacle or "it needs `answer` in the drops, for most results"
        return rows, replace(summary, notes=f"The search for suspects and a ceiling was skipped: {why}.")
    summary = replace(summary, n_suspect=verdicts["suspect_key"])
    return rows, _with_outlook(summary, benchmark, items, audit, members, settings)


def _obstacle(results: Floats) -> str | None:
    """Why the items cannot be audited, if they cannot."""
    if len(results) < LEAST_MODELS or results.shape[1] < LEAST_ITEMS:
        return f"it needs item results of {LEAST_MODELS} models on {LEAST_ITEMS} items"
    return None if np.ptp(_scores(results)) > 1e-9 else "every model has the same score"


def _with_outlook(
    summary: ItemSummary,
    benchmark: Benchmark,
    items: Sequence[Item],
    audit: KeyAudit,
    members: Mapping[str, Member],
    settings: MetricSettings,
) -> ItemSummary:
    """Add the ceiling that wrong answer keys leave, and DS and CAD without the suspect items."""
    notes = []
    if audit.suspect.any():
        notes = [PRECISION, *map(cluster_sentence, clusters([item.subject for item in items], audit.suspect))]
        results = benchmark.results[:, ~audit.suspect]
        means = known_means(results)
        benchmark = replace(
            benchmark,
            items=tuple(item for item, out in zip(benchmark.items, audit.suspect, strict=True) if not out),
            results=results,
            scores=np.where(np.isnan(means), benchmark.scores, means),
        )
    settings = settings.model_copy(update={"resamples": 0})
    ds, cad = measure_ds(plain_sample(benchmark), settings), measure_cad(benchmark, members, settings)
    notes += [f"{name} is null: {e.reason}." for name, e in (("DS", ds), ("CAD", cad)) if e.value is None]
    share, low, high = audit.wrong_share()
    return replace(
        summary,
        ds_without_suspects=ds.value,
        cad_without_suspects=cad.value,
        ceiling=1 - share,
        ceiling_low=1 - high,
        ceiling_high=1 - low,
        notes="\n".join(notes) or None,
    )


def _originals(items: Sequence[Item], results: Floats, answers: Ints | None) -> dict[int, str]:
    """For each duplicate, the item that it repeats. One stem may come with other options, so results must agree."""
    firsts: dict[tuple[str, str | None], int] = {}
    originals = {}
    for i, item in enumerate(items):
        if question := " ".join((item.question or "").split()):
            first = firsts.setdefault((question, item.target), i)
            if first != i:
                gaps = np.abs(results[:, i] - results[:, first])
                if answers is not None:
                    gaps = np.maximum(gaps, answers[:, i] != answers[:, first])
                if np.nansum(gaps) < (~np.isnan(gaps)).sum() / 4:
                    originals[i] = items[first].item
    return originals


def _discrimination(right: Floats, seen: Bools) -> Floats:
    """Each item's correlation with the models' scores on the other items. `right` is 0 where not `seen`."""
    y = right.sum(axis=1)[:, None] - right
    y /= np.maximum(seen.sum(axis=1) - 1, 1)[:, None]
    y *= seen
    n_seen = np.maximum(seen.sum(axis=0), 1)
    x = right - right.sum(axis=0) / n_seen
    y -= y.sum(axis=0) / n_seen
    x *= seen
    y *= seen
    xy, xx, yy = (np.einsum("mi,mi->i", a, b) for a, b in ((x, y), (x, x), (y, y)))
    return _ratio(xy, np.sqrt(xx * yy)).clip(-1, 1)


def _ratio(above: Floats, below: Floats | Ints) -> Floats:
    """The quotient of each pair, or NaN where the divisor is zero."""
    ratio: Floats = np.divide(above, below, out=np.full(len(above), np.nan), where=below > 1e-12)
    return ratio
