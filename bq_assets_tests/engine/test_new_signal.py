"""The manual's recipe for a signal, followed to the letter in a copy of the package."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import bq_assets
from bq_assets_tests.team import ladder
from bq_assets_tests.webhook import Webhook

MANUAL = Path(__file__).parents[2] / "docs/reference" / "architecture.md"
SHOW_ASSET = """
import json, dagster as dg
from bq_assets.definitions import defs
specs = {spec.key.path[0]: spec for spec in defs.resolve_all_asset_specs()}
parents = {name: [dep.asset_key.path[0] for dep in spec.deps] for name, spec in specs.items()}
columns = [column.name for column in specs["spread"].metadata["dagster/column_schema"].columns]
event = dg.DagsterInstance.get().get_latest_materialization_event(dg.AssetKey("spread"))
n_rows = event.asset_materialization.metadata["dagster/row_count"].value
print(json.dumps([parents["spread"], "spread" in parents["decisions"], columns, n_rows]))
"""


@pytest.fixture
def python(tmp_path):
    """Runs Python on a package that has the manual's signal added."""
    root = tmp_path / "checkout"
    package = shutil.copytree(Path(bq_assets.__file__).parent, root / "bq_assets")
    (package / "features/spread").mkdir()
    (package / "features/spread/__init__.py").touch()
    for path, code in re.findall(r"```python\n# (\S+)\n(.*?)```", MANUAL.read_text("utf-8"), re.S):
        assert path.startswith("bq_assets/features/spread/")
        (root / path).write_text(code, "utf-8")
    registry = package / "features/registry.py"
    registry.write_text(registry.read_text("utf-8").replace('",\n]\n', '",\n    "spread",\n]\n'), "utf-8")

    def python(*words, **variables):
        environment = os.environ | {"PYTHONPATH": str(root)} | variables
        done = subprocess.run(
            [sys.executable, *words], cwd=root, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return python


@pytest.mark.slow
def test_one_folder_and_one_line_reach_dagster_explain_the_report_and_the_alerts(team, python, request):
    def command(*words):
        return python("-m", "bq_assets", *words, "--data", team.root)

    team.drop("2025-01-01.csv", ladder("sums") + ladder("verse", (5, 6, 7)))
    team.run()
    # The warehouse is older than the signal, and has no such table until the next run.
    assert "leads the worst" not in command("explain", "sums")

    with Webhook() as webhook:
        rule = '[[alerts.rule]]\nmetric = "spread"\nbelow = 0.3\n'
        team.write("bq-assets.toml", f'[alerts]\nurls = ["{webhook.url}"]\n{rule}')
        command("run")
    (message,) = [each["message"] for each in webhook.messages if "SPREAD" in each["message"]]
    assert re.search(r"verse: SPREAD is 0\.20.*below 0\.3.*Add harder items", message)
    assert "sums: SPREAD" not in message

    shown = python("-c", SHOW_ASSET, DAGSTER_HOME=str(team.root / "warehouse/dagster"))
    assert json.loads(shown) == [["scores"], True, ["benchmark", "gap", "notes"], 2]
    assert re.search(r"Spread +The best model leads the worst by 60%\.", command("explain", "sums"))
    # Started last, since Dagster cannot close its event loop while the browser's runs.
    page = request.getfixturevalue("browser").new_page()
    page.goto((team.root / "warehouse/report.html").as_uri())
    page.get_by_role("link", name="sums", exact=True).first.click()
    page.get_by_text("The best model leads the worst by 60%.").wait_for()
