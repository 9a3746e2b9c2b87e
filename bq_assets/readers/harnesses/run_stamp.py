"""The time in the names that EvalScope and OpenCompass give their runs."""

import re
from contextlib import suppress
from datetime import UTC, datetime

STAMP = re.compile(r"(?<!\d)\d{8}_\d{6}(?!\d)")


def stamped_at(*names: str) -> datetime | None:
    """The first name's time that has one. No zone is recorded, so it is taken as UTC."""
    for stamp in STAMP.findall(" ".join(names)):
        with suppress(ValueError):
            return datetime.strptime(stamp, "%Y%m%d_%H%M%S").replace(tzinfo=UTC)
    return None
