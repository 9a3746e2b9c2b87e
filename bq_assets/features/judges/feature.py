"""The asset and the signal `judge_bias`."""

from bq_assets.engine import Asset, Feature, Signal, Step
from bq_assets.features.judges import step
from bq_assets.features.judges.lines import SIGNIFICANT, lines
from bq_assets.features.judges.tables import JUDGE_BIAS

ASSET = Asset("judge_bias", "items", [Step(step.judge_bias, writes=[JUDGE_BIAS])])
SIGNAL = Signal(
    "SELECT benchmark, min(p_value) AS value, arg_min(evidence, p_value) AS evidence FROM judge_bias GROUP BY ALL",
    threshold=SIGNIFICANT,
    advice="Control for length, or add a judge of another brand.",
)
FEATURE = Feature([ASSET], lines, {"judge_bias": SIGNAL})
