"""The servers on loopback that get the messages, and what each recipient has heard."""

import re
import socket
from contextlib import ExitStack
from typing import NamedTuple

from apprise.plugins.discord import NotifyDiscord

from bq_assets_tests.alerts.mailbox import Mailbox
from bq_assets_tests.webhook import Webhook
from perf.year.story import fault_of

STEADY, FLAKY = "team@example.org", "lead@example.org"


class Heard(NamedTuple):
    day: int
    title: str
    text: str


class Destinations(ExitStack):
    """A webhook, Discord and a mail server on loopback, each of which fails when the story says so."""

    def __enter__(self):
        self._servers = {"webhook": Webhook(), "discord": Webhook(), "mail": Mailbox()}
        self._listening = {name: self.enter_context(ExitStack()) for name in self._servers}
        self._refusing = set()
        webhook, discord, mail = (self._listening[n].enter_context(s) for n, s in self._servers.items())
        NotifyDiscord.notify_url = f"http://127.0.0.1:{discord.port}"
        self.urls = [
            webhook.url,
            f"discord://{'1' * 24}/{'t' * 64}",
            f"mailto://127.0.0.1:{mail.port}?from=bq@example.org&to={STEADY},{FLAKY}",
        ]
        self.heard = {name: [] for name in ("webhook", "discord", STEADY, FLAKY)}
        return self

    def set_faults(self, day):
        for name, server in self._servers.items():
            fault = fault_of(name, day)
            server.status = int(fault) if fault and fault.isdigit() else 200
            server.script = [(429, {"Retry-After": "3600"})] * 1000 if fault == "429" else []
            server.unknown = {FLAKY} if fault == "recipient" else set()
            if (fault == "refused") != (name in self._refusing):
                self._refusing ^= {name}
                self._listening[name].close()
                self._listening[name].enter_context(_refusing(server.port) if fault == "refused" else server)

    def collect(self, day):
        for name, server in self._servers.items():
            while server.messages:
                message = server.messages.pop(0)
                if name == "discord":
                    # Discord shows neither Markdown's escapes nor the spaces that disarm a mention.
                    shown = re.sub(r"\\(\W|_)|\u200b", r"\1", message["content"])
                    title, text = shown.split("\n", 1)
                else:
                    title, text = message["title"], message["message"]
                for recipient in message.get("to", [name]):
                    self.heard[recipient].append(Heard(day, title.strip(), text))


def _refusing(port):
    """A socket that keeps the port ours, and does not listen."""
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", port))
    return holder
