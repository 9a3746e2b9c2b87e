"""Real servers on loopback that fail in each way, and then recover."""

import smtplib
import threading
import time
from contextlib import contextmanager
from datetime import UTC, datetime

import pytest

from bq_assets.alerts import delivery, transport
from bq_assets.alerts.message import lone_notice
from bq_assets.config.settings import AlertSettings
from bq_assets_tests.alerts.mailbox import Mailbox
from bq_assets_tests.webhook import Webhook

NOTICES = [lone_notice("degraded", text, text, datetime.now(UTC)) for text in "abc"]
A, B, C = (f"Message {notice.digest_id}" for notice in NOTICES)


def ids(server):
    return [message["message"].strip().splitlines()[-1] for message in server.messages]


@pytest.fixture
def deliver(tmp_path):
    return lambda many, *servers: delivery.deliver(
        tmp_path, NOTICES[:many], AlertSettings(urls=[server.url for server in servers])
    )


@contextmanager
def down(server):
    listener = server._server
    listener.shutdown()
    listener.server_close()
    yield
    server._server = type(listener)(listener.server_address, listener.RequestHandlerClass)
    threading.Thread(target=server._server.serve_forever, args=[0.01], daemon=True).start()


@contextmanager
def answering(server, status):
    server.status = status
    yield
    server.status = 200


def test_a_message_that_waited_out_an_outage_says_since_when(deliver, hook, other, monkeypatch):
    start = datetime.now(UTC)
    monkeypatch.setattr(delivery, "time", start.timestamp)
    with answering(hook, 500):
        deliver(1, hook, other)
    monkeypatch.setattr(delivery, "time", lambda: start.timestamp() + 40 * 86_400)
    deliver(2, hook, other)
    (late, prompt), on_time = hook.messages, other.messages[0]
    assert late["message"] == f"Delayed: this has waited since {start:%Y-%m-%d %H:%M} UTC.\na\n{A}"
    assert late | {"message": f"a\n{A}"} == on_time
    assert prompt["message"] == f"b\n{B}"


@pytest.mark.parametrize(
    ("kind", "status"),
    [(Webhook, None), (Webhook, 429), (Webhook, 500), (Mailbox, None), (Mailbox, 421), (Mailbox, 451)],
)
def test_every_alert_arrives_once_and_in_order_after_an_outage(deliver, other, kind, status):
    with kind() as server:
        deliver(1, server, other)
        with answering(server, status) if status else down(server):
            for many in (2, 3, 3, 3, 3):
                assert len(deliver(many, server, other).undelivered) == 1
            assert (ids(server), ids(other)) == ([A], [A, B, C])
        for _ in range(2):
            assert deliver(3, server, other).undelivered == []
        assert ids(server) == ids(other) == [A, B, C]


@pytest.mark.parametrize("kind", [Webhook, Mailbox])
def test_only_a_send_that_was_cut_off_is_repeated_and_keeps_its_id(deliver, kind, monkeypatch):
    def send(client, data, real=smtplib.SMTP.send):
        """Only the answer to the mail itself times out, and none of those that lead up to it."""
        real(client, data)
        if data[-5:] == b"\r\n.\r\n":
            client.sock.settimeout(0.1)

    with kind() as server:
        server.answering.clear()
        with monkeypatch.context() as patch:
            if kind is Webhook:
                patch.setattr(transport, "_READ_SECONDS", 0.1)
            patch.setattr(smtplib.SMTP, "send", send)
            assert deliver(2, server).undelivered
        server.answering.set()
        deadline = time.monotonic() + 120
        while not server.messages and time.monotonic() < deadline:
            time.sleep(0.01)
        assert deliver(3, server).undelivered == []
        assert ids(server) == [A, A, B, C]


def test_a_wrong_token_loses_nothing(deliver, hook):
    with answering(hook, 403):
        for _ in range(5):
            assert deliver(2, hook).undelivered
    assert deliver(3, hook).undelivered == []
    assert [message["message"][0] for message in hook.messages] == ["a", "b", "c"]


@pytest.mark.parametrize(("disliked", "arrived"), [("a\nMessage", [A, B]), (A, [B])])
def test_a_digest_that_is_always_refused_stops_blocking(
    deliver, hook, tmp_path, monkeypatch, disliked, arrived
):
    real = transport.send

    def send(destination, digest, *rest):
        hook.status = 400 if disliked in delivery.message.body(digest) else 200
        return real(destination, digest, *rest)

    monkeypatch.setattr(transport, "send", send)
    assert [bool(deliver(2, hook).undelivered) for _ in range(4)] == [True, True, False, False]
    assert ids(hook) == arrived
    assert ("Gave up" in (tmp_path / "alerts.log").read_text()) == (A not in arrived)
