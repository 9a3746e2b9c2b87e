"""What `explain` says of a benchmark's status under other choices of method."""

from bq_assets.engine import Line
from bq_assets.features.sensitivity.tables import SENSITIVITY
from bq_assets.warehouse.database import Database
from bq_assets.wording import listing


def lines(db: Database, name: str) -> list[Line]:
    if not (rows := db.read_of(SENSITIVITY, name, "survives IS NOT NULL", "rowid")):
        return []
    ranks = sorted(rank for row in rows for rank in (row.rank, row.usual_rank) if rank)
    span = " to ".join(map(str, dict.fromkeys(ranks[:1] + ranks[-1:])))
    places = f"Its rank among the benchmarks is {span}."
    if turned := [row for row in rows if not row.survives]:
        text = f"It would be {turned[0].status} given: {listing((row.variation for row in turned), 2)}."
        return [Line("sensitivity", text, is_detail=True), Line("sensitivity", places, is_detail=True)]
    return [Line("sensitivity", f"Its status survives all {len(rows)} other choices. {places}", True)]
