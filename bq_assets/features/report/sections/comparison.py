"""What the page needs to test the gap between any two models, as `compare` does."""

from collections.abc import Mapping
from statistics import NormalDist

import numpy as np

from bq_assets.engine.matrices import read_remarks
from bq_assets.features.quality.reader import WarehouseReader
from bq_assets.metrics import Benchmark
from bq_assets.metrics.gaps import POWER, critical_z, scale_fault, size_behind
from bq_assets.warehouse.database import Row

# A paired test takes the item results, and three numbers for each pair of models. Above these limits the
# page gives the scores, and leaves the test to the command.
MOST_BENCHMARKS, MOST_PAIRS, MOST_RESULTS = 30, 20_000, 2_000_000


def comparison(reader: WarehouseReader, model_index: Mapping[str, int]) -> Row | None:
    """By benchmark, the size of each model's test and the paired gaps. None if the suite is too large."""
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
        if fault := scale_fault(sample):
            tests[name] = {"fault": fault, "is_ranked": not sample.rank_problem}
        elif n_itemised:
            benchmark = reader.matrix(name).benchmark
            places = [model_index[model] for model in benchmark.models]
            tests[name] = {
                "sizes": {place: size_behind(benchmark, row) for row, place in enumerate(places)},
                "paired": {} if benchmark.item_problem else _paired(benchmark, places),
            }
        else:
            sizes = {model_index[m]: own.implied_sizes[m] for m in sample.models if m in own.implied_sizes}
            tests[name] = {"size": own.declared_items, "sizes": sizes, "paired": {}}
    return {
        "tests": tests,
        # For one test, two tests, and so on.
        "critical_z": [critical_z(n) for n in range(1, len(tests) + 1)],
        "power_z": NormalDist().inv_cdf(POWER),
    }


def _paired(benchmark: Benchmark, places: list[int]) -> dict[str, tuple[float, float, int]]:
    """For each two models, the mean and the variance of their differences, and the items that both have."""
    seen, results = (~np.isnan(benchmark.results)).astype(float), np.nan_to_num(benchmark.results)
    n, sums, squares = seen @ seen.T, results @ seen.T, results**2 @ seen.T
    mean = (sums - sums.T) / np.maximum(n, 1)
    variance = ((squares + squares.T - 2 * results @ results.T) / np.maximum(n, 1) - mean**2).clip(0)
    means, variances = mean.round(6).tolist(), variance.round(6).tolist()
    return {
        f"{places[a]} {places[b]}": (means[a][b], variances[a][b], int(n[a, b]))
        for a, b in np.argwhere(np.triu(n, 1)).tolist()
    }
