"""Keeping what was worked out from files for as long as they stay unchanged.

A log's parts are read one by one, and each asks the same of its neighbours, which would take quadratic time.
"""

import os
import time
from collections.abc import Callable
from functools import lru_cache, wraps
from pathlib import Path
from threading import Lock
from typing import Any, TypeVar

Result = TypeVar("Result")
_SECOND = 10**9
_State = tuple[int, int, int, int, int]


def while_unchanged(most: int) -> Callable[[Callable[..., Result]], Callable[..., Result]]:
    """Decorate a function of paths, so that its last `most` results are kept until one of those paths changes.

    A folder changes when a name comes or goes in it. A thread waits for a result that another is working out.
    """

    def decorate(compute: Callable[..., Result]) -> Callable[..., Result]:
        finding = Lock()

        @lru_cache(most)
        def slot_for(names: tuple[str, ...], states: tuple[_State | None, ...]) -> tuple[Any, list[Result]]:
            return Lock(), []

        @wraps(compute)
        def remembered(*paths: Path) -> Result:
            states = tuple(map(_settled_state, paths))
            if None in states:
                return compute(*paths)
            with finding:
                computing, kept = slot_for(tuple(map(str, paths)), states)
            with computing:
                if not kept:
                    kept.append(compute(*paths))
            return kept[0]

        return remembered

    return decorate


def _settled_state(path: Path) -> _State | None:
    """Return what any change to a file will alter, or None if it is missing or has only just changed."""
    try:
        status = os.stat(path)  # noqa: PTH116 - Path.stat is slower
    except OSError:
        return None
    # A second change within one tick of the file system's clock leaves the same times. Some tick in seconds.
    tick = _SECOND // 10 if status.st_ctime_ns % (_SECOND // 100) else 3 * _SECOND
    if any(abs(time.time_ns() - changed) < tick for changed in (status.st_mtime_ns, status.st_ctime_ns)):
        return None
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
