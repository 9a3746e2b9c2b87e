"""A benchmark's place among the others."""

import random

from bq_assets.features.sensitivity.compute import Field


def test_a_rank_counts_the_other_benchmarks_that_lead_on_the_same_metric():
    draw = random.Random(0)

    def values():
        return {metric: draw.choice([None, 0.1, 0.2, 0.2 + 1e-10, 0.3]) for metric in ("ds", "bqs")}

    for _ in range(300):
        usual, own = {name: values() for name in "abcdef"}, values()
        metric = "ds" if own["bqs"] is None else "bqs"
        alike = [v for name, v in usual.items() if name != "a" and (v["bqs"] is None) == (metric == "ds")]
        rivals = [v[metric] for v in alike if v[metric] is not None]
        expected = None if own[metric] is None else 1 + sum(rival > own[metric] + 1e-9 for rival in rivals)
        assert Field(usual).rank("a", own) == expected
