"""The gate's verdicts on `drops`, and the thresholds on `quality`. None blocks: they are findings."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

import dagster as dg

from bq_assets.defs.assets.gate_checks import gate_results, gate_specs
from bq_assets.defs.assets.metadata import table
from bq_assets.defs.monitor import Monitor
from bq_assets.features.quality.tables import QUALITY, Quality
from bq_assets.features.recommendation.advice import Advice
from bq_assets.features.recommendation.reading import read_advice
from bq_assets.features.recommendation.rule import RECOMMENDATIONS
from bq_assets.metrics.status import is_below
from bq_assets.warehouse.database import Database, Row
from bq_assets.wording import count

THRESHOLD_METRICS = ("ds", "cad")


def check_specs(monitor: Monitor) -> list[dg.AssetCheckSpec]:
    return [
        *gate_specs(monitor.key("drops")),
        *(
            dg.AssetCheckSpec(
                f"{metric}_meets_threshold",
                asset=monitor.key(QUALITY.name),
                description=f"Every benchmark's {metric.upper()} is known, and not below its threshold.",
            )
            for metric in THRESHOLD_METRICS
        ),
    ]


def evaluate_checks(
    db: Database, monitor: Monitor, wanted: Collection[dg.AssetCheckKey]
) -> list[dg.AssetCheckResult]:
    results = gate_results(db, monitor.key("drops"))
    key, quality, advice = monitor.key(QUALITY.name), db.read(QUALITY), read_advice(db)
    results += [_threshold_result(key, metric, quality, advice) for metric in THRESHOLD_METRICS]
    return [result for result in results if result.check_name in {key.name for key in wanted}]


def _threshold_result(
    key: dg.AssetKey, metric: str, quality: Sequence[Quality], advice: Mapping[str, Advice]
) -> dg.AssetCheckResult:
    """An error if any value is below its threshold; else a warning if any is unknown."""
    below, unknown = [], []
    for row in quality:
        value, threshold = row.values[metric], getattr(row, f"min_{metric}")
        shown = {"benchmark": row.benchmark, metric: value, "threshold": threshold}
        if value is None:
            unknown.append(shown | {"notes": row.notes})
        elif is_below(value, threshold):
            below.append(shown | _meaning(metric, advice.get(row.benchmark)) | {"notes": row.notes})
    labels = Counter(each.get("recommendation") for each in below)
    tally = ", ".join(f"{labels[name]} {name}" for name in RECOMMENDATIONS if labels[name])
    return dg.AssetCheckResult(
        asset_key=key,
        check_name=f"{metric}_meets_threshold",
        passed=bool(quality) and not below and not unknown,
        severity=dg.AssetCheckSeverity.ERROR if below else dg.AssetCheckSeverity.WARN,
        description=f"{count(len(quality), 'benchmark')}: {len(below)} below, {len(unknown)} unknown."
        + (f" Recommended for those below: {tally}." if tally else ""),
        metadata={name: table(found) for name, found in [("below", below), ("unknown", unknown)] if found},
    )


def _meaning(metric: str, advice: Advice | None) -> Row:
    """What a breach means for this benchmark, and its recommendation, which may rest on something else."""
    if advice is None:
        return {}
    finding = advice.explaining(metric)
    return {"meaning": finding.text if finding else None} | vars(advice.recommendation)
