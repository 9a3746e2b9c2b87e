"""Scores in a finding's words, the way round that their files gave them."""

from bq_assets.metrics import Benchmark, ScoreSample
from bq_assets.metrics.gaps import scale_fault
from bq_assets.wording import percent


def quoted(benchmark: Benchmark | ScoreSample, score: float, decimals: int = 0) -> str:
    """A share of items as a percentage, and any other score as it was written."""
    if scale_fault(benchmark):
        return f"{0 - score if benchmark.lower_is_better else score:g}"
    if benchmark.written_bounds is None:
        return percent(score, decimals)
    (low, high), is_lower = benchmark.written_bounds, benchmark.lower_is_better
    value = low + (high - low) * (1 - score if is_lower else score)
    return f"{round(value, 9):.4g}{'%' if is_lower and (low, high) == (0, 100) else ''}"


def span_of(benchmark: Benchmark) -> str:
    """Its scores as "from 20% to 60%", with a decimal if that is needed, or as "50%" if they read alike."""
    ends = sorted(
        map(float, (benchmark.scores.min(), benchmark.scores.max())), reverse=benchmark.lower_is_better
    )
    for decimals in (0, 1):
        first, last = (quoted(benchmark, score, decimals) for score in ends)
        if first != last:
            return f"from {first} to {last}"
    return quoted(benchmark, ends[0])
