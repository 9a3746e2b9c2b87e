"""History rebuilt from dates in the data. A benchmark is measured once for each day on which it changed."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field, replace
from datetime import date

import numpy as np

from bq_assets.features.history.differences import drift_rows
from bq_assets.features.history.drift import Moment, data_parts, peer_parts
from bq_assets.features.history.tables import DriftPart
from bq_assets.features.quality.compute import (
    Measured,
    cohort_rows,
    measure,
    measure_cohorts,
    peer_groups,
    quality_rows,
)
from bq_assets.features.quality.tables import Cohort, CohortQuality, Quality
from bq_assets.intake.ledger.facts import from_micros
from bq_assets.intake.results.benchmark_facts import BenchmarkFacts
from bq_assets.intake.results.current import resolve
from bq_assets.intake.results.fact_store import FactStore, end_of
from bq_assets.metrics import ResultMatrix
from bq_assets.metrics.cbrc import Peers

DAY_MICROS = 86_400_000_000


@dataclass
class Day:
    """The rows that one day adds to the history."""

    quality: list[Quality] = field(default_factory=list)
    cohorts: list[CohortQuality] = field(default_factory=list)
    drift: list[DriftPart] = field(default_factory=list)


def replay(
    store: FactStore,
    basis: str,
    until: date,
    *,
    also: Collection[date] = (),
    names: Collection[str] | None = None,
    progress: Callable[[str], None] = lambda text: None,
) -> dict[date, Day]:
    """Every benchmark's rows for each day on which any changed, and for the days in `also`."""
    domains = [
        dict(_replay_domain(store, peers, basis, until, progress))
        for peers in peer_groups(names or store.benchmarks, store.config)
    ]
    days: dict[date, Day] = defaultdict(Day)
    latest = [Day() for _ in domains]
    for day in sorted({*also, *(day for domain in domains for day in domain)}):
        for index, domain in enumerate(domains):
            latest[index] = domain.get(day, latest[index])
            days[day].quality += latest[index].quality
            days[day].cohorts += latest[index].cohorts
            days[day].drift += domain[day].drift if day in domain else []
    return {day: rows for day, rows in days.items() if rows.quality}


def _change_days(coded: BenchmarkFacts, store: FactStore, basis: str) -> set[date]:
    """The days on which the benchmark gained a model or a result."""
    if basis == "released":
        return {day for model in coded.models if (day := store.roster.released.get(model))}
    facts = coded.facts
    days = {from_micros(day * DAY_MICROS).date() for day in np.unique(facts.dated_at // DAY_MICROS)}
    return days | {coded.drops[id_].seen_at.date() for id_ in np.unique(facts.drop_id[facts.undated])}


def _replay_domain(
    store: FactStore, names: list[str], basis: str, until: date, progress: Callable[[str], None]
) -> Iterator[tuple[date, Day]]:
    """The rows of one domain's benchmarks for each day on which any of them changed, oldest first."""
    config, roster = store.config, store.roster
    members, settings = roster.members, config.settings
    coded = {name: store.source(name).facts() for name in names}
    changes = {name: _change_days(coded[name], store, basis) for name in names}
    paths = {id_: drop.path for id_, drop in store.drops.items()}
    matrices: dict[str, ResultMatrix] = {}
    measured: dict[str, Measured] = {}
    moments: dict[str, Moment] = {}
    cohorts: dict[str, list[Cohort]] = {}
    since = None
    for day in sorted(day for day in set().union(*changes.values()) if day <= until):
        progress(f"Replaying {day}")
        released = {model for model, on in roster.released.items() if on <= day}
        view = (None, released) if basis == "released" else (end_of(day), None)
        for name in names:
            if day in changes[name] and (matrix := resolve(coded[name], settings, *view)):
                matrices[name], measured[name] = matrix, measure(matrix, members, settings.metrics)
                cohorts[name] = measure_cohorts(matrix, members, roster.released, settings)
        rows = Day(quality_rows(measured, config))
        peers = Peers.of(replace(each.sample, resampled=None) for each in measured.values())
        for row in rows.quality:
            name = row.benchmark
            now = Moment(matrices[name], peers, row.values)
            rows.cohorts += cohort_rows(cohorts[name], peers, settings.metrics)
            if then := moments.get(name):
                if then.matrix is now.matrix:
                    sample = measured[name].sample
                    parts = peer_parts(sample, then.peers, peers, then.values, now.values, settings.metrics)
                else:
                    parts = data_parts(then, now, members, settings.metrics, paths)
                rows.drift += drift_rows(name, then.values, now.values, parts, since, day, basis)
            moments[name] = now
        since = day
        yield day, rows
