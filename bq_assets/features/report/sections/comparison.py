"""What the page needs to test the gap between any two models, as `compare` does."""

from collections.abc import Mapping
from statistics import NormalDist

import numpy as np

from bq_assets.engine.matrices import MATRIX_RUNS, read_remarks
from bq_assets.features.quality.reader import WarehouseReader
from bq_assets.grouping import grouped
from bq_assets.metrics import Benchmark
from bq_assets.metrics.gaps import POWER, critical_z, sizes_behind
from bq_assets.warehouse.database import Row

# A paired test takes the item results, and three numbers for each pair of models. Above these limits the
# page gives the scores, and leaves the test to the command.
MOST_BENCHMARKS, MOST_PAIRS, MOST_RESULTS = 30, 20_000, 2_000_000


def comparison(reader: WarehouseReader, model_index: Mapping[str, int]) -> Row:
    """By benchmark, what limits a comparison, and what its test takes. `tests` is None if the suite is too large."""
    return {
        "limits": _limits(reader, model_index),
        "tests": _tests(reader, model_index),
        # For one test, two tests, and so on.
        "critical_z": [critical_z(n) for n in range(1, len(reader.quality) + 1)],
        "power_z": NormalDist().inv_cdf(POWER),
    }


def _limits(reader: WarehouseReader, model_index: Mapping[str, int]) -> dict[str, Row]:
    """By benchmark, its scores' caveats, and each setup with its models if they did not all run under one."""
    rows = reader.db.rows(
        f"""SELECT benchmark, setup, list(model ORDER BY model) AS models FROM {MATRIX_RUNS.name} WHERE counted
        GROUP BY benchmark, setup QUALIFY count(*) OVER (PARTITION BY benchmark) > 1 ORDER BY setup"""
    )
    setups = grouped(
        (row["benchmark"], (row["setup"], [model_index[m] for m in row["models"] if m in model_index]))
        for row in rows
    )
    limits = {}
    for name in reader.quality:
        sample = reader.samples[name]
        own = {
            "fault": sample.rank_problem or sample.scale_problem,
            "is_unranked": bool(sample.rank_problem),
            "item_problem": sample.item_problem,
            "lower_is_better": sample.lower_is_better,
            "setups": setups[name],
        }
        limits[name] = {key: value for key, value in own.items() if value}
    return limits


def _tests(reader: WarehouseReader, model_index: Mapping[str, int]) -> dict[str, Row] | None:
    """By benchmark, the size of each model's test and the paired gaps."""
    remarks = read_remarks(reader.db)
    itemised = {name: len(remarks[name].itemised_models) for name in reader.quality}
    if (
        sum(map(bool, itemised.values())) > MOST_BENCHMARKS
        or sum(n * (n - 1) // 2 for n in itemised.values()) > MOST_PAIRS
        or sum(n * (reader.quality[name].n_items or 0) for name, n in itemised.items()) > MOST_RESULTS
    ):
        return None
    tests: dict[str, Row] = {}
    for name, n_itemised in itemised.items():
        own, sample = remarks[name], reader.samples[name]
        if sample.rank_problem or sample.scale_problem:
            continue
        tests[name] = {"is_implied": bool(own.implied_sizes) and not own.declared_items, "paired": {}}
        if n_itemised:
            benchmark = reader.matrix(name).benchmark
            places = [model_index[model] for model in benchmark.models]
            tests[name] |= {
                "n_items": len(benchmark.items),
                "sizes": dict(zip(places, sizes_behind(benchmark).tolist(), strict=True)),
                "paired": {} if benchmark.item_problem else _paired(benchmark, places),
            }
        else:
            sizes = {model_index[m]: own.implied_sizes[m] for m in sample.models if m in own.implied_sizes}
            tests[name] |= {"size": own.declared_items, "sizes": sizes}
    return tests


def _paired(benchmark: Benchmark, places: list[int]) -> dict[str, list[float]]:
    """For each two models, the mean and the variance of their differences, and the items that both have.

    If one of them lacks an item, their two scores on the shared items follow.
    """
    seen, results = (~np.isnan(benchmark.results)).astype(float), np.nan_to_num(benchmark.results)
    n, sums, squares = seen @ seen.T, results @ seen.T, results**2 @ seen.T
    shared = sums / np.maximum(n, 1)
    mean = shared - shared.T
    variance = ((squares + squares.T - 2 * results @ results.T) / np.maximum(n, 1) - mean**2).clip(0)
    means, variances, scores = (each.round(6).tolist() for each in (mean, variance, shared))
    return {
        f"{places[a]} {places[b]}": [
            *(means[a][b], variances[a][b], int(n[a, b])),
            *((scores[a][b], scores[b][a]) if n[a, b] < len(benchmark.items) else ()),
        ]
        for a, b in np.argwhere(np.triu(n, 1)).tolist()
    }
