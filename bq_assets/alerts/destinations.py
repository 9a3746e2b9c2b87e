"""Where messages go. A URL is a secret, so the rest of the project sees a key and a label."""

import os
import re
from dataclasses import dataclass, field, replace

from bq_assets.alerts.ids import stable_id
from bq_assets.settings import AlertSettings

URLS_VARIABLE = "BQ_ASSETS_ALERT_URLS"
_VARIABLE = re.compile(r"\$\{(\w+)\}", re.ASCII)
_SCHEME = re.compile(r"([a-z][a-z0-9]{1,15})://")
_BETWEEN_URLS = re.compile(r"\s+(?=\w+://)")


@dataclass(frozen=True)
class Destination:
    key: str
    label: str
    url: str = field(repr=False)
    # Why no send can work, where that is known without trying.
    problem: str | None = None
    # The keys that it has in a process whose environment lacks its variables.
    aliases: tuple[str, ...] = ()


def destinations(settings: AlertSettings) -> list[Destination]:
    """Those of the settings, then those of the environment, each once."""
    sources = {"alerts.urls": settings.urls, URLS_VARIABLE: os.environ.get(URLS_VARIABLE, "").split()}
    found: dict[str, Destination] = {}
    for source, entries in sources.items():
        for position, entry in enumerate(entries, 1):
            for destination in _expand(entry.strip(), f"{source} entry {position}"):
                first = found.get(destination.key, destination)
                aliases = tuple(sorted({*first.aliases, *destination.aliases}))
                found[first.key] = replace(first, aliases=aliases)
    return list(found.values())


def _expand(entry: str, place: str) -> list[Destination]:
    names = _VARIABLE.findall(entry)
    if unset := [name for name in names if not os.environ.get(name, "").strip()]:
        problem = f"the environment variable {unset[0]} is not set; set it, or remove the entry"
        return [Destination(stable_id(entry), place, "", problem)]
    expanded = _VARIABLE.sub(lambda match: os.environ[match[1]].strip(), entry)
    aliases = (stable_id(entry),) if names else ()
    return [
        Destination(stable_id(url), _label(url, place), url, aliases=aliases)
        for url in _BETWEEN_URLS.split(expanded)
        if url
    ]


def _label(url: str, place: str) -> str:
    return f"{place} ({scheme[1]})" if (scheme := _SCHEME.match(url)) else place
