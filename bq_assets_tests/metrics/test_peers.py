"""The fast ways to compare benchmarks with their peers give what τ-b's definition does."""

import pickle
from dataclasses import replace

import numpy as np
import pytest

from bq_assets.config.settings import MetricSettings
from bq_assets.metrics import ScoreSample, kendall
from bq_assets.metrics.cbrc import Peers, measure_cbrc

TIE = 0.11


def naive_tau(one, other, tie=TIE):
    both = ~np.isnan(one) & ~np.isnan(other)
    signs = (kendall.pair_signs(np.subtract.outer(x[both], x[both]).ravel(), tie) for x in (one, other))
    return float(kendall.cosine(*signs))


def coarse_scores(random, *shape):
    """Neighbouring values are tied with each other, but not with the next but one."""
    return random.integers(random.integers(2, 9), size=shape) / 10


@pytest.mark.parametrize("at_once", [1 << 22, 40])
@pytest.mark.parametrize("kept", [1 << 28, 0])
def test_one_ranking_against_many(monkeypatch, at_once, kept):
    monkeypatch.setattr(kendall, "_SIGNS_AT_ONCE", at_once)
    monkeypatch.setattr(kendall, "_SIGNS_KEPT", kept)
    random = np.random.default_rng(1)
    for _ in range(25):
        scores = coarse_scores(random, 6, random.integers(1, 30))
        scores[random.random(scores.shape) < random.random((6, 1))] = np.nan
        rankings = kendall.Rankings(scores[:4], TIE)
        for own in scores[3:]:
            expected = [naive_tau(own, other) for other in scores[:4]]
            np.testing.assert_allclose(rankings.taus(own), expected, atol=1e-12)


@pytest.mark.parametrize("seed", range(6))
def test_mean_taus_summed_by_kind(monkeypatch, seed):
    monkeypatch.setattr(kendall, "_SIGNS_IN_CACHE", 1 << 12)
    random = np.random.default_rng(seed)
    scores = coarse_scores(random, 3, 70, 8 + seed)
    kind = random.integers(1 + seed % 4, size=70)
    scores[:, (random.random((4, 8 + seed)) < 0.3)[kind]] = np.nan
    scores[0, :5] *= 0
    counted = ((kind[:, None] + kind != 3) & ~np.eye(70, dtype=bool)).astype(bool)
    taus = np.where(counted, kendall.tau_matrices(scores, TIE), np.nan)
    expected = np.ma.masked_invalid(taus).mean(axis=2).filled(np.nan)
    # Comparing every two is the way that this replaces.
    monkeypatch.delattr(kendall, "tau_matrices")
    np.testing.assert_allclose(kendall.mean_peer_taus(scores, counted, TIE), expected, atol=1e-12)


@pytest.mark.parametrize("seed", range(20))
def test_cbrc_beside_fixed_peers_is_that_of_the_domain(seed):
    random, settings = np.random.default_rng(seed), MetricSettings(resamples=0)
    domain = []
    for index in range(8):
        models = tuple(f"m{n}" for n in random.permutation(14)[: random.integers(15)])
        domain.append(
            ScoreSample(
                f"b{index}",
                models,
                coarse_scores(random, len(models)),
                parts=("b0", "b1") if index == 2 else (),
                measures_bias=index > 4 and seed % 2 == 0,
                has_domain=random.random() < 0.8,
                rank_problem="it is unclear" if random.random() < 0.1 else None,
            )
        )
    expected, peers = measure_cbrc(domain, settings), Peers.of(domain)
    for sample in domain:
        others = Peers.of(replace(each) for each in domain if each is not sample)
        for each in (peers, others, pickle.loads(pickle.dumps(peers))):
            assert each.cbrc(sample, settings).value == expected[sample.name].value
