"""What a command tells, the page tells too."""

import csv
import json

import numpy as np
import pytest

from bq_assets.features.registry import FEATURES, open_reader
from bq_assets.features.report.document import report_document
from bq_assets.features.report.sections import agreement, comparison, families, items
from bq_assets.report.page import render_page
from bq_assets_tests.cli.in_process import call
from bq_assets_tests.team import Team, results

LONG_NAMES = [f"greenhouse/fern-chat-{size}b-instruct-preview" for size in (1, 2, 3)]
MODELS = [f"{family}-{size}b" for family in ("fern", "moss", "reed", "sage") for size in range(1, 6)]
# Every run comes before the browser, since Dagster cannot close its event loop while Playwright's is running.
pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("lab")]


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """Results with and without answers, repeated trials, 18 leaderboards with two twins, and two training runs."""
    team, rng = Team(tmp_path_factory.mktemp("lab")), np.random.default_rng(0)
    team.write("bq-assets.toml", "[metrics]\nresamples = 0\n")
    team.write(
        "benchmarks.csv", "benchmark,items,higher_is_better\nboard0,500,\nboard17,80,false\nlessons,1000,\n"
    )
    skill, code, quiz = np.linspace(0.2, 0.8, len(MODELS)), [], []
    for model, chance in zip(MODELS, skill, strict=True):
        for repeat in (0, 1):
            code += results(model, [0, *(rng.random(39) < chance).astype(int)], "code", repeat=repeat)
        for row in results(model, [0, *(rng.random(39) < chance).astype(int)], "quiz"):
            quiz.append(
                row | {"answer": "secret-key" if row["score"] else "secret-slip", "target": "secret-key"}
            )
    team.drop("code.csv", code)
    # One model lacks an item, and another ran under its own setup.
    quiz = [row for row in quiz if (row["model"], row["item"]) != ("moss-4b", "q7")]
    team.drop("quiz.csv", [row | {"setup": "<i>5-shot" if row["model"] == "sage-5b" else ""} for row in quiz])
    boards = 100 * skill[:, None] + rng.normal(0, 5, (len(MODELS), 18))
    boards[:, 1], boards[:, 17] = boards[:, 0] - 1, 100 - boards[:, 17]
    named = [{f"board{i}": score for i, score in enumerate(row.round(2))} for row in boards]
    team.drop("boards.csv", [{"model": model, **row} for model, row in zip(MODELS, named, strict=True)])
    team.drop(
        "runs.csv",
        [
            {"model": f"{run}@step{step}000", "benchmark": "lessons", "score": 0.1 + pace * step}
            for run, pace in (("slow", 0.02), ("fast", 0.05))
            for step in range(1, 11)
        ],
    )
    team.run()
    return team


@pytest.fixture(scope="module")
def lone(tmp_path_factory):
    """One benchmark, and three models whose names differ only in the middle."""
    team = Team(tmp_path_factory.mktemp("lone"))
    solved = zip(LONG_NAMES, (10, 11, 40), strict=True)
    team.drop("quiz.csv", [row for name, n in solved for row in results(name, [1] * n + [0] * (50 - n))])
    team.run()
    return team


@pytest.fixture
def path(lab):
    return lab.root / "warehouse/report.html"


def printed(lab, *arguments):
    return json.loads(call(*arguments, "--format", "json", "--data", lab.root).out)


def plain(text):
    return " ".join(text.replace("`", "").split())


def rebuilt(lab, tmp_path):
    with open_reader(lab.root) as reader:
        (tmp_path / "report.html").write_text(
            render_page(report_document(reader, FEATURES)), encoding="utf-8"
        )
    return tmp_path / "report.html"


def test_a_benchmarks_page_has_the_lines_of_explain(lab, path, open_report):
    topics = {"agreement", "capability", "stability", "selection", "sensitivity", "items", "training"}
    seen = set()
    for name in ("code", "lessons"):
        page = open_report(path, f"#benchmark/{name}")
        page.get_by_text("What the thresholds alone say").click()
        page.get_by_text("its status is").wait_for()
        text = plain(page.inner_text("main"))
        for line in (line for line in printed(lab, "explain", name, "--all") if line["topic"] in topics):
            assert plain(line["text"]) in text
            seen.add(line["topic"])
    assert seen == topics


def test_on_a_phone_the_suite_gives_the_words_of_agree_and_each_agreement(lab, path, open_report):
    page, screen = open_report(path, "#suite", is_phone=True), plain(call("agree", "--data", lab.root).out)
    redundant, smallest = page.locator("section").first.locator("li").all_inner_texts()
    assert "board0 ≈ board1" in redundant and smallest.startswith("Smallest suite")
    assert redundant in screen and smallest in screen
    cells = page.locator("td[data-key=agreement]")
    assert cells.all_inner_texts() == [f"{row['agreement']:.2f}" for row in printed(lab, "agree")[:20]]
    assert page.locator("td").evaluate_all(
        "cells => cells.every(td => td.getBoundingClientRect().right < 390)"
    )
    assert "Left out, since no pair with them has a τ: lessons." in page.inner_text("main")


def test_on_a_phone_a_benchmark_that_is_off_the_capability_scale_keeps_its_reason(path, open_report):
    page = open_report(path, "#models", is_phone=True)
    page.get_by_role("button", name="Show all").last.click()
    assert page.locator("small.reason").last.is_visible()


def test_items_are_listed_where_no_answers_are_stored_and_no_answer_is_given_away(lab, path, open_report):
    page = open_report(path, "#benchmark/code")
    unsolved = page.get_by_role("table", name="strongest models fail")
    assert unsolved.locator("tbody tr").first.inner_text().split("\t") == [
        "q0",
        "never solved",
        "Solved by none of 20 models.",
    ]
    flaky = printed(lab, "items", "code", "--flaky")
    shown = page.get_by_role("table", name="Flaky items").locator("td[data-key=item]").all_inner_texts()
    assert shown == [row["item"] for row in flaky[:10]]
    assert any("secret" in row["evidence"] for row in printed(lab, "items", "quiz"))
    assert "secret" not in path.read_text(encoding="utf-8")


def test_two_models_get_the_numbers_verdicts_and_notes_of_compare(lab, path, open_report):
    page, notes = open_report(path, "#models"), []
    for a, b in (("moss-4b", "moss-2b"), ("moss-2b", "moss-4b"), ("fern-1b", "sage-5b")):
        page.get_by_label("Model A").select_option(label=a)
        page.get_by_label("Model B").select_option(label=b)
        with page.expect_download() as download:
            page.get_by_role("button", name="Download CSV: Two models").click()
        lines = download.value.path().read_text("utf-8-sig").splitlines(keepends=True)
        shown = {row["benchmark"]: row for row in csv.DictReader(lines)}
        tested = {row["benchmark"]: row for row in printed(lab, "compare", a, b) if row["low"] is not None}
        assert tested.keys() == {"code", "quiz", "board0", "board17"}
        assert tested.keys() == {name for name in shown if shown[name]["low"]}
        for name, row in tested.items():
            for column in ("score_a", "score_b", "difference", "low", "high", "detectable_gap", "n_items"):
                assert float(shown[name][column]) == pytest.approx(row[column], abs=1e-5)
            assert shown[name]["verdict"].endswith("better") == row["significant"]
            for note in (row["notes"] or "").splitlines():
                assert note in shown[name]["notes"] + shown[name]["caution"]
                notes.append(note)
        assert page.get_by_role("status").inner_text() in plain(call("compare", a, b, "--data", lab.root).out)
    assert "Scored on the 39 items that both have, of 40." in notes
    assert "Lower is better in its files" in shown["board17"]["notes"]
    assert "none named for fern-1b and <i>5-shot for sage-5b" in page.inner_text("table")


def test_a_lone_benchmark_gets_the_verdict_of_compare_in_words(lone, open_report):
    page = open_report(lone.root / "warehouse/report.html", "#models")
    for a, b, outcome in ((0, 1, "neither is clearly"), (0, 2, "B is"), (2, 1, "A is")):
        page.get_by_label("Model A").select_option(label=LONG_NAMES[a])
        page.get_by_label("Model B").select_option(label=LONG_NAMES[b])
        said = f"On the one benchmark tested, {outcome} better."
        assert page.get_by_role("status").inner_text() == said
        assert said in call("compare", LONG_NAMES[a], LONG_NAMES[b], "--data", lone.root).out


def test_on_a_phone_long_names_keep_the_word_that_tells_them_apart(lone, open_report):
    page = open_report(lone.root / "warehouse/report.html", "#benchmark/quiz", is_phone=True)
    names = page.locator("section", has=page.get_by_role("heading", name="Leaderboard")).locator("text.name")
    names.first.wait_for()
    assert [name.partition("-")[0] for name in names.all_text_contents()] == ["…3b", "…2b", "…1b"]


def test_the_pairs_with_most_inversions_are_those_of_explain(lab, path, open_report):
    said = [
        line["text"] for line in printed(lab, "explain", "quiz", "--all") if line["topic"] == "inversions"
    ]
    assert " over " in said[-1] and said[-1] in open_report(path, "#benchmark/quiz").inner_text("main")


def test_training_has_its_verdicts_and_curves_in_percent(path, open_report):
    page = open_report(path, "#training")
    assert page.inner_text("h1") == "Usable during training: 1 of 1 benchmark judged"
    page.wait_for_function("document.querySelector('.chart svg').width.baseVal.value != 560")
    chart = page.get_by_role("img", name="lessons during training")
    assert chart.locator("polyline").count() == 2 and "60%" in chart.locator(".tick").all_text_contents()
    chart.focus()
    assert page.get_by_role("tooltip").inner_text().endswith("fast@step10000\nStep 1,000: 15.0%")


def test_each_assumption_is_on_the_page_of_sources_and_on_its_benchmarks(lab, path, open_report):
    sources, own = (plain(open_report(path, at).inner_text("main")) for at in ("#drops", "#benchmark/board3"))
    rows = lab.query(
        "FROM assumptions WHERE benchmark = 'board3' OR (benchmark IS NULL AND path = 'boards.csv')"
    )
    assert rows and "What was assumed" in sources
    assert all(plain(f"{row['assumed']}, since {row['why']}") in own for row in rows)


def test_whatever_is_cut_is_counted(lab, open_report, tmp_path, monkeypatch):
    monkeypatch.setattr(agreement, "MOST_IN_MATRIX", 5)
    monkeypatch.setattr(agreement, "MOST_PEERS", 18)
    monkeypatch.setattr(items, "MOST_EACH", 10)
    monkeypatch.setattr(comparison, "MOST_PAIRS", 10)
    monkeypatch.setattr(families, "MOST_BENCHMARKS", 0)
    path = rebuilt(lab, tmp_path)
    assert "the 5 benchmarks that agree least, of 21" in open_report(path, "#suite").inner_text("main")
    assert "too large for the page to hold the tests" in open_report(path, "#models").inner_text("main")
    page = open_report(path, "#benchmark/code")
    assert "the 8 least and the 8 most alike, of 19 peers" in page.inner_text("main")
    assert "no room for the pairs of models" in page.inner_text("main")
    assert "the first 10 of 39 items" in page.inner_text("main")
    page.get_by_text("18 peers as a table").click()
    page.get_by_text("the least and the most alike of 19").wait_for()


@pytest.mark.parametrize(("scheme", "is_phone"), [("dark", False), ("light", True)])
def test_the_pages_fit_and_axe_finds_nothing_serious(path, open_report, scheme, is_phone):
    axe = pytest.importorskip("axe_playwright_python.sync_playwright").Axe()
    for fragment in ("#training", "#suite", "#benchmark/code"):
        page = open_report(path, fragment, is_phone=is_phone)
        page.emulate_media(color_scheme=scheme)
        found = axe.run(page, options={"resultTypes": ["violations"], "preload": False}).response[
            "violations"
        ]
        assert [
            (v["id"], v["nodes"][0]["html"]) for v in found if v["impact"] in ("serious", "critical")
        ] == []
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), fragment
