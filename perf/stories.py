"""How often the first cause is the planted one, and how noisy a benchmark on its threshold is. All simulated."""

import sys
from collections import Counter
from dataclasses import replace
from datetime import UTC, date, datetime, time

import numpy as np
import pyarrow as pa

from bq_assets.alerts.episodes import advance
from bq_assets.alerts.records import Observation
from bq_assets.config.settings import MetricSettings
from bq_assets.demo.simulation import simulate
from bq_assets.features.history.causes import crossing
from bq_assets.features.history.replay import replay
from bq_assets.intake.catalog.entries import BenchmarkEntry, Catalog
from bq_assets.intake.ledger.facts import to_facts
from bq_assets.intake.ledger.packed_facts import PackedFacts
from bq_assets.intake.ledger.versions import DropVersion
from bq_assets.intake.project import Config
from bq_assets.intake.results.fact_store import FactStore
from bq_assets.metrics.quality import values_of
from bq_assets.metrics.records import Benchmark, Member
from bq_assets.readers.rows import TEXT

SEEDS = range(int(sys.argv[1]) if len(sys.argv) > 1 else 200)
CAUSES = {"saturation": "models added", "wrong_keys": "results restated", "disagreement": "models added"}
THRESHOLDS = {"ds": 0.2, "cad": 0.6, "cbrc": 0.4}
SCHEMA = pa.schema({"model": TEXT, "benchmark": TEXT, "item": TEXT, "score": pa.float64()})
NOW = datetime(2027, 1, 1, tzinfo=UTC)


def fact_store_of(simulation):
    versions, packed, holdings = {}, PackedFacts(), []
    for id_, drop in enumerate(simulation.drops, 1):
        if "item" in drop.rows.column_names:
            on = datetime.combine(drop.on, time(), UTC)
            versions[id_] = DropVersion(id_, drop.path, "loaded", "", "", NOW, "", path_date=on, added_in=1)
            rows = drop.rows.select(SCHEMA.names).cast(SCHEMA)
            holdings += packed.add(id_, to_facts(rows, versions[id_]))
    catalog = Catalog(
        benchmarks=[BenchmarkEntry(name=b.name, domain=b.domain) for b in simulation.benchmarks]
    )
    return FactStore(Config(catalog=catalog).with_resamples(0), versions, holdings, packed.facts_of)


def first_causes():
    tally = Counter()
    for seed in SEEDS:
        simulation = simulate(seed)
        days = replay(fact_store_of(simulation), "evaluated", date.max)
        drift = [replace(row, event=day.toordinal()) for day, rows in days.items() for row in rows.drift]
        for story in simulation.stories:
            own = [row for row in drift if (row.benchmark, row.metric) == (story.benchmark, story.metric)]
            first = next(iter(crossing(own, THRESHOLDS[story.metric])), None)
            tally["stories"] += 1
            tally["right first cause"] += first is not None and first.cause == CAUSES[story.what]
            tally["on the planted day"] += first is not None and first.as_of == story.on
        degraded = {
            row.benchmark for rows in days.values() for row in rows.quality if row.status == "degraded"
        }
        tally["healthy benchmarks that alerted"] += len(
            degraded - {story.benchmark for story in simulation.stories}
        )
    print(dict(tally))


def messages_a_year(metric, runs, share_rerun, n_items=400):
    """Twelve models in three families; at each run some are sampled afresh. The threshold is the metric's mean."""
    models = tuple(f"m{i}" for i in range(12))
    members = {model: Member(str(i // 4), i % 4 + 1) for i, model in enumerate(models)}
    counts = []
    for seed in SEEDS:
        random = np.random.default_rng(seed)
        ability = np.tile(np.linspace(-1.35, 1.35, 4), 3) + np.repeat([-0.3, 0, 0.3], 4)
        chances = 1 / (1 + np.exp(random.normal(-0.8, 3, n_items) - ability[:, None]))
        results, values = (random.random(chances.shape) < chances).astype(float), []
        for _ in range(runs):
            fresh = random.random(len(models)) < share_rerun
            results[fresh] = random.random(chances[fresh].shape) < chances[fresh]
            benchmark = Benchmark("b", models, results.mean(axis=1), (), results)
            values.append(values_of(benchmark, members, [], MetricSettings())[metric])
        episodes, n_sent = {}, 0
        for value in values:
            seen = Observation("b", None, metric, "all", value, None, None, np.mean(values))
            for change in advance(list(episodes.values()), [seen], NOW, 0.02, 0.05):
                episodes[change.episode.id] = change.episode
                n_sent += change.kind is not None
        counts.append(n_sent)
    print(
        f"{metric} at {np.mean(values):.2f}, {runs} runs, {share_rerun:.0%} re-run: {np.mean(counts):.1f} messages"
    )


for metric in ("ds", "cad"):
    for runs, share in ((12, 1), (52, 1 / 12), (52, 1)):
        messages_a_year(metric, runs, share)
first_causes()
