"""Each kind of finding, from rows to the recommendation."""

import io
import re
import shlex

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from bq_assets.cli import app
from bq_assets.features.in_memory import score_files, score_reading
from bq_assets.findings import NO_ACTION, Weight
from bq_assets.intake.catalog.entries import BenchmarkEntry, Catalog
from bq_assets.intake.project import Config
from bq_assets.readers.frame import read_frame
from bq_assets.readers.options import ReadOptions
from bq_assets_tests.team import results
from perf.keys import plant, simulate
from perf.planted_suites import STATES, trial


def scored(rows, **declared):
    catalog = Catalog(benchmarks=(BenchmarkEntry(name="quiz", **declared),))
    config = Config(catalog=catalog).with_resamples(0)
    found = score_reading(
        "rows", read_frame(pd.DataFrame(rows), ReadOptions(config.settings.columns)), config
    )
    check(found)
    return found


def check(found):
    """What holds of all advice."""
    for row in found.rows:
        findings = found.advice[row.benchmark].findings
        for metric in row.breaches(0.4):
            assert [each.explains for each in findings].count(metric) == 1
        for each in findings:
            assert each.text.endswith(".")
            assert not re.search(r"\. [A-Z]", each.text)
            assert each.weight is Weight.NOTE or each.next_step != NO_ACTION


def verdict(rows, name="quiz", **declared):
    """The recommendation, and the kinds of finding in order."""
    advice = scored(rows, **declared).advice[name]
    return advice.recommendation.recommendation, *(each.kind for each in advice.findings)


def board(scores, benchmark="quiz"):
    return [{"model": f"model-{i:02}", "benchmark": benchmark, "score": s} for i, s in enumerate(scores)]


def families(*solved, size=400):
    """Families of models, the smallest first, each solving its first so many items."""
    return [
        row
        for name, counts in zip(("fern", "moss", "reed"), solved, strict=False)
        for step, n in enumerate(counts, 1)
        for row in results(f"{name}-{step}b", [1] * n + [0] * (size - n))
    ]


@pytest.mark.parametrize(
    ("scores", "declared", "expected"),
    [
        ([0.2, 0.5, 0.8], {}, ("keep",)),
        ([0.2, 0.5, 0.85], {}, ("watch", "saturated")),
        ([0.1, 0.82, 0.95], {}, ("retire", "saturated")),
        ([0.1, 0.3, 0.95], {}, ("watch", "saturated")),
        ([0.1, 0.3, 0.95, 0.95], {}, ("watch", "saturated")),
        ([1.0, 1.0, 1.0], {"items": 20}, ("retire", "saturated")),
        ([1.0, 1.0, 1.0], {"items": 3}, ("watch", "saturated", "top_tied")),
        ([0.1, 0.7, 0.7, 0.7, 0.7, 0.7], {}, ("watch", "top_tied")),
        ([0.94, 0.95, 0.96], {}, ("retire", "saturated")),
        ([0.86, 0.87, 0.88], {}, ("watch", "saturated")),
        ([0.2, 0.5, 1.0], {"items": 10}, ("watch", "saturated")),
        ([0, 0, 0], {}, ("too_hard", "at_chance")),
        ([0.24, 0.25, 0.28], {"chance": 0.25}, ("too_hard", "at_chance")),
        ([0.45, 0.5, 0.58], {"chance": 0.5, "items": 100}, ("too_hard", "at_chance")),
        ([0.45, 0.5, 0.58], {"chance": 0.5, "items": 5000}, ("keep", "narrow")),
        ([0.5, 0.6, 0.8], {"chance": 0.5, "items": 10}, ("unknown", "too_little_data")),
        ([0.6, 0.66, 0.75], {}, ("keep", "narrow")),
        ([0.6, 0.61, 0.63], {}, ("unknown", "too_little_data")),
        ([0.6, 0.61, 0.63], {"items": 100}, ("watch", "top_tied")),
        ([0.2, 0.3, 0.7, 0.7, 0.71, 0.71, 0.72], {"items": 200}, ("watch", "top_tied")),
        ([0.3, 0.6], {}, ("unknown", "too_little_data")),
        ([0.0, 0.4, 0.5, 0.6], {}, ("watch", "broken_run")),
        ([0.0, 0.4, 0.5, 0.6], {"chance": 0.25}, ("fix", "broken_run")),
        ([0.0, 0.12, 0.5, 0.6], {}, ("watch", "broken_run")),
        ([0.0, 0.05, 0.5, 0.6], {}, ("keep",)),
        ([1000, 1100, 1250], {}, ("keep",)),
        ([1000, 1000, 1000], {}, ("watch", "top_tied")),
        ([0.95, 0.97, 0.99], {"kind": "bias", "items": 10000}, ("keep", "narrow")),
    ],
)
def test_a_leaderboard(scores, declared, expected):
    assert verdict(board(scores), **declared) == expected


@pytest.mark.parametrize(
    ("name", "scores", "expected", "words"),
    [
        ("wer", ["2.1%", "4.5%", "14%"], "watch", "model-00 scores 2.1%, "),
        ("wer", ["20%", "35%", "50%"], "keep", "Its 3 models score from 20% to 50%, "),
        ("perplexity", [5, 8, 30], "keep", "score from 5 to 30 on an open scale"),
        ("bertscore", [0.82, 0.9, 0.94], "watch", "model-02 scores 0.94, "),
        ("xsum_rouge2", [0.02, 0.05, 0.095], "watch", "scores 0.095."),
        ("wmt_bleu", [12, 20, 31], "keep", "score from 12 to 31, "),
        ("quiz", [0.5, 0.5, 0.5], "unknown", "all score 50%, "),
        ("quiz", [0.5, 0.501, 0.503], "unknown", "from 50.0% to 50.3%, "),
    ],
)
def test_scores_are_quoted_as_written_and_only_a_share_of_items_has_decisive_ends(
    name, scores, expected, words
):
    row = scored(board(scores, name)).advice[name].recommendation
    assert row.recommendation == expected
    assert words in row.reason


@pytest.mark.parametrize(("items", "words"), [(None, "Its 3 models score"), (500, "It tells 3 models apart")])
def test_it_is_said_to_tell_models_apart_only_after_a_test(items, words):
    assert scored(board([0.2, 0.5, 0.8]), items=items).advice["quiz"].recommendation.reason.startswith(words)


@pytest.mark.parametrize(
    ("curve", "expected"),
    [
        (np.linspace(0.3, 0.6, 12), "keep"),
        (np.linspace(0.6, 0.5, 12), "watch"),
        (np.linspace(0.24, 0.26, 12), "too_hard"),
        (np.linspace(0.3, 0.6, 6), "unknown"),
    ],
)
def test_a_single_training_run_is_judged_by_its_checkpoints(curve, expected):
    rows = [row | {"model": f"run@step{i}000"} for i, row in enumerate(board(curve), 1)]
    assert verdict(rows, chance=0.25)[0] == expected


def test_models_that_are_left_out_are_not_asked_for_again(team):
    team.drop("quiz.csv", [row | {"setup": "0shot"} for row in board([0.2, 0.5, 0.8])])
    team.write("bq-assets.toml", '[benchmark.quiz]\nsetup = "5shot"')
    row = score_files(team.project.find_drops(), team.project.config).advice["quiz"].recommendation
    assert (row.recommendation, row.reason) == ("unknown", "It leaves out 3 models, so no results count.")
    assert "bq-assets explain quiz" in row.next_step


@pytest.mark.parametrize("scores", [[0.5, 0.96], [0.9, 0.96], [0.3, 0.6, 0.92], [0.6, 0.7, 0.8]])
@pytest.mark.parametrize("items", [None, 30, 1000])
def test_copies_and_weak_models_never_bring_retire(scores, items):
    suites = (scores, scores + scores[-1:] * 12, scores + [0.15, 0.2, 0.25] * 4)
    assert len({verdict(board(each), items=items)[0] == "retire" for each in suites}) == 1


@pytest.mark.parametrize(
    ("solved", "expected", "named"),
    [
        ([(300, 150)], "unknown", ("fern-2b",)),
        ([(300, 150), (100, 200)], "watch", ("fern-2b",)),
        ([(320, 150, 200), (100, 200)], "watch", ("fern-1b",)),
        ([(250, 300, 120), (100, 200)], "fix", ("fern-3b",)),
    ],
)
def test_inversions_are_a_fix_only_beyond_one_pair_and_one_good_small_model(solved, expected, named):
    advice = scored(families(*solved)).advice["quiz"]
    [finding] = [each for each in advice.findings if each.explains == "cad"]
    assert (advice.recommendation.recommendation, finding.kind, finding.models) == (
        expected,
        "inverted",
        named,
    )


@pytest.mark.parametrize(
    ("solved", "expected"),
    [([(2, 200), (160, 300)], "watch"), ([(0, 200), (160, 300)], "fix"), ([(200, 2), (160, 300)], "fix")],
)
def test_next_to_nothing_is_a_fix_only_at_an_exact_zero_or_beside_a_smaller_sibling(solved, expected):
    assert verdict(families(*solved))[:2] == (expected, "broken_run")


def backward_items():
    """Three families, on a test whose first 50 items only the smallest models get right."""
    rows = families((130, 230, 330), (140, 240, 340), (150, 250, 350))
    return [row | {"score": int("-1b" in row["model"])} if int(row["item"][1:]) < 50 else row for row in rows]


def test_the_next_steps_of_inversions_can_be_carried_out(team):
    pairs = [row | {"benchmark": "pairs"} for row in families((250, 300, 120), (100, 200))]
    team.drop("results.csv", backward_items() + pairs)
    team.run(assets=["recommendations", "item_quality"])
    steps = {row["benchmark"]: row["next_step"] for row in team.query("FROM recommendations")}

    def printed(step):
        words = shlex.split(re.findall("`bq-assets (.*?)`", step)[0])
        done = CliRunner().invoke(app, [*words, "--data", str(team.root)])
        assert done.exit_code == 0
        return done.stdout

    items = pd.read_csv(io.StringIO(printed(steps["quiz"])))
    named = {*re.findall(r"\bq\d+", steps["quiz"])}
    assert len(named) == 3
    assert named < {*items[items.discrimination < 0].item} == {f"q{i}" for i in range(50)}
    assert "pairs" in printed(steps["pairs"])


def test_items_on_which_abler_models_do_worse_are_a_fix():
    assert verdict(backward_items())[:2] == ("fix", "inverted")


def test_suspects_that_nobody_has_reviewed_give_watch():
    answers, keys = simulate(0, 18, 300)
    keys, _ = plant(0, keys, 4, share=0.1)
    rows = [
        {
            "model": f"model-{m:02}",
            "benchmark": "quiz",
            "item": f"q{i}",
            "score": int(answer == keys[i]),
            "answer": "ABCD"[answer],
            "target": "ABCD"[keys[i]],
        }
        for (m, i), answer in np.ndenumerate(answers)
    ]
    assert verdict(rows)[:2] == ("watch", "suspect_keys")


def test_different_setups_give_watch():
    rows = [
        row | {"setup": "chat" if "moss" in row["model"] else "base"} for row in families((80, 200), (300,))
    ]
    assert verdict(rows) == ("watch", "mixed_setups")


def test_at_chance_inversions_are_no_fault():
    assert verdict(families((215, 200, 150), (210, 205, 140)), chance=0.5) == (
        "too_hard",
        "at_chance",
        "noisy",
    )


def test_every_run_far_below_chance_is_a_fault_of_the_grading():
    advice = scored(families((10, 15, 20)), chance=0.25).advice["quiz"]
    assert [each.kind for each in advice.findings if each.weight] == ["broken_run"]
    assert advice.recommendation.recommendation == "fix"
    assert "parsed and graded" in advice.recommendation.next_step


def suite(n_models, **changes):
    """Five leaderboards that agree, but for what `changes` adds to the scores of some."""
    random = np.random.default_rng(0)
    return [
        row
        for name in ("quiz", "north", "east", "south", "west")
        for row in board(
            np.linspace(0.3, 0.8, n_models) + random.normal(0, 0.01, n_models) + changes.get(name, 0), name
        )
    ]


def lead(size, model=5):
    return size * (np.arange(24) == model)


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"quiz": lead(0.25)}, "watch"),
        # A leaked model's score is no sign of a ceiling.
        ({"quiz": lead(0.55)}, "watch"),
        ({"quiz": lead(0.08)}, "keep"),
        # A lead that another benchmark shares is a skill.
        ({"quiz": lead(0.3), "north": lead(0.3)}, "keep"),
    ],
)
def test_a_lead_over_other_benchmarks_is_a_caution_only_if_it_is_plain(changes, expected):
    advice = scored(suite(24, **changes)).advice["quiz"]
    assert advice.recommendation.recommendation == expected
    assert [(each.kind, each.models) for each in advice.findings] == [("leakage", ("model-05",))]


@pytest.mark.parametrize(("n_models", "expected"), [(4, "keep"), (6, "watch"), (12, "watch")])
def test_a_contrarian_is_a_caution_on_enough_shared_models(n_models, expected):
    assert verdict(suite(n_models, quiz=np.linspace(0.5, -0.5, n_models))) == (expected, "disagrees")


def test_models_that_no_peer_has_add_nothing_to_the_evidence_of_cbrc():
    rows = board(np.linspace(0.8, 0.2, 30)) + board([0.3, 0.4, 0.5, 0.6], "north")
    assert verdict(rows) == ("keep", "disagrees")


def test_one_contrarian_peer_does_not_count_against_the_others():
    rows = [
        row for row in suite(12, quiz=np.linspace(0.5, -0.5, 12)) if row["benchmark"] not in ("south", "west")
    ]
    assert [verdict(rows, name)[0] for name in ("quiz", "north", "east")] == ["watch", "keep", "keep"]


@pytest.mark.parametrize("state", STATES)
def test_every_breach_of_a_simulated_suite_is_explained_once(state):
    check(trial(state, 0).scored)


@pytest.mark.parametrize(
    ("rows", "kind", "usual", "turned"),
    [
        (suite(24, quiz=lead(0.25)), "leakage", "points higher than", "points better than"),
        (families((200, 280, 60), (180, 260, 50)), "inverted", "points below the", "points worse than the"),
        (families((150, 250, 0), (180, 260, 300)), "broken_run", "next to nothing", "the worst possible"),
    ],
)
def test_a_finding_is_worded_for_the_scores_as_they_were_written(rows, kind, usual, turned):
    def text(found):
        return next(each.text for each in found.advice["quiz"].findings if each.kind == kind)

    errors = [row | {"score": 1 - row["score"]} if row["benchmark"] == "quiz" else row for row in rows]
    assert usual in text(scored(rows))
    assert turned in text(scored(errors, higher_is_better=False, min=0, max=1))
