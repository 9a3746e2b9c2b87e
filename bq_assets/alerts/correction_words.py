"""The lines that tell of a new release's corrections."""

from collections.abc import Sequence

from bq_assets.alerts.corrections import Corrected
from bq_assets.alerts.recommendation_words import breach_details
from bq_assets.alerts.records import Correction, Details, Extra, facts_of
from bq_assets.alerts.sentences import metric_name
from bq_assets.grouping import grouped
from bq_assets.metrics.quality import METRICS
from bq_assets.wording import beside, count, listing

# So many benchmarks get a line of their own, beyond those whose alerts are touched.
MOST_LINES = 10


def correction_lines(outcomes: Sequence[Corrected]) -> list[Extra]:
    """A line for each alert that is opened or closed, one for each other benchmark, and one for the rest."""
    lines, others = [], []
    for each in outcomes:
        if each.moves_its_alert:
            lines.append(_alert_line(each))
        elif each.observation or each.correction.cohort == "all":
            others.append(each)
    alerted = {line.benchmark for line in lines}
    by_benchmark = [
        own
        for name, own in grouped((each.correction.benchmark, each) for each in others).items()
        # Beside the line about its alert, only what another rule watches is worth a second one.
        if name not in alerted or any(each.observation and not each.correction.presence for each in own)
    ]
    by_benchmark.sort(key=_importance, reverse=True)
    n_shown = MOST_LINES + sum(map(_affects_alerts, by_benchmark))
    lines += map(_benchmark_line, by_benchmark[:n_shown])
    if rest := [own[0].correction for own in by_benchmark[n_shown:]]:
        text = (
            f"The new release also corrected the reading of {count(len(rest), 'more benchmark')}, with no "
            f"effect on any alert: {listing(each.benchmark for each in rest)}."
        )
        lines.append(Extra("more_corrected", text, details=Details("The table `drift` has each value.")))
    return lines


def _affects_alerts(own: Sequence[Corrected]) -> bool:
    """Whether the value of an open alert has moved, or a rule has lost the value that it watched."""
    return any(each.episode or _is_lost(each) for each in own)


def _is_lost(each: Corrected) -> bool:
    return bool(each.observation) and each.correction.after is None and each.correction.before is not None


def _importance(own: Sequence[Corrected]) -> tuple[bool, float, bool, float]:
    """Alerts come first, then the largest steps in watched values, then benchmarks that came or went."""
    watched = max((abs(each.correction.change or 0) for each in own if each.observation), default=0)
    size = max(abs((each.correction.after or 0) - (each.correction.before or 0)) for each in own)
    return _affects_alerts(own), watched, bool(own[0].correction.presence), size


def _alert_line(each: Corrected) -> Extra:
    correction, seen, episode = each.correction, each.observation, each.episode
    assert episode
    text = f"{_lead(correction)} {_step(correction, episode.threshold)}."
    if each.is_opened and seen:
        kind = "corrected_below"
        text += f" That is below {episode.threshold:g}, so an alert is open.{_since(each)}"
        details = breach_details(seen.recommended, seen.explained_metric, other_step=seen.advice or "")
    else:
        kind = "corrected_away"
        text += f" Its alert is closed.{_since(each)}"
        details = breach_details(seen.recommended if seen else None, None, _why_lost([each]))
    facts = facts_of(episode) | {"value": seen.value if seen else None}
    return Extra(kind, text, correction.benchmark, correction.domain, details, episode.id, facts)


def _benchmark_line(own: Sequence[Corrected]) -> Extra:
    first = own[0].correction
    known = [each for each in own if (each.correction.before, each.correction.after) != (None, None)]
    steps = [
        _step(each.correction) + (", and its alert stays open" if each.episode else "")
        for each in sorted(known, key=lambda each: not each.observation)
    ]
    text = f"{_lead(first)} {'; '.join(steps) or 'It has no metrics'}."
    return Extra("corrected", text, first.benchmark, first.domain, Details(_why_lost(own)))


def _lead(correction: Correction) -> str:
    presence = {
        "new": ", and now finds this benchmark in files that were there before",
        "gone": ", and this is no longer a benchmark, or goes by another name",
        None: "",
    }[correction.presence]
    return f"{correction.benchmark}: a new release ({correction.release}) corrected the reading{presence}."


def _step(correction: Correction, threshold: float | None = None) -> str:
    """The values before and after, such as "DS was 0.49, and is 0.15"."""
    name, before, after = metric_name(correction), correction.before, correction.after

    def shown(value: float | None, other: float | None) -> str:
        rivals = [value, *(each for each in (other, threshold) if each is not None)]
        return "null" if value is None else max((beside(value, each or 0) for each in rivals), key=len)

    if correction.presence == "gone":
        return f"{name} was {shown(before, after)}"
    # A signal has no history, so its earlier value may be unknown.
    if correction.presence == "new" or (before is None and correction.metric not in METRICS):
        return f"{name} is {shown(after, before)}"
    return f"{name} was {shown(before, after)}, and is {shown(after, before)}"


def _since(each: Corrected) -> str:
    """A sentence if real changes came along with the correction."""
    now, after = each.observation and each.observation.value, each.correction.after
    if now is None or after is None or f"{now:.2f}" == f"{after:.2f}":
        return ""
    return f" Other changes have since taken it to {now:.2f}."


def _why_lost(own: Sequence[Corrected]) -> str:
    return " ".join(each.observation.why_null or "" for each in own if each.observation and _is_lost(each))
