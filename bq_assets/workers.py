"""Where pure tasks run: parsing a drop, and measuring a benchmark. Only their caller ever writes."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

from bq_assets.config.addresses import SCHEDULER
from bq_assets.config.settings import Settings
from bq_assets.config.variables import conceal
from bq_assets.errors import InputError, missing_extra
from bq_assets.keys import code_version

Result = TypeVar("Result")
MOST_THREADS = 8
SECONDS_TO_CONNECT = 15


@dataclass(frozen=True)
class Workers:
    """A pool of threads, or a Dask cluster, that runs pure tasks."""

    executor: Executor
    # Tasks under way at once, which bounds memory.
    width: int

    def map(self, task: Callable[..., Result], arguments: Iterable[tuple[Any, ...]]) -> Iterator[Result]:
        """Yield each task's result, in order. Arguments are made in this thread, and only as workers come free."""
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
    """Yield the Dask cluster that the settings name, or else a pool of threads."""
    if settings.cluster.scheduler:
        with _dask_workers(settings.cluster.scheduler) as workers:
            yield workers
        return
    # NumPy and Arrow release the interpreter's lock, so threads do work side by side.
    threads = min(os.cpu_count() or 1, MOST_THREADS)
    with ThreadPoolExecutor(threads) as executor:
        yield Workers(executor, threads + 1)


@contextmanager
def _dask_workers(address: str) -> Iterator[Workers]:
    """Connect to a Dask scheduler, and check that it has workers with this version of the package."""
    try:
        from distributed import Client
    except ImportError:
        raise missing_extra("dask", "cluster.scheduler") from None
    filled = SCHEDULER.filled(address, "cluster.scheduler")
    try:
        client = Client(filled, timeout=SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, TypeError, ValueError) as error:
        raise InputError(
            f"The Dask scheduler at {address} cannot be reached ({conceal(error, address)}). "
            "Start it with `dask scheduler`, or remove cluster.scheduler to work on this machine."
        ) from None
    with client:
        try:
            client.wait_for_workers(1, timeout=SECONDS_TO_CONNECT)
        except TimeoutError:
            raise InputError(f"{address} has no workers. Start one with `dask worker {address}`.") from None
        # Another version might give other numbers. A worker that has just died is no mismatch.
        for worker, version in client.run(code_version, on_error="return").items():
            if version != code_version() and not isinstance(version, OSError):
                raise InputError(f"The worker {worker} lacks bq-assets {code_version()}. Install it there.")
        # Dask redoes the tasks of a worker that dies. With pure=False it hashes no arguments.
        yield Workers(client.get_executor(pure=False), 2 * max(sum(client.nthreads().values()), 1))
