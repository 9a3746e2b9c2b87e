"""Every benchmark tested against the others, as rows."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
import pyarrow as pa

from bq_assets.features.agreement import compute
from bq_assets.features.agreement.reliability import MIN_ITEMS, ceiling
from bq_assets.features.agreement.suite import MIN_BENCHMARKS, SAME_RANKING, Suite, smallest_suite
from bq_assets.features.agreement.tables import Agreement, AgreementPair, Reliability
from bq_assets.metrics import Bools, Floats, Ints, ScoreSample
from bq_assets.metrics.kendall import tau_matrix
from bq_assets.wording import count

# Among many pairs, some reach a high τ on few models by luck. So its interval must reach no lower than this.
REDUNDANT_AT_LEAST = 0.85


@dataclass(frozen=True)
class Method:
    """How agreement is tested: against which benchmarks, by which correlation, and on which draws of models."""

    # Empty for all benchmarks.
    reference: Collection[str] = ()
    correlation: compute.Correlation = "kendall"
    draws: compute.Draws = "random"
    sizes: Sequence[int] = compute.DRAW_SIZES


@lru_cache(1 << 14)
def _is_surely_redundant(tau: float, n_models: int) -> bool:
    return compute.interval(tau, n_models, "kendall")[0] >= REDUNDANT_AT_LEAST


class Study:
    """The agreement of every benchmark with the others, by one method. Each part is computed on first use."""

    def __init__(
        self,
        samples: Mapping[str, ScoreSample],
        overlaps: Mapping[str, Collection[str]],
        reliabilities: Sequence[Reliability],
        method: Method,
        tie: float,
    ) -> None:
        """`overlaps` gives, for each aggregate, the benchmarks that it holds or is held by."""
        self.samples, self.overlaps = samples, overlaps
        self._reliabilities = {row.benchmark: getattr(row, method.correlation) for row in reliabilities}
        self.method, self.tie, self.names = method, tie, list(samples)
        self.table = compute.score_table(list(samples.values()))
        self.rates = compute.win_rates(self.table, tie)
        self._reference = [name for name in self.names if not method.reference or name in method.reference]
        self._rows = {name: row for row, name in enumerate(self.names)}
        self._in_reference = np.isin(
            np.arange(len(self.names)), [self._rows[name] for name in self._reference]
        )

    def _independent(self, one: str, other: str) -> bool:
        """Whether these are two benchmarks of which neither is an aggregate that holds the other."""
        overlap = other in self.overlaps.get(one, ()) or one in self.overlaps.get(other, ())
        return one != other and not overlap

    def _independent_reference(self, name: str) -> Bools:
        """Which benchmarks are in the reference, and independent of this one."""
        chosen = self._in_reference.copy()
        related = (
            name,
            *self.overlaps.get(name, ()),
            *(a for a, held in self.overlaps.items() if name in held),
        )
        chosen[[self._rows[other] for other in related if other in self._rows]] = False
        return chosen

    def pairing(self, name: str) -> compute.Pairing:
        """A benchmark's scores beside the mean win rate over the reference benchmarks that are independent of it."""
        reference = compute.mean_win_rate(self.rates[self._independent_reference(name)])
        return compute.Pairing.of(self.table[self._rows[name]], reference, self.method.correlation, self.tie)

    @cached_property
    def _compared(self) -> tuple[Ints, Floats]:
        """Two arrays of benchmarks × benchmarks: the number of shared models, and τ."""
        present = (~np.isnan(self.table)).astype(float)
        shared, taus = (present @ present.T).astype(np.int64), tau_matrix(self.table, self.tie)
        taus[shared < compute.MIN_MODELS] = np.nan
        return shared, taus

    @property
    def all_pairs(self) -> pa.Table:
        """Each benchmark's τ with each of the others, as the columns of `AgreementPair`."""
        (shared, taus), names = self._compared, pa.array(self.names, pa.string())
        own, other = cells = np.nonzero(~np.eye(len(names), dtype=bool))
        tau = pa.array(taus[cells], mask=np.isnan(taus[cells]))
        return pa.table(
            {"benchmark": names.take(own), "other": names.take(other), "tau": tau, "n_models": shared[cells]}
        )

    def pairs(self, name: str) -> list[AgreementPair]:
        """One benchmark's τ with each of the others."""
        shared, taus = (each[self._rows[name]].tolist() for each in self._compared)
        return [
            AgreementPair(benchmark=name, other=other, tau=None if np.isnan(tau) else tau, n_models=n)
            for other, tau, n in zip(self.names, taus, shared, strict=True)
            if other != name
        ]

    @cached_property
    def suite(self) -> Suite | None:
        """The smallest set of reference benchmarks found to rank the models as all of them do."""
        # An aggregate beside its parts would count them twice, and pass for a suite of one.
        reference = set(self._reference)
        counts = [n in reference and reference.isdisjoint(self.overlaps.get(n, ())) for n in self.names]
        rates = np.where(np.array(counts, bool)[:, np.newaxis], self.rates, np.nan)
        return smallest_suite(rates, self.tie)

    @cached_property
    def rows(self) -> list[Agreement]:
        """The leaderboard of benchmarks: the best first, nulls last."""
        bare = [self._row(name) for name in self.names]
        zs = compute.z_scores([row.agreement for row in bare])
        rows = [replace(row, z=z, agrees=compute.agrees(z)) for row, z in zip(bare, zs, strict=True)]
        rows = [replace(row, notes="\n".join(self._notes(row)) or None) for row in rows]
        return sorted(rows, key=lambda row: (row.agreement is None, -(row.agreement or 0)))

    def _row(self, name: str) -> Agreement:
        """One benchmark's row, without its z-score and notes, which depend on the other rows."""
        method, pairing = self.method, self.pairing(name)
        kinds: set[compute.Draws] = {method.draws, "adjacent"}
        means = {
            draws: compute.known_mean(list(pairing.by_size(draws, method.sizes).values())) for draws in kinds
        }
        agreement, reliability = means[method.draws], self._reliabilities.get(name)
        low = high = None
        if agreement is not None and method.draws == "random":
            low, high = compute.interval(agreement, len(pairing), method.correlation)
        tiers = pairing.by_tier()
        return Agreement(
            benchmark=name,
            agreement=agreement,
            low=low,
            high=high,
            n_models=len(pairing),
            adjacent=means["adjacent"],
            top=tiers["top"],
            middle=tiers["middle"],
            bottom=tiers["bottom"],
            reliability=reliability,
            ceiling=None if reliability is None else ceiling(reliability, method.correlation),
            redundant_with=self._redundant_with(name),
            in_smallest_suite=self._rows[name] in self.suite.rows if self.suite else None,
        )

    def _redundant_with(self, name: str) -> list[str]:
        """The benchmarks, independent of this one, that rank enough models almost exactly as it does."""
        shared, taus = (each[self._rows[name]] for each in self._compared)
        alike = np.flatnonzero((shared >= compute.ADVISED_MODELS) & (taus >= SAME_RANKING))
        found = zip(alike.tolist(), taus[alike].tolist(), shared[alike].tolist(), strict=True)
        sure = (self.names[row] for row, tau, n in found if _is_surely_redundant(tau, n))
        return [other for other in sure if self._independent(name, other)]

    def _notes(self, row: Agreement) -> list[str]:
        """Why each null in the row is null, and a caution if it rests on few models."""
        name, n_models, needed = row.benchmark, row.n_models, min(self.method.sizes)
        shares, for_tiers = (
            f"shares {count(n_models, 'model')} with the reference",
            len(compute.TIERS) * compute.MIN_MODELS,
        )
        notes = []
        if problem := self.samples[name].ability_problem:
            notes.append(f"No agreement: {problem.rstrip('.')}.")
        elif not self._independent_reference(name).any():
            notes.append("No agreement: the reference holds no benchmark that is independent of it.")
        elif n_models < needed:
            notes.append(f"No agreement: it {shares}, and needs {needed}.")
        elif row.agreement is None:
            notes.append("No agreement: it, or the reference, ties the shared models.")
        else:
            if n_models < compute.ADVISED_MODELS:
                notes.append(f"It {shares}; {compute.ADVISED_MODELS} are advised.")
            if n_models < for_tiers:
                notes.append(f"No tiers: they need {for_tiers} shared models.")
            if row.adjacent is None or (n_models >= for_tiers and None in (row.top, row.middle, row.bottom)):
                notes.append("No agreement among neighbours that it, or the reference, ties.")
            if row.low is None:
                notes.append("No interval: there is one for random draws only.")
        if row.reliability is None:
            notes.append(
                f"No reliability: it needs results of {compute.MIN_MODELS} unequal "
                f"models on the same {MIN_ITEMS} items."
            )
        if self.suite is None:
            notes.append(
                f"No suite: it needs {MIN_BENCHMARKS} reference benchmarks, "
                f"and {compute.ADVISED_MODELS} unequal models on two or more."
            )
        if row.z is None and row.agreement is not None:
            notes.append(f"No z: it needs {compute.MIN_BENCHMARKS_FOR_Z} agreements, not all equal.")
        return notes
