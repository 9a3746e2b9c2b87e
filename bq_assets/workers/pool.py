"""A pool of threads or a Dask cluster, behind one interface."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from itertools import repeat
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from bq_assets.config.addresses import SCHEDULER
from bq_assets.config.settings import Settings
from bq_assets.config.variables import conceal
from bq_assets.errors import InputError, missing_extra
from bq_assets.keys import code_version
from bq_assets.wording import listing
from bq_assets.workers.side_processes import LARGEST_REUSED_BYTES, SideProcesses
from bq_assets.workers.suspects import Killed, Markers, in_own_process

Result = TypeVar("Result")
MOST_THREADS = 8
SECONDS_TO_CONNECT = 15
# How long a cluster that loses all its workers during a run has to start another.
SECONDS_TO_RECOVER = 300
SECONDS_BETWEEN_CHECKS = 5
# More deaths in a row than this say more about the workers than about the tasks.
MOST_DEATHS_IN_A_ROW = 10
# Results that take no room to speak of, and may wait for an earlier task to end.
MOST_WAITING = 2000


class _Started(NamedTuple):
    name: str
    arguments: tuple[Any, ...]
    # None for a task that was under way when an earlier process died.
    future: Future[Any] | None


@dataclass(frozen=True)
class Workers:
    """A pool of threads, or a Dask cluster, that runs pure tasks."""

    executor: Executor
    # Tasks under way at once, which bounds memory.
    width: int
    # What the executor raises for each task that was on a worker whenever it died.
    deaths: tuple[type[Exception], ...] = ()
    markers: Markers | None = None
    # Raises InputError if no worker is left, in which case a task would wait for ever.
    require_alive: Callable[[], None] = lambda: None
    # For a task's pure Python. Dask's workers are processes already.
    side_processes: SideProcesses | None = None

    def map(self, task: Callable[..., Result], arguments: Iterable[tuple[Any, ...]]) -> Iterator[Result]:
        """Yield each task's result, in order. Arguments are made in this thread, and only as workers come free."""
        for outcome in self._outcomes(task, zip(repeat(""), arguments), None):
            if isinstance(outcome, Killed):
                raise InputError(
                    "Measuring the results killed a Dask worker each time that it was tried. "
                    "Give the workers more memory, or see their logs for another cause."
                )
            yield outcome

    def map_surviving(
        self,
        task: Callable[..., Result],
        arguments: Iterable[tuple[Any, ...]],
        names: Sequence[str],
        control: Callable[[], object],
        is_small: Callable[[Result], bool] | None = None,
    ) -> Iterator[Result | None]:
        """As `map`, with None for a task that kills its process. A task's name is the same in every run.

        `control` is a harmless task of the same kind. If it dies too, the fault is the workers' and the run fails.
        A result that `is_small` does not count against the width, so that one long task keeps no worker idle.
        """
        dead: list[str] = []
        named = zip(names, arguments, strict=True)
        for n, outcome in enumerate(self._outcomes(task, named, self.markers, is_small)):
            if not isinstance(outcome, Killed):
                dead.clear()
                yield outcome
                continue
            dead.append(names[n])
            try:
                self._alone(control, ())
            except Killed:
                raise InputError(
                    "The workers die even when they read a tiny sample, so no file is to blame. "
                    "See their logs, give them more memory, or install bq-assets there again."
                ) from None
            if len(dead) > MOST_DEATHS_IN_A_ROW:
                raise InputError(
                    f"Each of {len(dead)} files in a row killed the process that read it: {listing(dead, 3)}. "
                    "Give the workers more memory, or exclude these files."
                )
            yield None

    def _outcomes(
        self,
        task: Callable[..., Result],
        named: Iterable[tuple[str, tuple[Any, ...]]],
        markers: Markers | None,
        is_small: Callable[[Result], bool] | None = None,
    ) -> Iterator[Result | Killed]:
        running: deque[_Started] = deque()
        # Those that count against the width, by their identity.
        bulky: dict[int, _Started] = {}

        def make_room() -> bool:
            """Wait until a small result frees a place, or return False if the oldest task is to be taken first."""
            first = running[0].future
            while is_small and first and len(running) < MOST_WAITING:
                futures = {each.future: each for each in bulky.values() if each.future}
                ended = [future for future in futures if future.done()]
                if first.done():
                    break
                for future in ended:
                    if not future.cancelled() and not future.exception() and is_small(future.result()):
                        del bulky[id(futures[future])]
                        if markers:
                            markers.clear(futures[future].name)
                        return True
                if not wait(futures.keys() - ended, SECONDS_BETWEEN_CHECKS, FIRST_COMPLETED).done:
                    self.require_alive()
            return False

        def oldest() -> Result | Killed:
            bulky.pop(id(running[0]), None)
            try:
                result = self._first_result(task, running)
            except Killed as death:
                # Its marker stays, so that no later run reads it in its own process.
                running.popleft()
                return death
            name = running.popleft().name
            if markers:
                markers.clear(name)
            return result

        try:
            for name, each in named:
                is_suspect = markers and markers.mark(name)
                running.append(
                    _Started(name, each, None if is_suspect else self.executor.submit(task, *each))
                )
                bulky[id(running[-1])] = running[-1]
                while len(bulky) >= self.width and not make_room():
                    yield oldest()
            while running:
                yield oldest()
        finally:
            for name, _, future in running:
                if future:
                    future.cancel()
                    if markers:
                        markers.clear(name)
            if markers:
                markers.close()

    def _first_result(self, task: Callable[..., Result], running: deque[_Started]) -> Result:
        """Return the result of the first running task. If it was there when a process died, it is tried alone."""
        _, arguments, future = running[0]
        if future:
            with suppress(*self.deaths):
                result: Result = self._ended(future).result()
                return result
        for other in running:
            if other.future:
                self._ended(other.future)
        return self._alone(task, arguments)

    def _alone(self, task: Callable[..., Result], arguments: tuple[Any, ...]) -> Result:
        """Run a task where its death cannot end the run, and raise Killed if it dies. No other may be under way."""
        if not self.deaths:
            return in_own_process(task, arguments)
        try:
            return self._ended(self.executor.submit(task, *arguments)).result()
        except self.deaths:
            raise Killed from None

    def _ended(self, future: Future[Result]) -> Future[Result]:
        """Return the future once its task has ended in any way, or raise InputError if the workers have gone."""
        while not wait([future], SECONDS_BETWEEN_CHECKS).done:
            self.require_alive()
        if future.cancelled():
            self.require_alive()
        return future


@contextmanager
def open_workers(settings: Settings, marker_folder: Path | None = None) -> Iterator[Workers]:
    """Yield the Dask cluster that the settings name, or else a pool of threads.

    The threads' tasks are marked in `marker_folder`, which no other process may be using.
    """
    if settings.cluster.scheduler:
        with _dask_workers(settings.cluster.scheduler) as workers:
            yield workers
        return
    # Once a block this large has been freed, glibc reuses the memory of freed arrays. Until then it returns each
    # to the system, and mapping the next one afresh takes a fifth of the time.
    bytes(LARGEST_REUSED_BYTES)
    # NumPy and Arrow release the interpreter's lock, so threads do work side by side.
    threads = min(os.cpu_count() or 1, MOST_THREADS)
    markers = Markers(marker_folder) if marker_folder else None
    with closing(SideProcesses()) as processes, ThreadPoolExecutor(threads) as executor:
        yield Workers(
            executor, threads + 1, markers=markers, side_processes=processes if threads > 1 else None
        )


@contextmanager
def _dask_workers(address: str) -> Iterator[Workers]:
    """Connect to a Dask scheduler, and check that it has workers with this version of the package."""
    try:
        from distributed import Client, KilledWorker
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
        _require_a_worker(client, address, SECONDS_TO_CONNECT)
        # Another version might give other numbers. A worker that has just died is no mismatch.
        for worker, version in client.run(code_version, on_error="return").items():
            if version != code_version() and not isinstance(version, OSError):
                raise InputError(f"The worker {worker} lacks bq-assets {code_version()}. Install it there.")
        # Dask redoes the tasks of a worker that dies. With pure=False it hashes no arguments.
        width = 2 * max(sum(client.nthreads().values()), 1)
        yield Workers(
            client.get_executor(pure=False),
            width,
            deaths=(KilledWorker,),
            require_alive=partial(_require_a_worker, client, address, SECONDS_TO_RECOVER),
        )


def _require_a_worker(client: Any, address: str, seconds: float) -> None:
    """Wait until the cluster has a worker, and raise InputError if none comes or the scheduler has gone."""
    try:
        client.wait_for_workers(1, timeout=seconds)
    except TimeoutError:
        raise InputError(f"{address} has no workers. Start one with `dask worker {address}`.") from None
    except Exception as error:  # A client that has lost its scheduler fails in many ways.
        raise InputError(
            f"The Dask scheduler at {address} no longer answers. Start it again with `dask scheduler`."
        ) from error
