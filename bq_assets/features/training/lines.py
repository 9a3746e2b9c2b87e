"""What `explain` says of a benchmark's signal during training."""

from bq_assets.engine import Line
from bq_assets.features.training.tables import TRAINING
from bq_assets.warehouse.database import Database


def lines(db: Database, name: str) -> list[Line]:
    if not (row := db.one_of(TRAINING, name, "usable IS NOT NULL")):
        return []
    step = row.first_step_above_chance
    verdict = "Usable during training" if row.usable else "Not usable during training"
    verdict += f", from step {step:,}" if row.usable and step is not None else ""
    measures = {"monotonicity": row.monotonicity, "snr": row.snr, "ordering": row.ordering}
    figures = ", ".join(f"{label} {value:.2f}" for label, value in measures.items() if value is not None)
    return [
        Line("training", f"{verdict}: {figures}." if figures else f"{verdict}.", is_detail=True),
        *(Line("training", note, is_detail=True) for note in (row.notes or "").splitlines()),
    ]
