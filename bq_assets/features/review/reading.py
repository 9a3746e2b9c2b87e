"""The stored queue, as `review`, `explain` and the report read it."""

from bq_assets.engine import Line
from bq_assets.engine.cache import stored_keys
from bq_assets.errors import InputError
from bq_assets.features.items.lines import read_items
from bq_assets.features.items.tables import ItemSummary
from bq_assets.features.review.step import STEP
from bq_assets.features.review.tables import KEY_BATCHES, QUEUE, KeyBatch, QueuedItem
from bq_assets.findings import command
from bq_assets.warehouse.database import Database
from bq_assets.wording import count


def read_queue(db: Database, name: str) -> list[QueuedItem]:
    """A benchmark's queue as of the last run, by rank."""
    return db.read_of(QUEUE, name, order="rank")


def read_batches(db: Database, name: str) -> dict[int, KeyBatch]:
    """By number, the batches that the `batch` of queued items refers to."""
    return {row.batch: row for row in db.read_of(KEY_BATCHES, name, order="batch")}


def read_summary(db: Database, name: str) -> ItemSummary:
    """The summary of a benchmark's items. Raises InputError where an empty queue would mean nothing."""
    summary = read_items(db, name)[1]
    if name not in stored_keys(db, STEP.name):
        raise InputError(f"The items of {name} have not been queued for review yet. Run `bq-assets run`.")
    return summary


def lines(db: Database, name: str) -> list[Line]:
    [size] = db.column(f"SELECT count(*) FROM {QUEUE.name} WHERE benchmark = ?", name)
    text = f"{command('review', name)} has {count(size, 'item')} for you to read."
    return [Line("reviews", text, is_detail=True)] if size else []
