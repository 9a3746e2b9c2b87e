"""What `explain` says of a benchmark's stability, and of its smaller test sets."""

from bq_assets.engine import Line
from bq_assets.features.selection.tables import SELECTIVE_BENCHMARKS, STABILITY, SelectiveBenchmark
from bq_assets.warehouse.database import Database
from bq_assets.wording import count


def stopped_selections(db: Database) -> list[SelectiveBenchmark]:
    """The stored selections that no longer track their benchmark."""
    return db.read(SELECTIVE_BENCHMARKS, "WHERE NOT is_tracking ORDER BY benchmark, name")


def lines(db: Database, name: str) -> list[Line]:
    found = []
    if row := db.one_of(STABILITY, name):
        sentences = [] if row.stability is None else [f"Its stability is {row.stability:.2f}."]
        if row.items_needed:
            sentences.append(f"About {count(row.items_needed, 'item')} like these would give {row.target:g}.")
        found.append(Line("stability", " ".join(filter(None, [*sentences, row.notes])), is_detail=True))
    for each in db.read_of(SELECTIVE_BENCHMARKS, name, order="name NULLS FIRST"):
        lead = "" if each.is_stored else f"`bq-assets select` would keep {count(each.n_items, 'item')}. "
        found.append(Line("selection", f"{lead}{each.notes}", is_detail=each.is_tracking is not False))
    return found
