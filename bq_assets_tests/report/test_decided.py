import pytest

from bq_assets_tests.cli.in_process import call
from bq_assets_tests.features.alerting.monitor import Monitor
from bq_assets_tests.team import ladder

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.mark.slow
def test_the_page_sets_decided_benchmarks_apart_and_leads_with_those_to_review(tmp_path, open_report):
    team, path = Monitor(tmp_path), tmp_path / "report.html"
    team.drop("a.csv", [row for name in "abc" for row in ladder(name, (190, 194, 198), size=200)])
    team.write("benchmarks.csv", f"benchmark,owner\na,{MARKUP}\n")
    team.write(
        "decisions.csv",
        f"benchmark,decision,reason,until\na,retire,{MARKUP},\nb,accept,,2025-01-01\nd,accept\n",
    )
    team.step()
    call("report", "--out", path, "--data", tmp_path)
    page = open_report(path)
    assert page.inner_text("h1") == "2 to retire, 1 retired"
    review = page.inner_text("section:has(h2:text('Decisions to review'))")
    assert "expired after 2025-01-01" in review and "names 'd'" in review
    first, _, last = page.locator(".benchmarks tbody tr").all_inner_texts()
    assert "Next step" in first and "Next step" not in last
    for text in (last, open_report(path, "#benchmark/a").inner_text("article")):
        assert f"Owner: {MARKUP}" in text and f"Decision: Retired ({MARKUP})." in text
