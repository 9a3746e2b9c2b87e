"""Apprise's real plugins, each pointed at a server on loopback."""

import json
import re
from dataclasses import replace
from datetime import UTC, datetime

import pytest
import requests

from bq_assets.alerts.destinations import destinations
from bq_assets.alerts.records import Notice
from bq_assets.alerts.transport import send
from bq_assets.config.settings import AlertSettings
from bq_assets_tests.alerts.mailbox import Mailbox

NAME = "<!channel> @everyone <at>all</at> [go](x) <b>& 数学"
MENTIONS = ["<!channel>", "@everyone", "<@U1>", "<at>all", '<at user_id="all">', "<at id=all>", "<users/all>"]
MENTIONS += ["@**all**", "@room", "(met)all(met)", "[toall]", "[To:1]"]
# The URL, the limit in bytes, and how the service spells a mention.
SERVICES = {
    "slack": ("slack://T1/B2/token", 3000, "<@U024BE7LH>"),
    "discord": (f"discord://{'1' * 24}/{'t' * 64}", 2000, "<@&80351110224678912>"),
    "teams": ("workflows://127.0.0.1/flow/signature", 28_000, "<at>ana_b@example.org</at>"),
    "feishu": ("feishu://abc123", 19_985, '<at user_id="ou_1">Ana</at>'),
    "lark": ("lark://abcd-1234", 20_000, '<at user_id="ou_1">Ana</at>'),
    "google chat": ("gchat://space/key/token", 4000, "<users/123>"),
    "mattermost": ("mmost://127.0.0.1/token", 4000, "@ana_b"),
}


def digest(texts, **more):
    return [Notice(text, "d1", datetime.now(UTC), "degraded", text, text, **more) for text in texts]


def sent_to(url, notices, **settings):
    [destination] = destinations(AlertSettings(urls=(url,), **settings))
    return send(destination, notices).reason


def strings(value):
    if isinstance(value, dict | list):
        return [
            text for each in (value.values() if isinstance(value, dict) else value) for text in strings(each)
        ]
    return [value] if isinstance(value, str) else []


def posted(service, url, notices, **settings):
    assert sent_to(url, notices, **settings) is None
    [payload] = service.messages
    [text] = [text for text in strings(payload) if "Message d1" in text]
    return text


@pytest.mark.parametrize("name", SERVICES)
@pytest.mark.parametrize("options", ["", "?format=markdown", "?format=text"])
def test_an_owner_is_paged_and_names_page_nobody(service, name, options):
    url, _, mention = SERVICES[name]
    notices = [*digest([" ".join([*MENTIONS, mention])], owner="Ana"), *digest(["b", "c"], owner="@everyone")]
    text = posted(service, url + options, notices, mentions={"ana": mention, "Bo": "@bo"})
    assert "everyone" in text and "@bo" not in text and text.count(mention) == 1
    assert [live for live in MENTIONS if live in text.replace(mention, "").replace("\\", "")] == []
    if name == "teams":
        [entity] = service.messages[0]["attachments"][0]["content"]["msteams"]["entities"]
        assert entity["text"] == mention


def test_the_weekly_digest_pages_for_what_is_due_and_not_for_what_is_merely_open(service):
    notices = [replace(digest([kind], owner=kind)[0], kind=kind) for kind in ("digest_due", "digest_open")]
    text = posted(
        service, SERVICES["slack"][0], notices, mentions={"digest_due": "<@U1>", "digest_open": "<@U2>"}
    )
    assert "<@U1>" in text and "<@U2>" not in text


@pytest.mark.parametrize(
    "kind", ["fix", "retire", "lost", "decision_worse", "decision_expired", "faulty_decisions"]
)
def test_news_that_needs_action_is_a_warning(hook, kind):
    assert sent_to(hook.url, [replace(digest(["a"])[0], kind=kind)]) is None
    assert hook.messages[0]["type"] == "warning" and "notice" not in hook.messages[0]["title"]


@pytest.mark.parametrize("name", ["discord", "teams"])
def test_names_make_no_links(service, name):
    assert "[go](x)" not in posted(service, SERVICES[name][0], digest([NAME]))


@pytest.mark.parametrize("name", ["slack", "discord", "teams"])
def test_a_long_digest_is_cut_by_whole_lines_to_fit(service, name):
    url, limit, mention = SERVICES[name]
    notices = [replace(each, owner=each.id) for each in digest([f"{n} {NAME} end" for n in range(300)])]
    text = posted(service, url, notices, mentions={each.id: f"{mention}{each.id[:2]}" for each in notices})
    size = int(service.last.headers["Content-Length"]) if name == "teams" else len(text)
    assert limit / 3 < size <= limit
    shown = len(re.findall(r"^\d+ .* end", text, re.MULTILINE))
    assert shown > 1 and shown + int(re.search(r"(\d+) more", text)[1]) == 300
    assert text.endswith("Message d1")


def test_email_carries_names_as_plain_text():
    with Mailbox() as mailbox:
        assert sent_to(mailbox.url, digest([NAME])) is None
    [mail] = mailbox.messages
    assert mail["type"] == "text/plain" and NAME in mail["message"]


@pytest.mark.parametrize(("scheme", "path"), [("json", "/hook"), ("http", "/a%2Fb/?format=x&sig=a%2Bb")])
def test_a_webhook_gets_fields_beside_the_released_keys(hook, scheme, path):
    notices = digest([NAME], owner="Ana", facts={"metric": "ds", "value": 0.1})
    assert sent_to(f"{scheme}://u:p%40@127.0.0.1:{hook.port}{path}", notices, mentions={"Ana": "@a"}) is None
    [payload] = hook.messages
    assert list(payload) == ["version", "title", "message", "attachments", "type", "id", "notices"]
    assert (
        payload["message"].startswith(NAME) and payload["id"] == hook.last.headers["Idempotency-Key"] == "d1"
    )
    expected = {"benchmark": NAME, "metric": "ds", "value": 0.1, "threshold": None, "mention": "@a"}
    assert expected.items() <= payload["notices"][0].items()
    assert (hook.last.path, hook.last.headers["Authorization"]) == (path, "Basic dTpwQA==")


def test_the_urls_own_keys_are_kept(hook):
    assert sent_to(f"{hook.url}?:id=mine&:message=text&:notices=", digest(["a"])) is None
    assert (hook.messages[0]["id"], hook.messages[0]["text"]) == ("mine", "a\nMessage d1")
    assert "notices" not in hook.messages[0]


def test_a_redirect_is_no_delivery(hook):
    hook.script = [(301, {"Location": "/new"})]
    assert sent_to(f"http://127.0.0.1:{hook.port}/", digest(["a"])) == "the service answered HTTP 301"


def test_the_requests_of_other_code_are_left_alone(hook):
    hook.status = 429
    assert requests.post(f"http://127.0.0.1:{hook.port}", data=json.dumps({})).status_code == 429
