import numpy as np
import pytest

from bq_assets.demo.responses import draw_choices
from bq_assets.features.items.answer_keys import audit_keys, extended
from bq_assets.features.items.compute import _strongest_failing
from bq_assets.features.items.subjects import clusters
from perf.keys import Quiz, plant, simulate


def simulated(n_models, n_wrong, with_answers):
    """Simulated choices among six options. The first items are keyed to their lure."""
    random = np.random.RandomState(n_models)
    luck = random.normal(0, 0.5, (2, n_models, 400))
    knows = np.linspace(-1.5, 1.5, n_models)[:, None] + luck[0, np.arange(n_models) // 3] + luck[1]
    solved = (knows > random.normal(0, 0.8, 400)) | (random.random_sample(knows.shape) < 1 / 6)
    choices = draw_choices(random, solved[:, :, None], 6)
    answers = choices.answers[:, :, 0]
    right = answers == np.where(np.arange(400) < n_wrong, choices.lure, choices.answer_key)
    return audit_keys(
        right * 1.0, np.where(right, -1, answers) if with_answers else None, 1 / 6
    ), choices.answer_key


def panel(seed, n_models, n_items=1000):
    """Answers of strong models that err alike, as today's best do. Every key is 0."""
    random = np.random.default_rng(seed)
    knows = np.linspace(1.5, 2.5, n_models)[:, None] + random.normal(0, 1, (n_models, n_items))
    lured = random.random(knows.shape) < 0.7
    wrong = np.where(lured, random.integers(1, 4, n_items), random.integers(1, 4, knows.shape))
    return np.where(knows > random.normal(0, 1.5, n_items), 0, wrong), np.zeros(n_items, int)


@pytest.mark.parametrize("n_models", [4, 7, 10, 30])
def test_sound_keys_are_not_called_likely_wrong(n_models):
    audit = simulated(n_models, 0, with_answers=True)[0]
    assert audit.suspicion[audit.suspect].sum() < 4
    assert audit.backward.mean() < 0.01


def test_wrong_keys_are_found_and_counted():
    audit, keys = simulated(30, 60, with_answers=True)
    assert audit.suspect[:60].sum() >= 40
    assert audit.suspect[60:].sum() <= 12
    assert audit.wrong_share()[1] <= 0.15 <= audit.wrong_share()[2]
    assert (audit.rivals == keys)[:60].mean() > 0.8


def test_without_answers_items_are_backward_and_no_key_is_suspect():
    audit = simulated(30, 60, with_answers=False)[0]
    assert audit.backward[:60].sum() >= 40
    assert audit.backward[60:].sum() <= 12
    assert not audit.suspect.any()


@pytest.mark.parametrize("n_models", [4, 6, 10, 30])
def test_a_consensus_against_the_key_is_always_a_suspect_and_the_suggestion(n_models):
    answers, keys = simulate(n_models, n_models, 1000)
    quiz = Quiz(answers, plant(0, keys, 4)[0], 4)
    audit, agreed = quiz.audit(), quiz.plain_rule()
    assert agreed.any()
    assert audit.suspect[agreed].all()
    assert ((answers == audit.rivals).mean(axis=0)[agreed] >= 0.9).all()


def test_a_faulty_subject_is_searched_further_and_named():
    answers, keys = panel(0, 20)
    subjects, planted = np.arange(1000) // 100, np.arange(1000) < 35
    quiz = Quiz(answers, keys + planted, 4, subjects)
    suspect, agreed = quiz.audit().suspect, quiz.plain_rule()
    assert suspect[planted].sum() >= agreed[planted].sum() + 3
    assert planted[suspect].mean() == pytest.approx(0.9, abs=0.05)
    assert [each.subject for each in clusters([f"s{each}" for each in subjects], suspect)] == ["s0"]


def test_many_wrong_keys_do_not_pass_for_errors_that_models_share():
    answers, keys = panel(1, 20)
    assert Quiz(answers, plant(0, keys, 4, share=0.25)[0], 4).audit().wrong_share()[0] > 0.15


def test_answers_that_no_two_models_share_give_no_suspect():
    answers, keys = simulate(0, 30, 400)
    right = answers == plant(0, keys, 4, share=0.15)[0]
    audit = audit_keys(right * 1.0, np.where(right, -1, np.arange(right.size).reshape(right.shape)))
    assert audit.used_answers
    assert not audit.suspect.any()


@pytest.mark.parametrize(
    ("chances", "added"),
    [
        ([0.5, 0.6, 0.45, 0.31], [1, 2]),
        ([0.5, 0.6, 0.42, 0.42], [1]),
        ([0.1, 0.6, 0.29, 0.29], [1]),
        ([1.0, 0.85, 0.5, 0.0], [1]),
    ],
)
def test_a_list_grows_by_likely_items_while_its_precision_holds(chances, added):
    assert np.flatnonzero(extended(np.arange(4) == 0, np.array(chances))).tolist() == [0, *added]


@pytest.mark.parametrize("missing", [0, 0.1, 0.7])
def test_an_items_strongest_models_are_the_best_of_those_that_have_it(missing):
    generator = np.random.default_rng(0)
    results, order = (generator.random((30, 200)) < 0.2).astype(float), generator.permutation(30)
    results[generator.random(results.shape) < missing] = np.nan
    known = [column[~np.isnan(column)] for column in results[order].T]
    strongest = [each[: min(max(len(each) // 3, 1), 5)] for each in known]
    found = _strongest_failing(results, order, np.array([len(each) for each in known]))
    assert found.tolist() == [0 if each.any() else max(len(each), 1) for each in strongest]
