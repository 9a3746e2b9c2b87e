"""Gathering the report from the warehouse, and writing it."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from bq_assets.engine import Feature
from bq_assets.engine.matrices import feeding_drops
from bq_assets.features.decisions.reading import read_decided, read_owners
from bq_assets.features.decisions.tables import Decided, Decision
from bq_assets.features.quality.compute import worst_first
from bq_assets.features.quality.reader import WarehouseReader
from bq_assets.features.quality.tables import METRIC_VIEWS, Quality
from bq_assets.features.recommendation.advice import Advice
from bq_assets.features.recommendation.reading import read_advice
from bq_assets.features.recommendation.rule import RECOMMENDATIONS
from bq_assets.features.report.benchmark_pages import benchmark_sections
from bq_assets.features.report.reviews_copy import reviews_copy
from bq_assets.features.report.sections.agreement import Pairs
from bq_assets.features.report.sections.comparison import comparison
from bq_assets.features.report.sections.sources import assumptions, latest_drops
from bq_assets.features.report.sections.training import training
from bq_assets.features.report.sections.week import week
from bq_assets.files import write_whole
from bq_assets.intake.project import Project
from bq_assets.report.page import render_page
from bq_assets.warehouse.database import Row


def report_document(
    reader: WarehouseReader,
    features: Mapping[str, Feature],
    *,
    reviewing: Project | None = None,
    decided: Decided | None = None,
) -> Row:
    """All that the page shows, as the JSON that its scripts read.

    `reviewing` is the data directory, for a page in which its items can be reviewed. That adds the queued items'
    questions and answers, and its reviews.csv.

    Without `decided`, the decisions are as the last run found them.
    """
    db, settings = reader.db, reader.config.settings
    thresholds, low_cbrc = settings.thresholds, settings.metrics.low_cbrc
    models = db.column("SELECT model FROM scores UNION SELECT model FROM rescored ORDER BY model")
    model_index = {model: index for index, model in enumerate(models)}
    [as_of] = db.column("SELECT max(as_of) FROM quality_history")
    advice = read_advice(db)
    decided, owners = decided or read_decided(db), read_owners(db)
    feeding, pairs = feeding_drops(db), Pairs(reader)
    with db.for_all_benchmarks():
        details = benchmark_sections(reader, features, advice, model_index, feeding, reviewing)
    reasons: dict[str, dict[str, str | None]] = defaultdict(dict)
    for metric, view in METRIC_VIEWS.items():
        for null in db.read(view, "WHERE value IS NULL"):
            reasons[null.benchmark][metric] = null.reason
    return {
        "as_of": as_of,
        "week": as_of and week(reader, decided, as_of),
        "thresholds": {"ds": thresholds.ds, "cad": thresholds.cad, "cbrc": low_cbrc},
        "models": models,
        "recommendations": RECOMMENDATIONS,
        "quality": [
            {
                "benchmark": row.benchmark,
                **(vars(advice[row.benchmark].recommendation) if row.benchmark in advice else {}),
                **vars(row),
                "owner": owners.get(row.benchmark),
                **_decision_fields(decided.decisions.get(row.benchmark)),
                "below": [*row.breaches(low_cbrc)],
                "why_null": reasons[row.benchmark],
            }
            for row in _urgent_first(worst_first(reader.quality.values()), advice, decided)
        ],
        "decision_warnings": decided.warnings,
        "details": {name: details[name] | peers for name, peers in pairs.peers().items()},
        "reviews_file": reviews_copy(reader, reviewing) if reviewing else None,
        "agreement": pairs.agreement(),
        "training": training(reader),
        "comparison": comparison(reader, model_index),
        "assumptions": assumptions(db, feeding),
        **latest_drops(db),
        "capability": db.rows("SELECT * FROM capability ORDER BY ability DESC NULLS LAST, model"),
        "scale": db.rows("SELECT * FROM benchmark_scale ORDER BY difficulty DESC NULLS LAST, benchmark"),
    }


def write_report(
    reader: WarehouseReader,
    features: Mapping[str, Feature],
    path: Path,
    *,
    reviewing: Project | None = None,
    key: str = "",
    decided: Decided | None = None,
) -> None:
    """Write the page in one step. `key` goes into its head, so that a later run can tell whether it is current."""
    write_whole(
        path, render_page(report_document(reader, features, reviewing=reviewing, decided=decided), key)
    )


def _urgent_first(quality: list[Quality], advice: Mapping[str, Advice], decided: Decided) -> list[Quality]:
    """In the order of the recommendations, with those whose decision holds last, and otherwise as given."""
    place = {name: RECOMMENDATIONS.index(each.recommendation.recommendation) for name, each in advice.items()}
    holding = decided.holding
    return sorted(
        quality, key=lambda row: (row.benchmark in holding, place.get(row.benchmark, len(RECOMMENDATIONS)))
    )


def _decision_fields(decision: Decision | None) -> Row:
    return {"decision": decision and decision.label, "decision_summary": decision and decision.summary}
