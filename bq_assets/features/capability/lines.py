"""What `explain` says of a benchmark's place on the capability scale."""

from bq_assets.engine import Line
from bq_assets.features.capability.tables import BENCHMARK_SCALE
from bq_assets.warehouse.database import Database


def lines(db: Database, name: str) -> list[Line]:
    if not (row := db.one_of(BENCHMARK_SCALE, name)):
        return []
    if row.difficulty is None:
        lines = (row.notes or "").split("\n")[:1]
    else:
        lines = [
            f"It measures abilities from {row.range_low:+.1f} to {row.range_high:+.1f}, in standard "
            f"deviations from the mean model (difficulty {row.difficulty:+.1f}, slope {row.slope:.2f})."
        ]
    if row.cad_by_ability is not None:
        lines.append(f"With models ordered by ability and not size, CAD would be {row.cad_by_ability:.3f}.")
    return [Line("capability", line, is_detail=True) for line in lines]
