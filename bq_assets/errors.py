"""The one error that is the user's to fix."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Wrong usage, settings or input. The message names the place and the cure."""


def did_you_mean(typed: str, choices: Iterable[str]) -> str:
    """A sentence that suggests the nearest choice, or else lists a few."""
    by_folded = {choice.casefold(): choice for choice in sorted(choices)}
    if nearest := get_close_matches(typed.casefold(), by_folded, n=1):
        return f"Did you mean {by_folded[nearest[0]]!r}?"
    if not by_folded:
        return "There are none yet."
    names = list(by_folded.values())
    return f"Choose from: {', '.join(names[:12])}{', …' if len(names) > 12 else ''}."


def missing_extra(extra: str, needed_by: str) -> InputError:
    return InputError(
        f"{needed_by} needs the `{extra}` extra. In bq-assets' folder, run: pip install '.[{extra}]'"
    )
