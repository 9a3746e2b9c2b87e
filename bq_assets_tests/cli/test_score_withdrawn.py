"""`score` on a data directory leaves out what `run` leaves out."""

import json
import shutil

import pytest

import bq_assets
from bq_assets_tests.cli.in_process import call
from bq_assets_tests.team import ladder, results


def measured(rows):
    return {row["benchmark"]: (row["n_models"], row["ds"], row["cad"]) for row in rows}


@pytest.mark.slow
def test_withdrawn_files_copies_and_parts_are_left_out(team, main_steps):
    part = team.drop("2025-01-01/all.csv", [*ladder(solved=(2, 5, 8, 9)), *ladder("other")])
    whole = team.drop("2025-02-01/again.csv", [*results("fern-2b", [0] * 10), *ladder("gone")])
    shutil.copy(whole, whole.with_name("copy.csv"))
    shutil.copy(part, part.with_name("copy.csv"))
    team.run()
    for words in (
        ["2025-02-01/again.csv"],
        ["2025-01-01/copy.csv"],
        ["2025-01-01/all.csv", "--model", "fern-4b"],
    ):
        assert call("drops", "withdraw", *words, "--data", team.root).status == 0

    done = call("score", team.root, "--format", "json")
    found = measured(json.loads(done.out))
    assert found == measured(team.quality().values())
    assert found["quiz"] == found["other"]
    assert "gone" not in found
    assert "What was withdrawn from 2025-01-01/all.csv" in done.err
    with pytest.warns(UserWarning, match="is left out"):
        assert measured(bq_assets.score(team.root).to_dict("records")) == found

    # The same directory, spelt in two ways, and its drops alone.
    for path in ("drops/..", "drops"):
        done = call("score", team.root / path, "--data", team.root, "--format", "json")
        assert measured(json.loads(done.out)) == found

    # Once the original has moved, the ledger knows its rows only under the paths of copies.
    part = part.rename(part.with_name("moved.csv"))
    team.run()
    assert measured(json.loads(call("score", team.root, "--format", "json").out)) == found

    # A file that is named is scored as it is.
    done = call("score", part, "--data", team.root, "--format", "json")
    assert measured(json.loads(done.out))["quiz"][0] == 4

    part.write_text(part.read_text() + "\n")
    assert "2025-01-01/moved.csv may count here" in call("score", team.root).err
    (team.root / "warehouse/warehouse.duckdb").write_text("damaged")
    done = call("score", team.root)
    assert (done.status, "any withdrawn results count here" in done.err) == (0, True)
