"""Each benchmark's review queue, as far as the report has room for it."""

import heapq
import json
from collections import Counter
from collections.abc import Mapping, Sequence

from bq_assets.engine import session
from bq_assets.engine.cache import stored_keys
from bq_assets.features.items.lines import summary_sentences
from bq_assets.features.items.tables import ITEM_SUMMARY
from bq_assets.features.quality.reader import WarehouseReader
from bq_assets.features.report.sections.items import verdict_counts, without_answers
from bq_assets.features.review.compute import VERDICTS
from bq_assets.features.review.reading import read_batches, read_queue
from bq_assets.features.review.sitting import Sitting, keyed
from bq_assets.features.review.step import STEP
from bq_assets.features.review.tables import KeyBatch, QueuedItem
from bq_assets.findings import command
from bq_assets.grouping import grouped
from bq_assets.intake.project import Project
from bq_assets.readers.harnesses.log import LONGEST_TEXT
from bq_assets.warehouse.database import Row

NOT_QUEUED = "Its items have not been queued for review yet. The next `bq-assets run` queues them."
# For the items and batches of all benchmarks together.
QUEUE_BYTES = 2_500_000
# An answer gives a private question away, and the evidence may quote one.
PUBLIC = ("rank", "item", "subject", "why")
PRIVATE = (
    *("cause", "question", "key", "answers", "votes", "n_other", "n_unanswered", "suggested_answer"),
    *("evidence", "can_rekey", "is_rekeyed", "fingerprint"),
)


def queues(reader: WarehouseReader, project: Project | None) -> dict[str, Row]:
    """The queue of each benchmark whose items were judged.

    With the `project`, it has questions and answers, and leaves out what was reviewed since the last run.
    """
    db, found, parts = reader.db, dict[str, Row](), {}
    queued, verdicts = stored_keys(db, STEP.name), verdict_counts(db)
    for summary in db.read(ITEM_SUMMARY):
        name = summary.benchmark
        if name not in reader.quality:
            continue
        lines = summary_sentences(summary, reader.quality[name], verdicts.get(name, Counter()))
        waiting = read_queue(db, name)
        n_stored = len(waiting)
        if project:
            waiting = Sitting(project, reader, name, session.utc_now().date()).queue
        if name not in queued:
            lines.append(NOT_QUEUED)
        found[name] = {
            "lines": lines,
            "command": command("review", name),
            "n_items": len(waiting) if name in queued else None,
            "is_searched": summary.n_suspect is not None,
            "n_settled": n_stored - len(waiting),
            "items": [],
            "batches": [],
        }
        batched = grouped((row.batch, row) for row in waiting if project)
        batches = [_batch(each, batched[n]) for n, each in read_batches(db, name).items() if batched[n]]
        found[name]["n_batches"] = len(batches)
        parts[name, "batches"] = batches
        parts[name, "items"] = [_item(row, is_private=bool(project)) for row in waiting]
    for (name, kind), n_kept in _fitting(parts, QUEUE_BYTES).items():
        found[name][kind] = parts[name, kind][:n_kept]
    return found


def _item(row: QueuedItem, *, is_private: bool) -> Row:
    shown = {name: getattr(row, name) for name in (*PUBLIC, *PRIVATE * is_private)}
    if not is_private and row.cause in VERDICTS:
        shown["evidence"] = without_answers(row.evidence)
    shown["may_be_cut"] = is_private and len(row.question or "") == LONGEST_TEXT
    return {name: value for name, value in shown.items() if value}


def _batch(batch: KeyBatch, rows: Sequence[QueuedItem]) -> Row:
    """A batch, with each item's `new_target` under the old keys and under the new. None stands for a keep."""
    items = [
        {
            "item": row.item,
            "fingerprint": row.fingerprint,
            "keys": [row.old_key, row.new_key],
            "targets": [keyed(row, key or "").new_target for key in (row.old_key, row.new_key)],
            "kept": row.key if row.is_rekeyed else None,
        }
        for row in rows
    ]
    return {
        "what": batch.what,
        "evidence": batch.evidence,
        "suggested": batch.suggested,
        "can_rekey": rows[0].can_rekey,
        "items": items,
    }


def _fitting(lists: Mapping[tuple[str, str], Sequence[Row]], room: int) -> dict[tuple[str, str], int]:
    """How many rows from the start of each list fit. The lists share the room evenly, and a short one gives way."""

    def size(row: Row) -> int:
        # As the page holds it, with each `<` escaped.
        text = json.dumps(row, separators=(",", ":"))
        return len(text) + 5 * text.count("<") + 1

    kept = dict.fromkeys(lists, 0)
    turns = sorted((size(rows[0]), size(rows[0]), key) for key, rows in lists.items() if rows)
    while turns:
        total, cost, key = heapq.heappop(turns)
        if cost > room:
            continue
        room -= cost
        kept[key] += 1
        if kept[key] < len(lists[key]):
            cost = size(lists[key][kept[key]])
            heapq.heappush(turns, (total + cost, cost, key))
    return kept
