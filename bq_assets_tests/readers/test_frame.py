import pandas as pd
import pytest

from bq_assets.readers.frame import read_frame
from bq_assets.readers.options import ReadOptions


@pytest.mark.parametrize("name", ["model", None])
def test_the_model_may_be_the_index(name):
    frame = pd.DataFrame({"X": [0.5, None], "Y": [1, 0]}, index=pd.Index(["a", "c"], name=name))
    rows = read_frame(frame, ReadOptions()).rows.to_pydict()
    assert (rows["model"], rows["benchmark"], rows["score"]) == (list("aac"), list("XYY"), [0.5, 1, 0])


def test_float_ids_categories_and_mixed_scores():
    models = pd.Categorical(["a"] * 3, categories=["unused", "a"])
    frame = pd.DataFrame(
        {"model": models, "task": "b", "item": [7.0, 1e15, 2.5], "score": [True, "0.5", pd.NA]}
    )
    rows = read_frame(frame, ReadOptions()).rows
    assert rows["item"].to_pylist() == ["7", "1000000000000000", "2.5"]
    assert rows["score"].to_pylist() == [1, 0.5, None]
    assert rows["model"].chunk(0).dictionary.to_pylist() == ["a"]


@pytest.mark.parametrize(
    ("frame", "words"),
    [
        (pd.DataFrame(), "empty"),
        (pd.DataFrame({"X": [1]}), "no model column"),
        (pd.DataFrame([[1]], columns=pd.MultiIndex.from_tuples([("a", "b")])), "several levels"),
    ],
)
def test_a_bad_frame_is_a_problem(frame, words):
    assert words in read_frame(frame, ReadOptions()).problems[0].what
