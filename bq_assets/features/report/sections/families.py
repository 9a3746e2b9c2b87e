"""A benchmark's families as the report draws them: ladders from the smallest model to the largest."""

from collections.abc import Mapping

from bq_assets.config.settings import MetricSettings
from bq_assets.metrics import Member, ScoreSample
from bq_assets.metrics.cad import pairs_by_family
from bq_assets.warehouse.database import Row


def ladders(
    sample: ScoreSample,
    cads: Mapping[str, float],
    members: Mapping[str, Member],
    model_index: Mapping[str, int],
    settings: MetricSettings,
) -> list[Row]:
    """Each family's models from small to large, the worst family first."""
    models, scores = sample.models, sample.scores.tolist()
    families = {} if sample.rank_problem else pairs_by_family(models, members)
    found: list[Row] = []
    for family, pairs in families.items():
        n_smaller = dict.fromkeys((row for pair in pairs for row in pair), 0)
        beaten_by: dict[int, int] = {}
        for smaller, larger in pairs:
            n_smaller[larger] += 1
            if scores[smaller] > scores[beaten_by.get(larger, larger)] + settings.tie:
                beaten_by[larger] = smaller
        found.append(
            {
                "family": family,
                "cad": round(cads[family], 3) if family in cads else None,
                "models": [model_index[models[row]] for row in sorted(n_smaller, key=n_smaller.__getitem__)],
                "beaten": [[model_index[models[row]] for row in pair] for pair in beaten_by.items()],
            }
        )
    return sorted(found, key=lambda each: (each["cad"] is None, each["cad"], -len(each["beaten"])))
