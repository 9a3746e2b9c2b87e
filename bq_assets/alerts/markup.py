"""A digest's body as one service should get it: short enough, and with no live mention but its owners'."""

import json
import re
from collections.abc import Sequence

from bq_assets.alerts import message
from bq_assets.alerts.records import Notice

# Nobody can be paged by a mention through these, so names reach them exactly as they are.
VERBATIM = {"NotifyJSON", "NotifyXML", "NotifyForm", "NotifyEmail"}
TEAMS = "NotifyWorkflows"
# Where a mention begins: @all, <!channel>, <at …>, <users/all>, KOOK's (met)all(met), and [toall] or [To:1].
_MENTION = re.compile(
    r"[@\N{FULLWIDTH COMMERCIAL AT}]|<(?=\S|\s+at\b)|\((?=(?:met|rol)\))|\[(?=toall\]|(?:to|cq):|user=)",
    re.IGNORECASE,
)
_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")
_DISCORD_MARKUP = re.compile(r"[\\*_~`|\[\]<>#]|^-", re.MULTILINE)


def compose(notices: Sequence[Notice], plugin: str, limit: int, mentions: Sequence[str]) -> tuple[str, str]:
    """The line that pages the owners, which may be empty, and the body. With the title, they fit in `limit`."""
    # Some services count the title as part of the body.
    room = limit - _size(message.title(notices) + "\r\n", plugin)
    # Teams repeats each mention several times beside the text.
    weight, paging = 6 if plugin == TEAMS else 1, ""
    for mention in () if plugin in VERBATIM else mentions:
        if weight * _size(longer := f"{paging} {mention}".lstrip(), plugin) <= room / 2:
            paging = longer
    room -= weight * _size(paging and f"{paging}\n", plugin)
    body = message.body(
        notices, lambda text: len(text) <= room and _size(_disarm(text, plugin), plugin) <= room
    )
    return paging, _disarm(body, plugin)


def _disarm(text: str, plugin: str) -> str:
    """Break every mention with a zero-width space, and escape Discord's markup. Apprise leaves both live."""
    if plugin in VERBATIM:
        return text
    text = _MENTION.sub("\\g<0>\N{ZERO WIDTH SPACE}", text)
    return _DISCORD_MARKUP.sub(r"\\\g<0>", text) if plugin == "NotifyDiscord" else text


def _size(text: str, plugin: str) -> int:
    """The text's size in bytes, allowing for Apprise's Markdown backslashes or HTML entities."""
    backslashes = len(_PUNCTUATION.findall(text))
    entities = sum(text.count(char) for char in "&<>\"'\n")
    if plugin == TEAMS:
        # Its limit is on the request, in which JSON doubles each backslash and spells out all but ASCII.
        return len(json.dumps(text)) + 2 * backslashes + 4 * entities
    return len(text.encode()) + backslashes + 4 * entities
