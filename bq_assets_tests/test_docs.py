"""Runs the commands and the Python in the manual, on the simulation and on real logs."""

import ast
import re
import shlex
import shutil
from collections import Counter
from pathlib import Path

import pytest
from typer.testing import CliRunner

from bq_assets.cli import app
from bq_assets.config.settings_file import read_settings
from bq_assets.config.settings_template import commented_settings
from bq_assets_tests.transcripts import Shell, is_shown, steps_of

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


# The guide that starts Dagster's servers is slow.
GUIDES = [
    pytest.param(
        page, id=page.stem, marks=[pytest.mark.slow] if "$ bq-assets up" in page.read_text("utf-8") else []
    )
    for page in PAGES
    if page.parent == ROOT / "docs/guides"
]


@pytest.fixture(scope="module")
def new_shell(tmp_path_factory):
    """Opens a shell in an empty folder. All of them share one run of the demo."""
    saved = {}
    # This outlives a test, and so comes before the fixture that hides a developer's own settings.
    with pytest.MonkeyPatch.context() as patch:
        for name in ("BQ_ASSETS_DATA", "BQ_ASSETS_ALERT_URLS", "DAGSTER_HOME"):
            patch.delenv(name, raising=False)
        yield lambda: Shell(tmp_path_factory.mktemp("manual"), saved)


@pytest.fixture(scope="module")
def demo(new_shell):
    shell = new_shell()
    assert shell.run("bq-assets init --demo").status == 0
    done = shell.run("bq-assets run")
    assert done.status == 0
    assert "TriviaCup: its scores are percentages" in done.screen.removesuffix(done.out)
    (shell.folder / "first-run.txt").write_text(done.out, "utf-8")
    return shell.folder


@pytest.mark.parametrize("page", GUIDES)
def test_a_guide_shows_what_its_commands_print(page, new_shell):
    shell, steps = new_shell(), steps_of(page.read_text("utf-8"))
    assert steps
    for step in steps:
        done = shell.run(step.command)
        assert done.status == step.status, f"$ {step.command}\n{done.screen}"
        assert is_shown(step.shown, done.screen), f"$ {step.command}\n{done.screen}"


@pytest.mark.parametrize(
    ("shown", "is_right"),
    [
        ("a 1\nb 2", True),
        ("...\nb 2", True),
        ("a ...", True),
        ("a 1", False),
        ("...\nb 3", False),
        ("", False),
    ],
)
def test_only_dots_stand_for_output_that_a_guide_leaves_out(shown, is_right):
    assert is_shown(shown, "a 1  \nb 2\n") == is_right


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


def test_the_scripts_behind_the_manuals_figures_import_only_what_exists():
    trees = [ast.parse(path.read_text("utf-8")) for path in (ROOT / "perf").rglob("*.py")]
    nodes = [node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)]
    ours = [node for node in nodes if node.module.startswith("bq_assets")]
    assert ours
    for node in ours:
        exec(ast.unparse(node), {})


def anchors_of(page):
    """The anchors that GitHub gives a page's headings."""
    prose = re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.S)
    seen = Counter()
    for heading in re.findall(r"^#+ (.+)", prose, re.M):
        anchor = re.sub(r"\]\(.*?\)|[^\w -]", "", heading.lower()).replace(" ", "-")
        yield f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor
        seen[anchor] += 1


def leads_somewhere(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors_of(target))


def test_links_lead_to_a_page_and_a_heading():
    links = [
        (page, link) for page in PAGES for link in re.findall(r"\]\((?!http)([^)]+)", page.read_text("utf-8"))
    ]
    assert links
    assert [(page.name, link) for page, link in links if not leads_somewhere(page, link)] == []
