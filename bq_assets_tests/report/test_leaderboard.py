import csv

import pytest

from bq_assets.features.registry import FEATURES, open_reader
from bq_assets.features.report.document import report_document
from bq_assets.report.page import render_page
from bq_assets_tests.team import Team, results

HOSTILE = "</script><img src=x onerror=alert(1)>"
pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def documents(tmp_path_factory):
    """Of 32 entries with two trials, and of the same once `quality` alone has seen one more."""
    team, rows = Team(tmp_path_factory.mktemp("boards")), []
    prices = {31: 20, 30: 0.00002, 29: None}
    for step, repeat in ((step, repeat) for step in range(32) for repeat in (0, 1)):
        scores = [int(item < step + repeat) for item in range(40)]
        name = HOSTILE if step == 30 else f"entry {chr(97 + step % 26) * (1 + step // 26)}"
        rows += results(name, scores, repeat=repeat, cost=prices.get(step, 1), error=None)
    for row in rows:
        if row["model"] == HOSTILE and int(row["item"][1:]) > 34:
            row["error"] = "timeout"
    team.drop("quiz.csv", rows)
    team.run(assets=["quality", "leaderboard"])
    with open_reader(team.root) as reader:
        whole = report_document(reader, FEATURES)
    team.drop("more.csv", results("newcomer", [1] * 40))
    team.run(assets=["quality"])
    with open_reader(team.root) as reader:
        return whole, report_document(reader, FEATURES)


@pytest.fixture
def show(documents, open_report, tmp_path):
    def show_(document=documents[0]):
        path = tmp_path / "report.html"
        path.write_text(render_page(document), encoding="utf-8")
        return open_report(path, "#benchmark/quiz")

    return show_


def section(page, title):
    return page.locator("section", has=page.get_by_role("heading", name=title, exact=True))


def test_the_table_says_what_it_cuts_and_its_csv_has_every_entry(show):
    page = show()
    board = section(page, "Leaderboard")
    text = " ".join(board.inner_text().split())
    for words in (
        "first 30 of 32 entries",
        "12 of 32 rows",
        "smallest gap",
        "12.5% 87.1% (#1) 0.00002 yes 2",
        # It scores 76.25%.
        "76.3% 2",
    ):
        assert words in text
    with page.expect_download() as download:
        board.get_by_role("button", name="Download CSV").click()
    with download.value.path().open(encoding="utf-8-sig", newline="") as stream:
        rows = list(csv.DictReader(stream))
    assert len(rows) == 32 and page.locator("img").count() == 0
    wanted = {"model": HOSTILE, "rank": "2", "pass_all": "0.75", "pass_any": "0.775", "n_flaky": "1"}
    assert wanted.items() <= rows[1].items()
    assert (rows[2]["cost"], rows[2]["on_frontier"]) == ("", "")


def test_the_chart_draws_the_frontier_and_counts_the_entries_without_a_cost(show):
    page = show()
    costs = section(page, "Score against cost")
    is_fitted = "box => box.firstChild.getAttribute('width') == box.clientWidth"
    page.wait_for_function(f"() => [...document.querySelectorAll('div.chart')].every({is_fitted})")
    chart = costs.get_by_role("img", name="Score against Cost")
    assert [chart.locator(kind).count() for kind in (".is-frontier", ".is-behind")] == [2, 29]
    assert "compare: 1 of 32 entries" in costs.inner_text()
    assert [each.split(": ")[0] for each in costs.locator("li").all_inner_texts()] == [HOSTILE, "entry ff"]
    assert all(tick.endswith("%") for tick in chart.locator(".tick[text-anchor=end]").all_text_contents())
    chart.focus()
    page.keyboard.press("End")
    assert "Cost 20.000, on the frontier" in page.get_by_role("tooltip").inner_text()


def test_a_leaderboard_older_than_the_scores_is_not_shown(show, documents):
    board = section(show(documents[1]), "Leaderboard")
    assert board.locator("th").all_inner_texts() == ["Entry", "Score"]
    assert board.locator("td").first.inner_text() == "newcomer" and "bq-assets run" in board.inner_text()


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 390)])
def test_it_fits_and_axe_finds_nothing_serious(show, scheme, width):
    axe, page = pytest.importorskip("axe_playwright_python.sync_playwright").Axe(), show()
    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size({"width": width, "height": 900})
    found = axe.run(page, options={"resultTypes": ["violations"], "preload": False}).response["violations"]
    assert [each["id"] for each in found if each["impact"] in ("serious", "critical")] == []
    assert page.evaluate("document.documentElement.scrollWidth") <= width
