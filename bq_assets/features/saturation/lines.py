"""What `explain` says of a benchmark's stage of life."""

from bq_assets.engine import Line
from bq_assets.features.quality.tables import QUALITY
from bq_assets.features.saturation.tables import SATURATION, Saturation
from bq_assets.warehouse.database import Database
from bq_assets.wording import count, listing


def lines(db: Database, name: str) -> list[Line]:
    if not (row := db.one_of(SATURATION, name)):
        return []
    [quality] = db.read_of(QUALITY, name)
    ties = _ties(row, quality.n_models)
    stage = row.stage and (
        f"{row.stage.capitalize()}: the best scores {row.best:.0%}, with {row.headroom:.0%} headroom."
    )
    line = " ".join(filter(None, [stage, ties]))
    return [Line("saturation", text, is_detail=True) for text in (line, *_details(row)) if text]


def _ties(row: Saturation, n_models: int) -> str | None:
    """A sentence on whether the best model leads clearly, or None if that is not known."""
    if row.n_tied is None or n_models < 2:
        return None
    if row.n_tied == 1:
        return f"{row.best_model} leads clearly."
    return f"The top {row.n_tied:,} of {n_models:,} models cannot be told apart."


def _details(row: Saturation) -> list[str]:
    details = []
    if row.headroom_low is not None:
        # A ceiling of 1 mostly stands in for one that could not be estimated.
        top = "a perfect score" if row.ceiling == 1 else f"the ceiling ({row.ceiling:.1%})"
        details.append(
            f"Headroom is {row.headroom_low:.0%} to {row.headroom_high:.0%} of the way from "
            f"chance ({row.chance:.0%}) to {top}."
        )
    if row.tied_models and len(row.tied_models) > 1:
        details.append(f"Tied at the top: {listing(row.tied_models)}.")
    if row.age_days is not None:
        details.append(f"It is {count(row.age_days, 'day')} old.")
    return [*details, *(row.notes or "").splitlines()]
