"""The asset `training`."""

from bq_assets.engine import Asset, Feature, Step
from bq_assets.features.training import step
from bq_assets.features.training.lines import lines
from bq_assets.features.training.tables import TRAINING

ASSET = Asset(
    "training",
    "items",
    [Step(step.training, writes=[TRAINING])],
    preview="FROM training ORDER BY usable DESC NULLS LAST, benchmark",
)
FEATURE = Feature([ASSET], lines)
