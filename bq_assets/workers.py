"""Where pure tasks run: parsing a drop, and measuring a benchmark. Only their caller ever writes."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

from bq_assets.settings import Settings

Result = TypeVar("Result")
MOST_THREADS = 8


@dataclass(frozen=True)
class Workers:
    executor: Executor
    # Tasks under way at once, which bounds memory.
    width: int

    def map(self, task: Callable[..., Result], arguments: Iterable[tuple[Any, ...]]) -> Iterator[Result]:
        """Results in order. Arguments are made in this thread, and only as workers come free."""
        running: deque[Future[Result]] = deque()
        try:
            for each in arguments:
                running.append(self.executor.submit(task, *each))
                if len(running) >= self.width:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
        finally:
            for future in running:
                future.cancel()


@contextmanager
def open_workers(settings: Settings) -> Iterator[Workers]:
    # NumPy and Arrow release the interpreter's lock, so threads do work side by side.
    threads = min(os.cpu_count() or 1, MOST_THREADS)
    with ThreadPoolExecutor(threads) as executor:
        yield Workers(executor, threads + 1)
