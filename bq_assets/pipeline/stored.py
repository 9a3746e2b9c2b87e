"""The corpus that a warehouse holds. It stands apart so that `score` need not load DuckDB."""

from functools import partial

from bq_assets.pipeline.corpus import Corpus
from bq_assets.project import Config
from bq_assets.warehouse.database import Database
from bq_assets.warehouse.drops import read_facts, read_holdings, read_ledger, read_revision


def stored_corpus(db: Database, config: Config, revision: int | None = None) -> Corpus:
    """Most steps of a run ask for the same one, so it is kept with the connection."""
    revision = read_revision(db) if revision is None else revision
    key = ("corpus", revision, config.as_json())
    if key not in db.kept:
        db.kept[key] = Corpus(
            config, read_ledger(db).counting(revision), read_holdings(db), partial(read_facts, db)
        )
    corpus: Corpus = db.kept[key]
    return corpus
