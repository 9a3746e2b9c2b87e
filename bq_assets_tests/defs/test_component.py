"""The Component, and the manual's snippets, in a project that Dagster's own tool has made."""

import importlib
import os
import re
import subprocess
import sys
from pathlib import Path

import dagster as dg
import pytest

import bq_assets
from bq_assets.defs.local.launch import QUIET
from bq_assets.engine import Session
from bq_assets_tests.defs.folder import SATURATED, Folder
from bq_assets_tests.webhook import Webhook

MANUAL = (Path(__file__).parents[2] / "docs/reference" / "dagster.md").read_text("utf-8")
# Each snippet names its file in its first line.
SNIPPETS = {name: text for text, name in re.findall(r"```\w+\n(# (\S+\.(?:py|yaml))\n.*?)```", MANUAL, re.S)}
THEIR_ASSETS = """
import dagster as dg

@dg.asset
def chat_evals() -> None: ...

@dg.asset(partitions_def=dg.DynamicPartitionsDefinition(name="benchmarks"))
def results() -> None: ...
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    (tmp_path / "dagster.yaml").write_text("telemetry:\n  enabled: false\n")
    offline = {"DAGSTER_HOME": str(tmp_path), "DAGSTER_DG_UPDATE_CHECK_ENABLED": "0"}
    tool = Path(sys.executable).with_name("create-dagster")
    subprocess.run(
        [tool, "project", "theirs", "--no-uv-sync"], cwd=tmp_path, env=os.environ | offline, check=True
    )
    package = tmp_path / "theirs" / "src" / "theirs"
    (package / "defs" / "benchmarks").mkdir()
    (package / "defs" / "own.py").write_text(THEIR_ASSETS)
    for name in ("defs/benchmarks/defs.yaml", "defs/to_retire.py"):
        (package / name).write_text(SNIPPETS[name])
    monkeypatch.chdir(tmp_path / "theirs")
    monkeypatch.syspath_prepend(package.parent)
    monkeypatch.delenv("BQ_ASSETS_ALERT_URLS", raising=False)
    yield tmp_path / "theirs"
    for name in [name for name in sys.modules if name.split(".")[0] == "theirs"]:
        del sys.modules[name]


@pytest.mark.slow
def test_two_components_run_side_by_side_and_leave_the_project_alone(project, instance, webhook, monkeypatch):
    with Webhook() as other:
        chat, code = Folder(project / "data/chat", webhook.url), Folder(project / "data/code", other.url)
        chat.drop("2025-01-01.csv", SATURATED, benchmark="small-talk", size=20)
        code.drop("2025-01-01.csv", benchmark="loops")
        instance.add_dynamic_partitions("benchmarks", ["their-own"])
        defs = importlib.import_module("theirs.definitions").defs()
        dg.Definitions.validate_loadable(defs)
        graph = defs.resolve_asset_graph()
        assert graph.get(dg.AssetKey(["chat", "drops"])).parent_keys == {dg.AssetKey("chat_evals")}
        statuses = {each.name: each.default_status.value for each in [*defs.schedules, *defs.sensors]}
        assert {(name[:4], status) for name, status in statuses.items()} == {
            ("chat", "RUNNING"),
            ("code", "STOPPED"),
        }

        def run(job, **options):
            return job.execute_in_process(QUIET, instance, raise_on_error=False, **options)

        before = dg.evaluate_automation_conditions(defs, instance)
        assert run(defs.resolve_job_def("chat_measure_benchmarks")).success
        # No daemon is running, and the alert has arrived all the same.
        assert "small-talk" in str(webhook.messages) and not other.messages

        after = dg.evaluate_automation_conditions(defs, instance, cursor=before.cursor)
        assert (before.total_requested, after.get_num_requested(dg.AssetKey("to_retire"))) == (0, 1)
        eager = run(defs.resolve_implicit_global_asset_job_def(), asset_selection=[dg.AssetKey("to_retire")])
        assert eager.output_for_node("to_retire") == ["small-talk"]

        with monkeypatch.context() as patch:
            patch.setattr(Session, "publish", lambda session: 1 / 0)
            assert not run(defs.resolve_job_def("code_measure_benchmarks")).success
        for name in ("chat", "code"):
            sensor = defs.resolve_sensor_def(f"{name}_failed_benchmark_runs")
            sensor(dg.build_sensor_context(instance))
        assert ["ZeroDivisionError" in str(each) for each in other.messages] == [
            True
        ] and "ZeroDivisionError" not in str(webhook.messages)
        assert run(defs.resolve_job_def("code_measure_benchmarks")).success
    keys = {
        name: instance.get_dynamic_partitions(name)
        for name in ("benchmarks", "chat_benchmarks", "code_benchmarks")
    }
    assert keys == {
        "benchmarks": ["their-own"],
        "chat_benchmarks": ["small-talk"],
        "code_benchmarks": ["loops"],
    }


def test_the_snippet_without_components_has_the_one_definitions_that_dagster_allows():
    names = {}
    exec(SNIPPETS["definitions.py"], names)
    (defs,) = [each for each in names.values() if isinstance(each, dg.Definitions)]
    assert defs.resolve_asset_graph().get(dg.AssetKey("dashboard")).parent_keys == {dg.AssetKey("quality")}


@pytest.mark.parametrize(
    ("attributes", "key", "job", "status"),
    [
        ("", "quality", "measure_benchmarks", "RUNNING"),
        ("key_prefix: ml-team/chat", "ml-team/chat/quality", "ml_team_chat_measure_benchmarks", "RUNNING"),
        ("key_prefix: [a, b]\ndefault_status: stopped", "a/b/quality", "a_b_measure_benchmarks", "STOPPED"),
    ],
)
def test_attributes_as_people_write_them(folder, attributes, key, job, status):
    component = bq_assets.BenchmarkQuality.resolve_from_yaml(f"path: {folder.root}\n{attributes}")
    defs = component.build_defs(dg.ComponentTree.for_test().load_context)
    assert defs.resolve_asset_graph().has(dg.AssetKey.from_user_string(key))
    assert ([each.name for each in defs.jobs], defs.schedules[0].default_status.value) == ([job], status)
