"""The manual's mappings, taken from its page.

The fixtures are simulated. DeepEval 4.3.1, Ragas 0.4.3 and MLflow 3.19.0 wrote theirs for five made-up questions, and
the expected scores are those that they printed. MLflow's has lost its stack trace and metadata. OLMES's are written
after its source.
"""

import json
import re
import shutil
from pathlib import Path

import pytest

from bq_assets.intake.discovery.folders import read_options
from bq_assets.readers.dispatch import read_file

FIXTURES = Path(__file__).parent / "fixtures" / "mapped_tools"
PAGE = Path(__file__).parents[3] / "docs/reference" / "harnesses" / "applications.md"
NAMES = ("deepeval-cases", "deepeval-metrics", "ragas", "mlflow", "mlflow-classic", "olmes")
SECTIONS = dict(zip(NAMES, re.findall(r"```toml\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL), strict=True))


def set_up(team, name, more=""):
    """Gives the team a section of the page and its tool's files, and returns their folder."""
    team.write("bq-assets.toml", SECTIONS[name] + more)
    path = Path(team.project.config.settings.folder[0].path)
    return shutil.copytree(FIXTURES / path.name, team.root / path)


def scores(team, model="wren-9b"):
    return {name: own.scores[model] for name, own in team.settled().items()}


def rows(team):
    config = team.project.config
    files = (
        (Path(file.location), read_options(file, config.settings, config.catalog))
        for file in team.project.find_drops()
    )
    return [row for path, options in files for row in read_file(path, options).rows.to_pylist()]


@pytest.mark.parametrize(
    ("name", "own", "errors"),
    [
        ("deepeval-cases", {"support": 0.4}, {("support", 0)}),
        ("deepeval-metrics", {"Exact Match": 0.8, "Brevity": 0.625}, {("Brevity", None)}),
        (
            "ragas",
            {"exact_match": 0.8, "non_llm_string_similarity": 0.75},
            {("non_llm_string_similarity", None)},
        ),
        ("mlflow", {"correct": 0.8, "brief": 1 / 3}, {("brief", None)}),
        ("mlflow-classic", {"correct": 0.8}, set()),
    ],
)
def test_a_mapping_gives_the_tools_own_scores_and_errors(team, name, own, errors):
    set_up(team, name)
    assert scores(team) == pytest.approx(own)
    errored = [row for row in rows(team) if row.get("error")]
    assert {(row["benchmark"], row["score"]) for row in errored} == errors
    assert all("peru" in row["item"].lower() and "judge" not in row["error"] for row in errored)


def test_ragas_gives_the_same_from_csv_and_json_lines(team):
    set_up(team, "ragas")
    assert scores(team, "wren-3b") == scores(team, "wren-9b")


def test_ragas_errors_can_be_made_to_fail(team):
    set_up(team, "ragas", '[benchmark."non_llm_string_similarity"]\nerrors = "fail"')
    assert scores(team)["non_llm_string_similarity"] == pytest.approx(0.6)


def test_ragas_contexts_and_an_index_are_no_metrics_and_less_noise_is_better(team):
    team.write("bq-assets.toml", SECTIONS["ragas"])
    header = ",user_input,retrieved_contexts,noise_sensitivity(mode=relevant)\n"
    team.write(
        "drops/ragas/wren-9b/r.csv", header + "0,Why?,['a'],0.0\n1,How?,['b'],0.5\n2,Who?,['c'],nan\n,,,\n"
    )
    assert list(scores(team).values()) == [0.75]
    assert [row["error"] for row in rows(team)] == [None, None, "no score"]


def test_deepeval_conversations_count_and_its_toxicity_is_not_turned_round(team):
    [path] = set_up(team, "deepeval-metrics").iterdir()
    run = json.loads(path.read_text())
    run["conversationalTestCases"] = [{"name": "chat", "metricsData": [{"name": "Toxicity", "score": 0.9}]}]
    path.write_text(json.dumps(run))
    assert scores(team)["Toxicity"] == pytest.approx(0.9)


def test_olmes_gives_each_tasks_primary_score_once(team):
    set_up(team, "olmes")
    assert {(row["model"], row["benchmark"], row["score"], row["setup"]) for row in rows(team)} == {
        ("wren-9b@step1000", "riddles:rc::olmes", 0.42, "5-shot, 50 items"),
        ("wren-9b@step1000", "proverbs", 1.25, "5-shot, 50 items"),
    }
    assert rows(team)[0]["evaluated_at"].isoformat() == "2026-03-01T10:00:00+00:00"
    # Bits per byte are negated, so that higher is better.
    assert scores(team, "wren-9b@step1000") == {"riddles:rc::olmes": 0.42, "proverbs": -1.25}
