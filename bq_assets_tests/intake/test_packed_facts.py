"""Facts come back from memory and from the warehouse as they went in, however their drops are mixed."""

from datetime import UTC, datetime

import numpy as np
import pyarrow as pa
import pytest

from bq_assets.engine import ledger as stored
from bq_assets.intake.ledger.facts import to_facts
from bq_assets.intake.ledger.packed_facts import PackedFacts
from bq_assets.intake.ledger.row_hashes import checksum
from bq_assets.intake.ledger.versions import DropVersion, Ledger
from bq_assets.readers.remembered import FEWEST_TEXTS
from bq_assets.readers.rows import INSTANT, TEXT
from bq_assets.readers.tables.text import among, encode, has_repeated_rows, matching
from bq_assets.warehouse.database import Database
from bq_assets.warehouse.schema import create_warehouse

NOW, EARLIER = datetime(2025, 3, 1, tzinfo=UTC), datetime(2025, 1, 1, tzinfo=UTC)
BENCHMARKS = ["quiz", "exam", "sums"]
COLUMNS = {
    "model": (TEXT, ["wren", "fern", "oak"]),
    "benchmark": (TEXT, BENCHMARKS),
    "item": (TEXT, [None, *map(str, range(300))]),
    "score": (pa.float64(), [0, 1, None, -1, -2, 0.5, 127, 128, 40_000, 1e30]),
    "subject": (TEXT, ["law", "art", None]),
    "judge": (TEXT, ["owl", None]),
    "limited": (pa.bool_(), [True, False, None]),
    "cost": (pa.float64(), [0, 2.5, None]),
    "evaluated_at": (INSTANT, [EARLIER, None]),
}


def some_drops(random):
    """Each column is absent, constant or mixed by chance, and the benchmarks are in runs or shuffled."""
    for id_ in range(1, 7):
        size, columns = random.choice([1, 2, 9, 400]), {}
        for at, (name, (kind, values)) in enumerate(COLUMNS.items()):
            if at < 4 or random.random() < 0.4:
                pool = random.permutation(len(values))[: random.choice([1, 2, len(values)])]
                picks = random.choice(pool, size)
                columns[name] = pa.array([values[i] for i in (sorted(picks) if id_ % 2 else picks)], kind)
        yield DropVersion(id_, f"{id_}.csv", "loaded", "", "", NOW, ""), pa.table(columns)


def naive(drops, names, ids):
    return [
        filled(row | {"drop_id": drop.id, "dated_at": day or NOW, "undated": not day})
        for drop, rows in drops
        for row in rows.to_pylist()
        for benchmark, day in [(row.pop("benchmark"), row.pop("evaluated_at", None))]
        if benchmark in names and drop.id in ids
    ]


def filled(row):
    return {name: value for name, value in row.items() if value is not None}


def check(drops, holdings, facts_of, random):
    for holding in holdings:
        rows = naive(drops, [holding.benchmark], [holding.drop_id])
        assert sorted(holding.models) == sorted({row["model"] for row in rows})
        assert {*holding.subjects} == {row.get("subject") for row in rows}
    for name in {holding.benchmark for holding in holdings}:
        held = [holding.drop_id for holding in holdings if holding.benchmark == name]
        for ids in (held, random.permutation(held)[:2].tolist()):
            facts, expected = facts_of([name], ids), naive(drops, [name], ids)
            assert list(map(filled, facts.to_pylist())) == expected
            assert {*facts.column_names} == {"item", "score"}.union(*expected)
            models = facts["model"].combine_chunks().dictionary.to_pylist()
            assert sorted(models) == sorted({row["model"] for row in expected})
    assert sum(len(naive(drops, [each.benchmark], [each.drop_id])) for each in holdings) == sum(
        len(rows) for _, rows in drops
    )


@pytest.mark.parametrize("seed", range(12))
def test_facts_in_memory_equal_a_naive_filter(seed):
    random, packed = np.random.default_rng(seed), PackedFacts()
    drops = list(some_drops(random))
    holdings = [each for drop, rows in drops for each in packed.add(drop.id, to_facts(rows, drop))]
    check(drops, holdings, packed.facts_of, random)


@pytest.mark.parametrize(("seed", "waiting_rows"), [(0, 1), (1, 10), (2, 500), (3, 10**6), (4, 10**6)])
def test_stored_facts_equal_a_naive_filter(seed, waiting_rows, monkeypatch):
    monkeypatch.setattr(stored, "WAITING_ROWS", waiting_rows)
    monkeypatch.setattr(stored, "SHARED_ROWS", 300)
    random = np.random.default_rng(seed)
    drops = list(some_drops(random))
    with Database(":memory:", read_only=False) as db:
        create_warehouse(db, [stored.LEDGER, stored.FACTS, stored.FACT_PAGES])
        batches = ([(drop, to_facts(rows, drop))] for drop, rows in drops)
        stored.add_facts(db, Ledger(drop for drop, _ in drops), batches)
        check(drops, stored.read_holdings(db), lambda *which: stored.read_facts(db, *which), random)
        for file in db.read(stored.FACTS):
            has_judge = any("judge" in row for row in naive(drops, [file.benchmark], [file.drop_id]))
            assert ("judge" in file.columns) == has_judge


def test_a_drop_shares_its_file_with_few_rows_so_that_editing_all_drops_is_not_quadratic(monkeypatch):
    monkeypatch.setattr(stored, "SHARED_ROWS", 10)
    batch = []
    for id_, size in enumerate([4, 6, 1, 30, 2, 2], 1):
        drop = DropVersion(id_, f"{id_}.csv", "loaded", "", "", NOW, "")
        texts = {name: pa.array([name] * size, TEXT) for name in ("model", "benchmark", "item")}
        batch.append((drop, to_facts(pa.table(texts | {"score": np.ones(size)}), drop)))
    with Database(":memory:", read_only=False) as db:
        create_warehouse(db, [stored.LEDGER, stored.FACTS, stored.FACT_PAGES])
        stored.add_facts(db, Ledger(drop for drop, _ in batch), [batch])
        assert db.column("SELECT stored_with FROM internal.facts ORDER BY drop_id") == [1, 1, 3, 4, 5, 5]


@pytest.mark.parametrize("seed", range(10))
def test_repeated_rows_are_found_in_any_order_and_with_any_number_of_texts(seed):
    random = np.random.default_rng(seed)
    cells = random.integers(random.choice([4, 1000]), size=(40, random.choice([2, 7])))
    cells = np.unique(cells, axis=0) if seed % 2 else cells
    for rows in (cells, np.insert(cells, 3, cells[3], axis=0)):
        columns = [encode([pa.array(own, mask=own == 0)]) for own in rows.T]
        expected = len({*map(tuple, rows)}) < len(rows)
        assert has_repeated_rows(columns, np.ones(len(rows), bool)) == expected


def test_texts_that_nearly_equal_those_of_the_last_file_are_read_for_themselves():
    for last in ("Total", "q", " q0 ", "", "Total"):
        written = [*(f"q{n}" for n in range(FEWEST_TEXTS)), last]
        column = encode([pa.array(written)])
        assert column.to_arrow().to_pylist() == [text.strip() or None for text in written]
        assert among(column.texts, ["total"]).any() == matching(column.texts, "^T").any() == (last == "Total")


def test_the_checksum_tells_apart_texts_that_are_cut_elsewhere():
    texts = (["ab", "c"], ["a", "bc"], ["c", "ab"], ["ab", None], [None, "ab"], ["ab", "ab"])
    assert len({checksum(pa.table({"item": pa.array(each, TEXT)})) for each in texts}) == len(texts)
