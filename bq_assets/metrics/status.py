"""What DS and CAD say about a benchmark, and how sure that is."""

from typing import Literal

from bq_assets.config.settings import Thresholds

ROUNDING_ERROR = 1e-9
WORST_FIRST = ("degraded", "unknown", "partial", "healthy")


def is_below(value: float | None, threshold: float) -> bool:
    """Strictly below, by more than rounding error. Null is not below anything."""
    return value is not None and value < threshold - ROUNDING_ERROR


def status_of(ds: float | None, cad: float | None, thresholds: Thresholds) -> str:
    """Degraded if DS or CAD is too low. Otherwise healthy, partial or unknown, as both, one or neither is known."""
    if is_below(ds, thresholds.ds) or is_below(cad, thresholds.cad):
        return "degraded"
    if ds is None and cad is None:
        return "unknown"
    return "partial" if ds is None or cad is None else "healthy"


def certainty(high: float | None, threshold: float) -> Literal["clear", "borderline", "no interval"]:
    """How sure a breach is, given the top of its interval. With no interval, that is not known."""
    if high is None:
        return "no interval"
    return "clear" if is_below(high, threshold) else "borderline"
