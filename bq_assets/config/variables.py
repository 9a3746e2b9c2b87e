"""Filling in ${NAME} from the environment, which keeps secrets out of the settings file."""

import os
import re
from urllib.parse import quote

from bq_assets.errors import InputError

VARIABLE = re.compile(r"\$\{(\w+)\}", re.ASCII)


class UnsetVariable(InputError):
    """A setting names an environment variable that is missing or blank."""


def expand(text: str, setting: str = "") -> str:
    """Return `text` with each ${NAME} filled in. The result may be a secret: store and show `text` instead.

    Without `setting`, the error's message is a bare clause, for the caller's own sentence.
    """

    def value(reference: re.Match[str]) -> str:
        if found := os.environ.get(reference[1], "").strip():
            return found
        fault = f"the environment variable {reference[1]} is not set"
        raise UnsetVariable(f"{setting}: {fault}. Set it, or change the setting." if setting else fault)

    return VARIABLE.sub(value, text)


def conceal(message: object, *written: str | None) -> str:
    """A library's message, with ${NAME} put back wherever it quotes a variable of these settings."""
    references = {
        spelling.lower(): reference[0]
        for text in written
        for reference in VARIABLE.finditer(text or "")
        if (value := os.environ.get(reference[1], "").strip().strip("/"))
        # A library may quote only the host, the bucket or the prefix.
        for part in (
            value,
            *(each for each in re.split(r"[/:@?&=]", value.split("://")[-1]) if len(each) > 3),
        )
        for spelling in (part, quote(part, safe="", errors="surrogateescape"))
    }
    if not references:
        return str(message)
    # In one pass, so that a name which was put back is not itself taken for a value.
    pattern = "|".join(map(re.escape, sorted(references, key=len, reverse=True)))
    return re.sub(
        pattern, lambda found: references.get(found[0].lower(), "…"), str(message), flags=re.IGNORECASE
    )
