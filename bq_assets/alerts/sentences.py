"""The words for one change of an episode."""

from bq_assets.alerts.episodes import Change
from bq_assets.alerts.recommendation_words import breach_details
from bq_assets.alerts.records import Correction, Episode, Observation
from bq_assets.metrics.status import certainty
from bq_assets.wording import beside, printable


def describe(change: Change, *, at_baseline: bool) -> str:
    """A notice's text: what happened and then its details, on a line each."""
    episode, seen = change.episode, change.observation
    subject = f"{episode.benchmark}: {metric_name(episode)}"
    if seen is None or seen.value is None:
        why = "its results were withdrawn" if change.by_withdrawal else "the benchmark or its rule is gone"
        return as_lines(f"{subject} alert closed, because {why}.")
    value, threshold = beside(seen.value, seen.threshold), f"{seen.threshold:g}"
    if change.kind == "closed":
        why = f"its threshold was lowered to {threshold}"
        return as_lines(f"{subject} alert closed, because {why}. It is {value}.")
    if change.kind == "recovered":
        verb = "was lifted by edited settings" if change.by_settings else "recovered"
        # A value may recover while the benchmark still needs a fix.
        details = breach_details(seen.recommended, None, seen.cause or "")
        return as_lines(f"{subject} {verb} to {value}, above its threshold of {threshold}.", *details)
    if at_baseline:
        state = f"is {value}, below the threshold of {threshold}"
    elif change.kind == "redefined":
        state = f"is {value}: edited settings put it below {threshold}"
    elif change.fell_from is not None:
        state = f"fell further, from {beside(change.fell_from, seen.value)} to {value}, below {threshold}"
    else:
        state = f"is {value}, below {threshold}"
    doubt = f" In doubt: {seen.hold.rstrip('.')}." if seen.hold else ""
    cause = f"{seen.cause or ''}{doubt}"
    details = breach_details(seen.recommended, seen.explained_metric, cause, seen.advice or "")
    return as_lines(f"{subject} {state} ({_evidence(seen)}).", *details)


def metric_name(record: Observation | Correction | Episode) -> str:
    """The metric as messages name it, such as "DS" or "DS (recent models)"."""
    cohort = "" if record.cohort == "all" else f" ({record.cohort} models)"
    return f"{record.metric.upper().replace('_', ' ')}{cohort}"


def where_it_stands(value: float | None, threshold: float) -> str:
    if value is None:
        return "It can no longer be computed."
    return f"It stands at {beside(value, threshold)}, against a threshold of {threshold:g}."


def as_lines(*parts: str | None) -> str:
    return "\n".join(printable((part or "").strip()) for part in parts).rstrip("\n")


def _evidence(seen: Observation) -> str:
    """Whether the breach is clear or borderline, with the interval that shows it."""
    verdict = certainty(seen.high, seen.threshold)
    if seen.low is None or seen.high is None:
        return verdict
    return f"{verdict}: interval {beside(seen.low, seen.threshold)} to {beside(seen.high, seen.threshold)}"
