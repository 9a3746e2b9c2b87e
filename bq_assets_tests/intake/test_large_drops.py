"""The paths that only large or mixed files take."""

import numpy as np
import pyarrow as pa
import pytest

from bq_assets.intake.gate.inspection import inspect_file
from bq_assets.intake.ledger.row_dates import with_dates_of_unchanged_rows
from bq_assets.readers.options import ReadOptions
from bq_assets.readers.rows import INSTANT
from bq_assets_tests.team import ladder


@pytest.mark.parametrize("seed", range(20))
def test_unchanged_rows_keep_their_dates_as_in_a_naive_version(seed):
    random = np.random.default_rng(seed)

    def version(number):
        return [
            {"model": model, "item": str(random.integers(6)), "score": [0.0, 1.0, None][random.integers(3)]}
            | {"drop_id": number, "dated_at": number, "undated": bool(random.random() < 0.9)}
            for model in random.choice([*"abc"], 2, replace=False)
            for _ in range(8)
        ]

    def table(rows):
        text = pa.dictionary(pa.int32(), pa.string())
        kinds = (text, text, pa.float64(), pa.int32(), INSTANT, pa.bool_())
        return pa.Table.from_pylist(rows, pa.schema(zip(rows[0], kinds, strict=True)))

    def scores(rows, like):
        same = [r for r in rows if r["undated"] and (r["model"], r["item"]) == (like["model"], like["item"])]
        return sorted(str(r["score"]) for r in same)

    earlier, new, expected = version(1) + version(2), version(3), []
    for row in new:
        last = max((r["drop_id"] for r in earlier if r["model"] == row["model"]), default=0)
        was = scores([r for r in earlier if r["drop_id"] == last], row)
        expected.append(last if row["undated"] and was == scores(new, row) else 3)
    found = with_dates_of_unchanged_rows(table(new), table(earlier))
    assert found["dated_at"].cast(pa.int64()).to_pylist() == expected


@pytest.mark.slow
def test_each_benchmark_of_a_mixed_file_stores_only_its_own_texts(team):
    random = np.random.default_rng(0)
    rows = [row for index in range(12) for row in ladder(f"quiz{index}")]
    path = team.drop("2025-01-01.csv", [row | {"question": random.bytes(200).hex()} for row in rows])
    team.run()
    assert (
        team.query("SELECT sum(octet_length(page)) AS size FROM internal.fact_pages")[0]["size"]
        < path.stat().st_size
    )


def test_a_worker_does_not_answer_for_another_file_at_the_same_path(team):
    team.drop("a.csv", ladder())
    [found] = team.project.find_drops()
    team.write("drops/a.csv", "model,benchmark,score\nother,quiz,0.5\n")
    seen = inspect_file(found, ReadOptions(), None)
    assert (seen.was_changing, seen.reading) == (True, None)
