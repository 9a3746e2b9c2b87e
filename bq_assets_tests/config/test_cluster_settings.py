"""What can be checked with no servers. The rest is in integration/."""

import sys

import pytest

from bq_assets.config.settings import Settings
from bq_assets.config.settings_file import read_settings
from bq_assets.defs.local.postgres import storage_yaml
from bq_assets.errors import InputError
from bq_assets.intake.discovery.folders import find_drops
from bq_assets.intake.discovery.neighbours import log_groups
from bq_assets.intake.project import Config
from bq_assets.workers import open_workers

ON_DASK = Settings(cluster={"scheduler": "tcp://127.0.0.1:8786"})


@pytest.mark.parametrize(
    "text",
    [
        '[cluster]\ndagster_postgres = "postgresql://me:hunter2@127.0.0.1/db"',
        '[[folder]]\npath = "s3://me:hunter2@bucket/drops"',
        '[[folder]]\npath = "s3://bucket"\nendpoint = "http://me:hunter2@127.0.0.1"',
    ],
)
def test_a_secret_in_the_settings_is_refused_and_not_echoed(tmp_path, text):
    (tmp_path / "settings.toml").write_text(text)
    with pytest.raises(InputError) as fault:
        read_settings(tmp_path / "settings.toml")
    assert "hunter2" not in str(fault.value)


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    for module in ("distributed", "s3fs", "dagster_postgres"):
        monkeypatch.setitem(sys.modules, module, None)
    monkeypatch.setenv("PG", "postgresql://127.0.0.1/db")
    with pytest.raises(InputError, match=r"\[dask\]"), open_workers(ON_DASK):
        pass
    with pytest.raises(InputError, match=r"\[s3\]"):
        find_drops(tmp_path, Settings(folder=[{"path": "s3://bucket", "endpoint": "http://127.0.0.1:1"}]))
    with pytest.raises(InputError, match=r"\[postgres\]"):
        storage_yaml("${PG}")


def test_moving_to_a_cluster_changes_no_key():
    assert Config(settings=ON_DASK).as_json() == Config().as_json()


def test_only_the_parts_of_a_log_are_fetched_together():
    lighteval = ["out/details/m/2025-01-01T00/details_t.parquet", "out/results/m/results_1.json"]
    one, other = ["results/a/results_1.json", "results/a/samples_1.jsonl"], ["results/b/results_1.json"]
    assert log_groups(["plain.csv", *lighteval, *one, *other]) == [lighteval, one, other]


def test_a_run_that_is_saved_in_several_formats_is_fetched_together():
    twins = [["a/out.csv", "a/out.json.gz"], ["b/scores.md", "b/scores.parquet"]]
    assert log_groups([*twins[0], "a/other.csv", "a/out.zip", *twins[1], "c/out.csv"]) == twins
