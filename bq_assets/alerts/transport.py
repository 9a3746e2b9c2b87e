"""One attempt to send one digest through Apprise, which is slow to import: import this only to send."""

import logging
import re
import uuid
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from time import monotonic, time
from typing import Any
from urllib.parse import unquote, urlsplit

import apprise
import requests
from requests.adapters import HTTPAdapter

from bq_assets.alerts import markup, message
from bq_assets.alerts.destinations import Destination
from bq_assets.alerts.ids import stable_id
from bq_assets.alerts.outbox import seconds
from bq_assets.alerts.records import Failure, Notice

# Apprise waits only 4 s, so a slower service would take each message and yet be sent it again.
_READ_SECONDS = 40.0
_LONGEST_RETRY_AFTER = 86_400.0
# A Slack block holds 3,000 characters. Teams takes a request of 28 KB, of which the card's frame needs some.
_LIMITS = {"NotifySlack": 3000, markup.TEAMS: 26_000}
_TYPES = dict.fromkeys(("failed_run", "failed_sensor", "stale"), apprise.NotifyType.FAILURE) | dict.fromkeys(
    (
        *("degraded", "worse", "uncomputable", "corrected_below", "rejected_drop", "unsilenced", "lost"),
        *("fix", "retire", "decision_worse", "decision_expired", "faulty_decisions"),
    ),
    apprise.NotifyType.WARNING,
)
# The logs of these libraries quote URLs, paths and headers, all of which can hold tokens.
_TALKATIVE = ("apprise", "urllib3", "requests_oauthlib", "oauthlib")
_ADDRESS = re.compile(r"([\w.+-]{1,2})[\w.+-]*(@[\w.-]+)")
_UNREACHED = Failure("the service could not be reached, or refused the message")


@dataclass
class Attempt:
    """What came of one send. A recipient is one of a URL's addresses, channels or numbers, known by a hash."""

    failure: Failure | None = None
    # Those that the plugin came to, each with a name that is safe to show.
    recipients: dict[str, str] = field(default_factory=dict)
    # Why each recipient failed. Empty for a URL with one recipient, or if the failure was no recipient's.
    failed: dict[str, str] = field(default_factory=dict)
    has_tried_all: bool = False
    has_delivered: bool = False
    # The seconds that it took, that the service needs between messages, and that it asked us to stay away.
    seconds: float = 0.0
    pace: float = 0.0
    retry_after: float = 0.0

    @property
    def reason(self) -> str | None:
        return "; ".join(self.failed.values()) or (self.failure.reason if self.failure else None)


# The send that this thread is making. Unset outside a send.
_current: ContextVar[Attempt] = ContextVar("attempt")
_plain_request = HTTPAdapter.send


def _watched_request(adapter: HTTPAdapter, *args: Any, **options: Any) -> requests.Response:
    """Make a request, and during a send of ours note its answer. Apprise tells only whether it succeeded."""
    if (attempt := _current.get(None)) is None:
        return _plain_request(adapter, *args, **options)
    if attempt.retry_after:
        raise requests.ConnectionError
    try:
        response = _plain_request(adapter, *args, **options)
    except requests.ReadTimeout:
        attempt.failure = Failure("the service did not answer in time, and may get the message again")
        raise
    if (status := response.status_code) >= 300:
        # A timeout (408) or a rate limit (429) says nothing against the message.
        is_refusal = 400 <= status < 500 and status not in (408, 429)
        attempt.failure = Failure(f"the service answered HTTP {status}", is_refusal)
    if status in (429, 503):
        attempt.retry_after = _retry_after(response.headers.get("Retry-After", ""))
        # Some plugins would sleep and send again, for longer than any budget.
        response.close()
        raise requests.ConnectionError
    return response


# Plugins call `requests` directly, so there is no session to hang a hook on.
HTTPAdapter.send = _watched_request  # type: ignore[method-assign, assignment]


def send(
    destination: Destination,
    notices: Sequence[Notice],
    skipped: Collection[str] = (),
    on_reached: Callable[[str], None] = lambda _: None,
) -> Attempt:
    """Send the notices as one message to each recipient that is not `skipped`. Never raises.

    If the URL has several recipients, `on_reached` hears of each as soon as it has the message.
    """
    attempt = Attempt()
    token = _current.set(attempt)
    try:
        if (service := _service(destination.url)) is None:
            reason = "Apprise cannot use this URL; compare it with Apprise's page for the service"
            return Attempt(Failure(reason))
        attempt.pace, started = service.request_rate_per_sec, monotonic()
        pending = _track_recipients(service, attempt, skipped, on_reached)
        arrived = _notify(service, destination, notices)
        attempt.seconds = monotonic() - started
        attempt.failure = None if arrived else attempt.failure or _UNREACHED
        attempt.has_delivered |= arrived and not skipped
        attempt.has_tried_all = arrived or len(attempt.recipients) >= len(service)
        if attempt.failure and len(service) > 1:
            attempt.failed = {each: f"{attempt.recipients[each]} does not take messages" for each in pending}
    except Exception as error:
        # A plugin can raise anything, and its words may quote the URL.
        attempt.failure = Failure(f"sending raised {type(error).__name__}; check the URL")
    finally:
        _current.reset(token)
    return attempt


def _service(url: str) -> Any:
    """Apprise's plugin for a URL, set to make a single attempt. None if there is no such plugin."""
    # Given a timeout, Apprise sends from a thread pool, and one hung send would keep the process from
    # exiting.
    asset = apprise.AppriseAsset(
        app_id="bq-assets", app_desc="bq-assets", async_mode=False, service_timeout=0
    )
    _hide_logs()
    service: Any = apprise.Apprise.instantiate(url, asset=asset)
    if service is None and (service := _plain_webhook(url, asset)) is None:
        return None
    # The plugin may have brought further libraries.
    _hide_logs()
    plugin = type(service).__name__
    # With ?optional=yes Apprise would report a failure as a success.
    service.optional, service.retry = False, 0
    if service.overflow_mode == apprise.OverflowMode.SPLIT:
        service.overflow_mode = apprise.OverflowMode.TRUNCATE
    if "rto=" not in url:
        service.socket_read_timeout = _READ_SECONDS
    if plugin == markup.TEAMS:
        service.body_maxlen = _LIMITS[plugin]
    if plugin == "NotifyEmail":
        # SMTP has one timeout for connecting and for answers.
        if "cto=" not in url:
            service.socket_connect_timeout = service.socket_read_timeout
        # A refused copy would fail the mail that the others have taken, so each address gets its own.
        copied = (service.cc | service.bcc) - {address for _, address in service.targets}
        service.targets += [(service.names.get(address, False), address) for address in sorted(copied)]
        service.cc, service.bcc = set(), set()
    return service


def _plain_webhook(url: str, asset: apprise.AppriseAsset) -> Any:
    """A JSON webhook for an http(s) URL that is no known service's. Its path and query are sent as written."""
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        return None
    host = f"[{parts.hostname}]" if ":" in parts.hostname else parts.hostname
    address = {"schema": "json", "host": host, "port": parts.port, "secure": parts.scheme == "https"}
    service: Any = apprise.Apprise.instantiate(address, asset=asset)
    service.user, service.password = (each and unquote(each) for each in (parts.username, parts.password))
    service.fullpath = parts._replace(scheme="", netloc="", fragment="").geturl()
    # A redirect would turn the POST into a GET, which succeeds without the message.
    service.redirects = False
    return service


def _track_recipients(
    service: Any, attempt: Attempt, skipped: Collection[str], on_reached: Callable[[str], None]
) -> list[str]:
    """Answer the plugin's question whether a recipient has the message. Returns those tried and not yet reached."""
    pending: list[str] = []

    def recipient(key: object) -> str | None:
        # Apprise asks about the message as a whole with a bare object. The URL's id leaves out its recipients.
        return None if type(key) is object else stable_id(service.url_id() or "", repr(key))

    def is_delivered(key: object, per_message: bool = False) -> bool:
        if (id_ := recipient(key)) is None:
            return False
        address = _ADDRESS.search(repr(key))
        hint = f" ({address[1]}…{address[2]})" if address else ""
        attempt.recipients.setdefault(id_, f"recipient {len(attempt.recipients) + 1}{hint}")
        if id_ not in skipped and id_ not in pending:
            pending.append(id_)
        return id_ in skipped

    def mark_delivered(key: object, per_message: bool = False) -> None:
        if (id_ := recipient(key)) in pending:
            pending.remove(id_)
            attempt.has_delivered = True
            if len(service) > 1:
                on_reached(id_)

    service.is_delivered, service.mark_delivered = is_delivered, mark_delivered
    return pending


def _notify(service: Any, destination: Destination, notices: Sequence[Notice]) -> bool:
    plugin = type(service).__name__
    # What is merely still open is no reason to page its owner every week.
    owners = [each.owner for each in notices if each.kind != "digest_open"]
    mentions = dict.fromkeys(filter(None, map(destination.mention, owners)))
    paging, body = markup.compose(notices, plugin, _LIMITS.get(plugin, service.body_maxlen), list(mentions))
    if paging:
        body = f"{_unescaped(service, paging)}\n{body}"
    if plugin == "NotifyJSON":
        digest_id = notices[0].digest_id
        rows = [
            row | {"mention": destination.mention(str(row["owner"] or ""))} for row in message.fields(notices)
        ]
        # The URL's own ?:id=… comes first, and an empty one drops the key, as with Apprise's own keys.
        ours = {"id": digest_id, "notices": rows}
        extras = ours | service.payload_extras
        service.payload_extras = {key: value for key, value in extras.items() if value or key not in ours}
        service.headers.setdefault("Idempotency-Key", digest_id)
    kinds = {notice.kind for notice in notices}
    level = next((level for kind, level in _TYPES.items() if kind in kinds), apprise.NotifyType.INFO)
    with apprise.Apprise(service, asset=service.asset).notify(
        body, message.title(notices), level, body_format=apprise.NotifyFormat.TEXT
    ) as result:
        return bool(result)


def _unescaped(service: Any, text: str) -> str:
    """A word to put in the body, which becomes `text` after Apprise has escaped the rest."""
    word, plain_send = f"m{uuid.uuid4().hex[:11]}", service.send
    service.send = lambda body, **options: plain_send(body=body.replace(word, text), **options)
    return word


def _retry_after(header: str) -> float:
    """The seconds that a Retry-After header asks for, as a number or a date. It is 0 if it cannot be read."""
    wait = 0.0
    with suppress(ValueError):
        is_number = re.fullmatch(r"[\d.]+", header.strip())
        wait = float(header) if is_number else seconds(parsedate_to_datetime(header)) - time()
    return min(max(wait, 0.0), _LONGEST_RETRY_AFTER)


def _hide_logs() -> None:
    for name in list(logging.root.manager.loggerDict):
        if name.partition(".")[0] in _TALKATIVE:
            logging.getLogger(name).addFilter(_is_outside_a_send)


def _is_outside_a_send(_: logging.LogRecord) -> bool:
    return _current.get(None) is None
