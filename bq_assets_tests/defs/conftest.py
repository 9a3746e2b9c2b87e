import shutil

import dagster as dg
import pytest

from bq_assets.defs.build import build_definitions
from bq_assets.defs.job import MAIN_JOB
from bq_assets.defs.local.home import DAGSTER_YAML
from bq_assets.defs.local.launch import QUIET
from bq_assets.defs.monitor import Monitor
from bq_assets_tests.defs.folder import Folder
from bq_assets_tests.defs.ticking import Daemon
from bq_assets_tests.webhook import Webhook


@pytest.fixture
def webhook():
    with Webhook() as webhook:
        yield webhook


@pytest.fixture
def folder(tmp_path, webhook, monkeypatch):
    for name in ("DAGSTER_HOME", "BQ_ASSETS_DATA", "BQ_ASSETS_ALERT_URLS"):
        monkeypatch.delenv(name, raising=False)
    folder = Folder(tmp_path / "data", webhook.url)
    folder.drop("2025-01-01.csv")
    return folder


@pytest.fixture
def instance():
    with dg.DagsterInstance.ephemeral() as instance:
        yield instance


@pytest.fixture
def materialise(folder, instance):
    job = build_definitions(folder.root).resolve_job_def(MAIN_JOB)

    def materialise(*names):
        selection = [dg.AssetKey(name) for name in names] or None
        return job.execute_in_process(QUIET, instance, asset_selection=selection, raise_on_error=False)

    return materialise


@pytest.fixture(scope="session")
def empty_home(tmp_path_factory):
    """Dagster's databases take seconds to create, and no time to copy."""
    home = tmp_path_factory.mktemp("home")
    (home / "dagster.yaml").write_text(DAGSTER_YAML)
    dg.DagsterInstance.from_config(str(home)).dispose()
    return home


@pytest.fixture
def stored(empty_home, tmp_path):
    """An instance on disk, as a team's deployment has."""
    with dg.DagsterInstance.from_config(str(shutil.copytree(empty_home, tmp_path / "home"))) as instance:
        yield instance


@pytest.fixture
def daemon(folder, stored):
    return Daemon(Monitor(folder.root), stored)
