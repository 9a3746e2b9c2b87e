"""The samples of an Inspect log, as scored by one of its scorers."""

import hashlib
import json
import math
from typing import Any

from msgspec.structs import replace

from bq_assets.readers.harnesses.log import Sample, numbered_apart
from bq_assets.readers.rows import JsonObject

GRADES = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}
WORDS = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}


def samples_of(log: JsonObject, score: JsonObject, metric: str, *, keeps_errored: bool) -> list[Sample]:
    """Return the log's samples as one scorer scored them.

    Epochs are repeats, unless the log reduces them by something other than the mean.
    """
    logged = log.get("samples") or []
    keys = (score["name"], metric)
    has_epochs = any(sample["epoch"] != 1 for sample in logged)
    samples = []
    for sample in logged:
        given = (sample.get("scores") or {}).get(score["scorer"]) or {}
        is_void = (sample.get("error") and not keeps_errored) or sample.get("invalidation")
        target, subject = sample.get("target"), (sample.get("metadata") or {}).get("subject")
        samples.append(
            Sample(
                str(sample["id"]),
                None if is_void else _number(given.get("value"), keys),
                repeat=str(sample["epoch"]) if has_epochs else None,
                question="\n".join(text for kind, text in _asked(sample) if kind == "text"),
                answer=given.get("answer"),
                target=",".join(target) if isinstance(target, list) else target,
                subject=subject if isinstance(subject, str) else None,
                error="sample error" if sample.get("error") else None,
            )
        )
    if not logged or (has_epochs and reducer_of(log, score) != "mean"):
        samples = _reduced(log, score, keys, samples)
    if has_unstable_ids(log):
        ids = _ids_by_question(logged)
        samples = [replace(sample, id=ids[sample.id]) for sample in samples if sample.id in ids]
    return samples


def reducer_of(log: JsonObject, score: JsonObject) -> str:
    """Return the name of the function that combines a sample's epochs."""
    return str(score.get("reducer") or (log["eval"]["config"].get("epochs_reducer") or ["mean"])[0])


def has_unstable_ids(log: JsonObject) -> bool:
    """Whether the samples were numbered after a shuffle, so that an id names another question in each run."""
    dataset = log["eval"]["dataset"]
    logged = log.get("samples") or []
    ids = dataset.get("sample_ids") or sorted({sample["id"] for sample in logged}, key=_order)
    if not (dataset.get("shuffled") and ids and isinstance(ids[0], int)):
        return False
    return bool(ids == list(range(ids[0], ids[0] + len(ids))))


def _order(sample_id: int | str) -> tuple[int, str]:
    """Return a sort key that puts numeric ids in numeric order."""
    return len(str(sample_id)), str(sample_id)


def _reduced(log: JsonObject, score: JsonObject, keys: tuple[str, str], epochs: list[Sample]) -> list[Sample]:
    """Return one score for each sample, as Inspect reduced its epochs."""
    by_id = {
        sample.id: replace(sample, score=None, repeat=None, answer=None, error=None) for sample in epochs
    }
    scored = {sample.id for sample in epochs if sample.score is not None}
    for reduction in log.get("reductions") or log["results"].get("sample_reductions") or []:
        if reduction["scorer"] == score["scorer"] and reducer_of(log, reduction) == reducer_of(log, score):
            for row in reduction["samples"]:
                key = str(row["sample_id"])
                if key in scored or not epochs:
                    sample = by_id.get(key, Sample(key, None))
                    by_id[key] = replace(
                        sample, score=_number(row.get("value"), keys), answer=row.get("answer")
                    )
    return list(by_id.values())


def _ids_by_question(logged: list[JsonObject]) -> dict[str, str]:
    """Map each logged id to a hash of its question and choices, which is the same in every run."""
    digests: dict[str, str] = {}
    # Sorted, so that samples with one question and different targets get the same ids in every run.
    for sample in sorted(logged, key=lambda sample: str(sample.get("target"))):
        if str(sample["id"]) not in digests:
            content = json.dumps([_asked(sample), sorted(sample.get("choices") or [])])
            digests[str(sample["id"])] = hashlib.sha256(content.encode()).hexdigest()[:16]
    return dict(zip(digests, numbered_apart(digests.values()), strict=True))


def _asked(sample: JsonObject) -> list[tuple[str, str]]:
    """Return the kind and content of each part of the last user message.

    Earlier messages are few-shot examples.
    """
    content = sample["input"]
    if isinstance(content, list):
        content = next((turn["content"] for turn in reversed(content) if turn.get("role") == "user"), "")
    parts = [{"type": "text", "text": content}] if isinstance(content, str) else content
    attachments = sample.get("attachments") or {}
    values = [(part["type"], str(part.get(part["type"], ""))) for part in parts]
    return [(kind, attachments.get(value.removeprefix("attachment://"), value)) for kind, value in values]


def _number(value: Any, keys: tuple[str, str]) -> float | None:
    """Return a score as a finite number, or None.

    From a dict of scores, the first of `keys` that it has is taken.
    """
    if isinstance(value, dict):
        value = next((value[key] for key in keys if key in value), None)
    if isinstance(value, str):
        value = GRADES.get(value, WORDS.get(value.lower(), value))
    try:
        return float(value) if math.isfinite(float(value)) else None
    except ValueError:
        # Inspect counts text that is no grade as wrong.
        return 0.0
    except TypeError:
        return None
