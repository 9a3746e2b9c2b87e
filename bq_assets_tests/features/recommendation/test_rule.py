"""The rule, the page that prints it, and its history."""

import re
from pathlib import Path

import pytest

from bq_assets.features.operations import rebuild_history
from bq_assets.features.recommendation.overlaps import reconciled
from bq_assets.features.recommendation.rule import CAUTIONS, DECISIVE, recommend
from bq_assets.findings import Finding, Weight

ROOT = Path(__file__).parents[3]
PAGE = (ROOT / "docs/reference/recommendations.md").read_text("utf-8")


def found(kind, weight=Weight.DECISIVE, explains=None):
    return Finding(kind, weight, f"{kind}.", f"Mend {kind}.", ("fern",), explains)


@pytest.mark.parametrize(
    ("findings", "expected", "reason"),
    [
        ([], "keep", "It is good."),
        ([found("leakage", Weight.NOTE)], "keep", "It is good."),
        ([found("top_tied", Weight.CAUTION), found("leakage", Weight.CAUTION)], "watch", "leakage."),
        ([found("a_new_kind", Weight.CAUTION)], "watch", "a_new_kind."),
        ([found("leakage", Weight.CAUTION), found("too_little_data")], "unknown", "too_little_data."),
        ([found("too_little_data"), found("at_chance")], "too_hard", "at_chance."),
        ([found("inverted", Weight.CAUTION), found("saturated")], "retire", "saturated."),
        ([found("saturated"), found("broken_run"), found("total_mismatch")], "fix", "total_mismatch."),
    ],
)
def test_the_first_line_that_applies_decides(findings, expected, reason):
    for order in (findings, findings[::-1]):
        row = recommend("quiz", order, "It is good.")
        assert (row.recommendation, row.reason) == (expected, reason)


@pytest.mark.parametrize(
    ("of_cad", "expected"),
    [
        (found("inverted", explains="cad"), [("mixed_keys", "cad"), ("noisy", "cbrc")]),
        (found("noisy", Weight.NOTE, "cad"), [("mixed_keys", None), ("noisy", "cad"), ("noisy", "cbrc")]),
    ],
)
def test_mixed_keys_account_for_their_symptoms_but_not_for_noise(of_cad, expected):
    findings = [of_cad, found("disagrees", Weight.CAUTION, "cbrc"), found("mixed_keys", explains="cad")]
    kept = reconciled(findings, {"cad": 0.4, "cbrc": 0.1})
    assert [(each.kind, each.explains) for each in kept] == expected


def test_the_manual_prints_the_rule():
    lines = re.findall(r"^\| \d \|(.*)\| `(\w+)` \|$", PAGE, re.M)
    printed = [(name, tuple(re.findall(r"`(\w+)`", kinds))) for kinds, name in lines]
    assert printed == [*DECISIVE.items(), ("watch", CAUTIONS), ("keep", ())]


def test_the_manual_lists_every_kind_of_finding():
    sources = (path.read_text("utf-8") for path in (ROOT / "bq_assets").rglob("*.py"))
    kinds = {kind for text in sources for kind in re.findall(r'\bFinding\(\s*"(\w+)"', text)}
    assert "saturated" in kinds
    assert set(re.findall(r"^\| `(\w+)` \|", PAGE.split("## Findings")[1].split("\n## ")[0], re.M)) >= kinds


@pytest.mark.parametrize("basis", ["released", "evaluated"])
def test_a_replay_gives_each_day_the_recommendation_of_its_models(team, basis):
    scores = {"ash": 0.01, "birch": 0.02, "cedar": 0.04, "elm": 0.5, "fir": 0.88, "oak": 0.96}
    days = {model: f"2024-0{month}-01" for month, model in enumerate(scores, 1)}
    rows = [{"model": m, "benchmark": "quiz", "score": s, "evaluated_at": days[m]} for m, s in scores.items()]
    team.drop("board.csv", rows + [row | {"benchmark": "still", "score": 0} for row in rows[:3]])
    team.write("models.csv", "model,released\n" + "".join(f"{m},{day}\n" for m, day in days.items()))
    rebuild_history(team.project, basis, lambda text: None)
    history = team.query(
        "SELECT list(recommendation ORDER BY as_of) AS days FROM recommendation_history "
        "GROUP BY benchmark ORDER BY benchmark"
    )
    assert [row["days"] for row in history] == [
        ["unknown", "unknown", "too_hard", "keep", "watch", "retire"],
        ["unknown", "unknown", *["too_hard"] * 4],
    ]
