"""Which benchmarks carry signal during training, and the curves that show it."""

from itertools import accumulate

from bq_assets.engine.matrices import read_remarks
from bq_assets.features.quality.reader import WarehouseReader
from bq_assets.features.training.curves import Curve, curves_of
from bq_assets.features.training.reading import read_training
from bq_assets.warehouse.database import Row


def training(reader: WarehouseReader) -> list[Row]:
    """The rows of `training` for the benchmarks that have curves, each with those curves."""
    remarks, checkpoints = read_remarks(reader.db), reader.roster.checkpoints
    # A run goes by its last checkpoint, as it does on the leaderboard.
    names = {checkpoints[model][0]: model for model in sorted(checkpoints, key=checkpoints.__getitem__)}
    found = []
    for row in read_training(reader, None):
        if row.benchmark in reader.quality and (curves := curves_of(remarks[row.benchmark].checkpoints)[0]):
            drawn = [{"run": names.get(curve[0].run, curve[0].run), **_points(curve)} for curve in curves]
            found.append(vars(row) | {"chance": remarks[row.benchmark].chance, "curves": drawn})
    return found


def _points(curve: Curve) -> Row:
    """A run's steps and scores. Its stages follow one another, and a final model with no step has no place."""
    lengths = {each.stage: each.step for each in curve if each.step is not None}
    starts = dict(zip(lengths, accumulate(lengths.values(), initial=0), strict=False))
    points = [
        (starts[each.stage] + each.step, round(each.score, 6)) for each in curve if each.step is not None
    ]
    return {"points": points, "has_final": curve[-1].step is None, "has_stages": len(lengths) > 1}
