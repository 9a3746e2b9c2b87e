"""Where messages go. A URL is a secret, so the rest of the project sees only an id and a label."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from bq_assets.alerts.ids import stable_id
from bq_assets.alerts.records import Notice
from bq_assets.config.settings import AlertSettings, Route
from bq_assets.config.variables import UnsetVariable, expand

URLS_VARIABLE = "BQ_ASSETS_ALERT_URLS"
_SCHEME = re.compile(r"([a-z][a-z0-9]{1,15})://")
_BETWEEN_URLS = re.compile(r"\s+(?=\w+://)")


@dataclass(frozen=True)
class Destination:
    """One Apprise URL, and the notices that it should receive."""

    # A hash of the URL, or of the entry as written if one of its environment variables is not set.
    id: str
    label: str
    url: str = field(repr=False)
    # Why no send can work, where that is known without trying.
    problem: str | None = None
    # The ids that it has in a process whose environment lacks its variables.
    aliases: tuple[str, ...] = ()
    # With no routes, it receives every notice.
    routes: tuple[Route, ...] = field(default=(), repr=False)
    # By owner, the text that pages them.
    mentions: Mapping[str, str] = field(default_factory=dict, repr=False, compare=False)

    def mention(self, owner: str | None) -> str | None:
        """The text that pages an owner, whose name may be written in any case."""
        wanted = (owner or "").strip().casefold()
        return next((text for name, text in self.mentions.items() if name.strip().casefold() == wanted), None)

    def share(self, digest: Sequence[Notice]) -> list[Notice]:
        """The part of a digest that is for this destination, which may be nothing."""
        if not self.routes:
            return list(digest)
        own = [n for n in digest if any(route.matches(n.benchmark, n.domain) for route in self.routes)]
        return own and [*own, *(notice for notice in digest if notice.kind == "link")]


def destinations(settings: AlertSettings) -> list[Destination]:
    """The destinations in the settings, the environment and the routes, each listed once.

    A URL that is given both with and without a route receives everything.
    """
    sources: list[tuple[str, Sequence[str], tuple[Route, ...]]] = [
        ("alerts.urls", settings.urls, ()),
        (URLS_VARIABLE, os.environ.get(URLS_VARIABLE, "").split(), ()),
        *((f"alerts.route {number}", route.urls, (route,)) for number, route in enumerate(settings.route, 1)),
    ]
    found: dict[str, Destination] = {}
    for source, entries, routes in sources:
        for position, entry in enumerate(entries, 1):
            for destination in _expand(entry.strip(), f"{source} entry {position}"):
                first = found.get(destination.id, replace(destination, routes=routes))
                aliases = tuple(sorted({*first.aliases, *destination.aliases}))
                joined = first.routes and tuple(dict.fromkeys([*first.routes, *routes]))
                found[first.id] = replace(first, aliases=aliases, routes=joined, mentions=settings.mentions)
    return list(found.values())


def _expand(entry: str, place: str) -> list[Destination]:
    """The destinations of one entry, with each ${VARIABLE} filled in. `place` says where it was written."""
    try:
        expanded = expand(entry)
    except UnsetVariable as error:
        return [Destination(stable_id(entry), place, "", f"{error}; set it, or remove the entry")]
    aliases = (stable_id(entry),) if expanded != entry else ()
    return [
        Destination(stable_id(url), _label(url, place), url, aliases=aliases)
        for url in _BETWEEN_URLS.split(expanded)
        if url
    ]


def _label(url: str, place: str) -> str:
    return f"{place} ({scheme[1]})" if (scheme := _SCHEME.match(url)) else place
