"""The best model's mean win rate is near 100% however hard the test is."""

import pytest

from bq_assets.features.in_memory import score_files


@pytest.mark.parametrize(
    ("name", "kind", "expected"),
    [
        ("errands", "", "retire"),
        ("errands", "arena", "keep"),
        ("errands mean win rate", "", "keep"),
        ("errands win rate", "", "retire"),
        ("HELM Lite", "", "keep"),
        ("HELM Lite", "ability", "retire"),
    ],
)
def test_a_relative_score_is_not_saturated(team, name, kind, expected):
    scores = {"wren": 0.97, "fern": 0.9, "oak": 0.5, "elm": 0.1, "ash": 0.03}
    team.drop(
        "a.csv", [{"model": model, "benchmark": name, "score": score} for model, score in scores.items()]
    )
    team.write("benchmarks.csv", f"benchmark,kind\n{name},{kind}\n")
    scored = score_files(team.project.find_drops(), team.project.config)
    advice = scored.advice[name].recommendation
    assert advice.recommendation == expected
    assert ("set its kind to arena" in advice.next_step) == (expected == "retire" and "errands" in name)
    assert any("relative" in each.assumed for each in scored.assumptions) == (expected == "keep" and not kind)


def test_close_relative_scores_are_not_said_to_be_away_from_the_ceiling(team):
    scores = {"wren": 0.99, "fern": 0.98, "oak": 0.97, "elm": 0.96, "ash": 0.95, "yew": 0.88}
    team.drop("a.csv", [{"model": name, "benchmark": "duels", "score": own} for name, own in scores.items()])
    team.write("benchmarks.csv", "benchmark,kind\nduels,arena\n")
    said = str(score_files(team.project.find_drops(), team.project.config).advice["duels"])
    assert "most scores lie close together" in said
    assert "ceiling" not in said
