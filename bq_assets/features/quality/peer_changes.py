"""How a domain's scores differ between two moments. Its benchmarks mostly ask the same, so answers are kept."""

from collections.abc import Collection
from dataclasses import replace
from functools import lru_cache

import numpy as np

from bq_assets.config.settings import MetricSettings
from bq_assets.metrics import Bools, Floats, ScoreSample
from bq_assets.metrics.cbrc import Peers

_KEPT = 8


@lru_cache(_KEPT)
def with_borrowed(peers: Peers, other: Peers, absent: frozenset[str]) -> Peers:
    """A moment's peers, with scores from the other moment for the models that a benchmark then lacked.

    So a model that joins the benchmark and its peers together is one change, and not also a change of peers.
    """
    if not absent:
        return peers
    borrowed = {
        peer.name: {m: score for m, score in zip(peer.models, peer.scores, strict=True) if m in absent}
        for peer in other.samples
    }
    samples = []
    for peer in peers.samples:
        scores = dict(zip(peer.models, peer.scores, strict=True)) | borrowed.get(peer.name, {})
        samples.append(
            replace(peer, models=tuple(scores), scores=np.array([*scores.values()]), resampled=None)
        )
    return Peers.of(samples)


def moved_peers(
    sample: ScoreSample, models: Collection[str], old: Peers, new: Peers, settings: MetricSettings
) -> list[str]:
    """The peers that came, went, or score these models differently; those whose τ moved furthest first."""
    names, columns, differs, is_other = _differences(old, new)
    has_moved = is_other | differs[:, [columns[model] for model in models if model in columns]].any(axis=1)
    moved = [names[row] for row in np.flatnonzero(has_moved).tolist() if names[row] != sample.name]
    if len(moved) < 2:
        return moved
    was, now = old.taus(sample, settings), new.taus(sample, settings)
    return sorted(moved, key=lambda name: -abs(was.get(name, 0) - now.get(name, 0)))


@lru_cache(_KEPT)
def _differences(old: Peers, new: Peers) -> tuple[list[str], dict[str, int], Bools, Bools]:
    """The benchmarks and the models of both, which of their scores differ, and which benchmarks differ anyway."""
    names = sorted(old.rows | new.rows)
    rows, columns = ({key: i for i, key in enumerate(keys)} for keys in (names, old.columns | new.columns))

    def laid_out(peers: Peers) -> Floats:
        scores = np.full((len(rows), len(columns)), np.nan)
        scores[np.ix_([rows[name] for name in peers.rows], [columns[m] for m in peers.columns])] = (
            peers.scores
        )
        return scores

    was, now = laid_out(old), laid_out(new)
    had, has = ({each.name: [each.rank_problem] for each in peers.samples} for peers in (old, new))
    is_other = np.array([had.get(name) != has.get(name) for name in names], bool)
    return names, columns, (was != now) & ~(np.isnan(was) & np.isnan(now)), is_other
