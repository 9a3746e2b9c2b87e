"""The asset `decisions`."""

from collections.abc import Sequence
from functools import partial

from bq_assets.engine import Asset, Recording
from bq_assets.features.decisions.judging import ApplyRules
from bq_assets.features.decisions.step import record_decisions, record_owners, record_warnings
from bq_assets.features.decisions.tables import DECISION_WARNINGS, DECISIONS, OWNERS


def decisions_asset(watched: Sequence[Asset], apply_rules: ApplyRules) -> Asset:
    """It follows every asset that an alert rule could watch, since a decision silences those rules."""
    reads = [table for asset in watched for table in asset.tables]
    return Asset(
        "decisions",
        "monitoring",
        [
            Recording(partial(record_decisions, apply_rules), reads, writes=[DECISIONS]),
            Recording(record_warnings, writes=[DECISION_WARNINGS]),
            Recording(record_owners, writes=[OWNERS]),
        ],
        preview="SELECT benchmark, decision, state, summary FROM decisions ORDER BY state = 'holds', benchmark",
    )
