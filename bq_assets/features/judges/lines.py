"""What `explain` says of a benchmark's LLM judges."""

from bq_assets.engine import Line
from bq_assets.features.judges.tables import JUDGE_BIAS
from bq_assets.warehouse.database import Database

SIGNIFICANT = 0.05


def lines(db: Database, name: str) -> list[Line]:
    return [
        Line("judge", row.evidence, is_detail=row.p_value is None or row.p_value >= SIGNIFICANT)
        for row in db.read_of(JUDGE_BIAS, name, order="bias")
    ]
