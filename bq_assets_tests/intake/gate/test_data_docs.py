import pytest

from bq_assets_tests.cli.in_process import call
from bq_assets_tests.intake.gate.suites import NO_DEBUG, expect, suite
from bq_assets_tests.team import ladder, results

MARKUP = "<img src=x> $a ![b](x) {{7*7}}"


@pytest.mark.slow
def test_the_pages_give_each_verdict_as_text_and_load_nothing(team, tmp_path, browser, caplog):
    team.drop("good.csv", ladder())
    team.drop("bad.csv", results("oak", [7, MARKUP]))
    team.drop(f"{MARKUP}.csv", results(f"debug {MARKUP}", [1, 0]))
    distinct = {"column": "model", "value_set": [MARKUP]}
    team.write(
        "expectations/team.json",
        suite(
            NO_DEBUG | {"description": MARKUP},
            *(
                expect(f"column_distinct_values_to_{kind}_set", "warning", **distinct)
                for kind in ("be_in", "contain", "equal")
            ),
        ),
    )
    done = call("drops", "docs", tmp_path / "site", "--data", team.root)
    assert (done.status, caplog.text) == (0, "")
    assert not (team.root / "warehouse").exists()

    page, outside = browser.new_page(), []
    page.route(lambda url: not url.startswith("file:"), lambda route: (outside.append(route), route.abort()))
    page.goto((tmp_path / "site/index.html").as_uri())
    assert [row.split("\t")[:3] for row in page.locator("tr").all_inner_texts()[1:4]] == [
        [f"{MARKUP}.csv", "expectations/team.json", "rejects it"],
        ["bad.csv", "bq_assets_gate", "rejects it"],
        ["good.csv", "expectations/team.json", "warns"],
    ]
    texts = []
    for link in page.eval_on_selector_all("a", "links => links.map(link => link.href)"):
        page.goto(link)
        assert page.locator("img[src=x]").count() == 0
        texts.append(page.inner_text("body"))
    assert "debug ‹img src=x> $a ![b](x) {{7*7}}" in texts[2]
    assert "Data asset: bad.csv" in texts[3]
    assert "1 unexpected values found. 50% of 2 total rows." in texts[3]
    assert outside == []


def test_a_site_replaces_only_an_earlier_site(team, tmp_path):
    def docs(folder):
        return call("drops", "docs", folder, "--data", team.root)

    drop = team.drop("a.csv", ladder())
    assert "holds other files" in docs(team.root).err
    assert "has another use" in docs(team.root / "drops/site").err
    assert docs(tmp_path / "site").status == 0
    assert len(list(tmp_path.glob("site/validations/**/*.html"))) == 1
    drop.unlink()
    assert docs(tmp_path / "site").status == 0
    assert list(tmp_path.glob("site/validations/**/*.html")) == []
