"""The asset `report`: when the page is written, and what a fault in it costs."""

import json
import re
from datetime import UTC, date, datetime

import pytest

from bq_assets.features.report import document
from bq_assets_tests.cli.in_process import call
from bq_assets_tests.team import ladder


@pytest.mark.slow
def test_the_report_is_rewritten_only_after_a_change(team):
    path, now = team.root / "warehouse" / "report.html", datetime.now(UTC)
    team.drop("a.csv", ladder())
    team.run(now=now)
    written = path.stat().st_ino
    team.run(now=now)
    assert path.stat().st_ino == written
    team.drop("b.csv", ladder("fresh-quiz"))
    team.run(now=now)
    assert "fresh-quiz" in path.read_text(encoding="utf-8")


@pytest.mark.slow
def test_a_fault_in_the_report_costs_no_alert(team, monkeypatch):
    monkeypatch.setattr(
        document, "report_document", lambda reader, *_, **__: reader.db.execute("SELECT error('no')")
    )
    team.drop("a.csv", ladder(solved=(9, 9, 10, 10, 10)))
    done = call("run", "--data", team.root)
    assert (done.status, "was not updated" in done.err) == (3, True)
    log = (team.root / "warehouse/alerts.log").read_text()
    assert "quiz: DS is" in log and "was not updated" in log
    assert team.query("SELECT metric, state FROM alerts") == [{"metric": "ds", "state": "open"}]


@pytest.mark.slow
def test_each_command_that_changes_the_tables_refreshes_the_report_and_its_published_copy(team):
    def shown():
        page = (team.root / "warehouse/report.html").read_text("utf-8")
        assert page == (team.root / "site/report.html").read_text("utf-8")
        return json.loads(re.search(r'id="data">(.*?)</script>', page)[1])

    def after(*words):
        done = call(*words, "--data", team.root)
        assert done.status == 0 and "Warning" not in done.err, done.err
        return shown()

    team.write("bq-assets.toml", '[metrics]\nresamples = 0\n[report]\npublish_to = "site"\n')
    team.drop("2025-01-01/a.csv", ladder())
    team.drop("2025-02-01/b.csv", ladder("other"))
    team.run()
    assert not shown()["week"]["is_behind"]
    [row] = after("drops", "withdraw", "2025-02-01/b.csv")["quality"]
    assert shown()["week"]["is_behind"]
    assert (row["benchmark"], bool(row.get("recommendation"))) == ("quiz", True)
    assert after("decide", "quiz", "retire")["quality"][0]["decision"] == "retired"
    assert after("decide", "quiz", "--clear")["quality"][0]["decision"] is None
    team.run(as_of=date(2025, 3, 1))
    assert shown()["details"]["quiz"]["history"]["days"][0] == "2025-03-01"
    assert after("history", "--replay", "evaluated")["details"]["quiz"]["history"]["days"][0] == "2025-01-01"
