"""Filling in ${NAME} from the environment, which keeps secrets out of the settings file."""

import os
import re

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
