"""The rows of an Every Eval Ever samples file."""

import math
from collections import Counter
from statistics import fmean

from msgspec.structs import replace

from bq_assets.readers.harnesses.log import Sample, scores_of
from bq_assets.readers.rows import JsonObject

# Leaderboards round their scores.
ROUNDING = 1e-3


def samples_of(rows: list[JsonObject]) -> list[Sample]:
    """Return a sample for each row. If any id occurs twice, the occurrences are numbered as repeats."""
    seen: Counter[str] = Counter()
    samples = []
    for row in rows:
        key, asked, verdict = str(row["sample_id"]), row.get("input") or {}, row.get("evaluation") or {}
        seen[key] += 1
        score = None if row.get("error") else verdict.get("score", verdict.get("is_correct"))
        answers = [part.get("extracted_value") for part in row.get("answer_attribution") or []]
        target = asked.get("reference")
        samples.append(
            Sample(
                key,
                None if score is None or math.isnan(float(score)) else float(score),
                repeat=str(seen[key]),
                question=asked.get("raw"),
                answer=answers[-1] if answers else None,
                target=next(iter(target), None) if isinstance(target, list) else target,
            )
        )
    return samples if len(seen) < len(samples) else [replace(sample, repeat=None) for sample in samples]


def as_counted(samples: list[Sample], reported: float) -> list[Sample]:
    """Return the samples with their errors left out or counted as wrong, whichever gives the reported score.

    Returns none if neither does.
    """
    as_wrong = [replace(sample, score=sample.score or 0.0) for sample in samples]
    ways = (samples, as_wrong) if scores_of(samples) else ()
    return next((way for way in ways if abs(fmean(scores_of(way)) - reported) <= ROUNDING), [])
