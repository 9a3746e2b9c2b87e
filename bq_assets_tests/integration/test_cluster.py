"""A run on Dask, S3 and Postgres gives the tables of an embedded run."""

import os
import shutil
import signal
import subprocess
import sys
from contextlib import closing
from urllib.parse import urlsplit
from urllib.request import urlopen

import duckdb
import psycopg2
import pytest

from bq_assets.config.settings import Folder, Settings
from bq_assets.errors import InputError
from bq_assets.features.ingest.files import fresh_admission
from bq_assets.features.registry import PUBLIC_TABLES
from bq_assets.intake.discovery.buckets import scan_bucket
from bq_assets.intake.discovery.folders import find_drops, missing_folders
from bq_assets.intake.gate.inspection import inspect_file
from bq_assets.intake.project import Config
from bq_assets.workers import open_workers
from bq_assets_tests.integration.servers import HOST, ROOT, free_ports, listens, running, wait_for

LOGS = ROOT / "bq_assets_tests/readers/harnesses/fixtures"
COMMAND = [sys.executable, "-m", "bq_assets"]
PREFIX = "s3://evals/drops/"


def new_project(root, settings=""):
    (root / "drops").mkdir(parents=True)
    for name in ("models.csv", "benchmarks.csv"):
        shutil.copy(ROOT / "data" / name, root)
    (root / "bq-assets.toml").write_text(f"[metrics]\nresamples = 50\n{settings}")
    return root


def start_run(root):
    return subprocess.Popen(
        [*COMMAND, "run", "--data", root], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )


def finish(run):
    try:
        output, _ = run.communicate(timeout=300)
    finally:
        run.kill()
    assert run.returncode == 0, output
    return output


def public_tables(root):
    """Every row, exactly, less the times of the run and the bucket's prefix."""
    tables = {}
    with duckdb.connect(root / "warehouse/warehouse.duckdb", read_only=True) as db:
        for table in PUBLIC_TABLES:
            columns = [f'"{name}"' for name, (kind, _) in table.columns.items() if kind != "TIMESTAMPTZ"]
            rows = db.execute(f"SELECT {', '.join(columns)} FROM {table.name}").fetchall()
            tables[table.name] = sorted(repr(row).replace(PREFIX, "") for row in rows)
    return tables


def assert_same_tables(root, expected):
    tables = public_tables(root)
    assert [name for name in expected if tables[name] != expected[name]] == []


def upload(store, folder, prefix):
    files = (path for path in folder.rglob("*") if path.is_file())
    store.pipe({prefix + path.relative_to(folder).as_posix(): path.read_bytes() for path in files})


def successful_runs(url):
    with closing(psycopg2.connect(url)) as db, db.cursor() as cursor:
        cursor.execute("SELECT count(*) FROM runs WHERE status = 'SUCCESS'")
        return cursor.fetchone()[0]


@pytest.fixture(scope="module")
def embedded(tmp_path_factory):
    root = new_project(tmp_path_factory.mktemp("embedded"))
    shutil.copytree(ROOT / "data/drops", root / "drops", dirs_exist_ok=True)
    finish(start_run(root))
    tables = public_tables(root)
    assert all(tables[name] for name in ("drops", "results", "quality", "alerts"))
    return tables


@pytest.fixture
def project(tmp_path, store, postgres, cluster):
    upload(store, ROOT / "data/drops", PREFIX)
    return new_project(
        tmp_path / "data",
        f'[cluster]\nscheduler = "{cluster[0].scheduler.address}"\ndagster_postgres = "${{DAGSTER_PG}}"\n'
        f'[[folder]]\npath = "{PREFIX}"\nendpoint = "{store.endpoint_url}"\n',
    )


def test_the_tables_equal_an_embedded_run(project, embedded, cluster, postgres):
    output = finish(start_run(project))
    assert_same_tables(project, embedded)
    done = cluster[0].run(lambda dask_worker: dask_worker.state.executed_count)
    assert len(done) == 2 and min(done.values()) > 0
    assert sum(done.values()) > len(embedded["drops"])
    assert successful_runs(postgres) > 0
    written = [output.encode(), *(path.read_bytes() for path in project.rglob("*") if path.is_file())]
    for secret in (urlsplit(postgres).password, os.environ["AWS_SECRET_ACCESS_KEY"]):
        assert not any(secret.encode() in text for text in written)
    assert not list(project.rglob("runs.db"))


def test_and_still_do_when_a_worker_is_killed(project, embedded, cluster):
    client, workers = cluster

    def victim(dask_scheduler):
        worker = next(each for each in dask_scheduler.workers.values() if each.name == "first")
        return worker.address, len(worker.processing)

    address, _ = client.run_on_scheduler(victim)
    run = start_run(project)

    def has_worked():
        counts = client.run(lambda dask_worker: dask_worker.state.executed_count, workers=[address])
        return counts[address] >= 5 or run.poll() is not None

    wait_for(has_worked, "the worker's first tasks")
    # Frozen first, so that it surely dies with a task in hand.
    workers["first"].send_signal(signal.SIGSTOP)
    try:
        wait_for(lambda: client.run_on_scheduler(victim)[1], "a task that will be lost", 30)
        assert run.poll() is None
    finally:
        workers["first"].kill()
        finish(run)
    assert_same_tables(project, embedded)


def test_up_keeps_its_state_in_postgres(tmp_path, postgres):
    root = new_project(tmp_path / "data", '[cluster]\ndagster_postgres = "${DAGSTER_PG}"\n')
    (port,) = free_ports(1)

    def has_heartbeats():
        with closing(psycopg2.connect(postgres)) as db, db.cursor() as cursor:
            cursor.execute("SELECT count(*) FROM daemon_heartbeats")
            return cursor.fetchone()[0]

    with running([*COMMAND, "up", "--data", root, "--port", port], tmp_path / "up.log"):
        wait_for(lambda: listens(port), "the UI")
        assert urlopen(f"http://{HOST}:{port}/server_info").status == 200
        wait_for(has_heartbeats, "the daemon")
    for log in (tmp_path / "up.log", root / "warehouse/dagster.log"):
        assert urlsplit(postgres).password not in log.read_text()


def verdicts(root, folder):
    config = Config(settings=Settings(folder=(folder,)))
    admission = fresh_admission(config, lambda text: None)
    list(admission.admit_files(find_drops(root, config.settings)))
    return {
        version.path.removeprefix(f"{folder.path}/"): (version.status, version.n_rows, version.outcome)
        for version in admission.ledger.versions.values()
    }


def test_logs_of_several_files_read_as_on_disk(store, tmp_path):
    upload(store, LOGS, "s3://evals/harnesses/")
    local = verdicts(tmp_path, Folder(path=str(LOGS)))
    assert sum(status == "loaded" for status, *_ in local.values()) >= 7
    assert verdicts(tmp_path, Folder(path="s3://evals/harnesses", endpoint=store.endpoint_url)) == local


def test_only_changed_objects_are_fetched(store, tmp_path, monkeypatch):
    store.pipe({f"evals/few/{name}.csv": f"model,benchmark,score\n{name},b,0.5\n".encode() for name in "xy"})
    config = Config(settings=Settings(folder=(Folder(path="s3://evals/few", endpoint=store.endpoint_url),)))
    admission = fresh_admission(config, lambda text: None)
    fetches, real = [], type(store)._get_file

    async def counted(self, url, *arguments, **options):
        fetches.append(url)
        return await real(self, url, *arguments, **options)

    monkeypatch.setattr(type(store), "_get_file", counted)
    type(store).clear_instance_cache()

    def fetched():
        fetches.clear()
        list(admission.admit_files(find_drops(tmp_path, config.settings)))
        return [url[-5:] for url in fetches]

    assert fetched() == ["x.csv", "y.csv"]
    assert fetched() == []
    listed = find_drops(tmp_path, config.settings)[1]
    store.pipe("evals/few/y.csv", b"model,benchmark,score\ny,b,0.7\n")
    assert inspect_file(listed, None, None).was_changing
    assert fetched() == ["y.csv"]


def test_a_store_that_cannot_be_read_is_no_empty_folder(store, tmp_path):
    closed = f"http://{HOST}:{free_ports(1)[0]}"
    for path, endpoint in [("s3://evals/drops", closed), ("s3://absent/drops", store.endpoint_url)]:
        with pytest.raises(InputError, match="cannot be read"):
            scan_bucket(Folder(path=path, endpoint=endpoint))
    typo = Settings(folder=(Folder(path="s3://evals/typo", endpoint=store.endpoint_url),))
    assert "holds no objects" in missing_folders(tmp_path, typo)[0]


def test_an_unreachable_scheduler_is_named(monkeypatch):
    monkeypatch.setattr("bq_assets.workers.pool.SECONDS_TO_CONNECT", 1)
    settings = Settings(cluster={"scheduler": f"tcp://{HOST}:{free_ports(1)[0]}"})
    with pytest.raises(InputError, match="dask scheduler"), open_workers(settings):
        pass
