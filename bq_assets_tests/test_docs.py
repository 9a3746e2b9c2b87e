"""Runs the commands and the Python in the manual, on the simulation and on real logs."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

from bq_assets.cli import app
from bq_assets.config.settings_file import read_settings
from bq_assets.config.settings_template import commented_settings

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
FIXTURES = ROOT / "bq_assets_tests/readers/harnesses/fixtures"


def blocks(language):
    return [
        (page, b)
        for page in PAGES
        for b in re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.S)
    ]


# `up` never ends, and has a test of its own.
COMMANDS = [
    pytest.param(page, block, line.split(" > ")[0], id=f"{page.stem}: {line[10:40]}")
    for page, block in blocks("(?:sh|bash)")
    for line in block.splitlines()
    if line.startswith("bq-assets ") and not line.startswith("bq-assets up")
]


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    for words in (["init", "--demo"], ["run"]):
        done = CliRunner().invoke(app, [*words, "--data", str(folder / "data")])
        assert done.exit_code == 0
    assert "TriviaCup: its scores are percentages" in done.stderr
    (folder / "first-run.txt").write_text(done.stdout, "utf-8")
    return folder


def test_the_demo_prints_tables_that_fit_with_the_worst_first(demo):
    def command(*words):
        return CliRunner().invoke(app, [*words, "--data", str(demo / "data")])

    assert command("init", "--demo").exit_code != 0
    table = (demo / "first-run.txt").read_text("utf-8")
    assert table.index(" fix  ") < table.index(" retire  ") < table.index(" watch  ")
    assert len(table.splitlines()) <= 30
    for text in (table, command("history").stdout, command("alerts", "list").stdout):
        assert 40 < max(map(len, text.splitlines())) <= 100


def logs_for(page, block):
    """A harness's fixture is named as its section is, or as its page if it has one to itself."""
    before = page.read_text("utf-8").partition(block)[0]
    name = [page.stem, *re.findall(r"^## (.+)", before, re.M)][-1]
    return FIXTURES / re.sub("[- ]", "_", name.lower())


@pytest.mark.parametrize(("page", "block", "line"), COMMANDS)
def test_a_command(demo, page, block, line, tmp_path, monkeypatch):
    words = shlex.split(line, comments=True)[1:]
    monkeypatch.chdir(demo)
    monkeypatch.setenv("HOME", str(tmp_path))
    if words[0] == "score" and page.parent.name == "harnesses":
        shutil.copytree(logs_for(page, block), tmp_path / words[1])
        monkeypatch.chdir(tmp_path)
    elif words[0] == "score":
        shutil.copytree(demo / "data/drops", demo / words[1], dirs_exist_ok=True)
    done = CliRunner().invoke(app, words)
    assert done.exit_code == 0, (done.output, done.exception)
    assert done.output


def test_the_python(demo, monkeypatch):
    monkeypatch.chdir(demo)
    names = {}
    exec(next(block for page, block in blocks("python") if page.stem == "commands"), names)
    assert [len(names[frame]) for frame in ("quality", "smaller", "agreement", "gaps")] == [11, 72, 11, 11]
    assert names["frontier"].ds.iloc[-1] < 0.2
    assert len(names["suspects"]) > 50
    assert names["smaller"].attrs["proof"][0]["tau"] > 0.5


def test_the_settings_are_valid(tmp_path):
    for _, block in blocks("toml"):
        (tmp_path / "a.toml").write_text(block, "utf-8")
        assert read_settings(tmp_path / "a.toml").model_fields_set
    assert (ROOT / "data/bq-assets.toml").read_text("utf-8") == commented_settings(demo=True)


def test_links_lead_somewhere():
    links = [
        (page, link)
        for page in PAGES
        for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    ]
    assert links
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []
