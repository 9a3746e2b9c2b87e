"""The coverage of the leaderboard's intervals and ranges, its gap's power, and its speed. All data is simulated.

An entry solves an item with the chance expit(ability - difficulty + fit). Difficulty is drawn for each item, and
fit for each entry and item, so an item's trials are alike. A true score is the mean over all possible items.
"""

import time
from datetime import UTC, datetime

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from bq_assets.config.settings import MetricSettings
from bq_assets.features.leaderboard.compute import rank_entrants
from bq_assets.features.leaderboard.entrants import on_all_items
from bq_assets.features.leaderboard.intervals import score_intervals
from bq_assets.features.leaderboard.ranks import pairwise_tests, rank_ranges
from bq_assets.features.leaderboard.resolution import Noise, resolution_of
from bq_assets.metrics import Benchmark, Floats, ResultMatrix
from bq_assets.metrics.gaps import ALPHA, gap_between, ranks_of
from bq_assets.metrics.matrix import Item, ModelRun, Remarks

BOARDS, TIE = 1000, 1e-9
DIFFICULTY, FIT = 2.5, 1.5
SIZES = [(n_items, n_trials) for n_items in (30, 100, 1000) for n_trials in (1, 5)]
FIELDS = {
    "spread": np.linspace(0.02, 0.98, 10),
    "close": np.linspace(0.455, 0.545, 10),
    "tied": np.full(10, 0.5),
    "crowd": np.linspace(0.3, 0.7, 50),
}
NODES, WEIGHTS = np.polynomial.hermite_e.hermegauss(100)


def abilities_for(scores: Floats) -> Floats:
    def excess(ability: float, score: float) -> float:
        return float(np.average(expit(ability + np.hypot(DIFFICULTY, FIT) * NODES), weights=WEIGHTS)) - score

    return np.array([brentq(excess, -30, 30, (score,)) for score in scores])


def simulate(rng: np.random.Generator, abilities: Floats, n_items: int, n_trials: int) -> Benchmark:
    odds = (
        abilities[:, None]
        - rng.normal(0, DIFFICULTY, n_items)
        + rng.normal(0, FIT, (len(abilities), n_items))
    )
    results = rng.binomial(n_trials, expit(odds)) / n_trials
    return Benchmark("simulated", tuple(map(str, range(len(results)))), results.mean(axis=1), (), results)


def coverage(rng: np.random.Generator, truth: Floats, n_items: int, n_trials: int) -> str:
    """A range covers only if it holds every rank that the entry shares with those that truly tie with it."""
    abilities, n = abilities_for(truth), len(truth)
    first, last = ranks_of(truth, TIE), n + 1 - ranks_of(-truth, TIE)
    in_interval, in_range, widths, plain_widths = [], [], [], []
    for _ in range(BOARDS):
        board = simulate(rng, abilities, n_items, n_trials)
        (low, high), (best, worst) = score_intervals(board, 0.95), rank_ranges(board, TIE)
        in_interval.append((low <= truth) & (truth <= high))
        in_range.append((best <= first) & (last <= worst))
        widths.append(worst - best + 1)
        [(_, _, p_values)] = pairwise_tests(board)
        plain_widths.append(n - (p_values * (n - 1) < ALPHA).sum(axis=1))
    scores, ranks = np.mean(in_interval, axis=0), np.mean(in_range, axis=0)
    return (
        f"{scores.mean():7.1%} {scores.min():7.1%} {ranks.mean():7.1%} {ranks.min():7.1%} "
        f"{np.all(in_range, axis=1).mean():7.1%} {np.mean(widths):6.1f} {np.mean(plain_widths):6.1f}"
    )


def power(rng: np.random.Generator, n_items: int, n_trials: int) -> str:
    """The gap that a close field states, and how often two new entries that far apart are told apart."""
    abilities, gaps, found = abilities_for(FIELDS["close"]), [], []
    changes = [(1, 1), (2, 1), *[(1, 2)] * (n_trials > 1)]
    for _ in range(BOARDS):
        board = simulate(rng, abilities, n_items, n_trials)
        spreads = (board.results * (1 - board.results)).mean(axis=1)
        noises: list[Noise | None] = [
            Noise(each * n_trials / (n_trials - 1) if n_trials > 1 else None, 1 / n_trials)
            for each in spreads
        ]
        resolution = resolution_of(board, noises)
        assert resolution
        for items, trials in changes:
            gap = resolution.gap(items, trials)
            assert gap
            pair = simulate(
                rng, abilities_for(0.5 + np.array([gap, -gap]) / 2), n_items * items, n_trials * trials
            )
            seen = gap_between(pair, 0, 1)
            gaps.append(gap)
            found.append(bool(seen and seen.is_real() and seen.mean > 0))
    means = (np.reshape(each, (BOARDS, -1)).mean(axis=0) for each in (gaps, found))
    return "   ".join(f"{100 * gap:5.1f} {share:6.1%}" for gap, share in zip(*means, strict=True))


def seconds(rng: np.random.Generator, missing: float) -> float:
    """The time for a whole leaderboard of 500 entries and 14,000 items, with this share of results missing."""
    results = simulate(rng, rng.normal(size=500), 14_000, 1).results
    results[rng.random(results.shape) < missing] = np.nan
    runs = tuple(ModelRun(str(row), True, None, None, 1, datetime.now(UTC), ()) for row in range(500))
    items, settings = tuple(Item(str(i), True) for i in range(14_000)), MetricSettings()
    matrix, start = ResultMatrix("simulated", runs, items, results, Remarks()), time.process_time()
    rank_entrants(matrix, on_all_items(matrix, settings), settings)
    return time.process_time() - start


def main() -> None:
    rng = np.random.default_rng(0)
    print("field   items trials  score: mean, least  rank: mean, least, all at once  width, Bonferroni's")
    for name, truth in FIELDS.items():
        for n_items, n_trials in SIZES:
            print(f"{name:7} {n_items:5} {n_trials:6} {coverage(rng, truth, n_items, n_trials)}")
    print("items trials  gap and power: as it is, with twice the items, with twice the trials")
    for n_items, n_trials in SIZES:
        print(f"{n_items:5} {n_trials:6}  {power(rng, n_items, n_trials)}")
    for missing in (0, 0.01):
        print(f"500 × 14,000, {missing:.0%} missing: {seconds(rng, missing):.1f} s of processor time")


if __name__ == "__main__":
    main()
