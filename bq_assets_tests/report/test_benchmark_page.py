import math
from datetime import date, timedelta
from itertools import pairwise

import pyarrow as pa
import pytest
from scipy.stats import binomtest

from bq_assets.engine import session
from bq_assets.features.history.tables import DRIFT, QUALITY_HISTORY
from bq_assets.features.history.trend import forecast
from bq_assets.features.quality.reader import WarehouseReader
from bq_assets.features.quality.tables import QUALITY
from bq_assets.features.registry import FEATURES, open_reader
from bq_assets.features.report.document import report_document
from bq_assets.features.report.sections.history import (
    NO_HISTORY,
    histories,
    in_steps,
    in_words,
    notable_changes,
    outlooks,
)
from bq_assets.report.page import render_page
from bq_assets.warehouse.database import Database
from bq_assets.warehouse.schema import create_warehouse
from bq_assets_tests.team import Team, ladder

START = date(2025, 1, 1)


@pytest.fixture(scope="module")
def document(tmp_path_factory):
    team = Team(tmp_path_factory.mktemp("pages"))
    elo = [{"model": f"fern-{size}b", "benchmark": "arena", "score": 1000 + 50 * size} for size in (1, 2, 3)]
    team.drop("quiz.csv", ladder("__proto__", solved=(2, 8, 5)))
    team.drop("sound.csv", ladder("sound"))
    team.drop("arena.csv", elo)
    team.run()
    with open_reader(team.root) as reader:
        return report_document(reader, FEATURES)


@pytest.fixture
def db():
    with Database(":memory:", read_only=False) as db:
        create_warehouse(db, [QUALITY, QUALITY_HISTORY, DRIFT])
        yield db


def test_error_bars_are_wilson_intervals_and_an_open_scale_has_none(document):
    scores = document["details"]["sound"]["leaderboard"]["entries"]
    for solved, low, high in zip((8, 5, 2), scores["low"], scores["high"], strict=True):
        assert (low, high) == pytest.approx(binomtest(solved, 10).proportion_ci(method="wilson"), abs=1e-4)
    arena = document["details"]["arena"]["leaderboard"]
    assert "low" not in arena["entries"] and "open scale" in arena["notes"][0]


def test_a_ladder_names_the_inversion_and_has_its_familys_cad(document):
    [family] = document["details"]["__proto__"]["ladders"]
    assert [document["models"][i] for i in family["models"]] == ["fern-1b", "fern-2b", "fern-3b"]
    assert [[document["models"][i] for i in pair] for pair in family["beaten"]] == [["fern-3b", "fern-2b"]]
    assert family["cad"] == round(math.exp(-12 * 3 / 30), 3)
    assert document["details"]["sound"]["ladders"][0]["beaten"] == []


def test_the_peers_shown_average_to_cbrc(document):
    for row in document["quality"]:
        taus = [tau for _, tau, _ in document["details"][row["benchmark"]]["peers"]]
        assert sum(taus) / len(taus) == pytest.approx(row["cbrc"], abs=1e-3)


def test_history_keeps_its_ends_and_the_days_that_changed(db):
    values = [0.5, 0.5, None, None, 0.4, 0.4, 0.4]
    rows = [{"benchmark": "quiz", "as_of": START + timedelta(i), "ds": ds} for i, ds in enumerate(values)]
    db.insert(QUALITY_HISTORY, pa.Table.from_pylist(rows))
    history = histories(db)["quiz"]
    assert history["days"] == ["2025-01-01", "2025-01-03", "2025-01-05", "2025-01-07"]
    assert history["ds"] == [0.5, None, 0.4, 0.4]


def test_a_small_old_crossing_is_kept_among_larger_and_later_changes(db):
    values = [0.202, 0.201, 0.199, 0.1, 0.19, 0.1, 0.19, 0.18, 0.17, 0.16, 0.15, 0.14]
    db.insert(QUALITY, pa.table({"benchmark": ["quiz"], "min_ds": [0.2]}))
    moves = [{"event": i, "value_before": values[i], "value_after": values[i + 1]} for i in range(11)]
    db.insert(DRIFT, pa.Table.from_pylist([{"benchmark": "quiz", "metric": "ds", **move} for move in moves]))
    assert [row.event for row in notable_changes(db, 0.4, 1e-9)["quiz"]] == [1, 2, 3, 4, 5, 7, 8, 9, 10]


def test_the_outlook_from_the_days_that_changed_is_the_one_from_all_days(db):
    today = session.utc_now().date()
    days = [today - timedelta(ago) for ago in range(200, -1, -1)]
    values = [0.4 - 0.015 * (i // 20) - 0.002 * (i // 20 % 2) for i in range(len(days))]
    db.insert(QUALITY, pa.table({"benchmark": ["quiz"], "min_ds": [0.2], "min_cad": [0.6]}))
    db.insert(QUALITY_HISTORY, pa.table({"benchmark": ["quiz"] * len(days), "as_of": days, "ds": values}))
    assert outlooks(WarehouseReader(db)) == {"quiz": [forecast(days, values, 0.2, today).sentence("DS")]}


def test_the_largest_change_comes_before_the_latest_small_ones(db):
    db.insert(QUALITY, pa.table({"benchmark": ["quiz"], "min_ds": [0.2]}))
    moves = [
        {"event": i, "value_before": before, "value_after": after, "change": after - before}
        for i, (before, after) in enumerate(pairwise([0.9, 0.88, 0.5, 0.51]))
    ]
    common = {"benchmark": "quiz", "metric": "ds", "explanation": "models added"}
    db.insert(DRIFT, pa.Table.from_pylist([common | move for move in moves]))
    assert [each["value_after"] for each in in_words(notable_changes(db, 0.4, 1e-9)["quiz"])] == [
        0.5,
        0.88,
        0.51,
    ]


def test_changes_whose_causes_would_all_read_as_zero_are_left_out_unless_they_cross(db):
    values = [0.3, 0.3001, 0.2001, 0.1999]
    db.insert(QUALITY, pa.table({"benchmark": ["quiz"], "min_ds": [0.2]}))
    moves = [
        {"event": i, "value_before": before, "value_after": after, "change": after - before}
        for i, (before, after) in enumerate(pairwise(values))
    ]
    db.insert(DRIFT, pa.Table.from_pylist([{"benchmark": "quiz", "metric": "ds", **move} for move in moves]))
    assert [row.event for row in notable_changes(db, 0.4, 1e-9)["quiz"]] == [1, 2]


def test_the_page_explains_nulls_and_its_charts_answer_the_keyboard(document, open_report, tmp_path):
    path = tmp_path / "report.html"
    past = {"days": ["2025-01-01", "2025-01-02", "2025-01-03"], "cbrc": [0.571, None, -0.029]}
    sound = document["details"]["sound"] | {"history": in_steps(NO_HISTORY | past)}
    path.write_text(
        render_page(document | {"details": document["details"] | {"sound": sound}}), encoding="utf-8"
    )
    page = open_report(path, "#benchmark/__proto__")
    assert page.evaluate("BQ.data.details.sound.history.cbrc") == past["cbrc"]
    assert "Below its threshold of 0.6" in page.inner_text(".tiles")
    is_fitted = "box => box.firstChild.getAttribute('width') == box.clientWidth"
    page.wait_for_function(f"() => [...document.querySelectorAll('div.chart')].every({is_fitted})")
    page.locator("section", has_text="Family ladders").get_by_role("img", name="Score").focus()
    page.keyboard.press("End")
    assert "Below the smaller fern-2b: 80.0%" in page.get_by_role("tooltip").inner_text()
    page.keyboard.press("Escape")
    assert page.get_by_role("tooltip").count() == 0
    page = open_report(path, "#benchmark/arena")
    assert "No CAD: it needs item-level results" in page.inner_text("main")
    assert "Suspect items" not in page.locator("h2").all_inner_texts()


def test_numbers_with_no_recommendation_say_so_and_null_columns_are_hidden(document, open_report, tmp_path):
    [arena] = [row for row in document["quality"] if row["benchmark"] == "arena"]
    bare = {
        key: value for key, value in arena.items() if key not in ("recommendation", "reason", "next_step")
    }
    path = tmp_path / "report.html"
    path.write_text(render_page(document | {"quality": [bare]}), encoding="utf-8")
    page = open_report(path)
    assert page.inner_text("h1") == "1 benchmark, with no recommendation yet"
    assert page.locator("th").all_inner_texts() == ["Benchmark", "CBRC"]
    assert "No CAD for arena: it needs item-level results" in page.inner_text("main")
    page.get_by_role("link", name="arena").click()
    page.locator(".benchmark").get_by_text("no recommendation yet").wait_for()
