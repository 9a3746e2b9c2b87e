"""The words of each notice, and of the digest that carries them."""

import re
from collections.abc import Callable, Sequence
from datetime import datetime

from bq_assets.alerts.episodes import Change
from bq_assets.alerts.ids import stable_id
from bq_assets.alerts.records import Notice, Observation
from bq_assets.metrics.status import certainty
from bq_assets.wording import beside, count, printable

_MEANINGS = {
    "ds": "Models score too much alike for it to tell them apart.",
    "cad": "Smaller models too often beat larger ones of their family on its items.",
}
# By kind of notice, the most urgent first: what a title counts, and what it says of them.
_HEADLINES = {
    "failed_run": ("run", "failed"),
    "degraded": ("benchmark", "degraded"),
    "recovered": ("alert", "resolved"),
    "closed": ("alert", "closed"),
}
_URL = re.compile(r"\b[a-z][a-z0-9+]{0,30}://\S+", re.IGNORECASE)
_LONGEST_ERROR = 400


def notices_for(changes: Sequence[Change], run_key: str, now: datetime) -> list[Notice]:
    """One digest of the changes that are worth telling."""
    told = sorted(
        ((change.kind, _sentence(change), change) for change in changes if change.kind),
        key=lambda entry: (_urgency(entry[0]), entry[1]),
    )
    ids = [stable_id(run_key, change.episode.id, text) for _, text, change in told]
    digest_id = stable_id(*ids, length=12)
    return [
        Notice(
            id=notice_id,
            digest_id=digest_id,
            created_at=now,
            kind=kind,
            text=text,
            benchmark=change.episode.benchmark,
            domain=change.observation.domain if change.observation else None,
        )
        for notice_id, (kind, text, change) in zip(ids, told, strict=True)
    ]


def failed_run_notice(run_id: str, error: str, now: datetime) -> Notice:
    """A digest of its own. Its id depends on the run alone, so telling twice sends once."""
    cause = " ".join(_URL.sub("(URL hidden)", error).split())
    if len(cause) > _LONGEST_ERROR:
        cause = cause[:_LONGEST_ERROR] + "…"
    notice_id = stable_id("failed_run", run_id, length=12)
    text = f"Run {run_id} failed, so numbers and alerts may be out of date. {cause}"
    return Notice(notice_id, notice_id, now, "failed_run", printable(text.strip()))


def title(notices: Sequence[Notice]) -> str:
    """Counts alone: some services read markup in a title whatever the body's format."""
    parts = []
    for kind in sorted({notice.kind for notice in notices}, key=_urgency):
        noun, verb = _HEADLINES.get(kind, ("notice", f"({kind.replace('_', ' ')})"))
        counted = {n.benchmark if noun == "benchmark" else n.id for n in notices if n.kind == kind}
        parts.append(f"{count(len(counted), noun)} {verb}")
    return f"bq-assets: {', '.join(parts)}"


def body(notices: Sequence[Notice], fits: Callable[[str], bool] = lambda _: True) -> str:
    """A line for each notice, the most urgent first, and the digest's id. Lines are only cut whole."""
    lines = [printable(n.text) for n in sorted(notices, key=lambda n: (_urgency(n.kind), n.text))]

    def showing(shown: list[str]) -> str:
        cut = len(lines) - len(shown)
        rest = [f"{cut:,} more: see alerts.log or run bq-assets alerts list"] if cut else []
        return "\n".join([*shown, *rest, f"Message {notices[0].digest_id}"])

    if fits(whole := showing(lines)):
        return whole
    kept: list[str] = []
    for line in lines:
        if fits(showing([*kept, line])):
            kept.append(line)
    return showing(kept)


def _urgency(kind: str) -> tuple[int, str]:
    return (list(_HEADLINES).index(kind) if kind in _HEADLINES else len(_HEADLINES)), kind


def _sentence(change: Change) -> str:
    episode, seen = change.episode, change.observation
    cohort = "" if episode.cohort == "all" else f" ({episode.cohort} models)"
    subject = f"{printable(episode.benchmark)}: {episode.metric.upper()}{cohort}"
    if seen is None:
        return f"{subject} alert closed, because the benchmark or its rule is gone."
    value, threshold = beside(episode.value, episode.threshold), f"{episode.threshold:g}"
    if change.kind == "recovered":
        return f"{subject} recovered to {value}, above its threshold of {threshold}."
    if change.kind == "closed":
        return f"{subject} alert closed, because its threshold was lowered to {threshold}. It is {value}."
    meaning = _MEANINGS.get(episode.metric, "")
    return f"{subject} is {value}, below {threshold} ({_evidence(seen)}). {meaning}".strip()


def _evidence(seen: Observation) -> str:
    verdict = certainty(seen.high, seen.threshold)
    if seen.low is None or seen.high is None:
        return f"{verdict}: it has no interval"
    interval = f"{beside(seen.low, seen.threshold)} to {beside(seen.high, seen.threshold)}"
    return f"{verdict}: 95% interval {interval}"
