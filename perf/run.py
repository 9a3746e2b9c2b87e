"""Times whole processes on seeded workloads, and prints the ratios: python -m perf.run [--small]

--small divides the large workloads by ten, to try the harness out. Needs about 10 GB of memory, and Linux.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

SCALE = 10 if "--small" in sys.argv else 1
OURS = [sys.executable, "-m", "bq_assets"]
SCAN = """import duckdb, sys
files = f"{sys.argv[1]}/drops/*.parquet"
duckdb.sql(f"SELECT model, benchmark, avg(score), sum(length(item)) FROM '{files}' GROUP BY ALL").fetchall()"""
EMPTY_JOB = """import dagster as dg, sys
specs = [dg.AssetSpec(f"a{i}", deps=[f"a{i - 1}"] if i else []) for i in range(int(sys.argv[2]))]
assets = [dg.multi_asset(name="all_assets", specs=specs)(lambda: None)]
with dg.DagsterInstance.local_temp(sys.argv[1], overrides={"telemetry": {"enabled": False}}) as instance:
    quiet = {"loggers": {"console": {"config": {"log_level": "ERROR"}}}}
    dg.materialize(assets, instance=instance, run_config=quiet)"""
EMPTY_COMMAND = """import typer
app = typer.Typer(add_completion=False, rich_markup_mode=None)
app.command()(lambda: None)
app(["--help"])"""
TICK = """import sys, time, dagster as dg
from pathlib import Path
from bq_assets.defs.build import build_definitions
with dg.instance_for_test() as instance:
    new_drops = build_definitions(Path(sys.argv[1])).resolve_sensor_def("new_drops")
    start = time.perf_counter()
    skip = new_drops(dg.build_sensor_context(instance=instance))
    assert skip.skip_message == "Nothing is new.", skip
    print(time.perf_counter() - start)"""
COUNT_ASSETS = "from bq_assets.features.registry import GRAPH; print(len(GRAPH.assets))"


class Timing(NamedTuple):
    seconds: float
    gigabytes: float
    output: str


def timed(label, *command):
    start = time.perf_counter()
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        for stream in (output, errors):
            stream.seek(0)
        if status:
            sys.exit(f"{label} failed:\n{errors.read()}")
        timing = Timing(seconds, usage.ru_maxrss / 2**20, output.read())
    if label:
        print(f"{label:58} {timing.seconds:7.2f} s {timing.gigabytes:5.2f} GB", flush=True)
    return timing


def python(label, code, *arguments):
    return timed(label, sys.executable, "-c", code, *arguments)


def generate(call, root):
    # In a process of its own, since a child's peak memory starts at its parent's.
    python("", f"from perf.workloads import *; import sys; root = Path(sys.argv[1]); {call}", root)
    return root


def run(label, root):
    return timed(label, *OURS, "run", "--data", root, "--format", "json")


def score(label, root, resamples, *, recommends=False):
    flags = [] if recommends else ["--metrics-only"]
    return timed(label, *OURS, "score", root, "--resamples", resamples, *flags, "--format", "json")


def check_equal(one, other):
    rows = [{row["benchmark"]: row for row in json.loads(each.output)} for each in (one, other)]
    gap = max(
        abs(row[m] - rows[1][name][m]) for name, row in rows[0].items() for m in ("cbrc", "ds", "cad", "bqs")
    )
    if gap > 1e-9:
        sys.exit(f"The numbers differ by {gap}.")


def large(scratch):
    root = generate(f"by_benchmark(root, 500, 100, {1000 // SCALE})", scratch / "50M")
    script = timed(
        "50M: the pandas and SciPy script", sys.executable, Path(__file__).with_name("script.py"), root
    )
    scan = python("50M: DuckDB's scan", SCAN, root)
    plain, resampled = (
        score("50M: score, no intervals", root, 0),
        score("50M: score, 1,000 resamples", root, 1000),
    )
    score("50M: score with recommendations, no intervals", root, 0, recommends=True)
    first = run("50M: first run", root)
    for ours in (plain, resampled, first):
        check_equal(script, ours)
    generate(f"pq.write_table(results(7, 500, {1000 // SCALE}, 1), root / 'drops/2025-02-01.parquet')", root)
    one = run("50M: run after a drop for one benchmark", root)
    check_equal(one, score("", root, 0))
    idle = run("50M: run with nothing new", root)
    (scratch / "home").mkdir()
    n_assets = python("", COUNT_ASSETS).output.strip()
    empty = [
        python(label, EMPTY_JOB, scratch / "home", n_assets)
        for label in ("", f"a job of {n_assets} empty assets")
    ][1]
    root = generate(f"by_benchmark(root, 500, 100, {100 // SCALE})", scratch / "5M")
    small_score, small_run = score("5M: score, no intervals", root, 0), run("5M: first run", root)
    generate("add_daily_history(root, 1095)", root)
    run("three years of snapshots: run", root)
    timed("three years of snapshots: history", *OURS, "history", "--data", root)
    return {
        "script / score (at least 10)": script.seconds / plain.seconds,
        "score / scan (at most 4)": plain.seconds / scan.seconds,
        "score with resamples / script (under 1)": resampled.seconds / script.seconds,
        "first run / script (at most 3)": first.seconds / script.seconds,
        "first run, GB (under 2)": first.gigabytes,
        "run after one drop / first run (at most 0.15)": one.seconds / first.seconds,
        "idle run / empty job (at most 2)": idle.seconds / empty.seconds,
        "run, 50M / 5M, time (at most 11)": first.seconds / small_run.seconds,
        "run, 50M / 5M, memory (at most 2)": first.gigabytes / small_run.gigabytes,
        "score, 50M / 5M, time (at most 11)": plain.seconds / small_score.seconds,
        "score, 50M / 5M, memory (at most 2)": plain.gigabytes / small_score.gigabytes,
    }


def other_shapes(scratch):
    score(
        "100,000 items, 50 models: score",
        generate(f"by_benchmark(root, 50, 1, {100_000 // SCALE})", scratch / "long"),
        1000,
    )
    score(
        "5,000 models, 20 leaderboards: score",
        generate("leaderboard(root, 5000, 20)", scratch / "wide"),
        1000,
    )
    root = generate(f"small_files(root, 500, {20 // SCALE})", scratch / "files")
    run("10,000 small files: first run", root)
    tick = float(python("", TICK, root).output)
    ours = min(timed("", *OURS, "--help").seconds for _ in range(5))
    empty = min(python("", EMPTY_COMMAND).seconds for _ in range(5))
    return {
        "idle tick over 10,000 files, s (under 1)": tick,
        "--help / empty command (at most 1.5)": ours / empty,
    }


if __name__ == "__main__":
    for part in (other_shapes, large):
        with tempfile.TemporaryDirectory() as folder:
            for name, ratio in part(Path(folder)).items():
                print(f"{name:58} {ratio:7.2f}", flush=True)
