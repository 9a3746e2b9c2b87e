"""DS, the discriminability score of "Benchmark²: Systematic Evaluation of LLM Benchmarks"."""

import math
from collections.abc import Iterator

import numpy as np

from bq_assets.config.settings import MetricSettings
from bq_assets.metrics.intervals import with_interval
from bq_assets.metrics.records import Estimate, Floats, Ints
from bq_assets.metrics.resampling import ScoreSample
from bq_assets.metrics.status import ROUNDING_ERROR, is_below
from bq_assets.wording import beside, listing, percent

NEAR_ZERO = 0.1


def discriminability(scores: Floats, epsilon: float) -> Floats:
    """DS = σ / mean × sqrt(the share of pairs of scores more than `epsilon` apart), along the last axis.

    Equal scores give 0. NaN where there is no score, or where unequal scores have no positive mean.
    """
    n_models = scores.shape[-1]
    if n_models < 2:
        return np.full(scores.shape[:-1], 0.0 if n_models else np.nan)
    rows = np.sort(scores.reshape(-1, n_models), axis=1)
    apart = _pairs_apart(rows, epsilon + ROUNDING_ERROR)
    mean = rows.mean(axis=1)
    spread = np.divide(rows.std(axis=1), mean, out=np.full(len(rows), np.nan), where=mean > ROUNDING_ERROR)
    equal = rows[:, -1] - rows[:, 0] <= ROUNDING_ERROR
    values = np.where(equal, 0.0, spread * np.sqrt(apart / math.comb(n_models, 2)))
    return values.reshape(scores.shape[:-1])


def _pairs_apart(rows: Floats, gap: float) -> Ints:
    """For each row of sorted scores, the number of pairs that are more than `gap` apart."""
    # Merged with the scores, each score less the gap comes after those that it beats. One stable sort merges
    # all rows, where a search would take a call for each.
    n_models = rows.shape[1]
    is_lowered = np.hstack([rows - gap, rows]).argsort(axis=1, kind="stable") < n_models
    return np.asarray(np.einsum("rp,p->r", is_lowered, np.arange(2 * n_models)) - math.comb(n_models, 2))


def measure_ds(sample: ScoreSample, settings: MetricSettings) -> Estimate:
    """DS with its interval and notes. Null with too few models, an unknown scale or a mean not above 0."""
    if len(sample.models) < settings.min_models:
        return Estimate(None, reason=f"it needs {settings.min_models} models, and has {len(sample.models)}")
    if sample.scale_problem:
        return Estimate(None, reason=sample.scale_problem)
    value = float(discriminability(sample.scores, settings.epsilon))
    if math.isnan(value):
        return Estimate(None, reason="the mean score is not above 0; declare min and max in benchmarks.csv")
    resamples = None if sample.resampled is None else discriminability(sample.resampled, settings.epsilon)
    notes = _inflation_notes(sample, value, settings)
    return with_interval(value, resamples, settings.confidence, (0, math.inf), notes)


def _inflation_notes(sample: ScoreSample, value: float, settings: MetricSettings) -> Iterator[str]:
    """Warn where DS looks better than it should: all scores are near zero, or a score of zero lifts it."""
    if value == 0:
        return
    best = float(sample.scores.max())
    if not is_below(NEAR_ZERO, best):
        yield f"Every model is near zero (the best scores {percent(best)}), which flatters DS."
    zero = np.abs(sample.scores) <= ROUNDING_ERROR
    without = float(discriminability(sample.scores[~zero], settings.epsilon))
    if zero.any() and is_below(without, value):
        names = sorted(model for model, is_zero in zip(sample.models, zero, strict=True) if is_zero)
        scores, them = ("scores", "it") if len(names) == 1 else ("score", "them")
        enough = len(sample.models) - len(names) >= settings.min_models
        outcome = f"DS is {beside(without, value)}" if enough else "too few models are left for DS"
        yield (
            f"{listing(names)} {scores} zero, which lifts DS and may be a broken run: "
            f"without {them}, {outcome}."
        )
