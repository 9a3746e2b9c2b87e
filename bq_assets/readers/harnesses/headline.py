"""Choosing a task's headline metric: the one that its users quote."""

import re
from collections.abc import Collection, Sequence
from functools import lru_cache

from bq_assets.assumptions import Assumption, benchmark_setting
from bq_assets.errors import did_you_mean
from bq_assets.readers.formats.cells import Refusal
from bq_assets.readers.options import ReadOptions
from bq_assets.readers.rows import HAS_COLUMNS, Problem

USUAL = """accuracy acc exact_match em pass@1 pass_at_1 math_verify extractive_match acc_norm f1 f1_score
    quasi_exact_match mcc rougel bleu chrf mean score"""
NEVER = re.compile(
    r"perplex|ppl|bits_?per|loss|logprob|std|^var$|latency|runtime|tokens|^num_|length|sample_len|^(ter|wer|cer)$|brier|^ece",
    re.IGNORECASE,
)


def headline(
    names: Sequence[str], available: Collection[str], options: ReadOptions, preferred: Sequence[str] = ()
) -> str | None:
    """Return the metric to take for a task known by these names, or None if it has none that ranks models.

    The settings come first, then `preferred`, then the usual metrics, then the first in `available`, which
    is to be in the harness's own order. The metrics' values never decide.
    """
    by_folded = {_fold(metric): metric for metric in reversed(list(available))}
    if wanted := next((options.metrics[name] for name in names if name in options.metrics), None):
        # Harnesses name one metric differently, so a setting may give several names.
        found = [by_folded[name] for name in map(_fold, wanted.split("|")) if name in by_folded]
        if not found:
            what = f"the settings choose the metric {wanted!r} for {names[0]}, which this log lacks"
            raise Refusal(
                Problem(HAS_COLUMNS, what, f"{did_you_mean(wanted, available)} Separate alternatives by |.")
            )
        return found[0]
    usual = (by_folded[name] for name in map(_fold, [*preferred, *USUAL.split()]) if name in by_folded)
    return next(usual, None) or next((metric for metric in available if not NEVER.search(metric)), None)


def metric_assumption(benchmark: str, metric: str, rival: str, why: str) -> Assumption:
    """Return the assumption that a benchmark is scored by one metric, where it could be by the rival."""
    return Assumption(
        "metric", f"its score is {metric}", why, benchmark_setting(benchmark, "metric", rival), benchmark
    )


def is_usual(metric: str, preferred: Sequence[str] = ()) -> bool:
    """Whether `headline` takes this metric by its name, rather than for being listed first."""
    return _fold(metric) in map(_fold, [*preferred, *USUAL.split()])


# Each task of each log asks for the same few names.
@lru_cache(1 << 10)
def _fold(metric: str) -> str:
    return re.sub(r"[\s_-]", "", metric.casefold())
