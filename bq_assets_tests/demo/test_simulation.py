import pyarrow.compute as pc
import pytest

from bq_assets.demo.simulation import DEFAULT_SEED, simulate
from bq_assets_tests.demo.naive import departures


@pytest.fixture(scope="module")
def simulation():
    return simulate()


@pytest.mark.parametrize("seed", [DEFAULT_SEED, 0, 1, 2])
def test_each_story_crosses_on_its_day_and_all_else_holds(seed):
    simulation = simulate(seed)
    assert [(story.metric, story.on.month) for story in simulation.stories] == [
        ("ds", 6),
        ("cad", 7),
        ("cbrc", 8),
    ]
    assert departures(simulation) == []


def test_the_seed_decides_the_results(simulation):
    rows = [drop.rows for drop in simulation.drops]
    assert [drop.rows for drop in simulate().drops] == rows
    assert [drop.rows for drop in simulate(1).drops] != rows


def test_every_month_has_a_drop_with_its_date_in_the_path(simulation):
    assert len({drop.on.month for drop in simulation.drops}) == 12
    assert all(drop.path.startswith(f"{drop.on}/") for drop in simulation.drops)


def test_a_choice_scores_exactly_when_it_matches_the_key(simulation):
    tables = [drop.rows for drop in simulation.drops if "answer" in drop.rows.column_names]
    assert tables
    for rows in tables:
        assert pc.equal(rows["answer"], rows["target"]).cast("int64") == rows["score"]


def test_rescoring_changes_the_named_keys_and_no_answer(simulation):
    story = next(story for story in simulation.stories if story.what == "wrong_keys")
    before, after = {}, {}
    for drop in simulation.drops:
        if drop.on <= story.on and "target" in drop.rows.column_names:
            for row in drop.rows.filter(pc.field("benchmark") == story.benchmark).to_pylist():
                (before if drop.on < story.on else after)[row["model"], row["item"]] = row
    assert before.keys() == after.keys()
    assert {model for model, _ in after} == set(story.models)
    assert all(before[key]["answer"] == after[key]["answer"] for key in before)
    assert {key[1] for key in before if before[key]["target"] != after[key]["target"]} == set(story.items)


def test_the_models_that_a_story_blames_are_those_in_its_drops(simulation):
    for story in simulation.stories:
        tables = [drop.rows for drop in simulation.drops if drop.on == story.on]
        assert {model for rows in tables for model in rows["model"].to_pylist()} == set(story.models)
