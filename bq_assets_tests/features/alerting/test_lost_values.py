"""A metric that was known and can no longer be computed is news."""

from bq_assets.alerts.outbox import open_outbox
from bq_assets.alerts.records import Notice
from bq_assets.alerts.silences import Silence, add_silence, withhold
from bq_assets.features.operations import withdraw
from bq_assets.features.registry import open_reader
from bq_assets.features.report.sections.open_alerts import other_alerts
from bq_assets_tests.features.alerting.monitor import FLAT, GOOD, LOW, Monitor


def test_a_lost_metric_is_told_once_with_its_reason_and_so_is_its_return(tmp_path):
    team = Monitor(tmp_path)
    team.put(healthy=GOOD[:2], alerted=LOW[:2], negative=GOOD, never=GOOD[:2])
    third = "model,benchmark,score\nc,healthy,0.8\nc,alerted,0.72\n"
    team.write("drops/third.csv", third)
    assert team.step() == [("alerted", "baseline")]

    withdraw(team.project, "third.csv")
    team.put(negative=(-60, -20, -35))
    lost = ["alerted", "healthy", "negative"]
    assert team.step() == [(name, "uncomputable") for name in lost]
    what, why, *_, advice = team.texts["healthy", "uncomputable"].split("\n")
    assert what == "healthy: DS can no longer be computed. It was 0.49."
    assert why == (
        "DS is null: it needs 3 models, and has 2. "
        "What changed on 2025-03-03: results in third.csv were withdrawn, so 1 model left: c."
    )
    assert "bq-assets explain healthy" in advice
    assert team.notes.alert_labels == dict.fromkeys(lost, "worse")
    assert team.episodes() == [("alerted", "open", 0.16)]
    with open_reader(team.root) as reader:
        lines = other_alerts(reader)
    assert lines["healthy"][0].startswith("DS can no longer be computed") and lines["never"] == []

    # Neither other scores nor another name make it news again.
    team.put(negative=(-70, -20, -35))
    team.write("benchmarks.csv", "benchmark,aliases\nsound,healthy\n")
    assert team.step() == [] and team.notes.alert_labels == {}

    team.write("drops/again.csv", third.replace("0.8", "0.9"))
    team.put(negative=FLAT)
    assert team.step() == [("alerted", "computable"), ("negative", "degraded"), ("sound", "computable")]
    assert team.texts["alerted", "computable"].endswith("It is 0.16, still below 0.2.")


def test_a_loss_by_an_edit_is_no_worsening_but_is_told_even_through_a_silence(tmp_path):
    team = Monitor(tmp_path)
    team.put(quiz=GOOD)
    team.step()
    team.write("models.csv", "model,include\nc,false\n")
    assert team.step() == [("quiz", "uncomputable")] and team.notes.alert_labels == {}
    notices = [Notice(**row | {"facts": {}}) for row in team.notices]
    with open_outbox(team.root / "warehouse") as outbox:
        add_silence(outbox, Silence("quiz", None, until=1), now=0)
        assert withhold(outbox, notices, [], now=0) == notices
