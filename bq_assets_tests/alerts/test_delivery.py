import logging
import subprocess
import sys
import threading
import time
from datetime import UTC, datetime, timedelta

import pytest
from filelock import FileLock

from bq_assets.alerts import delivery, transport
from bq_assets.alerts.destinations import destinations
from bq_assets.alerts.records import Notice
from bq_assets.config.settings import AlertSettings


def notice(text, days_old=0):
    return Notice(text, f"id-{text}", datetime.now(UTC) - timedelta(days_old), "degraded", text, "quiz")


def heard(webhook):
    return [message["message"].splitlines()[0] for message in webhook.messages]


@pytest.fixture
def deliver(tmp_path):
    """Each letter of `texts` is one digest."""

    def call(texts, *urls, patient=False):
        notices = [notice(text) if isinstance(text, str) else text for text in texts]
        return delivery.deliver(tmp_path, notices, AlertSettings(urls=urls), patient=patient)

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


def test_a_hanging_destination_is_left_behind(deliver, hook, other, monkeypatch):
    lasting = set(threading.enumerate())
    deliver("a", hook.url, other.url)
    hanging, real_send = set(), transport.send

    def send(destination, digest):
        if destination.url == hook.url:
            hanging.add(threading.current_thread())
        return real_send(destination, digest)

    def join(thread, timeout):
        """Time runs out for the thread that hangs and for no other, however busy the machine is."""
        assert timeout <= delivery._SENDING_SECONDS
        while thread.is_alive() and thread not in hanging:
            time.sleep(0.01)

    monkeypatch.setattr(transport, "send", send)
    monkeypatch.setattr(transport, "_READ_SECONDS", 600)
    monkeypatch.setattr(threading.Thread, "join", join)
    hook.answering.clear()
    [reason] = deliver("ab", hook.url, other.url).undelivered
    assert "did not answer" in reason and heard(other) == ["a", "b"]
    # Any other kind of thread would keep `run` from exiting.
    assert {thread for thread in threading.enumerate() if not thread.daemon} <= lasting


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
    with FileLock(tmp_path / "outbox.lock"):
        assert deliver("a", hook.url, patient=True).sent == 0
    deliver("", hook.url)
    assert heard(hook) == ["a"]


def test_no_secret_is_shown_or_stored(deliver, hook, tmp_path, caplog, capfd):
    caplog.set_level(logging.DEBUG)
    hook.status = 500
    urls = (f"{hook.url}/s3cret?key=s3cret", "nosuch://s3cret", "s3cret", "json:///s3cret")
    report = deliver("a", *urls)
    assert len(report.undelivered) == 4
    shown = repr((report, destinations(AlertSettings(urls=urls)), caplog.text, capfd.readouterr()))
    assert "s3cret" not in shown
    assert not any(b"s3cret" in path.read_bytes() for path in tmp_path.iterdir())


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
    for sender in senders:
        sender.stdout.readline()
    for sender in senders:
        sender.stdin.close()
    counts = []
    for sender in senders:
        with sender:
            counts.append([int(word) for word in sender.stdout.read().split()])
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
