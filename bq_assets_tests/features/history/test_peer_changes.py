"""The short cuts for a benchmark whose peers alone have changed, against the plain way."""

from datetime import UTC, datetime

import numpy as np
import pytest

from bq_assets.config.settings import MetricSettings
from bq_assets.features.history.drift import Moment, data_parts, peer_parts
from bq_assets.features.quality.peer_changes import moved_peers
from bq_assets.intake.project import Config
from bq_assets.keys import cache_key
from bq_assets.metrics import Member, ResultMatrix, ScoreSample
from bq_assets.metrics.cbrc import Peers, peer_taus
from bq_assets.metrics.matrix import Item, ModelRun, Remarks
from bq_assets.metrics.quality import plain_sample, values_of

SETTINGS = MetricSettings(resamples=0)
MODELS = tuple(f"m{n}" for n in range(9))
MEMBERS = {model: Member("fern", size) for size, model in enumerate(MODELS, 1)}


def some_peer(random, name):
    models = tuple(MODELS[n] for n in random.permutation(9)[: random.integers(10)])
    problem = "it is unclear" if random.random() < 0.15 else None
    return ScoreSample(name, models, random.integers(4, size=len(models)) / 4, rank_problem=problem)


def two_moments(seed):
    """One matrix, and its domain before and after some of its peers came, went or changed."""
    random = np.random.default_rng(seed)
    runs = tuple(ModelRun(m, True, None, None, 1, datetime(2025, 1, 1, tzinfo=UTC), (1,)) for m in MODELS[:6])
    items = tuple(Item(f"q{n}", True) for n in range(8))
    matrix = ResultMatrix("own", runs, items, random.integers(2, size=(6, 8)).astype(float), Remarks())
    old = [some_peer(random, f"p{n}") for n in range(5)]
    new = [some_peer(random, peer.name) if random.random() < 0.3 else peer for peer in old]
    own = plain_sample(matrix.benchmark)
    return matrix, *(Peers.of([own, *(p for p in each if random.random() < 0.8)]) for each in (old, new))


@pytest.mark.parametrize("seed", range(30))
def test_moved_peers_and_their_parts(seed):
    matrix, old, new = two_moments(seed)
    own = plain_sample(matrix.benchmark)
    was, now = (
        {
            p.name: (
                p.rank_problem,
                {m: s for m, s in zip(p.models, p.scores, strict=True) if m in own.models},
            )
            for p in peers.samples
        }
        for peers in (old, new)
    )
    then, later = ({each.peer: each.tau or 0 for each in peer_taus(own, p, SETTINGS)} for p in (old, new))
    moved = sorted(name for name in was | now if was.get(name) != now.get(name))
    moved.sort(key=lambda name: -abs(then.get(name, 0) - later.get(name, 0)))
    assert moved_peers(own, own.models, old, new, SETTINGS) == moved

    start, end = (values_of(matrix.benchmark, MEMBERS, peers, SETTINGS) for peers in (old, new))
    blended = data_parts(
        Moment(matrix, old, start), Moment(matrix, new, end), MEMBERS, SETTINGS, {1: "a.csv"}
    )
    assert peer_parts(own, old, new, start, end, SETTINGS) == blended


def test_a_stored_config_has_the_key_of_the_one_that_it_came_from():
    # Else no benchmark of an earlier snapshot is recognised as unchanged, and each is resolved again.
    config = Config()
    stored = Config.model_validate_json(config.as_json())
    assert cache_key(stored.settings.only("metrics")) == cache_key(config.settings.only("metrics"))
