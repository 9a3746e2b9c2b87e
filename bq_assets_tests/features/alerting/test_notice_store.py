import json
import shutil

import pytest

from bq_assets.alerts.message import fields
from bq_assets.features.alerting import announcements
from bq_assets.features.alerting.notice_store import read_notices
from bq_assets.warehouse.opening import open_warehouse
from bq_assets_tests.features.alerting.monitor import GOOD, LOW


def test_a_notice_has_its_facts_and_a_signal_refuses_a_cohort(listened):
    team = listened
    rule = '[[alerts.rule]]\nmetric = "headroom"\nbelow = '
    team.settings(f'report_url = "https://example.com/r"\n{rule}0.1\n{rule}0.9\ncohort = "recent"')
    team.write("benchmarks.csv", "benchmark,domain,owner\nquiz,maths,Bo\n")
    team.put(quiz=LOW)
    line = team.night()[-1]
    assert any("alerts.rule.1.cohort: headroom cannot be watched" in each for each in team.notes.warnings)
    with open_warehouse(team.root / "warehouse") as db:
        [found] = json.loads(json.dumps(fields(read_notices(db))))
    assert found.pop("id").startswith(team.query("FROM alerts")[0]["id"]) and line.endswith(" Owner: Bo")
    assert found == {
        "kind": "baseline",
        "benchmark": "quiz",
        "domain": "maths",
        "owner": "Bo",
        "metric": "ds",
        "cohort": "all",
        "value": pytest.approx(0.163, abs=0.001),
        "threshold": 0.2,
        "recommendation": team.query("FROM recommendations")[0]["recommendation"],
        "run_url": f"http://127.0.0.1:3000/runs/{team.now.isoformat()}",
        "report_url": "https://example.com/r",
        "text": line,
    }


@pytest.mark.slow
def test_notices_are_read_once_and_deleted_only_once_the_outbox_has_them(listened, monkeypatch, tmp_path):
    team, given, deliver = listened, [], announcements.deliver

    def kinds():
        return [row["kind"] for row in team.query("FROM internal.notices WHERE benchmark IS NOT NULL")]

    def counting(directory, notices, *rest, **more):
        given.append([each.kind for each in notices if each.benchmark])
        return deliver(directory, notices, *rest, **more)

    monkeypatch.setattr(announcements, "deliver", counting)
    team.put(quiz=GOOD, lasting=LOW)
    team.night()
    backup = shutil.copy(team.root / "warehouse/warehouse.duckdb", tmp_path / "backup")
    for scores in (LOW, GOOD):
        team.put(quiz=scores)
        team.step(days=40)
    team.night(40)
    assert kinds() == ["baseline", "degraded", "recovered"]
    assert team.night() == [] and kinds() == ["baseline", "recovered"]
    shutil.copy(backup, team.root / "warehouse/warehouse.duckdb")
    announcements.announce(team.project)
    assert given == [["baseline"], ["degraded", "recovered"], [], []]
