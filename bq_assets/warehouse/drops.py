"""Storing the ledger and the facts."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from bq_assets.intake.facts import Holding, joined, numbers, split_drops
from bq_assets.intake.ledger import DropVersion, Ledger
from bq_assets.readers.arrays import from_numpy
from bq_assets.readers.rows import INSTANT
from bq_assets.warehouse.database import Database

CELL = ("model", "item", "subject", "setup", "repeat")


def read_ledger(db: Database) -> Ledger:
    rows = db.rows("SELECT * FROM internal.drop_versions ORDER BY id")
    for row in rows:
        row["problems"] = tuple(map(tuple, row["problems"]))
        row |= {name: tuple(row[name]) for name in ("companions", "companion_digests")}
    return Ledger(DropVersion(**row) for row in rows)


def save_ledger(db: Database, ledger: Ledger) -> None:
    ids = sorted(ledger.unsaved)
    db.replace("internal.drop_versions", "id", ids, [vars(ledger.versions[id_]) for id_ in ids])
    ledger.unsaved.clear()


def add_facts(db: Database, ledger: Ledger, accepted: Sequence[tuple[DropVersion, pa.Table]]) -> None:
    rows = []
    for holding, facts in split_drops(accepted):
        version = ledger.versions[holding.drop_id]
        earlier = [
            v.id
            for v in ledger.of_path(version.path)
            if v.id < version.id and v.added_in and not v.removed_in
        ]
        if earlier and version.path_date is None and (parts := _stored(db, [holding.benchmark], earlier)):
            facts = _with_dates_of_unchanged_rows(db, facts, joined(parts))
        packed = pa.BufferOutputStream()
        pq.write_table(facts.drop_columns("benchmark"), packed, compression="zstd", write_statistics=False)
        rows.append(
            holding._asdict() | {"columns": facts.column_names, "rows": packed.getvalue().to_pybytes()}
        )
    db.insert("internal.facts", rows)


def _with_dates_of_unchanged_rows(db: Database, facts: pa.Table, earlier: pa.Table) -> pa.Table:
    def cells(table: pa.Table) -> pa.Table:
        texts = {
            name: table[name].cast(pa.string())
            if name in table.column_names
            else pa.nulls(len(table), pa.string())
            for name in CELL
        }
        others = {name: table[name] for name in ("drop_id", "score", "dated_at", "undated")}
        return pa.table(texts | others | {"position": np.arange(len(table))})

    cell = ", ".join(CELL)
    same = " AND ".join(f"was.{name} IS NOT DISTINCT FROM fresh.{name}" for name in CELL)
    db.connection.register("old_rows", cells(earlier))
    db.connection.register("new_rows", cells(facts))
    kept = db.arrow(
        f"""WITH standing AS (FROM old_rows QUALIFY drop_id = max(drop_id) OVER (PARTITION BY model)),
        was AS (
            SELECT {cell}, list_sort(list(score)) AS scores, max(dated_at) AS dated_at
            FROM standing WHERE undated GROUP BY ALL
        ), fresh AS (
            SELECT {cell}, list_sort(list(score)) AS scores, list(position) AS positions
            FROM new_rows WHERE undated GROUP BY ALL
        )
        SELECT unnest(positions) AS position, dated_at
        FROM was JOIN fresh ON {same} AND was.scores IS NOT DISTINCT FROM fresh.scores"""
    )
    for name in ("old_rows", "new_rows"):
        db.connection.unregister(name)
    dates = numbers(facts, "dated_at", np.int64).copy()
    dates[numbers(kept, "position", np.int64)] = numbers(kept, "dated_at", np.int64)
    return facts.set_column(facts.column_names.index("dated_at"), "dated_at", from_numpy(dates).view(INSTANT))


def read_holdings(db: Database) -> list[Holding]:
    return [
        Holding(**row) for row in db.rows("SELECT drop_id, benchmark, models, subjects FROM internal.facts")
    ]


def read_facts(db: Database, benchmarks: Sequence[str], drop_ids: Sequence[int]) -> pa.Table:
    return joined(_stored(db, benchmarks, drop_ids))


def _stored(db: Database, benchmarks: Sequence[str], drop_ids: Sequence[int]) -> list[pa.Table]:
    names, ids = ", ".join("?" * len(benchmarks)), ", ".join(map(str, drop_ids))
    packed = db.column(
        f"SELECT rows FROM internal.facts WHERE benchmark IN ({names}) AND drop_id IN ({ids})", *benchmarks
    )
    return [pq.ParquetFile(pa.BufferReader(each)).read(use_threads=False) for each in packed]


def read_revision(db: Database) -> int:
    return int(
        db.column("SELECT coalesce(max(greatest(added_in, removed_in)), 0) FROM internal.drop_versions")[0]
    )
