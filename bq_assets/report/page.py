"""Putting a document, its styles and its scripts into one HTML file."""

import json
from base64 import b64encode
from collections.abc import Mapping
from hashlib import sha256
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any

from bq_assets.json_values import jsonable
from bq_assets.version import __version__

STYLES = ("report.css", "charts.css", "review.css")
# Each may use those before it as it loads.
SCRIPTS = (
    *("dom.js", "labels.js", "table.js", "plot.js", "charts.js", "gaps.js", "choices.js"),
    *("leaderboard.js", "history.js", "families.js", "training.js", "items.js", "review.js", "benchmark.js"),
    *("summary.js", "overview.js", "suite.js", "models.js", "drops.js", "app.js"),
)


def render_page(document: Mapping[str, Any], key: str = "") -> str:
    """The whole page. `key` is written into its head, where `has_key` finds it."""
    style, script = _static(*STYLES), _static(*SCRIPTS)
    policy = (
        f"default-src 'none'; script-src {_hash_source(script)}; style-src {_hash_source(style)}; "
        "img-src data:; base-uri 'none'; form-action 'none'"
    )
    # With no `<` left, no text can end the script element that holds it.
    data = json.dumps(jsonable(document), separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")
    return Template(_static("page.html")).substitute(
        key=key, policy=policy, style=style, script=script, data=data, version=__version__
    )


def has_key(path: Path, key: str) -> bool:
    """Whether the file is a page that was rendered with this key."""
    if not path.is_file():
        return False
    with path.open("rb") as stream:
        return f'content="{key}"'.encode() in stream.read(512)


def _static(*names: str) -> str:
    """The text of these files in static/, joined."""
    folder = files("bq_assets.report") / "static"
    return "\n".join((folder / name).read_text(encoding="utf-8") for name in names)


def _hash_source(text: str) -> str:
    """The entry of a content security policy that allows exactly this inline script or style."""
    return f"'sha256-{b64encode(sha256(text.encode()).digest()).decode()}'"
