"""Held-out error of the capability scale (docs/real-results.md), and planted leaks (docs/reference/signals.md).

Usage: python perf/capability.py DATA_DIRECTORY
"""

import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np

from bq_assets.engine.session import Session
from bq_assets.features.capability.compute import fit_scale, logistic
from bq_assets.features.capability.placement import place
from bq_assets.features.leakage.compute import above_ability, flagged
from bq_assets.features.operations import materialise
from bq_assets.features.registry import GRAPH, open_reader
from bq_assets.intake.project import Project

FOLDS, TRIALS, MODELS, BENCHMARKS, FAMILY_SIZE = 10, 100, 60, 8, 4


def held_out(directory: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        project = Project.open(Path(shutil.copytree(directory, Path(scratch) / "data")))
        with Session(project, GRAPH, "perf") as session:
            materialise(session, ["quality"], on_start=lambda name: None, on_end=lambda run: None)
        with open_reader(project.root) as reader:
            scale = place(reader.samples, project.config).scale
    if scale is None:
        sys.exit("No two benchmarks can be put on one scale.")
    table, folds = scale.table, np.random.default_rng(0).integers(FOLDS, size=scale.table.shape)
    misses: dict[str, list[float]] = {"capability scale": [], "model mean + benchmark mean": []}
    for fold in range(FOLDS):
        known = np.where(folds == fold, np.nan, table)
        rows = ~np.isnan(known).all(1)
        known, hidden = known[rows], ((folds == fold) & ~np.isnan(table))[rows]
        fit, means = fit_scale(known, scale.curves.chance), np.nanmean(known, 0)
        guesses = fit.curves.predict(fit.ability), means + np.nanmean(known - means, 1)[:, None]
        for found, guess in zip(misses.values(), guesses, strict=True):
            found.extend(100 * (guess - table[rows])[hidden])
    for name, found in misses.items():
        print(
            f"{name}: MAE {np.abs(found).mean():.2f}, RMSE {np.square(found).mean() ** 0.5:.2f}, n {len(found)}"
        )


def planted(n_items: int, quirk: float, n_leaked: int) -> str:
    """`quirk` is the spread of each model's own strength on each benchmark, in log odds."""
    families = [str(row // FAMILY_SIZE) for row in range(MODELS)]
    caught = falsely = 0
    for seed in range(TRIALS):
        rng = np.random.default_rng(seed)
        odds = rng.uniform(0.5, 1.2, BENCHMARKS) * (
            rng.normal(size=(MODELS, 1)) - rng.uniform(-1, 1, BENCHMARKS)
        )
        truth = logistic(odds + rng.normal(0, quirk, odds.shape))
        truth[:n_leaked, 0] = np.minimum(1, truth[:n_leaked, 0] + 0.1)
        holes = rng.random(truth.shape) < 0.1
        holes[:n_leaked, 0] = False
        scale = fit_scale(
            np.where(holes, np.nan, rng.binomial(n_items, truth) / n_items), np.zeros(BENCHMARKS)
        )
        tests = [(b, gap) for b in range(BENCHMARKS) for gap in above_ability(scale, b, families)]
        flags = [b == 0 and gap.rows[0] < n_leaked for b, gap in tests if flagged(gap, len(tests))]
        caught, falsely = caught + any(flags), falsely + (not all(flags))
    return f"{caught / TRIALS:.0%} flagged, {falsely / TRIALS:.0%} of tables with any false flag"


if __name__ == "__main__":
    held_out(Path(sys.argv[1]))
    for size, spread in ((2000, 0.0), (1000, 0.05), (500, 0.15)):
        for leaked in (0, 1, FAMILY_SIZE):
            print(f"simulated, {size} items, quirk {spread}, {leaked} leaked:", planted(size, spread, leaked))
