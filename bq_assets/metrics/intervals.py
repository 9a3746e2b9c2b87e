"""Bootstrap intervals."""

from collections.abc import Iterable

import numpy as np

from bq_assets.metrics.records import Estimate, Floats


def with_interval(
    value: float,
    resamples: Floats | None,
    confidence: float,
    limits: tuple[float, float],
    notes: Iterable[str] = (),
) -> Estimate:
    """The percentile interval, moved by the bootstrap's bias. NaN marks a resample that has no value."""
    if resamples is None or np.isnan(resamples).all():
        return Estimate(value, notes=tuple(notes))
    known = resamples[~np.isnan(resamples)]
    tail = (1 - confidence) / 2
    low, high = np.clip(np.quantile(known, [tail, 1 - tail]) + (value - known.mean()), *limits)
    return Estimate(
        value, min(float(low), value), max(float(high), value), notes=tuple(notes), resamples=resamples
    )
