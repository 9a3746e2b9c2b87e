"""A file that kills each Dask worker that reads it is one rejected drop. A cluster that is down fails the run."""

import signal
import time
from contextlib import ExitStack

import pytest
from distributed import Client

from bq_assets.config.settings import Settings
from bq_assets.errors import InputError
from bq_assets.intake.gate import changed_files
from bq_assets.workers import open_workers
from bq_assets_tests.intake.deadly import inspect_or_die
from bq_assets_tests.integration.servers import HOST, ROOT, dask, free_ports, running
from bq_assets_tests.team import results


class Cluster:
    """A scheduler with one worker, which holds several tasks at once."""

    def __init__(self, stack, folder):
        (port,) = free_ports(1)
        self.address, self.folder = f"tcp://{HOST}:{port}", folder
        self.settings = Settings(cluster={"scheduler": self.address})
        self.scheduler = stack.enter_context(
            running(dask("scheduler", "--port", port), folder / "scheduler.log")
        )
        self._stack = stack

    def new_worker(self, *options):
        command = dask("worker", self.address, "--nthreads", 4, *options)
        self._stack.enter_context(running(command, self.folder / "worker.log"))
        with Client(self.address, timeout=120, set_as_default=False) as client:
            client.wait_for_workers(1, timeout=120)


@pytest.fixture
def fragile(team, tmp_path, monkeypatch):
    """A cluster that the team uses, and that gives a task up at the first death."""
    monkeypatch.setenv("DEATHS", str(tmp_path / "deaths"))
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.setenv("DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES", "0")
    # A loaded machine is slow to start a worker again.
    monkeypatch.setattr("bq_assets.workers.pool.SECONDS_TO_CONNECT", 60)
    with ExitStack() as stack:
        cluster = Cluster(stack, tmp_path)
        team.write("bq-assets.toml", f'[cluster]\nscheduler = "{cluster.address}"\n')
        yield cluster


def test_it_takes_no_other_file_with_it_and_is_not_tried_again(team, fragile, tmp_path, monkeypatch):
    monkeypatch.setattr(changed_files, "_inspect", inspect_or_die)
    fragile.new_worker()
    team.write("drops/a.jsonl", "deadly")
    for name in "bcd":
        team.drop(f"{name}.csv", results(name, [1, 0]))
    team.run(assets=["drops"])
    assert team.statuses() == [("a.jsonl", "rejected"), *((f"{name}.csv", "loaded") for name in "bcd")]
    assert "reading it killed the process" in team.notes.rejections[0]
    team.drop("e.csv", results("e", [1, 0]))
    team.run(assets=["drops"])
    assert (team.notes.n_loaded, team.notes.rejections) == (1, [])
    team.write("drops/a.jsonl", '{"model": "a", "benchmark": "other", "score": 0.5}')
    team.run(assets=["drops"])
    assert team.statuses()[-1] == ("a.jsonl", "loaded")
    assert (tmp_path / "deaths").read_text().split() == ["a.jsonl"] * 2


def test_workers_that_die_of_any_file_fail_the_run(team, fragile):
    team.drop("a.csv", results("a", [1, 0]))
    fragile.new_worker("--preload", "bq_assets_tests.integration.broken_worker")
    with pytest.raises(InputError, match="no file is to blame"):
        team.run(assets=["drops"])


def test_a_cluster_that_loses_its_last_worker_fails_the_run(team, fragile, monkeypatch):
    monkeypatch.setattr(changed_files, "_inspect", inspect_or_die)
    monkeypatch.setattr("bq_assets.workers.pool.SECONDS_TO_RECOVER", 1)
    team.write("drops/a.jsonl", "deadly")
    fragile.new_worker("--no-nanny")
    with pytest.raises(InputError, match="has no workers"):
        team.run(assets=["drops"])


def test_a_cluster_that_loses_its_scheduler_fails_the_run(fragile, monkeypatch):
    def arguments():
        yield (60,)
        fragile.scheduler.kill()

    fragile.new_worker()
    monkeypatch.setattr("bq_assets.workers.pool.SECONDS_TO_CONNECT", 5)
    with pytest.raises(InputError, match="no longer answers"), open_workers(fragile.settings) as workers:
        list(workers.map(time.sleep, arguments()))


def test_a_measurement_that_kills_workers_fails_the_run_with_advice(fragile):
    fragile.new_worker()
    with open_workers(fragile.settings) as workers, pytest.raises(InputError, match="more memory"):
        list(workers.map(signal.raise_signal, [(signal.SIGKILL,)]))
