"""Each benchmark's leaderboard as the report draws it, with a list for each column."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bq_assets.features.leaderboard.tables import STANDINGS, SUMMARIES
from bq_assets.features.quality.reader import WarehouseReader
from bq_assets.features.rescoring import lines as rescoring
from bq_assets.features.saturation.score_words import quoted
from bq_assets.metrics.gaps import scale_fault
from bq_assets.warehouse.database import Database, Row

NOT_RANKED = "These scores have no intervals or ranks yet. The next `bq-assets run` gives them."
MEASURES = [name for name in STANDINGS.columns if name not in ("benchmark", "model")]


def leaderboards(reader: WarehouseReader, model_index: Mapping[str, int]) -> dict[str, Row]:
    """By benchmark, its entries with the best first, and its notes. A column that is all null is left out."""
    lists = ", ".join(f"list({name} ORDER BY rank, model) AS {name}" for name in ["model", *MEASURES])
    query = f"SELECT benchmark, {lists} FROM {STANDINGS.name} GROUP BY benchmark"
    stored = {row.pop("benchmark"): row for row in reader.db.rows(query)}
    summaries = {each.benchmark: each for each in reader.db.read(SUMMARIES)}
    boards = {}
    for name in reader.quality:
        sample, summary = reader.samples[name], summaries.get(name)
        scores = dict(zip(sample.models, sample.scores.tolist(), strict=True))
        columns = stored.get(name, {"model": [], "score": []})
        if summary and dict(zip(columns["model"], columns["score"], strict=True)) == scores:
            resolution, notes = summary.resolution, summary.notes
        else:
            # The scores are newer than the leaderboard: only some assets were materialised, or by another release.
            models = [sample.models[row] for row in np.argsort(-sample.scores, kind="stable")]
            columns, resolution, notes = (
                {"model": models, "score": [*map(scores.get, models)]},
                [],
                [NOT_RANKED],
            )
        entries: Row = {"model": [model_index[model] for model in columns.pop("model")]}
        for column, values in columns.items():
            if any(value is not None for value in values):
                entries[column] = [_short(value, is_cost=column == "cost") for value in values]
        if sample.lower_is_better or sample.written_bounds:
            entries["as_written"] = [quoted(sample, score) for score in columns["score"]]
        confidence = reader.config.settings.metrics.confidence
        boards[name] = {
            "entries": entries,
            "is_share": not scale_fault(sample),
            "confidence": confidence,
            "resolution": resolution,
            "notes": notes,
        }
    return boards


def rescored_board(db: Database, name: str, model_index: Mapping[str, int]) -> Row | None:
    """Each model's score and rank before and after the reviews. None if they drop and rekey nothing."""
    if not (rows := rescoring.read_rescored(db, name)):
        return None
    entries: Row = {"model": [model_index[row.model] for row in rows]}
    for column in ("score_before", "score_after", "rank_before", "rank_after"):
        entries[column] = [_short(getattr(row, column), is_cost=False) for row in rows]
    return {"summary": rescoring.summary(rows), "entries": entries}


def _short(value: Any, *, is_cost: bool) -> Any:
    """A number with six decimals. A cost keeps six digits instead, so that a small one never becomes 0."""
    if not isinstance(value, float):
        return value
    return float(f"{value:.6g}") if is_cost else round(value, 6)
