"""The assets `recommendations` and `recommendation_history`."""

from bq_assets.engine import Asset, Feature, Recording, Step
from bq_assets.features.history.tables import QUALITY_HISTORY
from bq_assets.features.recommendation import step, tables
from bq_assets.features.recommendation.history import record_recommendations
from bq_assets.features.recommendation.reading import note_advised
from bq_assets.features.recommendation.rule import RECOMMENDATIONS

_URGENT_FIRST = f"list_position({list(RECOMMENDATIONS)}, recommendation), benchmark"

ASSET = Asset(
    "recommendations",
    "signals",
    [
        Step(step.own_findings, writes=[tables.OWN_FINDINGS, tables.MERITS]),
        Step(step.recommendations, writes=[tables.RECOMMENDATIONS, tables.ALL_FINDINGS, tables.FINDINGS]),
        Recording(note_advised),
    ],
    preview=f"FROM recommendations ORDER BY {_URGENT_FIRST}",
)
HISTORY_ASSET = Asset(
    "recommendation_history",
    "signals",
    [
        Recording(
            record_recommendations, [tables.RECOMMENDATIONS, QUALITY_HISTORY], [tables.RECOMMENDATION_HISTORY]
        )
    ],
    preview=f"FROM recommendation_history ORDER BY as_of DESC, {_URGENT_FIRST}",
)
FEATURE = Feature([ASSET, HISTORY_ASSET])
