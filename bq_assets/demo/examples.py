"""Small simulated results for the guides. They lie beside drops/, and so have no part in the demo's own run."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

README = """# Simulated examples

Everything here is simulated: no model, agent, benchmark, score or price is real. The manual's guides use these
files, and a run on the folder above does not read them.

| folder | holds |
|---|---|
| `runs/` | Two runs of one application, before and after a pull request that harms one of its benchmarks. |
| `agents/` | A data directory with five agents, each tried four times on 60 tasks. One of them often crashes. |
| `training/` | A data directory with the checkpoints of three training runs, on four benchmarks. |
| `nightly/` | Two leaderboards. The second brings models that all but solve one benchmark. |
"""
TRAINING_ITEMS = 2000


def example_tables() -> dict[str, pa.Table]:
    """Each file's rows, by its path in the folder of examples."""
    # RandomState, unlike Generator, promises the same stream in every NumPy version.
    return {
        **_runs(np.random.RandomState(1)),
        **_agents(np.random.RandomState(2)),
        **_training(np.random.RandomState(3)),
        **_nightly(),
    }


def _solved(random: np.random.RandomState, ability: float, difficulty: NDArray[np.float64]) -> list[int]:
    return [int(each) for each in ability + random.normal(0, 0.4, len(difficulty)) > difficulty]


def _runs(random: np.random.RandomState) -> dict[str, pa.Table]:
    tables = {}
    for benchmark, n_items, harm in [("Refunds", 200, 0.6), ("Routing", 80, 0)]:
        difficulty = random.normal(0, 1.5, n_items)
        for run, ability in [("main", 0.8), ("pull-request", 0.8 - harm)]:
            rows = [
                {"model": "helpdesk", "benchmark": benchmark, "item": f"case{number:03}", "score": score}
                for number, score in enumerate(_solved(random, ability, difficulty), 1)
            ]
            tables[f"runs/{run}/{benchmark.lower()}.csv"] = pa.Table.from_pylist(rows)
    return tables


def _agents(random: np.random.RandomState) -> dict[str, pa.Table]:
    difficulty, rows = random.normal(0, 1.2, 60), []
    for model, agent, ability, price, crash_rate in [
        ("Gorse-48B", "Pilot", 0.7, 0.9, 0),
        ("Gorse-48B", "Scout", 0.8, 1.4, 0.25),
        ("Gorse-16B", "Pilot", 0.62, 0.3, 0),
        ("Birch-34B", "Pilot", -0.3, 0.5, 0),
        ("Birch-8B", "Pilot", -1.0, 0.1, 0),
    ]:
        for trial in range(1, 5):
            for number, score in enumerate(_solved(random, ability, difficulty), 1):
                has_crashed = random.random_sample() < crash_rate
                rows.append(
                    {
                        "model": model,
                        "agent": agent,
                        "benchmark": "Errands",
                        "item": f"task{number:02}",
                        "trial": trial,
                        "score": 0 if has_crashed else score,
                        "error": "Timeout" if has_crashed else "",
                        "cost": round(price * random.uniform(0.5, 1.5), 2),
                    }
                )
    return {"agents/drops/errands.csv": pa.Table.from_pylist(rows)}


def _training(random: np.random.RandomState) -> dict[str, pa.Table]:
    # Each benchmark's gain over chance, the share of training after which it starts, and its noise.
    curves = {
        "Cloze": (0.4, 0, 0.003),
        "Sums": (0.4, 0.4, 0.003),
        "Riddles": (0.16, 0, 0.04),
        "Proofs": (0, 0, 0.006),
    }
    rows = []
    for run, quality in [("mix-a", 1.0), ("mix-b", 0.85), ("mix-c", 0.7)]:
        for step in range(1000, 20_001, 1000):
            for benchmark, (gain, start, noise) in curves.items():
                learnt = 1 - np.exp(-6 * max(0, step / 20_000 - start))
                score = round(0.25 + quality * gain * learnt + random.normal(0, noise), 3)
                rows.append({"model": f"{run}@step{step}", "benchmark": benchmark, "score": score})
    benchmarks = [{"benchmark": name, "chance": 0.25, "items": TRAINING_ITEMS} for name in curves]
    return {
        "training/drops/checkpoints.csv": pa.Table.from_pylist(rows),
        "training/benchmarks.csv": pa.Table.from_pylist(benchmarks),
    }


def _nightly() -> dict[str, pa.Table]:
    return {
        "nightly/monday.csv": pa.table(
            {
                "model": ["Aster-2-7B", "Birch-8B", "Birch-34B", "Cedar-20B"],
                "Spelling": [0.35, 0.56, 0.8, 0.72],
                "Logic": [0.21, 0.3, 0.46, 0.38],
            }
        ),
        "nightly/tuesday.csv": pa.table(
            {
                "model": ["Fennel-27B", "Fennel-80B", "Gorse-48B", "Gorse-140B"],
                "Spelling": [0.97, 0.98, 0.975, 0.985],
                "Logic": [0.55, 0.66, 0.61, 0.74],
            }
        ),
    }
