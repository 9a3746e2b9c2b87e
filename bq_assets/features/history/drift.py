"""Splitting a change in a benchmark's metrics into parts that add up to it.

Each part is its cause's Shapley value: what it adds, averaged over every order in which the causes could
have come. So no cause gains or loses by being listed first.
"""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Self

import numpy as np

from bq_assets.config.settings import MetricSettings
from bq_assets.features.history.blends import Blend, Cause
from bq_assets.features.history.drift_words import describe, describe_withdrawal
from bq_assets.features.history.tables import DriftPart
from bq_assets.features.quality.peer_changes import moved_peers, with_borrowed
from bq_assets.grouping import grouped
from bq_assets.metrics import Member, ResultMatrix, ScoreSample
from bq_assets.metrics.cbrc import Peers
from bq_assets.metrics.quality import Values, values_of
from bq_assets.wording import listing

NEGLIGIBLE = 1e-12
MOST_ITEMS = 200
# Up to this many re-run models are ordered by their effect on the metric. More are ordered by how far their
# results moved, which is cheaper.
MOST_TRIED = 40
RERUNS = (Cause.RESTATED, Cause.SETUP, Cause.REPEATS)
PEER_METRICS = ("cbrc", "bqs")
ARRIVALS = (Cause.MODELS_ADDED, Cause.ITEMS_ADDED)


@dataclass(frozen=True)
class Part:
    """One cause's share of the change in one metric, and the models, items, peers and drops behind it."""

    metric: str
    cause: Cause
    # Null where the metric was null before, or is now.
    change: float | None
    explanation: str
    models: tuple[str, ...] = ()
    items: tuple[str, ...] = ()
    peers: tuple[str, ...] = ()
    drops: tuple[str, ...] = ()

    @classmethod
    def of(cls, row: DriftPart) -> Self:
        """The part that a row of `drift` holds."""
        lists = map(tuple, (row.models, row.items, row.peers, row.drops))
        return cls(row.metric, Cause(row.cause), row.change, row.explanation, *lists)


@dataclass(frozen=True)
class Moment:
    """A benchmark's results and its domain's scores at one time, and the metrics that they give."""

    matrix: ResultMatrix
    peers: Peers
    values: Values


def peer_parts(
    sample: ScoreSample, old: Peers, new: Peers, start: Values, end: Values, settings: MetricSettings
) -> list[Part]:
    """What `data_parts` gives for a benchmark whose own results are the same at both moments."""
    changes: dict[str, float | None] = {}
    for metric in PEER_METRICS:
        first, last = start[metric], end[metric]
        change = None if first is None or last is None else last - first
        if first != last and (change is None or abs(change) > NEGLIGIBLE):
            changes[metric] = change
    own = ScoreSample(sample.name, sample.models, sample.scores)
    moved = moved_peers(own, own.models, old, new, settings) if changes else []
    return [_peers_part(metric, change, moved) for metric, change in changes.items() if moved]


def data_parts(
    before: Moment,
    after: Moment,
    members: Mapping[str, Member],
    settings: MetricSettings,
    paths: Mapping[int, str],
    reread: Collection[int] = (),
    withdrawn: Mapping[str, Collection[int]] | None = None,
) -> list[Part]:
    """Split the change in each metric between two moments into a part for each cause.

    Both moments are measured with the same families and settings. `paths` gives each drop's path by id, and
    `reread` holds the drops that are old files read again under new settings. `withdrawn` has, by model, the
    drops from which its results were withdrawn in between. Negligible parts are left out.
    """
    blend = Blend(before.matrix, after.matrix, reread)
    old_peers, new_peers = (
        with_borrowed(one.peers, other.peers, frozenset(blend.models) - {*one.matrix.benchmark.models})
        for one, other in ((before, after), (after, before))
    )
    own = after.matrix.benchmark
    moved = moved_peers(
        ScoreSample(own.name, own.models, own.scores), blend.models, old_peers, new_peers, settings
    )
    causes = sorted(blend.causes | ({Cause.PEERS} if moved else set()))

    def value(happened: Collection[Cause], undone: str | None = None) -> Values:
        peers = new_peers if Cause.PEERS in happened else old_peers
        return values_of(blend.state(happened, undone), members, peers, settings)

    if not causes:
        return []
    start, end = before.values, after.values
    worth = {
        frozenset(some): value(some) for size in range(1, len(causes)) for some in combinations(causes, size)
    }
    worth |= {frozenset(): start, frozenset(causes): end}
    rerun = [model for model, cause in blend.cause_of.items() if cause in RERUNS]
    without = {model: value(causes, model) for model in rerun} if 1 < len(rerun) <= MOST_TRIED else {}
    parts = []
    for metric, first in start.items():
        last = end[metric]
        if first is None and last is None:
            continue
        for cause in causes:
            change = None if first is None or last is None else _shapley(cause, worth, metric, first)
            if change is not None and abs(change) <= NEGLIGIBLE:
                continue
            if cause is Cause.PEERS and metric not in PEER_METRICS:
                continue
            effects = {
                m: last - v for m, vs in without.items() if last is not None and (v := vs[metric]) is not None
            }
            parts.append(_part(blend, metric, cause, change, effects, moved, paths, withdrawn or {}))
    return parts


def _shapley(cause: Cause, worth: Mapping[frozenset[Cause], Values], metric: str, fallback: float) -> float:
    """The Shapley value of one cause. `worth` has the metrics after each subset of the causes."""

    def known(some: frozenset[Cause]) -> float:
        # A state in between can have too few models. It then counts as no change yet.
        return fallback if (value := worth[some][metric]) is None else value

    n = max(map(len, worth))
    without = (some for some in worth if cause not in some)
    return math.fsum((known(s | {cause}) - known(s)) / (n * math.comb(n - 1, len(s))) for s in without)


def _peers_part(metric: str, change: float | None, peers: Sequence[str]) -> Part:
    return Part(metric, Cause.PEERS, change, f"its peers changed: {listing(peers)}", peers=tuple(peers))


def _part(
    blend: Blend,
    metric: str,
    cause: Cause,
    change: float | None,
    effects: Mapping[str, float],
    peers: Sequence[str],
    paths: Mapping[int, str],
    withdrawn: Mapping[str, Collection[int]],
) -> Part:
    """Name what lies behind one cause, the most influential first. `effects` has each model's own effect."""
    if cause is Cause.PEERS:
        return _peers_part(metric, change, peers)
    moved = np.where(blend.differs, np.abs(blend.new - blend.old), 0)
    row_of = {model: row for row, model in enumerate(blend.models)}
    models = [
        model
        for model, row in row_of.items()
        if blend.cause_of.get(model) is cause or (cause is Cause.MISSING and blend.gaps[row].any())
    ]
    models.sort(key=lambda m: (-effects.get(m, 0) * math.copysign(1, change or 1), -moved[row_of[m]].sum()))
    weights = {
        Cause.ITEMS_ADDED: ~blend.was,
        Cause.ITEMS_REMOVED: ~blend.stays,
        Cause.MISSING: blend.gaps.sum(axis=0),
    }.get(cause, moved[[row_of[model] for model in models]].sum(axis=0))
    items = [blend.items[i] for i in np.argsort(-1.0 * weights, kind="stable")[: np.count_nonzero(weights)]]
    # Where the item set changed, any model's drops may be behind that.
    behind = models or (cause is Cause.ITEMS_REMOVED and list(withdrawn)) or blend.models
    clauses, drops = [], []
    for is_withdrawn, own in grouped((cause not in ARRIVALS and m in withdrawn, m) for m in behind).items():
        ids = (withdrawn[model] if is_withdrawn else _drops_behind(blend, model) for model in own)
        sources = list(dict.fromkeys(paths[id_] for each in ids for id_ in sorted(each)))
        clauses.append((describe_withdrawal if is_withdrawn else describe)(blend, cause, own, items, sources))
        drops += sources
    words, named = "; and ".join(clauses), tuple(dict.fromkeys(drops))
    return Part(metric, cause, change, words, tuple(models), tuple(items[:MOST_ITEMS]), drops=named)


def _drops_behind(blend: Blend, model: str) -> set[int]:
    """The drops that a model's results gained. With none, those that they lost."""
    runs = blend.old_runs.get(model), blend.new_runs.get(model)
    old, new = (set(run.drop_ids if run else ()) for run in runs)
    return new - old or old - new
