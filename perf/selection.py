"""Held-out τ and score error of the three selection methods, as the table in docs/real-results.md.

Usage: python perf/selection.py DATA_DIRECTORY...
"""

import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from bq_assets.config.settings import MetricSettings
from bq_assets.features.ingest.files import find_files, fresh_admission
from bq_assets.features.ingest.held_facts import hold_facts
from bq_assets.features.selection.compute import METHODS
from bq_assets.features.selection.proof import HeldOutModels, prove
from bq_assets.intake.project import read_config
from bq_assets.metrics.matrix import known_means
from bq_assets.metrics.records import Benchmark, Floats, Ints, Member

RATIOS = (0.05, 0.1, 0.35)
HOLDOUTS = ("families", "strongest")
RANK_AIM, ERROR_AIM = 0.2, 0.35

Case = tuple[Benchmark, Mapping[str, Member], Ints]


def item_level_benchmarks(root: Path) -> Iterator[Case]:
    config = read_config(root, None, None)
    admission = fresh_admission(config, lambda text: None)
    store = hold_facts(admission, admission.admit_files(find_files([root], config, root)), config)
    for name in store.benchmarks:
        if (matrix := store.source(name).matrix()) and matrix.benchmark.items:
            subjects = [item.subject or "" for item in matrix.items if item.in_item_set]
            yield matrix.benchmark, store.roster.members, np.unique(subjects, return_inverse=True)[1]


def measure(case: Case, ratio: float) -> Floats:
    """Holdouts × methods × (τ, score error); NaN where there are too few models."""
    figures = np.full((len(HOLDOUTS), len(METHODS), 2), np.nan)
    size = max(1, round(ratio * len(case[0].items)))
    for method in ("default", "paper"):
        for trial in prove(*case, size, method, MetricSettings()).trials:
            figures[HOLDOUTS.index(trial.holdout), METHODS.index(trial.method)] = trial.tau, trial.score_error
    return figures


def coverage(case: Case, ratio: float) -> Floats:
    """Holdouts × methods: the share of held-out models whose full score lies in their 95% interval."""
    bench = HeldOutModels(*case, MetricSettings(), quick=False)
    size, truth = max(1, round(ratio * len(case[0].items))), known_means(bench.results)
    shares = np.full((len(HOLDOUTS), len(METHODS)), np.nan)
    for holdout, folds in bench.folds.items():
        for position, method in enumerate(METHODS):
            found = [(bench.estimate(fold, size, method), truth[fold]) for fold in folds[:4]]
            inside = [(estimates.low <= full) & (full <= estimates.high) for estimates, full in found]
            shares[HOLDOUTS.index(holdout), position] = np.concatenate(inside).mean()
    return shares


def row(name: str, ratio: float, figures: Floats) -> str:
    cells = [
        " / ".join(f"{value * scale:.{digits}f}" for value in holdout[:, part])
        for holdout in figures
        for part, scale, digits in ((0, 1, 3), (1, 100, 1))
    ]
    return f"| {name} | {ratio:.0%} | {' | '.join(cells)} |"


def against_aims(figures: Floats) -> str:
    default, paper, random = np.column_stack([1 - figures[:, 0], figures[:, 1]])
    cells = [
        f"{gain:.0%}, {'met' if gain >= aim else '**missed**'}"
        for gain, aim in zip(1 - default / random, (RANK_AIM, ERROR_AIM), strict=True)
    ]
    return " | ".join(cells + ["met" if better else "**missed**" for better in default < paper])


def main(directories: list[str]) -> None:
    print("| benchmark | size | families: τ | families: error | strongest: τ | strongest: error |")
    print("|---" * 6 + "|")
    measured, covered = defaultdict(list), defaultdict(list)
    for case in (case for directory in directories for case in item_level_benchmarks(Path(directory))):
        for ratio in RATIOS:
            measured[ratio].append(measure(case, ratio))
            covered[ratio].append(coverage(case, ratio))
            print(row(case[0].name, ratio, measured[ratio][-1]))
    means = {ratio: np.nanmean(figures, axis=0) for ratio, figures in measured.items()}
    for ratio, figures in means.items():
        print(row("**mean**", ratio, figures))
    print(
        f"\n| held out | size | 1 − τ below random's (aim {RANK_AIM:.0%}) "
        f"| error below random's (aim {ERROR_AIM:.0%}) | τ above paper's | error below paper's "
        "| intervals that cover |"
    )
    print("|---" * 7 + "|")
    for position, holdout in enumerate(HOLDOUTS):
        for ratio, figures in means.items():
            shares = " / ".join(f"{share:.0%}" for share in np.nanmean(covered[ratio], axis=0)[position])
            print(f"| {holdout} | {ratio:.0%} | {against_aims(figures[position])} | {shares} |")


if __name__ == "__main__":
    main(sys.argv[1:] or sys.exit(__doc__))
