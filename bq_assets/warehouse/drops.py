"""Storing the ledger and the facts."""

from collections.abc import Sequence

import pyarrow as pa

from bq_assets.intake.facts import Holding, joined, split_drops
from bq_assets.intake.ledger import DropVersion, Ledger
from bq_assets.warehouse.database import Database

CELL = ("benchmark", "model", "item", "subject", "setup", "repeat")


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
    if not accepted:
        return
    # Grouped by benchmark, so that reading one back skips the blocks of the others.
    parts = sorted(split_drops(accepted), key=lambda part: part[0].benchmark)
    db.insert("internal.facts", joined([facts for _, facts in parts]))
    db.insert("internal.holdings", [holding._asdict() for holding, _ in parts])
    for version, _ in accepted:
        earlier = [
            v.id
            for v in ledger.of_path(version.path)
            if v.id < version.id and v.added_in and not v.removed_in
        ]
        if earlier and version.path_date is None:
            _keep_dates_of_unchanged_rows(db, version.id, earlier)


def _keep_dates_of_unchanged_rows(db: Database, drop_id: int, earlier: list[int]) -> None:
    cell = ", ".join(CELL)

    def same(left: str, right: str) -> str:
        return " AND ".join(f"{left}.{name} IS NOT DISTINCT FROM {right}.{name}" for name in CELL)

    db.execute(
        f"""
        WITH standing AS (
            SELECT * FROM internal.facts WHERE drop_id IN (SELECT unnest($2))
            QUALIFY drop_id = max(drop_id) OVER (PARTITION BY benchmark, model)
        ), was AS (
            SELECT {cell}, list_sort(list(score)) AS scores, max(dated_at) AS dated_at
            FROM standing WHERE undated GROUP BY ALL
        ), fresh AS (
            SELECT {cell}, list_sort(list(score)) AS scores
            FROM internal.facts WHERE drop_id = $1 AND undated GROUP BY ALL
        ), unchanged AS (
            SELECT was.* FROM was JOIN fresh ON {same("was", "fresh")} AND was.scores IS NOT DISTINCT FROM fresh.scores
        )
        UPDATE internal.facts AS facts SET dated_at = unchanged.dated_at FROM unchanged
        WHERE facts.drop_id = $1 AND facts.undated AND {same("facts", "unchanged")}
        """,
        drop_id,
        earlier,
    )


def read_holdings(db: Database) -> list[Holding]:
    return [Holding(**row) for row in db.rows("SELECT * FROM internal.holdings")]


def read_facts(db: Database, benchmarks: Sequence[str], drop_ids: Sequence[int]) -> pa.Table:
    facts = db.arrow(
        f"""SELECT * EXCLUDE (benchmark) FROM internal.facts
        WHERE benchmark IN ({", ".join("?" * len(benchmarks))}) AND drop_id IN ({", ".join(map(str, drop_ids))})""",
        *benchmarks,
    )
    return facts.select([n for n in facts.column_names if n == "score" or facts[n].null_count < len(facts)])


def read_revision(db: Database) -> int:
    return int(
        db.column("SELECT coalesce(max(greatest(added_in, removed_in)), 0) FROM internal.drop_versions")[0]
    )
