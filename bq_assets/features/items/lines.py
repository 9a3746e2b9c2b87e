"""What `items`, `explain` and the report say of a benchmark's items."""

from collections import Counter

from bq_assets.engine import Line
from bq_assets.errors import InputError
from bq_assets.features.items.tables import ITEM_QUALITY, ITEM_SUMMARY, ItemQuality, ItemSummary
from bq_assets.features.quality.tables import QUALITY, Quality
from bq_assets.findings import command
from bq_assets.warehouse.database import Database
from bq_assets.wording import count


def read_items(db: Database, name: str) -> tuple[list[ItemQuality], ItemSummary]:
    """A benchmark's items, the most suspect first, and their summary."""
    if summary := db.one(ITEM_SUMMARY, "WHERE benchmark = ?", name):
        return db.read(ITEM_QUALITY, "WHERE benchmark = ? ORDER BY rank", name), summary
    if db.column("SELECT model FROM scores WHERE benchmark = ? AND n_items IS NOT NULL", name):
        raise InputError(f"The items of {name} have not been judged yet. Run `bq-assets run`.")
    raise InputError(
        f"{name} has only leaderboard scores, or no items that its models share. "
        "Add a drop with the columns model, benchmark, item and score, then `bq-assets run`."
    )


def lines(db: Database, name: str) -> list[Line]:
    if not (summary := db.one(ITEM_SUMMARY, "WHERE benchmark = ?", name)):
        return []
    texts = summary_lines(db, summary)
    if summary.n_suspect:
        texts.append(review_line(name))
    return [Line("items", text, is_detail=True) for text in texts]


def review_line(name: str) -> str:
    return f"{command('review', name)} shows the suspects one at a time, and records what you decide."


def summary_lines(db: Database, summary: ItemSummary) -> list[str]:
    """The counts of faulty items, what the suspects cost, and the notes."""
    [quality] = db.read_of(QUALITY, summary.benchmark)
    verdicts = Counter(db.column("SELECT verdict FROM item_quality WHERE benchmark = ?", summary.benchmark))
    return summary_sentences(summary, quality, verdicts)


def summary_sentences(summary: ItemSummary, quality: Quality, verdicts: Counter[str]) -> list[str]:
    """The same, given the number of items with each verdict."""
    notes = (summary.notes or "").splitlines()
    counts = (
        f"{summary.n_never_solved:,} never solved, {summary.n_always_solved:,} always solved, "
        f"{count(summary.n_duplicate, 'duplicate')}."
    )
    if n := verdicts["weaker_do_better"]:
        counts += f" Weaker models do better on {count(n, 'item')}."
    if n := verdicts["strongest_fail"]:
        counts += f" The strongest models all fail {count(n, 'other item')} that a weaker one solves."
    if summary.n_suspect is None:
        return [counts, *notes]
    outlook = (
        f"Wrong keys leave a ceiling of about {summary.ceiling:.1%} "
        f"({summary.ceiling_low:.1%} to {summary.ceiling_high:.1%})."
    )
    changes = {
        "DS": (quality.ds, summary.ds_without_suspects),
        "CAD": (quality.cad, summary.cad_without_suspects),
    }
    moves = [
        f"{m} goes from {old:.3f} to {new:.3f}" for m, (old, new) in changes.items() if None not in (old, new)
    ]
    if summary.n_suspect and moves:
        outlook += f" Without the suspects, {' and '.join(moves)}."
    return [f"{count(summary.n_suspect, 'suspect key')}, {counts}", outlook, *notes]
