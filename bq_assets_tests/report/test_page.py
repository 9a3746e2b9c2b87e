import csv
import re
from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest
from typer.testing import CliRunner

from bq_assets.cli import app
from bq_assets.errors import InputError
from bq_assets.features.recommendation.rule import RECOMMENDATIONS
from bq_assets_tests.team import Team, ladder, results

HOSTILE = "</script><img src=x onerror=alert(1)>"
FLAT = (9, 9, 10, 10, 10)
STEEP = (1, 3, 5, 7, 9)
BROKEN = "fern-1b,quiz,q1,banana\nfern-1b,quiz,q2,cherry\n,quiz,q3,1\nfern-1b,quiz,q4,damson\n"
# Every run comes before the browser, since Dagster cannot close its event loop while Playwright's is running.
pytestmark = pytest.mark.usefixtures("suite", "empty")


@pytest.fixture(scope="module")
def suite(tmp_path_factory):
    """Two nights: on the second, a benchmark is added, quiz saturates and a file is rejected."""
    team = Team(tmp_path_factory.mktemp("suite"))
    for number, name in enumerate(["quiz", HOSTILE, "__proto__", "@sum"]):
        rows = ladder(name, STEEP, question="private words") + results("=1+1", [1] * 10, name)
        if name == "@sum":
            team.run(now=datetime.now(UTC) - timedelta(days=1))
        team.drop(f"2025-01-01/{number}.csv", rows)
    team.drop("2025-02-01/quiz.csv", ladder("quiz", FLAT))
    team.write("drops/broken.csv", f"model,benchmark,item,score\n{BROKEN}")
    team.run()
    return team


@pytest.fixture(scope="module")
def empty(tmp_path_factory):
    team = Team(tmp_path_factory.mktemp("empty"))
    team.run()
    return team


@pytest.fixture
def path(suite):
    return suite.root / "warehouse" / "report.html"


def names(page):
    return page.locator("tbody td:first-child a").all_text_contents()


def downloaded(page, caption):
    with page.expect_download() as download:
        page.get_by_role("button", name=f"Download CSV: {caption}").click()
    with download.value.path().open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))


def unquoted(text):
    """The page sets a command as code, without its backticks."""
    return text.replace("`", "")


def test_the_first_screen_gives_the_stored_recommendations_with_the_most_urgent_first(
    open_report, path, suite
):
    page, stored = open_report(path), {row["benchmark"]: row for row in suite.query("FROM recommendations")}
    labels = [stored[name]["recommendation"] for name in names(page)]
    assert len(labels) == 4 and labels == sorted(labels, key=RECOMMENDATIONS.index)
    counted = re.findall(r"(\d+) (?:to )?([a-z ]+)", page.inner_text("h1"))
    assert [(words.replace(" ", "_"), int(n)) for n, words in counted] == list(Counter(labels).items())
    for name, text in zip(names(page), page.locator("tbody tr").all_inner_texts(), strict=True):
        label = stored[name].pop("recommendation").replace("_", " ")
        assert all(unquoted(words) in text for words in (label, *stored[name].values()))
        # Its status would be a second label.
        assert suite.quality()[name]["status"] not in page.inner_text("main")
    assert page.locator(".verdicts a").all_inner_texts() == names(page)
    assert "1 file is rejected" in page.inner_text("main") and "banana" in page.inner_text(".entries")


def test_a_benchmarks_page_gives_its_recommendation_then_each_finding_once(open_report, path, suite):
    [stored] = suite.query("FROM recommendations WHERE benchmark = 'quiz'")
    page = open_report(path, "#benchmark/quiz")
    [badge], lead = page.locator(".badge").all_inner_texts(), page.locator("section").first.inner_text()
    assert badge.endswith(stored["recommendation"]) and unquoted(stored["next_step"]) in lead
    texts = {
        stored["reason"],
        *(row["text"] for row in suite.query("FROM findings WHERE benchmark = 'quiz'")),
    }
    assert {lead.count(unquoted(text)) for text in texts} == {1}
    assert "DS fell from" in page.locator("section", has=page.locator(".tiles")).inner_text()


def test_sort_search_follow_a_link_and_come_back(open_report, path):
    page = open_report(path)
    page.get_by_role("button", name="DS", exact=True).press("Enter")
    assert names(page)[0] == "quiz"
    page.keyboard.press("Enter")
    assert names(page)[-1] == "quiz"
    page.get_by_role("searchbox").fill("PROTO")
    assert names(page) == ["__proto__"]
    page.locator("tbody").get_by_role("link").click()
    page.locator("h1", has_text="__proto__").wait_for()
    page.go_back()
    page.get_by_role("searchbox", name="All benchmarks").wait_for()
    assert names(page) == ["__proto__"]


def test_the_week_leads_with_the_changed_recommendation_then_the_move_then_the_alert(
    open_report, path, suite
):
    [new] = suite.query("FROM recommendations WHERE benchmark = '@sum'")
    first, second, *rest = open_report(path).locator(".changes li").all_text_contents()
    assert first == f"@sum: it is new, and the recommendation is {new['recommendation']}."
    assert second.startswith("quiz: ") and "fell from" in second
    assert any("an alert opened, as DS was below 0.2" in text for text in rest)


@pytest.mark.parametrize("fragment", ["#overview", "#drops"])
def test_on_a_phone_every_fault_of_a_rejected_file_is_in_view(open_report, path, suite, fragment):
    page = open_report(path, fragment, is_phone=True)
    [drop] = suite.query("FROM drops WHERE status = 'rejected'")
    faults = drop["reason"].splitlines()
    assert len(faults) > 2
    for fault in faults:
        box = page.locator("section:not(.glance *) p", has_text=unquoted(fault).strip()).first.bounding_box()
        assert box["x"] > 0 and box["x"] + box["width"] < 390


def test_back_returns_to_the_same_place_and_sort_on_a_benchmarks_page(open_report, path):
    page = open_report(path, "#benchmark/quiz")
    page.get_by_role("table", name="Leaderboard").get_by_role("button", name="Entry").click()
    entries = page.locator(".standings td[data-key=model]").all_inner_texts()
    page.get_by_text("peers as a table").click()
    link = page.get_by_role("table", name="Peers").get_by_role("link", name="@sum")
    link.focus()
    top = page.evaluate("scrollY")
    page.keyboard.press("Enter")
    page.locator("h1", has_text="@sum").wait_for()
    assert top > 0 == page.evaluate("scrollY")
    page.go_back()
    link.wait_for()
    assert page.evaluate("[scrollY, document.activeElement.textContent]") == [top, "@sum"]
    assert page.locator(".standings td[data-key=model]").all_inner_texts() == entries == sorted(entries)


def test_a_first_tap_names_a_dot_and_only_a_second_leaves_the_page(open_report, path):
    page = open_report(path, is_phone=True)
    chart = page.get_by_role("img", name="CAD against DS")
    page.wait_for_function(
        "[...document.querySelectorAll('div.chart > svg')].every(svg => svg.width.baseVal.value < 390)"
    )
    chart.tap(position={"x": 45, "y": 30})
    assert page.get_by_role("tooltip").inner_text().startswith("quiz: ") and "#" not in page.url
    chart.tap(position={"x": 45, "y": 30})
    page.locator("h1", has_text="quiz").wait_for()


def test_a_download_is_named_for_its_benchmark_and_has_the_tables_column_names(open_report, path, suite):
    page = open_report(path, "#benchmark/quiz")
    page.get_by_text("peers as a table").click()
    for caption, name, table in (("Peers", "peers", "agreement_pairs"), ("Alerts", "alerts", "alerts")):
        with page.expect_download() as download:
            page.get_by_role("button", name=f"Download CSV: {caption}").click()
        assert download.value.suggested_filename == f"quiz-{name}.csv"
        header, first, *_ = csv.reader(download.value.path().read_text("utf-8-sig").splitlines())
        assert first[0] == "quiz" and {*header} <= suite.query(f"FROM {table}")[0].keys()


def test_a_chart_has_a_tooltip(open_report, path, suite):
    page = open_report(path)
    page.get_by_role("img", name="CAD against DS").hover(position={"x": 45, "y": 30})
    assert f"DS {suite.quality()['quiz']['ds']:.2f}" in page.get_by_role("tooltip").inner_text()


def test_names_stay_text_on_the_page_and_in_csv(open_report, path, suite):
    page = open_report(path)
    rows = {row["benchmark"]: row for row in downloaded(page, "All benchmarks")}
    assert set(rows) == {"quiz", HOSTILE, "__proto__", "'@sum"}
    assert rows["quiz"]["reason"].lstrip("'") in {
        row["reason"] for row in suite.query("FROM recommendations")
    }
    assert (
        page.evaluate("BQ.el('p', {}, BQ.prose('a`b`c: `run d`e`.')).innerHTML")
        == "a`b`c: <code>run d`e</code>."
    )
    assert float(rows["quiz"]["ds"]) == suite.quality()["quiz"]["ds"]
    page.locator("tbody").get_by_role("link", name=HOSTILE).click()
    page.locator("h1", has_text=HOSTILE).wait_for()
    assert "=1+1" in page.text_content("main")
    assert page.locator("img").count() == 0

    page.get_by_role("link", name="Models", exact=True).click()
    page.get_by_text("As a table").click()
    abilities = {row["model"]: row["ability"] for row in downloaded(page, "Models' abilities")}
    assert float(abilities["fern-1b"]) < 0 < float(abilities["'=1+1"])


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 390)])
@pytest.mark.slow
def test_every_page_fits_and_axe_finds_nothing_serious(open_report, path, scheme, width):
    axe = pytest.importorskip("axe_playwright_python.sync_playwright").Axe()
    for fragment in ("#overview", "#benchmark/quiz", "#suite", "#models", "#drops"):
        page = open_report(path, fragment)
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size({"width": width, "height": 900})
        # axe would otherwise fetch style sheets, which the page's policy forbids.
        found = axe.run(page, options={"resultTypes": ["violations"], "preload": False}).response[
            "violations"
        ]
        serious = [(v["id"], v["nodes"][0]["html"]) for v in found if v["impact"] in ("serious", "critical")]
        assert serious == [], fragment
        assert page.evaluate("document.documentElement.scrollWidth") <= width, fragment


def test_a_link_to_a_benchmark_that_is_gone_says_so(open_report, path):
    assert "no benchmark" in open_report(path, "#benchmark/%E0gone").inner_text("h1")


def test_an_empty_warehouse_gives_a_page(open_report, empty, tmp_path):
    out = tmp_path / "out.html"
    done = CliRunner().invoke(app, ["report", "--data", str(empty.root), "--out", str(out)])
    assert done.stdout.strip() == str(out)
    assert "No benchmark" in open_report(out).inner_text("h1")
    assert "No scale" in open_report(out, "#models").inner_text("main")


@pytest.mark.parametrize("out", ["missing/report.html", "warehouse/warehouse.duckdb"])
def test_a_bad_path_is_refused(suite, out):
    done = CliRunner().invoke(app, ["report", "--data", str(suite.root), "--out", str(suite.root / out)])
    assert isinstance(done.exception, InputError) and out in str(done.exception)


def test_the_nightly_report_holds_no_questions(path):
    assert "private words" not in path.read_text(encoding="utf-8")
