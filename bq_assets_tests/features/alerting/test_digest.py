import json
from datetime import UTC, datetime, timedelta

import pytest

from bq_assets_tests.cli.in_process import call
from bq_assets_tests.features.alerting.monitor import FLAT, GOOD, LOW
from bq_assets_tests.webhook import Webhook


@pytest.mark.slow
def test_the_weekly_digest_comes_once_with_the_first_run_on_or_after_its_day(listened):
    team, digests = listened, {}
    with Webhook() as routed:
        team.settings(f'digest = "monday"\n[[alerts.route]]\nurls = ["{routed.url}"]\nbenchmarks = ["sums"]')
        team.put(quiz=LOW, sums=GOOD)
        # Sunday, Monday twice, the next week's Wednesday, and the Monday after it.
        for run, days in enumerate((1, 1, 0, 9, 5)):
            team.put(sums=LOW if run == 3 else GOOD)
            if run == 3:
                team.write("decisions.csv", "benchmark,decision,by,date\nquiz,retire,Ana,2025-03-12\n")
            lines = team.night(days)
            for title in (each for each in team.titles if each.startswith("bq-assets digest")):
                assert digests.setdefault(run, (title, lines))[1] is lines
    assert list(digests) == [1, 3, 4]
    assert digests[1][0] == "bq-assets digest: 1 change seen, 1 problem open"
    changed = {
        run: [line for line in lines if line.startswith("Changed")] for run, (_, lines) in digests.items()
    }
    assert changed[3] == [
        "Changed: quiz: Retired by Ana on 2025-03-12.",
        "Changed: sums, 2025-03-12: an alert opened, as DS was below 0.2.",
    ]
    # The decision bears the day of the last digest, and is not told again.
    assert changed[4] == ["Changed: sums, 2025-03-17: the alert on DS was resolved, at 0.49."]
    assert sum("digest" in each["title"] for each in routed.messages) == 2
    assert not any("quiz" in each["message"] for each in routed.messages)


@pytest.mark.slow
def test_a_digest_gives_changes_in_order_under_todays_name_and_no_value_that_is_lost(listened):
    team = listened
    team.now = datetime.now(UTC) - timedelta(days=5)
    team.put(quiz=LOW)
    team.step()
    team.put(quiz=FLAT)
    team.step()
    team.put(quiz=(-60, -20, -35))
    team.write("benchmarks.csv", "benchmark,aliases\nexam,quiz\n")
    team.step()
    rows = json.loads(call("alerts", "digest", "--format", "json", "--data", team.root).out)
    assert [row["kind"] for row in rows] == ["opened", "worse", "uncomputable", "alert"]
    assert {row["recommendation"] for row in rows} == {"keep"}
    assert all(row["benchmark"] == "exam" and row["text"].startswith("exam") for row in rows)
    assert rows[-1]["value"] is None and rows[-1]["text"].endswith("It can no longer be computed.")


def test_an_expired_acceptance_is_to_be_cleared_if_nothing_is_open(listened):
    team = listened
    team.put(quiz=LOW, sums=GOOD)
    team.write("decisions.csv", "benchmark,decision,until\nquiz,accept,2020-01-31\nsums,accept,2020-01-31\n")
    team.step()
    call("alerts", "silence", "sums", "--reason", "under review", "--data", team.root)
    rows = json.loads(call("alerts", "digest", "--format", "json", "--data", team.root).out)
    weak, sound, silence = (row["text"] for row in rows if row["section"] == "due")
    assert weak.endswith(
        "To decide anew, run `bq-assets decide quiz accept --by NAME --reason TEXT --until DATE`."
    )
    assert sound.endswith("To remove the decision, run `bq-assets decide sums --clear`.")
    assert silence.endswith(": under review.")


def test_the_command_says_what_is_due_changed_and_open(listened):
    team = listened
    team.now = datetime.now(UTC) - timedelta(days=4)
    team.write("benchmarks.csv", "benchmark,owner\nquiz,Bo\n")
    team.put(quiz=LOW, sums=GOOD)
    team.write(
        "decisions.csv", f"benchmark,decision,by,until\nsums,retire,Ana,{team.now.date() + timedelta(9)}\n"
    )
    team.night()

    def digest(*words):
        return call("alerts", "digest", *words, "--data", team.root)

    def rows(*words):
        found = json.loads(digest("--format", "json", *words).out)
        return [(row["section"], row["kind"], row["benchmark"], row["owner"]) for row in found]

    call("alerts", "silence", "quiz", "--for", "2d", "--data", team.root)
    due = [("due", "silence", "quiz", "Bo"), ("due", "decision", "sums", None)]
    assert rows() == [*due, ("changed", "opened", "quiz", "Bo"), ("open", "alert", "quiz", "Bo")]
    assert rows("--since", "1d") == [*due, ("open", "alert", "quiz", "Bo")]
    assert digest("--since", "soon").status == 2 and len(team.hook.messages) == 1
    assert digest("--send").status == 0
    [sent] = team.hook.messages[1:]
    assert sent["title"] == "bq-assets digest: 2 reviews due, 1 change seen, 1 problem open"
    assert "a threshold of 0.2. It is silenced. Owner: Bo\nReport: file:" in sent["message"]
    team.hook.status = 500
    assert digest("--send").status == 3
