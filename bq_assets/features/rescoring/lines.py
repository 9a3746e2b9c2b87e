"""What `explain` says of the scores before and after a review."""

import math

from bq_assets.engine import Line
from bq_assets.features.rescoring.tables import RESCORED, Rescored
from bq_assets.warehouse.database import Database

MOST_SHOWN = 5


def read_rescored(db: Database, name: str) -> list[Rescored]:
    return db.read_of(RESCORED, name, order="rank_after NULLS LAST, model")


def summary(rows: list[Rescored]) -> str:
    """One sentence on how much the reviews changed."""
    n_scores = sum(abs((row.score_before or 0) - (row.score_after or 0)) > 1e-9 for row in rows)
    n_ranks = sum(row.rank_before != row.rank_after for row in rows)
    return (
        f"Of {len(rows):,} models, reviews.csv changes the score of {n_scores:,} and the rank of {n_ranks:,}."
    )


def lines(db: Database, name: str) -> list[Line]:
    """The summary, and a line for each model. The first screen has those whose rank moved most."""
    if not (rows := read_rescored(db, name)):
        return []
    moves = sorted(
        (row for row in rows if row.rank_before != row.rank_after), key=_places_moved, reverse=True
    )
    shown = rows if len(rows) <= MOST_SHOWN else moves[:MOST_SHOWN]
    return [
        Line("reviews", summary(rows)),
        *(Line("reviews", _before_and_after(row), is_detail=row not in shown) for row in rows),
    ]


def _places_moved(row: Rescored) -> float:
    return abs(row.rank_before - row.rank_after) if row.rank_before and row.rank_after else math.inf


def _before_and_after(row: Rescored) -> str:
    before, after = (
        "not counted" if score is None else f"{score:.3f} (rank {rank})"
        for score, rank in ((row.score_before, row.rank_before), (row.score_after, row.rank_after))
    )
    return f"{row.model}: {before} before, {after} after."
