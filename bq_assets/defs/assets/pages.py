"""Each benchmark's page, which is the latest event of its partition, and the list of those partitions."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import dagster as dg

from bq_assets.defs.assets.charts import history_chart
from bq_assets.defs.assets.metadata import Metadata, table
from bq_assets.defs.internals import DATA_VERSION_TAG, partition_versions
from bq_assets.defs.monitor import Monitor
from bq_assets.engine import session
from bq_assets.engine.matrices import feeding_drops
from bq_assets.features.decisions.reading import read_decisions, read_owners
from bq_assets.features.decisions.tables import Decision
from bq_assets.features.quality.tables import QUALITY, Quality
from bq_assets.features.recommendation.advice import Advice
from bq_assets.features.recommendation.reading import read_advice
from bq_assets.grouping import grouped
from bq_assets.keys import cache_key, code_version
from bq_assets.metrics.quality import METRICS
from bq_assets.metrics.status import is_below
from bq_assets.warehouse.database import Database, Row
from bq_assets.wording import printable

BENCHMARK_ASSET = "benchmark_quality"
PARTITIONS = "benchmarks"
NO_ADVICE = "none yet for these numbers: materialise recommendations"
NO_BENCHMARK = "none: this data directory has no such benchmark now"
# What Dagster refuses in a key, or reads as a range, a list or a second dimension; and the escape itself.
SPECIAL = re.compile(r'[%|,\[\]"\x00-\x1f\x7f]|\.(?=\.)|^ | $')
_CHANGES = """
    SELECT benchmark, as_of, ds, cad, min_ds, min_cad FROM quality_history
    QUALIFY [ds, cad, min_ds, min_cad] IS DISTINCT FROM
        lag([ds, cad, min_ds, min_cad]) OVER (PARTITION BY benchmark ORDER BY as_of)
    ORDER BY as_of
"""
_NO_BENCHMARK_VERSION = "none"


@dataclass(frozen=True)
class Page:
    """All that a page shows, so that its version changes exactly when the page does."""

    row: Quality
    advice: Advice | None
    decision: Decision | None
    owner: str | None
    drops: list[str]
    # The days on which its DS, its CAD or a threshold changed.
    changes: list[Row]


def partition_key(benchmark: str) -> str:
    return SPECIAL.sub(lambda found: f"%{ord(found[0]):02X}", benchmark)


def pages_of(monitor: Monitor, db: Database, keys: Collection[str]) -> list[dg.AssetMaterialization]:
    """The pages of these partitions. A key that is no benchmark, such as one of the team's own, says so."""
    pages = _read_pages(db)
    return [_event(monitor, key, pages.get(key)) for key in keys]


def changed_pages(
    instance: dg.DagsterInstance, monitor: Monitor, db: Database
) -> list[dg.AssetMaterialization]:
    """Give each benchmark a partition, and return the pages whose last event in Dagster shows something else."""
    pages = _read_pages(db)
    kept = _list_partitions(instance, monitor, set(pages))
    shown = partition_versions(instance, monitor.key(BENCHMARK_ASSET))
    return [
        _event(monitor, key, pages.get(key))
        for key in sorted(pages.keys() | (kept & shown.keys()))
        if key not in kept or _version(pages.get(key)) != shown.get(key)
    ]


def _list_partitions(instance: dg.DagsterInstance, monitor: Monitor, wanted: set[str]) -> set[str]:
    """Add the missing keys, and delete those that we added and no longer want. Returns the others.

    All of an instance shares a set of partitions by its name, so a second set records which keys are ours.
    """
    name = monitor.name(PARTITIONS)
    record = f"{name}_added_by_bq_assets_{monitor.id}"
    known = set(instance.get_dynamic_partitions(name))
    gone = set(instance.get_dynamic_partitions(record)) - wanted
    for key in gone:
        instance.delete_dynamic_partition(name, key)
        instance.delete_dynamic_partition(record, key)
    if missing := sorted(wanted - known):
        instance.add_dynamic_partitions(record, missing)
        instance.add_dynamic_partitions(name, missing)
    return known - gone


def _read_pages(db: Database) -> dict[str, Page]:
    advice, decisions, owners, drops = read_advice(db), read_decisions(db), read_owners(db), feeding_drops(db)
    changes = grouped((change.pop("benchmark"), change) for change in db.rows(_CHANGES))
    return {
        partition_key(name := row.benchmark): Page(
            row,
            advice.get(name),
            decisions.get(name),
            owners.get(name),
            drops.get(name, []),
            _up_to_now(changes.get(name, []), row),
        )
        for row in db.read(QUALITY)
    }


def _up_to_now(changes: list[Row], row: Quality) -> list[Row]:
    """The changes, ending in the current values. The history lags when `quality` was materialised without it."""
    current = {column: getattr(row, column) for column in ("ds", "cad", "min_ds", "min_cad")}
    if changes and current.items() <= changes[-1].items():
        return changes
    return [
        *changes,
        current | {"as_of": max([session.utc_now().date(), *(each["as_of"] for each in changes)])},
    ]


def _version(page: Page | None) -> str:
    return cache_key(code_version(), page) if page else _NO_BENCHMARK_VERSION


def _event(monitor: Monitor, key: str, page: Page | None) -> dg.AssetMaterialization:
    return dg.AssetMaterialization(
        monitor.key(BENCHMARK_ASSET),
        partition=key,
        metadata=_metadata(page) if page else {"recommendation": NO_BENCHMARK},
        tags={DATA_VERSION_TAG: _version(page)},
    )


def _metadata(page: Page) -> Metadata:
    row, advice = page.row, page.advice
    given = vars(advice.recommendation) if advice else {"recommendation": NO_ADVICE}
    findings = [
        {"kind": each.kind, "text": each.text, "next_step": each.next_step}
        for each in (advice.findings if advice else [])
    ]
    return {
        "benchmark": printable(row.benchmark),
        **{
            name: printable(given[name])
            for name in ("recommendation", "reason", "next_step")
            if name in given
        },
        "status": row.status,
        **{metric.upper(): dg.FloatMetadataValue(value) for metric, value in row.values.items()},
        **history_chart(page.changes),
        "decision": printable(page.decision.summary if page.decision else "none"),
        "owner": printable(page.owner or "none"),
        "metrics": table([_reading(row, metric) for metric in METRICS]),
        **({"findings": table(findings)} if findings else {}),
        "notes": printable(" ".join(row.note_lines) or "none"),
        "models": row.n_models,
        "items": "none" if row.n_items is None else row.n_items,
        "drop_count": len(page.drops),
        "drops": table([{"path": path} for path in page.drops]),
    }


def _reading(row: Quality, metric: str) -> dict[str, Any]:
    """A metric with its interval, and whether it passes its threshold if it has one."""
    found, threshold = row.estimate(metric), getattr(row, f"min_{metric}", None)
    if found.value is None:
        verdict = "unknown: the notes say why"
    elif threshold is None:
        verdict = "no threshold"
    elif is_below(found.value, threshold):
        verdict = f"fails: below {threshold:g}"
    else:
        verdict = f"passes: at least {threshold:g}"
    return {
        "metric": metric.upper(),
        "value": found.value,
        "low": found.low,
        "high": found.high,
        "verdict": verdict,
    }
