"""The benchmarks as they stood at one time, computed again from the stored facts."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from functools import cached_property
from typing import Self

from bq_assets.engine.matrix_cache import MatrixCache
from bq_assets.engine.releases import corrected_facts
from bq_assets.engine.snapshots import Snapshot, read_config, read_snapshots
from bq_assets.intake.results.fact_store import FactStore, end_of
from bq_assets.keys import content_key
from bq_assets.metrics import ResultMatrix, ScoreSample
from bq_assets.metrics.cbrc import Peers
from bq_assets.metrics.quality import NO_VALUES, Values, plain_sample, values_of, with_bqs
from bq_assets.warehouse.database import Database

MATRICES_KEPT = 4


@dataclass
class Memo:
    """Shared between views, so that a benchmark which is the same in two is resolved and measured once."""

    matrices: dict[str, ResultMatrix | None] = field(default_factory=dict)
    # Every benchmark is resolved for its scores before any is examined, so more are kept in a smaller form.
    packed: MatrixCache = field(default_factory=MatrixCache)
    # For a matrix that is stored, a function that reads it.
    stored: dict[str, Callable[[], ResultMatrix]] = field(default_factory=dict)
    samples: dict[str, ScoreSample | None] = field(default_factory=dict)
    ds_and_cad: dict[object, Values] = field(default_factory=dict)
    peers: dict[tuple[str, ...], Peers] = field(default_factory=dict)


@dataclass(frozen=True)
class AsOfView:
    """The facts of one revision, under one config, up to one moment."""

    store: FactStore
    cutoff: datetime | None = None
    # Only the models released by this day.
    released_by: date | None = None
    memo: Memo = field(default_factory=Memo)

    @classmethod
    def of(cls, db: Database, snapshot: Snapshot, memo: Memo) -> Self:
        """The view behind a snapshot, with the corrections of any release that has come since."""
        store = corrected_facts(db, read_config(db, snapshot.config_key), snapshot.revision)
        return cls(store, snapshot.cutoff, snapshot.as_of if snapshot.basis == "released" else None, memo)

    @classmethod
    def on(cls, db: Database, day: date, now: Self) -> Self:
        """The view of the last snapshot up to that day. Without one, the dates of the results decide."""
        earlier = [snapshot for as_of, snapshot in read_snapshots(db).items() if as_of <= day]
        if earlier and earlier[-1].basis != "evaluated":
            return cls.of(db, earlier[-1], now.memo)
        return replace(now, cutoff=end_of(day))

    def cache_key(self, name: str) -> str:
        """Equal in two views only if the benchmark's matrix is."""
        return self.store.cache_key(name) + self._limits

    @cached_property
    def _limits(self) -> str:
        return content_key(self.cutoff, self.released_by and sorted(self._released()))

    def _released(self) -> set[str]:
        return {
            model
            for model, day in self.store.roster.released.items()
            if day <= (self.released_by or date.max)
        }

    def matrix(self, name: str) -> ResultMatrix | None:
        if name not in self._domains:
            return None
        key, matrices = self.cache_key(name), self.memo.matrices
        if key not in matrices:
            matrices[key] = self._resolved(name, key)
            if len(matrices) > MATRICES_KEPT:
                del matrices[next(iter(matrices))]
        return matrices[key]

    def _resolved(self, name: str, key: str) -> ResultMatrix | None:
        if key in self.memo.stored:
            return self.memo.stored[key]()
        if (matrix := self.memo.packed.get(key)) is None:
            matrix = self.store.source(name).matrix(
                self.cutoff, self._released() if self.released_by else None
            )
            self.memo.samples[key] = plain_sample(matrix.benchmark) if matrix else None
            if matrix:
                self.memo.packed.add(key, matrix)
        return matrix

    def sample(self, name: str) -> ScoreSample | None:
        """The models' scores on a benchmark, or None if it has no results."""
        if name not in self._domains:
            return None
        if (key := self.cache_key(name)) not in self.memo.samples:
            self.matrix(name)
        return self.memo.samples[key]

    def values(self, name: str) -> Values:
        """A benchmark's metrics. All are null if it has no results."""
        if (sample := self.sample(name)) is None:
            return NO_VALUES
        settings, key = self.store.config.settings.metrics, self._families_key(sample)
        if key not in self.memo.ds_and_cad and (matrix := self.matrix(name)):
            self.memo.ds_and_cad[key] = values_of(matrix.benchmark, self.store.roster.members, (), settings)
        return with_bqs(
            self.memo.ds_and_cad[key] | {"cbrc": self.peers(name).cbrc(sample, settings).value}, settings
        )

    def remember(self, sample: ScoreSample, values: Values, read: Callable[[], ResultMatrix]) -> None:
        """Take a benchmark's scores, metrics and matrix from a run that has computed them for this view."""
        key = self.cache_key(sample.name)
        self.memo.samples[key], self.memo.stored[key] = sample, read
        self.memo.ds_and_cad[self._families_key(sample)] = values

    def _families_key(self, sample: ScoreSample) -> object:
        """Equal in two views only if the benchmark's matrix is, and its models' places in their families."""
        return self.cache_key(sample.name), tuple(map(self._places.get, sample.models))

    @cached_property
    def _places(self) -> dict[str, tuple[str, float | None]]:
        members = self.store.roster.members
        unranked = {member.family for member in members.values() if member.rank is None}
        return {
            m: (own.family, own.params_b if own.family in unranked else own.rank)
            for m, own in members.items()
        }

    @cached_property
    def _domains(self) -> dict[str, str | None]:
        return {name: self.store.config.benchmark(name).domain for name in self.store.benchmarks}

    @cached_property
    def _peers(self) -> dict[str | None, Peers]:
        return {}

    def peer_names(self, name: str) -> list[str]:
        domain = self.store.config.benchmark(name).domain
        return [peer for peer, own in self._domains.items() if peer != name and own == domain]

    def peers(self, name: str) -> Peers:
        """The scores of the benchmarks of its domain, itself included."""
        if (domain := self.store.config.benchmark(name).domain) not in self._peers:
            names = [peer for peer, own in self._domains.items() if own == domain]
            peers = Peers.of(filter(None, map(self.sample, names)))
            self._peers[domain] = self.memo.peers.setdefault(tuple(map(self.cache_key, names)), peers)
        return self._peers[domain]
