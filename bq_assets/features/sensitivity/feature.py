"""The asset `sensitivity`, and the signal `robustness`."""

from bq_assets.engine import Asset, Feature, Signal, Step
from bq_assets.features.sensitivity import step
from bq_assets.features.sensitivity.lines import lines
from bq_assets.features.sensitivity.tables import OWN_VARIATIONS, SENSITIVITY, VARIATIONS

ASSET = Asset(
    "sensitivity",
    "signals",
    [
        Step(step.own_variations, writes=[OWN_VARIATIONS]),
        Step(step.variations, writes=[VARIATIONS]),
        Step(step.sensitivity, writes=[SENSITIVITY]),
    ],
    preview="SELECT benchmark, variation, status FROM sensitivity WHERE NOT survives ORDER BY ALL",
)
SIGNAL = Signal(
    """SELECT benchmark, avg(survives::INTEGER) AS value,
    'Its status turns given: ' || string_agg(variation, '; ' ORDER BY variation) FILTER (NOT survives) || '.'
    AS evidence FROM sensitivity GROUP BY benchmark""",
    threshold=0.8,
    advice="Treat its status as undecided.",
)
FEATURE = Feature([ASSET], lines, {"robustness": SIGNAL})
