"""Measures the noise CAD (docs/reference/metrics.md) and trends (docs/reference/drift.md), on simulated data."""

from collections import Counter, defaultdict
from datetime import date, timedelta

import numpy as np
import pyarrow as pa

from bq_assets.config.settings import MetricSettings
from bq_assets.demo import cast
from bq_assets.demo.simulation import MODELS, simulate
from bq_assets.features.history.trend import forecast
from bq_assets.features.quality.inversions import inversion_report
from bq_assets.metrics.records import Benchmark, Member

TODAY = date(2026, 12, 1)


def report_on(results, members, chance=0.0, repeats=1):
    items = tuple(map(str, range(results.shape[1])))
    benchmark = Benchmark("simulated", tuple(members), results.mean(axis=1), items, results)
    return inversion_report(benchmark, members, MetricSettings(), np.full(len(results), repeats), chance)


def flawless(seed, n_models, chance=0.0, repeats=1, n_items=1000):
    """Results that follow the item-response model, in families of three sizes; and their members."""
    random = np.random.default_rng(seed)
    position = np.arange(n_models)
    ability = random.normal(-0.5, 0.8, n_models)[position // 3] + 0.5 * (position % 3)
    logits = random.lognormal(0.3, 0.4, n_items) * (ability[:, None] - random.normal(0, 1.5, n_items))
    results = random.binomial(repeats, chance + (1 - chance) / (1 + np.exp(-logits))) / repeats
    return results, {f"m{i}": Member(f"f{i // 3}", 1.0 + i % 3) for i in range(n_models)}


def demo(seed):
    """Each demo benchmark with item results of every model, and its final results."""
    drops = [drop.rows for drop in simulate(seed).drops if "item" in drop.rows.column_names]
    rows = pa.concat_tables(
        t.group_by(["benchmark", "model", "item"]).aggregate([("score", "mean")]) for t in drops
    ).to_pandas()
    for benchmark in cast.BENCHMARKS:
        own = rows[rows.benchmark == benchmark.name].drop_duplicates(["model", "item"], keep="last")
        if own.model.nunique() == len(MODELS):
            table = own.pivot(index="model", columns="item", values="score_mean")
            yield benchmark, table.loc[[model.name for model in MODELS]].to_numpy().copy()


def measure_noise():
    print("models chance repeats | mean and mean absolute error of noise CAD | verdicts")
    for n_models in (3, 6, 24):
        for chance, repeats in ((0, 1), (0.25, 1), (0, 10)):
            reports = [report_on(*flawless(seed, n_models, chance, repeats), chance) for seed in range(20)]
            errors = np.array([report.noise_cad - report.cad for report in reports])
            verdicts = dict(Counter(report.verdict for report in reports))
            print(
                n_models, chance, repeats, f"| {errors.mean():+.3f} {np.abs(errors).mean():.3f} |", verdicts
            )
    members = {model.name: Member(model.family, model.params_b) for model in MODELS}
    verdicts = defaultdict(Counter)
    for seed in range(10):
        for benchmark, results in demo(seed):
            name = benchmark.name if benchmark.name == cast.MISKEYED else "right keys"
            verdicts[name][report_on(results, members, benchmark.chance, benchmark.repeats).verdict] += 1
            if benchmark.name == "LabQuiz":
                results[-1] = np.random.default_rng(seed).random(results.shape[1]) < benchmark.chance
                verdicts["random model"][report_on(results, members, benchmark.chance).verdict] += 1
    print(dict(verdicts))


def histories(random):
    """Monthly values, of which the first 13 are known. The threshold is 0.2."""
    month = np.arange(60)
    noise, walk = random.normal(0, 0.005, 60), np.cumsum(random.normal(0, 0.005, 60))
    return {
        "white noise": 0.23 + noise,
        "random walk": 0.23 + walk - walk[12],
        "one jump": 0.23 + 0.1 * (month < random.integers(1, 13)) + noise,
        "stopped": 0.23 + 0.02 * np.maximum(7 - month, 0) + noise,
        "flattening": 0.22 + 0.2 * np.exp(-month / 4) + noise / 2,
        "trend and noise": 0.38 - 0.01 * month + noise,
        "trend and walk": 0.38 - 0.01 * month + walk - walk[12],
        "weak trend and walk": 0.29 - 0.005 * month + walk - walk[12],
    }


def measure_trends(runs=1000):
    days = [TODAY + timedelta(days=30 * (month - 12)) for month in range(60)]
    warned, covered = Counter(), Counter()
    for seed in range(runs):
        for name, values in histories(np.random.default_rng(seed)).items():
            found = forecast(days, values.tolist(), 0.2, TODAY)
            warned[name] += found is not None
            if found and (values[13:] < 0.2).any():
                crossed = days[13 + (values[13:] < 0.2).argmax()]
                covered[name] += found.earliest <= crossed <= (found.latest or date.max)
    for name, count in warned.items():
        coverage = f", range covers {covered[name] / count:.1%}" if "trend" in name and count else ""
        print(f"{name}: warns {count / runs:.1%}{coverage}")
    walks = [0.26 + np.cumsum(np.random.default_rng(seed).normal(0, 0.005, 24)) for seed in range(runs)]
    ever = sum(any(forecast(days[:24], walk.tolist(), 0.2, day) for day in days[12:24]) for walk in walks)
    print(f"random walk, asked every month for a year: warns {ever / runs:.1%}")


if __name__ == "__main__":
    measure_trends()
    measure_noise()
