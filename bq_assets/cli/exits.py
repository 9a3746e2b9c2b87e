"""Exit statuses."""

from collections.abc import Mapping, Sequence
from enum import IntEnum
from typing import Any

import typer


class Exit(IntEnum):
    DEGRADED = 1
    WRONG_INPUT = 2
    INCOMPLETE = 3


def finish(rows: Sequence[Mapping[str, Any]], *, check: bool, incomplete: bool) -> None:
    if check and any(row["status"] == "degraded" for row in rows):
        raise typer.Exit(Exit.DEGRADED)
    if incomplete:
        raise typer.Exit(Exit.INCOMPLETE)
