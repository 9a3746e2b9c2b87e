"""All the facts that count, seen through one config. `score`, `run` and history all start here."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta
from functools import cached_property

import numpy as np
import pyarrow as pa

from bq_assets.config.settings import Settings
from bq_assets.errors import did_you_mean
from bq_assets.grouping import grouped
from bq_assets.intake.catalog.entries import BenchmarkEntry, unmarked
from bq_assets.intake.catalog.records.reviews_file import Review
from bq_assets.intake.catalog.roster import Roster, build_roster
from bq_assets.intake.catalog.suggestions import similar_benchmarks
from bq_assets.intake.gate.limits import MOST_BENCHMARKS
from bq_assets.intake.ledger.facts import Holding, counted, is_among, joined, numbers, of_subject
from bq_assets.intake.ledger.versions import DropVersion, FactsOf
from bq_assets.intake.project import Config
from bq_assets.intake.results.benchmark_facts import BenchmarkFacts, gather
from bq_assets.intake.results.current import resolve
from bq_assets.keys import cache_key
from bq_assets.metrics import ResultMatrix


def end_of(day: date) -> datetime:
    """The first moment after a day, in UTC."""
    return datetime.combine(min(day, date.max - timedelta(days=1)) + timedelta(days=1), time(), UTC)


@dataclass(frozen=True)
class Interpretation:
    """All but the rows and their drops that decides one benchmark's matrix."""

    written_names: list[str]
    # For one part of a benchmark that is split by subject, a list of that subject alone.
    subject: list[str | None]
    entry: BenchmarkEntry
    # Only the names and checkpoints of the models that these rows hold.
    roster: Roster
    excluded: list[str]
    # By item, the row of reviews.csv that is in force.
    reviews: dict[str, Review]
    subsets: list[tuple[str, ...]]
    # Only the metrics' settings and the benchmark's own.
    settings: Settings


@dataclass(frozen=True, eq=False)
class Source:
    """All that a worker needs to make one benchmark's matrix."""

    rows: pa.Table
    drops: Mapping[int, DropVersion]
    interpretation: Interpretation

    def facts(self) -> BenchmarkFacts:
        how = self.interpretation
        errors = how.settings.for_benchmark(how.entry.name, *how.entry.aliases).errors
        return gather(
            self.rows, how.entry, self.drops, how.roster, how.excluded, how.subsets, errors, how.reviews
        )

    def unreviewed(self) -> "Source":
        """The same rows, as they would count without reviews.csv."""
        return replace(self, interpretation=replace(self.interpretation, reviews={}))

    def matrix(self, cutoff: datetime | None = None, models: set[str] | None = None) -> ResultMatrix | None:
        """The current results, of these models or all, from the rows dated before the cutoff. None if empty."""
        return resolve(self.facts(), self.interpretation.settings, cutoff, models)


def _splits(config: Config, holdings: Mapping[str, list[Holding]]) -> tuple[set[str], list[str]]:
    """The benchmarks to split by subject, and a warning for each that has too many."""
    subjects: dict[str, set[str | None]] = defaultdict(set)
    for written, own in holdings.items():
        entry = config.benchmark(written)
        splits = config.pins(entry).split_by_subject
        subjects[entry.name].update(*(each.subjects for each in own if splits))
    splitting, warnings, total = set(), [], len(subjects)
    for size, name in sorted((len(own), name) for name, own in subjects.items() if own):
        total += size - 1
        if total <= MOST_BENCHMARKS:
            splitting.add(name)
        else:
            warnings.append(
                f"{name} is not split, since its {size:,} subjects would pass the limit of "
                f"{MOST_BENCHMARKS:,} benchmarks. Check which column holds the subject."
            )
    return splitting, warnings


class FactStore:
    """Knows which benchmarks and models the facts hold, and fetches one benchmark's rows on request."""

    def __init__(
        self,
        config: Config,
        drops: Mapping[int, DropVersion],
        holdings: Iterable[Holding],
        facts_of: FactsOf,
        also_named: Iterable[str] = (),
    ) -> None:
        self.config = config
        self.holdings = list(counted(holdings, drops))
        self._keys: dict[str, str] = {}
        self.drops = drops
        self._facts_of = facts_of
        self._written_names: dict[str, set[str]] = defaultdict(set)
        self._drop_ids: dict[str, set[int]] = defaultdict(set)
        self._written_models: dict[str, set[str]] = defaultdict(set)
        # For the parts of a split benchmark, the subject of each.
        self._subjects: dict[str, str | None] = {}
        self._whole_names: set[str] = set()
        by_written = grouped((each.benchmark, each) for each in self.holdings)
        splitting, self._unsplit = _splits(config, by_written)
        for written, own in by_written.items():
            whole = config.benchmark(written).name
            self._whole_names.add(whole)
            parts = {whole: own}
            if whole in splitting:
                by_subject = grouped((subject, each) for each in own for subject in each.subjects)
                subjects = {f"{whole}/{subject}" if subject else whole: subject for subject in by_subject}
                parts = {name: by_subject[subject] for name, subject in subjects.items()}
                self._subjects |= subjects
            for name, held in parts.items():
                self._written_names[name].add(written)
                self._drop_ids[name].update(each.drop_id for each in held)
                self._written_models[name].update(*(each.models for each in held))
        self.benchmarks = sorted(self._written_names)
        self._names = set(also_named).union(*self._written_models.values())
        self.roster = build_roster(self._names, config.catalog)

    def written_names(self, name: str) -> list[str]:
        """What the drops call a benchmark."""
        return sorted(self._written_names[name])

    def under(self, config: Config, named_like: "FactStore | None" = None) -> "FactStore":
        """The same facts through another config, with models called as they are in another store."""
        names = named_like._names if named_like else set()
        if config == self.config and names <= self._names:
            return self
        return FactStore(config, self.drops, self.holdings, self._facts_of, names)

    def _interpretation(self, name: str) -> Interpretation:
        config, roster = self.config, self.roster
        entry = config.benchmark(name).model_copy(update={"parts": config.parts_of(name)})
        names = {m: roster.canonical[m] for m in sorted(self._written_models[name]) if m in roster.canonical}
        checkpoints = {m: roster.checkpoints[m] for m in names.values() if m in roster.checkpoints}
        pins = {"benchmark": {entry.name: config.pins(entry)}}
        return Interpretation(
            sorted(self._written_names[name]),
            [self._subjects[name]] if name in self._subjects else [],
            entry,
            Roster(names, {}, {}, checkpoints),
            config.excluded(entry),
            config.reviews_of(entry),
            config.subsets(entry),
            config.settings.model_copy(update=pins).only("metrics", "benchmark"),
        )

    def source(self, name: str) -> Source:
        ids, how = sorted(self._drop_ids[name]), self._interpretation(name)
        if any(self.drops[id_].withdrawn_parts for id_ in ids):
            rows = joined(
                [self._not_withdrawn(written, self._drop_ids[name]) for written in how.written_names]
            )
        else:
            rows = self._facts_of(how.written_names, ids)
        rows = of_subject(rows, *how.subject) if how.subject else rows
        return Source(rows, {id_: self._lasting_drops[id_] for id_ in ids}, how)

    def _not_withdrawn(self, written: str, ids: set[int]) -> pa.Table:
        """These drops' rows of the benchmark that is written so, without the models that are withdrawn."""
        rows = self._facts_of([written], sorted(ids))
        drop_id, withdrawn = numbers(rows, "drop_id", np.int32), np.zeros(len(rows), bool)
        for id_ in ids:
            if models := {model for name, model in self.drops[id_].withdrawn_pairs if name == written}:
                withdrawn |= (drop_id == id_) & is_among(rows, "model", models)
        return rows.filter(~withdrawn)

    def cache_key(self, name: str) -> str:
        """Stands for all that `source` gives, without reading the rows: those of a drop never change."""
        if name not in self._keys:
            drops = [self._drop_keys[id_] for id_ in sorted(self._drop_ids[name])]
            self._keys[name] = cache_key(self._interpretation(name), drops)
        return self._keys[name]

    @cached_property
    def _lasting_drops(self) -> dict[int, DropVersion]:
        """The drops without what changes when a file is merely touched, deleted or checked again."""
        return {
            id_: replace(drop, stamp="", is_present=True, judged_under="", lacks_companions=False)
            for id_, drop in self.drops.items()
        }

    @cached_property
    def _drop_keys(self) -> dict[int, str]:
        return {id_: cache_key(drop) for id_, drop in self._lasting_drops.items()}

    def warnings(self) -> list[str]:
        """Names that look like mistakes."""
        known = {*self.benchmarks, *self._whole_names}
        entries = [self.config.benchmark(name) for name in self.benchmarks]
        settings, exclusions = self.config.settings.benchmark, self.config.exclusions
        # A section whose name has marks is also held under the clean name, which the user did not write.
        implied = {unmarked(name) for name in settings if unmarked(name) != name}

        def is_unknown(name: str) -> bool:
            return self.config.benchmark(unmarked(name)).name not in known

        places = {
            "benchmarks.csv names the twin or part": [n for e in entries for n in (e.twin, *e.parts) if n],
            "The settings have a section for": [n for n in settings if n not in implied and is_unknown(n)],
            "exclusions.csv names": [n for n in exclusions if is_unknown(n)],
            "reviews.csv names": sorted(filter(is_unknown, {each.benchmark for each in self.config.reviews})),
        }
        unknown = [
            f"{place} {name!r}, which has no results. {did_you_mean(name, self.benchmarks)}"
            for place, names in places.items()
            for name in names
            if self.config.benchmark(name).name not in known
        ]
        return self._unsplit + similar_benchmarks(self._whole_names, self.config.catalog) + unknown
