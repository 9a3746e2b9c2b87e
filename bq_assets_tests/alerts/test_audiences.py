"""Who hears what: routes, silences and the commands for them."""

import json
import time
from datetime import UTC, datetime

import pytest

from bq_assets.alerts import delivery
from bq_assets.alerts.episodes import advance
from bq_assets.alerts.message import notices_for
from bq_assets.alerts.outbox import open_outbox
from bq_assets.alerts.records import Observation
from bq_assets.alerts.silences import Silence, add_silence
from bq_assets.config.settings import AlertSettings, Route
from bq_assets_tests.cli.in_process import call
from bq_assets_tests.team import ladder


@pytest.fixture
def run(tmp_path):
    episodes, notices = {}, []

    def run(settings, values):
        now = datetime.now(UTC)
        seen = [
            Observation(name, name[0], metric, "all", value, None, None, 0.2)
            for (name, metric), value in values.items()
        ]
        changes = advance(list(episodes.values()), seen, now)
        episodes.update({change.episode.id: change.episode for change in changes})
        notices.extend(notices_for(changes, str(len(notices)), now, links={"run_url": "the-link"}))
        report = delivery.deliver(tmp_path, notices, settings, episodes=list(episodes.values()))
        assert report.undelivered == []

    return run


def alerts(team, *words):
    return call("alerts", *words, "--data", team.root)


def subjects(webhook):
    return [[line.split(":")[0] for line in each["message"].splitlines()[:-2]] for each in webhook.messages]


@pytest.mark.parametrize("scope", [{"benchmarks": ["q*"]}, {"benchmarks": ["quiz[1]"]}, {"domains": ["q"]}])
def test_a_route_hears_only_of_its_own(run, hook, other, scope):
    routes = [Route(urls=[other.url, hook.url], **scope)]
    settings = AlertSettings(urls=[hook.url], route=routes)
    run(settings, {("sums", "ds"): 0.1})
    values = {("sums", "ds"): 0.0, ("quiz[1]", "ds"): 0.1}
    run(settings, values)
    run(AlertSettings(urls=[hook.url, other.url]), values)
    assert subjects(hook) == [["sums"], ["quiz[1]", "sums"]]
    assert subjects(other) == [["quiz[1]"]]
    assert other.messages[0]["title"] == "bq-assets: 1 benchmark degraded"
    assert "Run: the-link" in other.messages[0]["message"]


@pytest.mark.parametrize(("last", "n_sent"), [(0.11, 1), (0.9, 0)])
def test_what_outlasts_its_silence_is_told_once(run, hook, tmp_path, monkeypatch, last, n_sent):
    settings, now = AlertSettings(urls=[hook.url]), time.time()
    with open_outbox(tmp_path) as outbox:
        add_silence(outbox, Silence("quiz", "ds", now + 100), now)
    for value in (0.18, 0.12, last):
        run(settings, {("quiz", "ds"): value, ("quiz", "cad"): 0.1})
    [message] = hook.messages
    assert "CAD" in message["message"] and "DS" not in message["message"]
    assert "DS is 0.18" in (tmp_path / "alerts.log").read_text()
    monkeypatch.setattr(delivery, "time", lambda: now + 101)
    for _ in range(2):
        run(settings, {("quiz", "ds"): last, ("quiz", "cad"): 0.1})
    assert ["now stands at 0.11" in each["message"] for each in hook.messages[1:]] == [True] * n_sent
    # Nobody has heard of the breach from which it fell.
    assert all(
        each["message"].startswith("quiz: an alert opened during a silence. DS fell further")
        for each in hook.messages[1:]
    )


def test_the_silence_command(team):
    team.drop("a.csv", ladder())
    team.write("bq-assets.toml", "[thresholds]\nds = 9\n[metrics]\nresamples = 0")
    team.run()
    [name] = team.quality()
    wrong = alerts(team, "silence", f"{name}x")
    assert wrong.status == 2 and f"Did you mean '{name}'" in wrong.err
    assert alerts(team, "silence", name, "--until", "2001-01-01").status == 2
    assert alerts(team, "silence", name, "--until", "2999-01-01", "--reason", "known").status == 0
    listed = alerts(team, "list", "--format", "json")
    assert json.loads(listed.out)[0]["silenced_until"].startswith("2999-01-01T23:59")
    assert "known" in listed.err
    assert [alerts(team, "silence", name, "--clear").status for _ in range(2)] == [0, 2]


def test_the_test_command(team, hook, other):
    assert alerts(team, "test").status == 2
    team.write("benchmarks.csv", "benchmark,domain\nquiz,maths\n")
    route = f'[[alerts.route]]\nurls = ["{other.url}"]\ndomains = ["code"]'
    team.write("bq-assets.toml", f'[alerts]\nurls = ["{hook.url}"]\n{route}')
    other.status = 500
    assert [row["status"] for row in json.loads(alerts(team, "test", "quiz", "--format", "json").out)] == [
        "sent"
    ]
    done = alerts(team, "test")
    assert done.status == 3 and "HTTP 500" in done.out and "127.0.0.1" not in done.out
    assert (len(hook.messages), other.requests) == (2, 1)
