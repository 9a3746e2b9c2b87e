"""Apprise's real plugins, with their requests caught before they leave the process."""

import email
import email.policy
import json
import re
from datetime import UTC, datetime
from unittest import mock

import pytest

from bq_assets.alerts.destinations import Destination
from bq_assets.alerts.records import Notice
from bq_assets.alerts.transport import send

NAME = "<!channel> @everyone <at>all</at> [go](x) <b>&"
SERVICES = {
    "slack": ("slack://T1/B2/token", 3000, lambda sent: sent["attachments"][0]["text"]),
    "discord": (f"discord://{'1' * 24}/{'t' * 64}", 2000, lambda sent: sent["content"]),
    "teams": (
        "workflows://127.0.0.1/flow/signature",
        1000,
        lambda sent: sent["attachments"][0]["content"]["body"][-1]["text"],
    ),
}


def digest(texts):
    return [Notice(text, "d1", datetime.now(UTC), "degraded", text, text) for text in texts]


def posted(service, texts):
    url, _, text_of = SERVICES[service]
    answer = mock.Mock(status_code=200, content=b"ok", text="ok", headers={})
    with mock.patch("requests.sessions.Session.request", return_value=answer) as request:
        assert send(Destination("key", "label", url), digest(texts)) is None
    request.assert_called_once()
    return text_of(json.loads(request.call_args.kwargs["data"]))


@pytest.mark.parametrize("service", SERVICES)
def test_names_page_nobody(service):
    text = posted(service, [NAME])
    assert "everyone" in text
    assert not any(live in text for live in ("<!channel>", "@everyone", "<at>", "<b>"))
    assert service == "slack" or "[go](x)" not in text


@pytest.mark.parametrize("service", SERVICES)
def test_a_long_digest_is_cut_by_whole_lines_to_fit(service):
    text = posted(service, [f"{number} {NAME} end" for number in range(300)])
    assert len(text) <= SERVICES[service][1]
    shown = text.count(" end\n")
    assert shown > 1 and shown == text.count("everyone")
    assert shown + int(re.search(r"(\d+) more", text)[1]) == 300
    assert text.endswith("Message d1")


def test_email_carries_names_as_plain_text():
    with mock.patch("smtplib.SMTP") as smtp:
        smtp.return_value.sendmail.return_value = {}
        url = "mailto://127.0.0.1:2525?from=a@example.org&to=b@example.org"
        assert send(Destination("key", "label", url), digest([NAME])) is None
    mail = email.message_from_string(
        smtp.return_value.sendmail.call_args.args[2], policy=email.policy.default
    )
    assert mail.get_content_type() == "text/plain"
    assert NAME in mail.get_content()
