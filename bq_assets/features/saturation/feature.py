"""The asset `saturation`, and the signal `headroom`."""

from bq_assets.engine import Asset, Feature, Signal, Step
from bq_assets.features.saturation import step
from bq_assets.features.saturation.lines import lines
from bq_assets.features.saturation.tables import HEADROOM, SATURATION

ASSET = Asset(
    "saturation",
    "items",
    [Step(step.headroom, writes=[HEADROOM]), Step(step.saturation, writes=[SATURATION])],
    preview="SELECT benchmark, stage, best, headroom, n_tied FROM saturation ORDER BY benchmark",
)
SIGNAL = Signal(
    """SELECT benchmark, headroom AS value, headroom_low AS low, headroom_high AS high,
    'It is ' || stage || '.' AS evidence FROM saturation""",
    threshold=0.2,
    advice="Plan a harder set to follow it.",
)
FEATURE = Feature([ASSET], lines, {"headroom": SIGNAL})
