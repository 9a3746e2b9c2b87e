"""The assets from `scores` to `quality` and `cohort_quality`."""

from typing import Any

from bq_assets.engine import Asset, Feature, Recording, Step
from bq_assets.features.quality import step, tables
from bq_assets.warehouse.table import Table

_TABLES: dict[str, list[Table[Any]]] = {
    metric: [tables.ESTIMATES[metric], tables.METRIC_VIEWS[metric]] for metric in tables.ESTIMATES
}
FEATURE = Feature(
    [
        Asset(
            "scores",
            "intake",
            [Step(step.scores, writes=[tables.SCORES, tables.OUTLINES])],
            preview="""SELECT benchmark, count(*) AS models, min(score) AS lowest, max(score) AS best,
            first(model ORDER BY score DESC, model) AS best_model FROM scores GROUP BY ALL ORDER BY benchmark""",
        ),
        Asset("cbrc", "metrics", [Step(step.cbrc, writes=_TABLES["cbrc"])]),
        Asset("ds", "metrics", [Step(step.ds, writes=_TABLES["ds"])]),
        Asset("cad", "metrics", [Step(step.cad, writes=[*_TABLES["cad"], tables.FAMILY_CADS])]),
        Asset("bqs", "metrics", [Step(step.bqs, writes=_TABLES["bqs"])]),
        Asset(
            "quality",
            "metrics",
            [Step(step.quality, writes=[tables.QUALITY]), Recording(step.note_measured)],
            "One row for each benchmark: four metrics, their intervals and a status.",
            "SELECT benchmark, status, cbrc, ds, cad, bqs, finding, notes FROM quality",
        ),
        Asset(
            "cohort_quality",
            "metrics",
            [
                Step(step.cohorts, writes=[tables.OWN_COHORTS]),
                Step(step.cohort_quality, writes=[tables.COHORT_QUALITY]),
            ],
            "One row for each benchmark and cohort: the metrics among its recent and its top models.",
            "SELECT benchmark, cohort, n_models, cbrc, ds, cad, bqs FROM cohort_quality ORDER BY ALL",
        ),
    ]
)
