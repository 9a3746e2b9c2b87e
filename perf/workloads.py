"""Seeded, simulated workloads. Each function fills a data directory."""

from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

SIZES = (1, 3, 8, 30, 70)


def models_of(count):
    return [f"fam{index // len(SIZES):04}-{SIZES[index % len(SIZES)]}b" for index in range(count)]


def abilities_of(count):
    family = np.random.default_rng(0).normal(0, 0.7, -(-count // len(SIZES)))
    return np.array([family[i // len(SIZES)] + 0.5 * np.log(SIZES[i % len(SIZES)] / 8) for i in range(count)])


def write_catalog(root: Path, n_models, n_benchmarks, n_domains=10):
    (root / "drops").mkdir(parents=True, exist_ok=True)
    models = (f"{name},{name.split('-')[0]},{name.split('-')[1][:-1]}\n" for name in models_of(n_models))
    (root / "models.csv").write_text("model,family,params_b\n" + "".join(models))
    benchmarks = (f"bench{index:03},domain{index % n_domains}\n" for index in range(n_benchmarks))
    (root / "benchmarks.csv").write_text("benchmark,domain\n" + "".join(benchmarks))


def items_of(n_items):
    return pa.array([f"q{index:06}" for index in range(n_items)])


def solved_by(benchmark, n_models, n_items, seed=0):
    random = np.random.default_rng([benchmark, seed])
    difficulty = np.random.default_rng(benchmark).normal(0, 1.2, n_items)
    return random.logistic(size=(n_models, n_items)) < 2 * (abilities_of(n_models)[:, None] - difficulty)


def results(benchmark, n_models, n_items, seed=0):
    solved = solved_by(benchmark, n_models, n_items, seed)
    model, item = np.divmod(np.arange(n_models * n_items, dtype=np.int32), np.int32(n_items))
    return pa.table(
        {
            "model": pa.array(models_of(n_models)).take(model),
            "benchmark": pa.repeat(f"bench{benchmark:03}", len(model)),
            "item": items_of(n_items).take(item),
            "score": solved.ravel().astype(float),
        }
    )


def by_model(root: Path, n_models, n_benchmarks, n_items):
    """The results of `by_benchmark`, in a file for each model, as harnesses write them."""
    write_catalog(root, n_models, n_benchmarks)
    solved = np.hstack([solved_by(index, n_models, n_items) for index in range(n_benchmarks)])
    benchmark = np.repeat(np.arange(n_benchmarks), n_items)
    keys = {
        "benchmark": pa.array([f"bench{index:03}" for index in range(n_benchmarks)]).take(benchmark),
        "item": pa.concat_arrays([items_of(n_items)] * n_benchmarks),
    }
    for model, own in zip(models_of(n_models), solved, strict=True):
        rows = pa.table({"model": pa.repeat(model, len(own))} | keys | {"score": own.astype(float)})
        pq.write_table(rows, root / f"drops/2025-01-01-{model}.parquet")


def by_benchmark(root: Path, n_models, n_benchmarks, n_items, n_domains=10):
    write_catalog(root, n_models, n_benchmarks, n_domains)
    for index in range(n_benchmarks):
        pq.write_table(results(index, n_models, n_items), root / f"drops/2025-01-01-bench{index:03}.parquet")


def one_changed_row(root: Path, n_models, n_items):
    """A later drop in which one result of `by_benchmark` is the opposite of what it was."""
    [row] = results(7, n_models, n_items).slice(0, 1).to_pylist()
    (root / "drops").mkdir(parents=True)
    line = f"{row['model']},{row['benchmark']},{row['item']},{1 - row['score']}"
    (root / "drops/2025-02-01.csv").write_text(f"model,benchmark,item,score\n{line}\n")


def leaderboard(root: Path, n_models, n_benchmarks):
    write_catalog(root, n_models, n_benchmarks)
    random = np.random.default_rng(1)
    logits = abilities_of(n_models)[:, None] + random.normal(0, 0.3, (n_models, n_benchmarks))
    columns = {f"bench{index:03}": 1 / (1 + np.exp(-logits[:, index])) for index in range(n_benchmarks)}
    pq.write_table(pa.table({"model": models_of(n_models)} | columns), root / "drops/2025-01-01.parquet")


def small_files(root: Path, n_models, n_benchmarks, n_items=20):
    write_catalog(root, n_models, n_benchmarks)
    for index in range(n_benchmarks):
        folder = root / f"drops/2025-01-01/bench{index:03}"
        folder.mkdir(parents=True)
        rows = results(index, n_models, n_items).to_pandas()
        for model, own in rows.groupby("model"):
            own.to_json(folder / f"{model}.jsonl", orient="records", lines=True)


def add_daily_history(root: Path, days):
    """Repeats the one observed day backwards, with a wobble, as if a run had ended on each."""
    with duckdb.connect(root / "warehouse/warehouse.duckdb") as db:
        for table, wobble in (
            ("quality_history", True),
            ("cohort_history", True),
            ("internal.snapshots", False),
        ):
            ds = ", ds + sin(back) / 100 AS ds" if wobble else ""
            db.execute(
                f"""INSERT INTO {table} SELECT each.* REPLACE (as_of - back::INTEGER AS as_of {ds})
                FROM {table} AS each, range(1, {days}) AS days(back)"""
            )
