"""CBRC, the cross-benchmark ranking consistency of "Benchmark²: Systematic Evaluation of LLM Benchmarks"."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bq_assets.config.settings import MetricSettings
from bq_assets.grouping import grouped
from bq_assets.metrics.intervals import with_interval
from bq_assets.metrics.kendall import Rankings, mean_peer_taus, tau_matrix
from bq_assets.metrics.records import Bools, Estimate, Floats, Ints
from bq_assets.metrics.resampling import ScoreSample
from bq_assets.wording import listing

_CELLS_AT_ONCE = 1 << 20


@dataclass(frozen=True)
class PeerTau:
    """Kendall's τ-b between a benchmark and one peer, over the models that they share."""

    peer: str
    shared_models: int
    # None if CBRC skips this peer.
    tau: float | None


@dataclass(frozen=True, eq=False)
class Peers:
    """The scores of a domain's benchmarks, laid out once for all the comparisons with them.

    A benchmark that is among them itself is skipped, so the whole domain can share one of these.
    """

    samples: tuple[ScoreSample, ...]

    @classmethod
    def of(cls, samples: "Peers | Iterable[ScoreSample]") -> "Peers":
        return samples if isinstance(samples, Peers) else cls(tuple(samples))

    def __reduce__(self) -> tuple[Any, ...]:
        # A worker lays them out again, which is quicker than sending it that.
        return Peers, (self.samples,)

    @cached_property
    def rows(self) -> dict[str, int]:
        """Each benchmark's position."""
        return {sample.name: row for row, sample in enumerate(self.samples)}

    @cached_property
    def columns(self) -> dict[str, int]:
        models = dict.fromkeys(model for sample in self.samples for model in sample.models)
        return {model: column for column, model in enumerate(models)}

    @cached_property
    def scores(self) -> Floats:
        """Benchmarks × models, with NaN for a missing score."""
        scores = np.full((len(self.samples), len(self.columns)), np.nan)
        for row, sample in zip(scores, self.samples, strict=True):
            row[[self.columns[model] for model in sample.models]] = sample.scores
        return scores

    @cached_property
    def _traits(self) -> Bools:
        traits = [(each.measures_bias, each.has_domain, bool(each.rank_problem)) for each in self.samples]
        return np.array(traits, bool).reshape(-1, 3).T

    @cached_property
    def _aggregates(self) -> dict[str, list[int]]:
        return grouped((part, row) for row, sample in enumerate(self.samples) for part in sample.parts)

    @cached_property
    def _rankings(self) -> dict[float, Rankings]:
        return {}

    def kept_apart(self, sample: ScoreSample) -> Bools:
        """The benchmarks that are no peers of this one: itself, its parts and aggregates, and other kinds."""
        of_bias, has_domain, _ = self._traits
        apart = of_bias != sample.measures_bias
        if sample.measures_bias:
            apart |= ~(has_domain & sample.has_domain)
        related = [self.rows[name] for name in (sample.name, *sample.parts) if name in self.rows]
        apart[[*related, *self._aggregates.get(sample.name, ())]] = True
        return np.asarray(apart)

    def compare(self, sample: ScoreSample, settings: MetricSettings) -> tuple[Ints, Floats]:
        """For each of them, the number of models shared with this benchmark, and τ (NaN for a skipped peer)."""
        # The last place takes the models that no peer has.
        own = np.full(len(self.columns) + 1, np.nan)
        own[[self.columns.get(model, -1) for model in sample.models]] = sample.scores
        own = own[:-1]
        shared = (~np.isnan(self.scores[:, ~np.isnan(own)])).sum(axis=1) * ~self.kept_apart(sample)
        counts = (shared >= settings.min_shared_models) & ~self._traits[2]
        if sample.rank_problem or not counts.any():
            return shared, np.full(len(shared), np.nan)
        rankings = self._rankings.setdefault(settings.tie, Rankings(self.scores, settings.tie))
        return shared, np.where(counts, rankings.taus(own), np.nan)

    def taus(self, sample: ScoreSample, settings: MetricSettings) -> dict[str, float]:
        """By name, τ with each peer that counts."""
        taus = zip(self.samples, self.compare(sample, settings)[1].tolist(), strict=True)
        return {peer.name: tau for peer, tau in taus if not math.isnan(tau)}

    def cbrc(self, sample: ScoreSample, settings: MetricSettings) -> Estimate:
        """The benchmark's CBRC beside these peers. They are held fixed, so it has no interval."""
        taus = self.compare(sample, settings)[1]
        if known := taus[~np.isnan(taus)].tolist():
            return Estimate(math.fsum(known) / len(known))
        return Estimate(None, reason="no peer ranks enough of these models")


def peer_taus(
    sample: ScoreSample, peers: Peers | Sequence[ScoreSample], settings: MetricSettings
) -> list[PeerTau]:
    """Compare the benchmark with each of `peers`, in order. If it is among them itself, it is skipped."""
    peers = Peers.of(peers)
    shared, taus = peers.compare(sample, settings)
    return [
        PeerTau(peer.name, size, None if math.isnan(tau) else tau)
        for peer, size, tau in zip(peers.samples, shared.tolist(), taus.tolist(), strict=True)
        if peer.name != sample.name
    ]


def measure_cbrc(domain: Sequence[ScoreSample], settings: MetricSettings) -> dict[str, Estimate]:
    """The CBRC of every benchmark of one domain, by name: the mean of its τ-b with each of the others.

    A peer is skipped if it shares too few models or τ is undefined. With no peer left, CBRC is null.
    """
    shared, taus = _compare(domain, settings)
    counted = ~np.isnan(taus)
    resampled = _resampled_cbrc(domain, counted, settings.tie)
    estimates = {}
    for index, sample in enumerate(domain):
        peers = np.flatnonzero(counted[index]).tolist()
        if not peers:
            estimates[sample.name] = Estimate(None, reason=_why_null(sample, domain, shared[index], settings))
            continue
        few = settings.few_shared_models
        is_thin = counted[index] & (shared[index] < few)
        thin = sorted(domain[peer].name for peer in np.flatnonzero(is_thin).tolist())
        notes = [f"CBRC rests on fewer than {few} models shared with {listing(thin)}."] if thin else []
        value = math.fsum(taus[index, peers].tolist()) / len(peers)
        estimates[sample.name] = with_interval(
            value, resampled.get(index), settings.confidence, (-1, 1), notes
        )
    return estimates


def _compare(samples: Sequence[ScoreSample], settings: MetricSettings) -> tuple[Ints, Floats]:
    """Two arrays of benchmarks × benchmarks: the number of shared models, and τ (NaN for a skipped peer).

    A benchmark counts as sharing no model with itself, with the parts that it is an aggregate of, or with
    a benchmark of another kind.
    """
    width, layout = _layout(samples)
    scores = np.full((len(samples), width), np.nan)
    for row, sample, (own, columns) in zip(scores, samples, layout, strict=True):
        row[columns] = sample.scores[own]
    present = (~np.isnan(scores)).astype(np.float64)
    shared = (present @ present.T).astype(np.int64)
    peers = Peers.of(samples)
    for row, sample in zip(shared, samples, strict=True):
        row[peers.kept_apart(sample)] = 0
    scores[[index for index, sample in enumerate(samples) if sample.rank_problem]] = np.nan
    return shared, np.where(shared >= settings.min_shared_models, tau_matrix(scores, settings.tie), np.nan)


def _layout(samples: Sequence[ScoreSample]) -> tuple[int, list[tuple[Ints, Ints]]]:
    """Give a column to each model that is in two or more benchmarks.

    Returns the number of columns and, for each benchmark, those models' positions in it and their columns.
    """
    seen = Counter(model for sample in samples for model in sample.models)
    column_of = {model: column for column, model in enumerate(m for m in seen if seen[m] > 1)}
    layout = []
    for sample in samples:
        columns = np.array([column_of.get(model, -1) for model in sample.models], dtype=np.int64)
        layout.append((np.flatnonzero(columns >= 0), columns[columns >= 0]))
    return len(column_of), layout


def _resampled_cbrc(domain: Sequence[ScoreSample], counted: Bools, tie: float) -> dict[int, Floats]:
    """CBRC on each bootstrap resample, by position in `domain`, for the benchmarks that have resamples.

    `counted` says which pairs of benchmarks count as peers. A peer without resamples keeps its scores.
    """
    sizes = {
        index: len(sample.resampled)
        for index, sample in enumerate(domain)
        if sample.resampled is not None and counted[index].any()
    }
    if not sizes:
        return {}
    needed = sorted({*sizes, *np.flatnonzero(counted[list(sizes)].any(axis=0)).tolist()})
    samples = [domain[index] for index in needed]
    counted = counted[np.ix_(needed, needed)]
    width, layout = _layout(samples)
    means = np.full((min(sizes.values()), len(samples)), np.nan)
    step = max(1, _CELLS_AT_ONCE // (len(samples) * width))
    for start in range(0, len(means), step):
        block = means[start : start + step]
        scores = np.full((len(block), len(samples), width), np.nan)
        for row, (sample, (own, columns)) in enumerate(zip(samples, layout, strict=True)):
            drawn = (
                sample.scores if sample.resampled is None else sample.resampled[start : start + len(block)]
            )
            scores[:, row, columns] = drawn[..., own]
        block[:] = mean_peer_taus(scores, counted, tie)
    return {index: means[:, row].copy() for row, index in enumerate(needed) if index in sizes}


def _why_null(
    sample: ScoreSample, domain: Sequence[ScoreSample], shared: Ints, settings: MetricSettings
) -> str:
    least = settings.min_shared_models
    if sample.rank_problem:
        return sample.rank_problem
    if sample.measures_bias and not shared.any():
        return "it measures bias or safety, so its only peers are such measures in a domain that you give it"
    if len(shared) == 1 or (not shared.any() and sum(not each.measures_bias for each in domain) == 1):
        return "it has no peer; add another benchmark to its domain"
    if len(sample.models) < least:
        return f"it needs {least} models, and has {len(sample.models)}"
    if sample.parts and not shared.any():
        return "an aggregate is no peer of its own parts, and it has no other"
    if shared.max() < least:
        return f"no peer shares {least} models with it; if their names differ, give aliases in models.csv"
    if np.ptp(sample.scores) <= settings.tie:
        return "all its models are tied, so it has no ranking"
    return "with every peer, one of the two gives no ranking of the models that they share"
