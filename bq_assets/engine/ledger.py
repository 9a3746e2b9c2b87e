"""Storing the ledger and the facts."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple
from functools import partial
from itertools import groupby, starmap
from operator import itemgetter

import pyarrow as pa
import pyarrow.parquet as pq

from bq_assets.assumptions import Assumption
from bq_assets.intake.ledger.facts import Holding, joined, of_drops, with_benchmark
from bq_assets.intake.ledger.packed_facts import PackedFacts, by_benchmark
from bq_assets.intake.ledger.row_dates import with_dates_of_unchanged_rows
from bq_assets.intake.ledger.versions import DropVersion, Ledger, WithdrawnPart
from bq_assets.intake.project import Config
from bq_assets.intake.results.fact_store import FactStore
from bq_assets.warehouse.database import Database
from bq_assets.warehouse.table import Record, Table

# Under DuckDB's 4 KiB, past which it stores a value apart.
PAGE_BYTES = 4000
# Drops wait in memory up to either size.
WAITING_ROWS, WAITING_BYTES = 5_000_000, 64 << 20
# Drops share a file up to this size. It is read whole for any one of them, as when that one has been edited.
SHARED_ROWS = 100_000


class FactFile(Record):
    """One drop's rows for one benchmark. They are kept as Parquet, with names and scores as they were written.

    As rows of a table they took eight times as long to store, and each new column would need a migration.
    """

    drop_id: int
    benchmark: str
    models: list[str]
    subjects: list[str | None]
    columns: list[str]
    # The drop under which their pages are. Drops that arrive together share files, by benchmark.
    stored_with: int


class FactPage(Record):
    """A piece of a file of facts. The pieces are small, since DuckDB reads 2,048 values to get at one."""

    drop_id: int
    benchmark: str
    position: int
    page: bytes


LEDGER = Table(
    "internal.drop_versions",
    DropVersion,
    definition="""id INTEGER, path VARCHAR, status VARCHAR, digest VARCHAR, stamp VARCHAR,
        seen_at TIMESTAMPTZ, judged_under VARCHAR, n_rows BIGINT, reason VARCHAR, problems VARCHAR[][],
        outcome VARCHAR, all_fractions BOOLEAN, companions VARCHAR[], companion_digests VARCHAR[],
        path_date TIMESTAMPTZ, duplicate_of INTEGER, is_present BOOLEAN, added_in INTEGER, removed_in INTEGER,
        assumptions VARCHAR[][], file_id INTEGER, content_id INTEGER, outline VARCHAR, last_date TIMESTAMPTZ,
        has_undated_rows BOOLEAN, replaced_by INTEGER,
        withdrawn_parts STRUCT(benchmark VARCHAR, model VARCHAR, revision INTEGER)[], lacks_companions BOOLEAN""",
)
# Both are only ever added to.
FACTS, FACT_PAGES = Table("internal.facts", FactFile), Table("internal.fact_pages", FactPage)


def stored_facts(db: Database, config: Config, revision: int | None = None) -> FactStore:
    """The facts that count in a revision of the ledger, or in the latest, seen through a config."""
    revision = read_revision(db) if revision is None else revision
    slot = (FactStore, revision, config.as_json())
    if slot not in db.memo:
        counting = read_ledger(db).counting_versions(revision)
        db.memo[slot] = FactStore(config, counting, read_holdings(db), partial(read_facts, db))
    store: FactStore = db.memo[slot]
    return store


def read_ledger(db: Database) -> Ledger:
    rows = db.rows("SELECT * FROM internal.drop_versions ORDER BY id")
    for row in rows:
        row["problems"] = tuple(map(tuple, row["problems"]))
        row["assumptions"] = tuple(starmap(Assumption, row["assumptions"] or ()))
        row |= {name: tuple(row[name]) for name in ("companions", "companion_digests")}
        row["withdrawn_parts"] = tuple(WithdrawnPart(**part) for part in row["withdrawn_parts"] or ())
    return Ledger((DropVersion(**row) for row in rows), partial(read_facts, db))


def save_ledger(db: Database, ledger: Ledger) -> None:
    ids = sorted(ledger.unsaved)
    versions = (ledger.versions[id_] for id_ in ids)
    rows = [
        vars(each)
        | {
            "assumptions": list(map(astuple, each.assumptions)),
            "withdrawn_parts": [part._asdict() for part in each.withdrawn_parts] or None,
        }
        for each in versions
    ]
    db.replace(LEDGER, "id", ids, pa.Table.from_pylist(rows))
    ledger.unsaved.clear()


def add_facts(
    db: Database, ledger: Ledger, batches: Iterable[Sequence[tuple[DropVersion, pa.Table]]]
) -> None:
    """Store the rows of newly accepted drops. Rows that a changed file still holds keep their dates.

    Drops wait to be stored together, until they are large, or an empty batch comes, or the batches end.
    """
    waiting = _Waiting(db)
    for batch in batches:
        for drop, facts in batch:
            sources = ledger.date_sources(ledger.versions[drop.id])
            if any(id_ in waiting.drop_ids for ids in sources for id_ in ids):
                waiting.store()
            for part in _with_kept_dates(db, drop.id, facts, sources):
                waiting.add(drop.id, part)
        if waiting.is_large or not batch:
            waiting.store()
    waiting.store()


def _with_kept_dates(
    db: Database, drop_id: int, facts: pa.Table, sources: Sequence[Sequence[int]]
) -> Iterator[pa.Table]:
    """Yield a drop's facts in parts, with the dates that their unchanged rows had in these earlier versions."""
    if not any(sources):
        yield facts
        return
    for name, part in by_benchmark(drop_id, facts):
        for ids in sources:
            if earlier := _stored(db, [name], ids):
                part = with_dates_of_unchanged_rows(part, joined(earlier))
        yield with_benchmark(part, name)


class _Waiting:
    """Facts that are not stored yet. The small drops of one benchmark go into one Parquet file."""

    def __init__(self, db: Database) -> None:
        self._db, self._packed, self._holdings = db, PackedFacts(), list[Holding]()
        self.drop_ids: set[int] = set()

    @property
    def is_large(self) -> bool:
        return self._packed.n_rows >= WAITING_ROWS or self._packed.n_bytes >= WAITING_BYTES

    def add(self, drop_id: int, facts: pa.Table) -> None:
        self._holdings += self._packed.add(drop_id, facts)
        self.drop_ids.add(drop_id)

    def store(self) -> None:
        pages: list[FactPage] = []
        stored_with: dict[tuple[int, str], int] = {}
        for name, ids in self._packed.drops_in_groups(SHARED_ROWS):
            pages += _pages(ids[0], name, self._packed.facts_of([name], ids))
            stored_with |= {(id_, name): ids[0] for id_ in ids}
        columns = self._packed.filled_columns()
        files = [
            each._asdict() | {"columns": columns[key], "stored_with": stored_with[key]}
            for each in self._holdings
            for key in [(each.drop_id, each.benchmark)]
        ]
        self._db.insert(FACTS, pa.Table.from_pylist(files))
        self._db.insert(FACT_PAGES, pages)
        self._packed, self._holdings, self.drop_ids = PackedFacts(), [], set()


def _pages(drop_id: int, benchmark: str, facts: pa.Table) -> Iterator[FactPage]:
    """Yield the facts as the pieces of one Parquet file."""
    stream = pa.BufferOutputStream()
    pq.write_table(facts, stream, compression="zstd", write_statistics=False)
    file, page = stream.getvalue().to_pybytes(), partial(FactPage, drop_id=drop_id, benchmark=benchmark)
    for position, start in enumerate(range(0, len(file), PAGE_BYTES)):
        yield page(position=position, page=file[start : start + PAGE_BYTES])


def read_holdings(db: Database) -> list[Holding]:
    return [
        Holding(**row) for row in db.rows("SELECT drop_id, benchmark, models, subjects FROM internal.facts")
    ]


def read_facts(db: Database, benchmarks: Sequence[str], drop_ids: Sequence[int]) -> pa.Table:
    return joined(_stored(db, benchmarks, drop_ids))


def _stored(db: Database, benchmarks: Sequence[str], drop_ids: Sequence[int]) -> list[pa.Table]:
    """Return these drops' facts of these benchmarks, as a table for each file that holds some."""
    tables = []
    for name in benchmarks:
        # As a subquery, this would have DuckDB read all the benchmark's pages.
        firsts = db.column(f"SELECT DISTINCT stored_with FROM internal.facts {_among(drop_ids)}", name)
        pages = db.rows(f"FROM internal.fact_pages {_among(firsts)}", name) if firsts else []
        pages.sort(key=itemgetter("drop_id", "position"))
        for _, own in groupby(pages, itemgetter("drop_id")):
            file = pq.ParquetFile(pa.BufferReader(b"".join(row["page"] for row in own)))
            tables.append(of_drops(file.read(use_threads=False), drop_ids))
    return tables


def _among(drop_ids: Sequence[int]) -> str:
    return f"WHERE benchmark = ? AND drop_id IN ({', '.join(map(str, drop_ids))})"


def read_revision(db: Database) -> int:
    latest = "greatest(added_in, removed_in, withdrawn_parts[-1].revision)"
    return int(db.column(f"SELECT coalesce(max({latest}), 0) FROM internal.drop_versions")[0])
