"""The assets `quality_history` and `drift`."""

from bq_assets.engine import Asset, Feature, Recording
from bq_assets.engine.snapshots import SNAPSHOTS
from bq_assets.features.history.step import find_drift, take_snapshot
from bq_assets.features.history.tables import COHORT_HISTORY, DRIFT, QUALITY_HISTORY
from bq_assets.features.quality.tables import COHORT_QUALITY, QUALITY

HISTORY_ASSET = Asset(
    "quality_history",
    "metrics",
    # It writes drift too: that of a first run's replay, and the corrections of a new release.
    [
        Recording(
            take_snapshot, [QUALITY, COHORT_QUALITY], [QUALITY_HISTORY, COHORT_HISTORY, SNAPSHOTS, DRIFT]
        )
    ],
    "One row for each day and benchmark: its quality then.",
    """SELECT as_of AS day, basis, count(*) AS benchmarks, count(*) FILTER (status = 'degraded') AS degraded
    FROM quality_history GROUP BY ALL ORDER BY day DESC""",
)
DRIFT_ASSET = Asset(
    "drift",
    "metrics",
    [Recording(find_drift, reads=[SNAPSHOTS], writes=[DRIFT])],
    preview="""SELECT as_of, benchmark, metric, value_before, value_after, change, explanation
    FROM drift ORDER BY event DESC, rowid""",
)
FEATURE = Feature([HISTORY_ASSET, DRIFT_ASSET])
