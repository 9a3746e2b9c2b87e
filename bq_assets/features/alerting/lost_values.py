"""Telling when a rule loses the value that it watched, and when it has one again."""

import shlex
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from bq_assets.alerts.records import Correction, Details, Extra, Observation, facts_of, subject
from bq_assets.alerts.sentences import metric_name
from bq_assets.features.alerting.tables import AlertMemory
from bq_assets.features.history.blends import EDITS, Cause
from bq_assets.features.history.causes import cause_sentence
from bq_assets.features.history.storage import read_drift
from bq_assets.features.history.tables import DriftPart
from bq_assets.metrics.status import is_below
from bq_assets.warehouse.database import Database
from bq_assets.wording import beside


@dataclass(frozen=True)
class Losses:
    """The lines to send, and what the next run must know so that it does not repeat them."""

    lines: list[Extra]
    # The benchmarks that lost a value through a change in their results, and not through an edit.
    worsened: set[str]
    last_known: dict[str, float]
    lost: list[str]


def find_losses(
    db: Database,
    memory: AlertMemory,
    observations: Sequence[Observation],
    corrections: Sequence[Correction],
    notified: Collection[str],
) -> Losses:
    """Compare each rule's value with its last. `notified` holds the subjects whose episodes get a notice now."""
    known, lost = _after_corrections(memory, corrections)
    nulls = [seen for seen in observations if seen.value is None and subject(seen) in known]
    newly_null = [seen for seen in nulls if subject(seen) not in lost]
    drift, lines, worsened = read_drift(db, {seen.benchmark for seen in newly_null}), [], set()
    for seen in newly_null:
        parts = drift[seen.benchmark, seen.metric] if seen.cohort == "all" else []
        story = [part for part in parts if part.event > memory.event and part.cause != Cause.CORRECTED]
        story = [part for part in story if part.value_after is None]
        lines.append(_loss(seen, known[subject(seen)], story))
        if not (story and all(part.cause in EDITS for part in story)):
            worsened.add(seen.benchmark)
    last_known = {subject(seen): known[subject(seen)] for seen in nulls}
    for seen in observations:
        if seen.value is not None:
            last_known[subject(seen)] = seen.value
            if subject(seen) in lost and subject(seen) not in notified:
                lines.append(_return(seen, seen.value))
    return Losses(lines, worsened, last_known, [subject(seen) for seen in nulls])


def _after_corrections(
    memory: AlertMemory, corrections: Sequence[Correction]
) -> tuple[dict[str, float], set[str]]:
    """The last known values, and the subjects whose loss has been told. A correction tells of its own."""
    known, lost = dict(memory.last_known), set(memory.lost)
    for each in corrections:
        about = subject(each)
        if each.after is not None and (each.is_change or about not in known):
            known[about] = each.after
            lost.discard(about)
        elif each.after is None and each.before is not None:
            known[about] = each.before
            lost.add(about)
    return known, lost


def _loss(seen: Observation, was: float, story: Sequence[DriftPart]) -> Extra:
    value = beside(was, seen.threshold)
    text = f"{seen.benchmark}: {metric_name(seen)} can no longer be computed. It was {value}."
    why = " ".join(filter(None, [seen.why_null, cause_sentence(story, with_movement=False)]))
    details = Details(why, other_step=how_to_regain(seen.benchmark))
    return Extra("uncomputable", text, seen.benchmark, seen.domain, details, facts=facts_of(seen))


def how_to_regain(benchmark: str) -> str:
    return (
        "No alert can watch it until you supply what it needs, or undo the change. "
        f"See `bq-assets explain {shlex.quote(benchmark)}`."
    )


def _return(seen: Observation, value: float) -> Extra:
    still = f", still below {seen.threshold:g}" if is_below(value, seen.threshold) else ""
    state = f"It is {beside(value, seen.threshold)}{still}."
    text = f"{seen.benchmark}: {metric_name(seen)} can be computed again. {state}"
    return Extra("computable", text, seen.benchmark, seen.domain, facts=facts_of(seen))
