"""The review queue in the page, and the reviews.csv that it saves."""

import csv
import shutil
from dataclasses import replace
from datetime import date

import pytest

from bq_assets.features.registry import FEATURES, open_reader
from bq_assets.features.report.document import report_document, write_report
from bq_assets.features.report.sections import queues
from bq_assets.intake.catalog.records.reviews_file import read_reviews
from bq_assets.report.page import render_page
from bq_assets_tests.team import Team

HOSTILE = "</script><img src=x onerror=alert(1)>"
# The keys of the first six change together. Each of the others changes in a drop of its own.
BATCH, SINGLES = [f"q{i}" for i in range(6)], ["=1+1", 'a,"b";é', HOSTILE]
ITEMS = [*BATCH, *SINGLES, *(f"sound{i}" for i in range(30))]
# Every run comes before the browser, since Dagster cannot close its event loop while Playwright's is running.
pytestmark = pytest.mark.usefixtures("measured")


def answered(changed):
    """Four models, of which the larger answer A more often. The key is A, but B for the changed items."""
    rows = []
    for size in range(1, 5):
        for place, item in enumerate(ITEMS):
            answer, key = "A" if place < 10 * size else "CDE"[size - 1], "B" if item in changed else "A"
            texts = {"answer": answer, "target": key, "question": f"Private words on {item}\nA or B?"}
            rows.append(
                {"model": f"fern-{size}b", "benchmark": "quiz", "item": item, "score": int(answer == key)}
                | texts
            )
    return rows


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    team = Team(tmp_path_factory.mktemp("measured"))
    team.write("bq-assets.toml", "[metrics]\nresamples = 0\n")
    team.write("reviews.csv", "benchmark,item,decision,reason\nquiz,sound0,drop,Private reason\n")
    for month, changed in enumerate([[], *([*BATCH, *SINGLES[:n]] for n in range(4))], 1):
        team.drop(f"2025-0{month}-01/quiz.csv", answered(changed))
    team.run()
    return team


@pytest.fixture
def own(measured, tmp_path):
    return Team(shutil.copytree(measured.root, tmp_path / "data"))


def report_of(team, name="report.html"):
    with open_reader(team.root) as reader:
        write_report(reader, FEATURES, team.root / name, reviewing=team.project)
    return team.root / name


def decide(page, item, option, *, answer=None, why=""):
    page.get_by_role("table", name="The queue").get_by_role("button", name=item, exact=True).click()
    form = page.locator(".suspect")
    form.get_by_label(option).check()
    for label, text in {"The right answer": answer, "Why": why, "Who": "Zoë"}.items():
        if text:
            form.get_by_label(label).fill(text)
    form.get_by_role("button", name="Record").click()


def save(page, team):
    with page.expect_download() as download:
        page.get_by_role("button", name="Save reviews.csv").click()
    assert download.value.suggested_filename == "reviews.csv"
    download.value.save_as(team.root / "reviews.csv")
    return [replace(row, line=0) for row in read_reviews(team.root)]


def test_the_nightly_page_lists_the_queue_without_questions_answers_or_reviews(measured, open_report):
    path = measured.root / "warehouse/report.html"
    text = path.read_text(encoding="utf-8")
    assert "Private" not in text and '"A"' not in text and '"B"' not in text
    page = open_report(path)
    page.get_by_role("link", name="9 items to review").click()
    assert "bq-assets report --questions" in page.inner_text(".review")
    stored = measured.query("SELECT item FROM internal.review_queue ORDER BY rank")
    assert page.get_by_role("table", name="The queue").locator("td[data-key=item]").all_inner_texts() == [
        row["item"] for row in stored
    ]
    assert page.locator(".review form").count() == 0

    # The largest model had 30 of 39 right, and the dropped item was one of them.
    rows = page.get_by_role("table", name="before and after").locator("tbody tr").all_inner_texts()
    assert rows[0].split() == ["fern-4b", "76.9%", "76.3%", "1", "1"]


def test_an_empty_queue_is_not_called_sound_where_no_search_was_made(measured, open_report, tmp_path):
    with open_reader(measured.root) as reader:
        document = report_document(reader, FEATURES)
    details = document["details"]["quiz"]
    assert details["queue"]["is_searched"]
    details["queue"] |= {"n_items": 0, "items": [], "is_searched": False}
    (path := tmp_path / "report.html").write_text(render_page(document), encoding="utf-8")
    assert "does not show that the items are sound" in open_report(path, "#review/quiz").inner_text(".review")


def test_the_saved_file_keeps_the_old_rows_and_reads_back_as_it_was_chosen(own, open_report):
    old = (
        "Our reviews\r\nNotes;Item;Benchmark;Decision;new_target;reason;date\r\n"
        '"two\r\nlines";sound0;quiz;drop;-; =cmd();31.01.2025\r\n=2+2;x;other;rekey;-3;café;\r\n'
    )
    (own.root / "reviews.csv").write_bytes(old.encode("cp1252"))
    before = [*read_reviews(own.root)]
    page = open_report(report_of(own), "#review/quiz")
    decide(page, SINGLES[0], "as suggested", why='@see "p. 3"; too, 中')
    decide(page, SINGLES[1], "Drop", why="'=quoted")
    decide(page, HOSTILE, "that I type", answer="NA")
    assert f"Private words on {HOSTILE}" in page.inner_text(".question") and not page.locator("img").count()
    assert "none of the answers" in page.locator(".suspect [role=alert]").inner_text()
    page.keyboard.press("Enter")
    page.reload()

    rows = save(page, own)
    assert rows[:2] == before
    assert {row.item: (row.decision, row.new_target, row.by, row.reason) for row in rows[2:]} == {
        SINGLES[0]: ("rekey", "A", "Zoë", '@see "p. 3"; too, 中'),
        SINGLES[1]: ("drop", None, "Zoë", "'=quoted"),
        HOSTILE: ("rekey", "NA", "Zoë", None),
    }
    marks = {row["item"]: row["fingerprint"] for row in own.query("FROM internal.review_queue")}
    assert all(row.fingerprint == marks[row.item] and row.date > date(2025, 6, 1) for row in rows[2:])
    content = (own.root / "reviews.csv").read_bytes().decode()
    cells = [*csv.reader(content.splitlines(keepends=True), delimiter=";")]
    assert [row[0] for row in cells[:4]] == ["\ufeffOur reviews", "Notes", "two\r\nlines", "'=2+2"]
    assert {cell for row in cells for cell in row if cell.strip().startswith(tuple("=+-@"))} == {"-", "-3"}


def test_choices_reach_a_later_report_once_and_no_other_directory(own, measured, open_report, tmp_path):
    first = report_of(own, "first.html")
    page = open_report(first, "#review/quiz")
    decide(page, "q0", "Drop")
    other = Team(shutil.copytree(measured.root, tmp_path / "other"))
    assert "no choice yet" in open_report(report_of(other), "#review/quiz").inner_text(".saving")

    with (own.root / "reviews.csv").open("a") as stream:
        stream.write("quiz,q1,keep,Added since\n")
    later = open_report(report_of(own), "#review/quiz")
    assert "8 items wait" in later.inner_text(".review")
    page.reload()
    assert page.get_by_role("button", name="Save reviews.csv").is_disabled()
    assert [row.item for row in save(later, own)] == ["sound0", "q1", "q0"]

    report_of(own)
    later.reload()
    later.get_by_label("Use the old keys").check()
    later.get_by_role("button", name="Record for 4 items").click()
    assert [row.item for row in save(later, own)] == ["sound0", "q1", "q0", *BATCH[2:]]


def test_the_keyboard_decides_one_item_and_holding_enter_decides_no_more(own, open_report):
    page = open_report(report_of(own), "#review/quiz")
    page.locator(".suspect h3").focus()
    for key in ["Tab", "Tab", "ArrowDown", "Tab", "Tab", "Tab", "Z", *["Enter"] * 4]:
        page.keyboard.press(key)
    assert page.locator(":focus").inner_text().startswith("2 of 9")
    page.get_by_role("button", name="Record and go on").click()
    assert "1 choice on quiz: 1 dropped" in page.inner_text(".saving")
    page.get_by_role("button", name="Previous").click()
    page.get_by_role("button", name="Take back", exact=True).click()
    assert "no choice yet" in page.inner_text(".saving")


def test_a_queue_that_does_not_fit_is_cut_by_rank_and_says_so(own, open_report, monkeypatch):
    monkeypatch.setattr(queues, "QUEUE_BYTES", 2000)
    with open_reader(own.root) as reader:
        queue = report_document(reader, FEATURES, reviewing=own.project)["details"]["quiz"]["queue"]
    ranks = [row["rank"] for row in queue["items"]]
    assert 0 < len(ranks) < 9 and ranks == [*range(1, len(ranks) + 1)]
    text = open_report(report_of(own), "#review/quiz").inner_text(".review")
    assert f"the first {len(ranks)} of these 9 items" in text and "Record for 6 items" in text


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 360)])
@pytest.mark.slow
def test_the_queue_fits_and_axe_finds_nothing(own, open_report, scheme, width):
    axe = pytest.importorskip("axe_playwright_python.sync_playwright").Axe()
    page = open_report(report_of(own), "#review/quiz")
    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size({"width": width, "height": 900})
    decide(page, "q0", "Drop")
    found = axe.run(page, ".review", {"resultTypes": ["violations"], "preload": False}).response["violations"]
    assert [(each["id"], each["nodes"][0]["html"]) for each in found] == []
    assert page.evaluate("document.documentElement.scrollWidth") <= width
