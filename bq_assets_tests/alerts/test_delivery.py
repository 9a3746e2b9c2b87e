import logging
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
from filelock import FileLock

from bq_assets.alerts import delivery, sender
from bq_assets.alerts.destinations import destinations
from bq_assets.alerts.records import Notice
from bq_assets.config.settings import AlertSettings, Route
from bq_assets_tests.alerts.mailbox import Mailbox

DAY = 86_400
DISCORD = f"discord://{'1' * 24}/{'t' * 64}"


def notice(text, days_old=0):
    return Notice(text, f"id-{text}", datetime.now(UTC) - timedelta(days_old), "degraded", text, "quiz")


def heard(webhook):
    """The first line of news in each message."""
    bodies = (message["message"].splitlines() for message in webhook.messages)
    return [next(line for line in lines if not line.startswith("Delayed: ")) for lines in bodies]


def lock_of(directory, url):
    [destination] = destinations(AlertSettings(urls=(url,)))
    return FileLock(directory / "outbox.locks" / destination.id, timeout=120)


@pytest.fixture
def deliver(tmp_path):
    """Each letter of `texts` is one digest."""

    def call(texts, *urls, **options):
        notices = [notice(text) if isinstance(text, str) else text for text in texts]
        return delivery.deliver(tmp_path, notices, AlertSettings(urls=urls), **options)

    return call


@pytest.fixture
def wait(monkeypatch):
    clock = [time.time()]
    monkeypatch.setattr(delivery, "time", lambda: clock[0])
    return lambda seconds: clock.__setitem__(0, clock[0] + seconds)


def test_a_digest_is_logged_and_sent_once(deliver, hook, tmp_path):
    text = "bq-assets: 1 benchmark degraded\na\nMessage id-a"
    assert deliver("aa", hook.url) == delivery.DeliveryReport([text], 1, [])
    assert deliver("a", hook.url) == delivery.DeliveryReport([], 0, [])
    assert heard(hook) == ["a"]
    assert (tmp_path / "alerts.log").read_text().count(text) == 1


@pytest.mark.parametrize(("status", "options"), [(429, ""), (500, ""), (500, "?optional=yes")])
def test_refused_messages_wait_in_order_and_block_no_other(deliver, hook, other, status, options):
    hook.status = status
    [reason] = deliver("ab", hook.url + options, other.url).undelivered
    assert reason == f"2 messages waiting for alerts.urls entry 1 (json): the service answered HTTP {status}"
    assert (hook.requests, heard(other)) == (1, ["a", "b"])
    hook.status = 200
    assert deliver("c", hook.url + options, other.url).undelivered == []
    assert heard(hook) == heard(other) == ["a", "b", "c"]


def test_a_send_that_outlasts_the_budget_is_neither_repeated_nor_overtaken(deliver, hook, other, tmp_path):
    lasting = set(threading.enumerate())
    hook.answering.clear()
    assert "has not finished" in deliver("a", hook.url, other.url, budget=0.01).undelivered[0]
    while not (hook.requests and other.messages):
        time.sleep(0.01)
    with lock_of(tmp_path, other.url):
        pass
    [reason] = deliver("ab", hook.url, other.url, patient=True).undelivered
    assert reason.startswith("2 messages") and (hook.requests, heard(other)) == (1, ["a", "b"])
    # Any other kind of thread would keep `run` from exiting.
    assert {thread for thread in threading.enumerate() if not thread.daemon} <= lasting
    hook.answering.set()
    with lock_of(tmp_path, hook.url):
        assert heard(hook) == ["a"]
    assert deliver("ab", hook.url, other.url).undelivered == []
    assert heard(hook) == ["a", "b"]


def test_no_budget_only_stores(deliver, hook):
    assert (len(deliver("a", hook.url, budget=0).announced), hook.requests) == (1, 0)
    assert deliver("", hook.url).sent == 1


@pytest.mark.parametrize("asked", ["600", "600.5", "date"])
def test_a_long_retry_after_binds_every_caller_and_keeps_the_order(deliver, service, wait, tmp_path, asked):
    if asked == "date":
        asked = f"{datetime.now(UTC) + timedelta(seconds=600):%a, %d %b %Y %H:%M:%S} GMT"
    service.script = [(429, {"Retry-After": asked})]
    for patient in (False, True, False):
        assert "HTTP 429" in deliver("ab", DISCORD, patient=patient).undelivered[0]
        wait(100)
    assert service.requests == 1 and not delivery.has_waiting(tmp_path, AlertSettings(urls=(DISCORD,)))
    wait(301)
    assert deliver("ab", DISCORD, patient=True).sent == 2
    assert [message["content"][-1] for message in service.messages] == ["a", "b"]


@pytest.mark.parametrize(("asked", "n_answers", "n_sent"), [("3", 1, 2), ("3", 9, 0), ("soon", 1, 0)])
def test_a_short_retry_after_is_waited_for(deliver, hook, wait, pauses, asked, n_answers, n_sent):
    hook.script = [(503, {"Retry-After": asked})] * n_answers
    assert deliver("ab", hook.url).sent == n_sent
    assert set(pauses) == ({3} if asked == "3" else set()) and hook.requests <= 4


def test_a_burst_is_paced_across_calls(deliver, service, wait, pauses):
    for texts in ("ab", "abc"):
        deliver(texts, "slack://T1/B2/token")
    assert len(service.messages) == 3 and pauses == pytest.approx([1.2, 1.2], abs=0.01)


def mail_of(mailbox, name):
    return "".join(each["message"][0] for each in mailbox.messages if f"{name}@example.org" in each["to"])


@pytest.fixture
def mailbox():
    with Mailbox() as server:
        server.unknown = {"bad@example.org"}
        yield server


@pytest.mark.parametrize("joint", [",", "&cc=", "&bcc="])
def test_a_bad_recipient_holds_up_no_other_and_catches_up(deliver, mailbox, wait, joint):
    url = f"{mailbox.url}{joint}bad@example.org,c@example.org"
    for texts in ("ab", "ab", "abc"):
        [reason] = deliver(texts, url, patient=True).undelivered
    assert reason.startswith("3 messages") and "recipient 2 (ba…@example.org) does not take" in reason
    assert (mail_of(mailbox, "b"), mail_of(mailbox, "c"), mailbox.connections) == ("abc", "abc", 4)
    mailbox.unknown.clear()
    assert deliver("abc", url).undelivered == []
    assert [mail_of(mailbox, name) for name in ("b", "bad", "c")] == ["abc"] * 3


@pytest.mark.parametrize(("corrected", "received"), [("", ""), (",good@example.org", "ab")])
def test_correcting_a_recipient_repeats_nothing_for_the_others(deliver, mailbox, corrected, received):
    deliver("ab", f"{mailbox.url},bad@example.org")
    assert deliver("ab", mailbox.url + corrected).undelivered == []
    assert (mail_of(mailbox, "b"), mail_of(mailbox, "good")) == ("ab", received)


def test_a_bad_channel_holds_up_no_other(deliver, service, monkeypatch):
    monkeypatch.setattr("apprise.plugins.slack.NotifySlack.request_rate_per_sec", 0)
    for texts in ("ab", "abc"):
        service.script = [(404, {})]
        assert "recipient 1 does not" in deliver(texts, "slack://T1/B2/token/%23bad/%23good").undelivered[0]
    sent = [(each["channel"], each["attachments"][0]["text"][0]) for each in service.messages]
    assert sent == [("#good", text) for text in "abc"]


def test_a_bad_recipient_is_given_up_after_the_retention(deliver, mailbox, wait, tmp_path):
    url = f"{mailbox.url},bad@example.org"
    deliver("a", url, retention_days=7)
    wait(8 * DAY)
    assert deliver("a", url, retention_days=7).undelivered == []
    assert mail_of(mailbox, "b") == "a" and "Gave up on message id-a" in (tmp_path / "alerts.log").read_text()


def test_the_outbox_and_the_log_level_off_and_lose_nothing(deliver, hook, wait, tmp_path, monkeypatch):
    def n_rows():
        with closing(sqlite3.connect(tmp_path / "outbox.sqlite")) as db:
            tables = ("digests", "digests WHERE notices NOTNULL", "deliveries", "memory")
            return [db.execute(f"SELECT count(*) FROM {table}").fetchone()[0] for table in tables]

    monkeypatch.setattr(sender, "_LOG_BYTES", 200)
    sizes, given = [], []
    deliver([notice("first")], "a wrong URL")
    for step in range(20):
        # The outage lasts longer than the retention.
        hook.status = 500 if 2 <= step <= 4 else 200
        given.append(notice(str(step), -20 * step))
        deliver(given[-1:], hook.url, retention_days=30)
        sizes.append(n_rows())
        wait(20 * DAY)
    assert sizes[12] == sizes[-1] and sizes[-1][:3] == [5, 2, 2]
    # What is pruned is not taken for news, and a long quiet does not stop later news.
    wait(200 * DAY)
    deliver("", hook.url, retention_days=30)
    assert deliver([*given, notice("last", -600)], hook.url).sent == 1
    assert heard(hook) == ["first", *map(str, range(20)), "last"]
    assert [path.stat().st_size < 400 for path in tmp_path.glob("alerts.log*")] == [True, True]
    wait(-600 * DAY + 60)
    assert deliver([notice("after the clock was set back")], hook.url).sent == 1


def test_an_idle_call_writes_nothing(deliver, hook, wait, tmp_path):
    deliver("a", hook.url, retention_days=30)
    before = {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")}
    wait(30)
    assert deliver("a", hook.url, patient=True, retention_days=30) == delivery.DeliveryReport([], 0, [])
    assert {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")} == before


def test_variables_are_filled_in_wherever_a_url_is_given(monkeypatch):
    monkeypatch.setenv("HOOK", "token")
    monkeypatch.setenv("BQ_ASSETS_ALERT_URLS", "json://b/${HOOK}")
    route = Route(urls=("https://c/?key=${HOOK}",), domains=("code",))
    found = destinations(AlertSettings(urls=("json://a/${HOOK}",), route=(route,)))
    assert [each.url for each in found] == ["json://a/token", "json://b/token", "https://c/?key=token"]


def test_a_patient_caller_backs_off(deliver, hook, wait):
    hook.status = 500
    requests = []
    for seconds in (0, 29, 2, 59, 2, 119):
        wait(seconds)
        assert deliver("a", hook.url, patient=True).undelivered
        requests.append(hook.requests)
    assert requests == [1, 1, 2, 2, 3, 3]
    hook.status = 200
    assert deliver("a", hook.url).sent == 1


def test_a_later_destination_gets_no_delivered_history(deliver, hook, other):
    assert deliver("a").undelivered == []
    deliver("ab", hook.url)
    deliver("abc", hook.url, other.url)
    assert (heard(hook), heard(other)) == (["b", "c"], ["c"])


@pytest.mark.parametrize("wrong", ["not a url", "nosuch://x", "${HOOK}"])
def test_a_corrected_url_gets_what_was_waiting_and_the_next_newcomer_does_not(deliver, hook, other, wrong):
    assert len(deliver("a", wrong, other.url).undelivered) == 1
    assert deliver("a", "still wrong", other.url).undelivered
    assert deliver("a", hook.url, other.url).undelivered == []
    deliver("a", hook.url, other.url, hook.url + "/new")
    assert heard(hook) == heard(other) == ["a"]


def test_two_environments_each_serve_their_own(deliver, hook, other):
    deliver("", other.url)
    hook.status = 500
    deliver("a", hook.url)
    assert deliver("a", other.url).undelivered == []
    hook.status = 200
    deliver("ab", other.url)
    deliver("ab", hook.url)
    assert heard(hook) == heard(other) == ["a", "b"]


def test_a_variable_that_only_the_other_process_has(deliver, hook, monkeypatch):
    assert "HOOK is not set" in deliver("a", "${HOOK}").undelivered[0]
    monkeypatch.setenv("HOOK", hook.url)
    deliver("ab", "${HOOK}")
    monkeypatch.delenv("HOOK")
    assert deliver("ab", "${HOOK}").undelivered == []
    assert heard(hook) == ["a", "b"]


def test_a_url_named_twice_is_one_destination(hook, other, monkeypatch):
    monkeypatch.setenv("HOOK", hook.url)
    monkeypatch.setenv("BQ_ASSETS_ALERT_URLS", f" {hook.url}  {other.url}")
    assert [each.url for each in destinations(AlertSettings(urls=("${HOOK}",)))] == [hook.url, other.url]


@pytest.mark.parametrize("lose", [lambda path: path.unlink(), lambda path: path.write_text("ruined" * 999)])
def test_a_lost_outbox_resends_no_history(deliver, hook, tmp_path, lose):
    deliver("")
    lose(tmp_path / "outbox.sqlite")
    for _ in range(2):
        deliver([notice("old", 90), notice("new", 1)], hook.url)
    assert [text for text in heard(hook) if "outbox was damaged" not in text] == ["new"]


def test_a_message_waits_for_as_long_as_it_takes(deliver, hook, wait):
    hook.status = 500
    deliver("a", hook.url)
    wait(90 * 86_400)
    hook.status = 200
    deliver("ab", hook.url)
    assert heard(hook) == ["a", "b"]


def test_a_notice_given_once_survives_a_busy_lock(deliver, hook, tmp_path):
    with lock_of(tmp_path, hook.url):
        assert deliver("a", hook.url, patient=True).sent == 0
    deliver("", hook.url)
    assert heard(hook) == ["a"]


def test_no_secret_is_shown_or_stored(deliver, hook, tmp_path, caplog, capfd, monkeypatch):
    monkeypatch.setenv("HOOK", f"{hook.url}/s3cret")
    caplog.set_level(logging.DEBUG)
    hook.status = 500
    urls = (
        f"{hook.url}/s3cret?key=s3cret",
        "nosuch://s3cret",
        "s3cret",
        "json:///s3cret",
        f"http://u:s3cret@127.0.0.1:{hook.port}/s3cret",
        "${HOOK}",
        "http://h:s3cret/",
    )
    report = deliver("a", *urls)
    assert len(report.undelivered) == 7
    shown = repr((report, destinations(AlertSettings(urls=urls)), caplog.text, capfd.readouterr()))
    assert "s3cret" not in shown
    assert not any(b"s3cret" in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())


SENDER = """
import sys
from datetime import UTC, datetime
from pathlib import Path
from bq_assets.alerts.delivery import deliver
from bq_assets.alerts.message import failed_run_notice
from bq_assets.config.settings import AlertSettings
notices = [failed_run_notice(str(run), "", datetime.now(UTC)) for run in range(10)]
print(flush=True)
sys.stdin.read()
report = deliver(Path(sys.argv[1]), notices, AlertSettings(urls=(sys.argv[2],)))
print(len(report.announced), report.sent, len(report.undelivered), int("apprise" in sys.modules))
"""


def test_two_processes_never_both_send_and_the_idle_one_loads_no_apprise(hook, tmp_path):
    command = [sys.executable, "-c", SENDER, str(tmp_path), hook.url]
    senders = [subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) for _ in range(2)]
    for process in senders:
        process.stdout.readline()
    for process in senders:
        process.stdin.close()
    counts = []
    for process in senders:
        with process:
            counts.append([int(word) for word in process.stdout.read().split()])
    assert [first + second for first, second in zip(*counts, strict=True)] == [10, 10, 0, 1]
    assert [line.split()[1] for line in heard(hook)] == [str(run) for run in range(10)]


def test_what_waits_can_be_asked_without_sending(deliver, hook, other, tmp_path, wait):
    settings = AlertSettings(urls=(hook.url,))
    assert (delivery.has_waiting(tmp_path, settings), delivery.backlog(tmp_path, settings)) == (False, [])
    assert not list(tmp_path.iterdir())
    hook.status = 500
    deliver([notice("a", 2), notice("b")], hook.url)
    # Another process may not know the destination.
    for asked_with in (settings, AlertSettings()):
        [waiting] = delivery.backlog(tmp_path, asked_with)
        assert (waiting.destination, waiting.messages) == ("alerts.urls entry 1 (json)", 2)
        assert waiting.age(datetime.now(UTC)).days == 2
    assert not delivery.has_waiting(tmp_path, settings)
    wait(31)
    assert delivery.has_waiting(tmp_path, settings)
    assert delivery.has_waiting(tmp_path, AlertSettings(urls=(other.url,)))
    assert (hook.requests, other.requests) == (1, 0)
