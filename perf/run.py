"""Times whole processes on seeded workloads, and prints the ratios: python -m perf.run [PART...]

The parts are tables, logs, domain, thousand and others, and the default is all of them. Each time is the median of
three rounds, and each round runs all the commands of its part in turn. It needs Linux, 10 GB of memory and an idle
machine.
"""

import json
import shutil
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from perf.timing import Timings, execute

ROUNDS = 3
HERE = Path(__file__).parent
OURS = [sys.executable, "-m", "bq_assets"]
METRICS_ONLY = ("--metrics-only", "--resamples", 0)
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


def python(code, *arguments):
    return sys.executable, "-c", code, *arguments


def generate(call, root):
    # In a process of its own, since a child's peak memory starts at its parent's.
    imports = "import sys; from perf.workloads import *; from perf.log_workloads import *"
    execute(*python(f"{imports}; root = Path(sys.argv[1]); {call}", root))
    return root


def run(root):
    return *OURS, "run", "--data", root, "--format", "json"


def without_warehouse(root):
    """So that each round starts as the first does."""
    shutil.rmtree(root / "warehouse", ignore_errors=True)
    return root


def first_run(root):
    return run(without_warehouse(root))


def score(root, *flags):
    return *OURS, "score", without_warehouse(root), *flags, "--format", "json"


@contextmanager
def with_drops_of(spare, root):
    """Move the drops of one data directory into another, and back again afterwards."""
    moved = [each.rename(root / "drops" / each.name) for each in list((spare / "drops").iterdir())]
    yield
    for each in moved:
        each.rename(spare / "drops" / each.name)


def check_equal(one, other):
    """Stop unless two commands printed the same four metrics for the same benchmarks."""
    ours, theirs = ({row["benchmark"]: row for row in json.loads(each)} for each in (one, other))
    for name in ours.keys() | theirs.keys():
        for metric in ("cbrc", "ds", "cad", "bqs"):
            a, b = ours[name][metric], theirs[name][metric]
            if a != b and not abs(a - b) <= 1e-9:
                sys.exit(f"{name}'s {metric} is {a} in one command, and {b} in another.")


def empty_job(home):
    """The command that runs a Dagster job with as many assets as ours. It has run once, to set up its instance."""
    home.mkdir()
    command = python(EMPTY_JOB, home, execute(*python(COUNT_ASSETS))[2].strip())
    execute(*command)
    return command


def tables(scratch, times):
    roots = {
        (layout, size): generate(f"by_{layout}(root, 500, 100, {n_items})", scratch / f"{layout}-{size}")
        for layout in ("model", "benchmark")
        for size, n_items in (("50M", 1000), ("5M", 100))
    }
    for _ in range(ROUNDS):
        for layout in ("benchmark", "model"):
            root, name = roots[layout, "50M"], f"50M by {layout}"
            expected = times.take(f"{name}: the script", sys.executable, HERE / "script.py", root)
            check_equal(expected, times.take(f"{name}: metrics", *score(root, *METRICS_ONLY)))
            check_equal(expected, times.take(f"{name}: recommendations", *score(root, "--resamples", 0)))
            times.take(f"5M by {layout}: metrics", *score(roots[layout, "5M"], *METRICS_ONLY))
        check_equal(expected, times.take("50M by model: first run", *first_run(root)))
        times.take("5M by model: first run", *first_run(roots["model", "5M"]))
    for layout in ("model", "benchmark"):
        script, metrics = (times[f"50M by {layout}: {work}"] for work in ("the script", "metrics"))
        yield f"by {layout}: speed of metrics, against the script (at least 6)", script / metrics
        advice = times[f"50M by {layout}: recommendations"]
        yield f"by {layout}: speed of recommendations, likewise (at least 2)", script / advice
        yield f"by {layout}: metrics, 50M / 5M (at most 11)", metrics / times[f"5M by {layout}: metrics"]
    first = times["50M by model: first run"]
    yield "first run / script (at most 3)", first / times["50M by model: the script"]
    yield "first run, 50M / 5M (at most 11)", first / times["5M by model: first run"]


def logs(scratch, times):
    calls = {
        "lm-eval, 20 models": "lm_eval_logs(root, 20)",
        "lm-eval, 2 models": "lm_eval_logs(root, 2)",
        "800 subtasks": "many_subtasks(root, 800)",
        "80 subtasks": "many_subtasks(root, 80)",
        "1,000 trial folders": "trial_folders(root, 1000)",
        "100 trial folders": "trial_folders(root, 100)",
    }
    roots = {name: generate(call, scratch / str(at)) for at, (name, call) in enumerate(calls.items())}
    name, spare = "lm-eval, 20 models", generate("add_lm_eval_model(root, 20)", scratch / "spare")
    root, empty = roots[name], empty_job(scratch / "home")
    for _ in range(ROUNDS):
        times.take(f"{name}: the loop", sys.executable, HERE / "json_loop.py", root / "drops")
        for each in roots:
            times.take(f"{each}: metrics", *score(roots[each], "--metrics-only"))
        times.take(f"{name}: first run", *first_run(root))
        times.take(f"{name}: nothing new", *run(root))
        times.take("an empty Dagster job", *empty)
        with with_drops_of(spare, root):
            later = times.take(f"{name}: one more model", *run(root))
            check_equal(later, execute(*score(root, *METRICS_ONLY))[2])
    yield (
        "speed of metrics, against the loop (at least 2)",
        times[f"{name}: the loop"] / times[f"{name}: metrics"],
    )
    for large, small in zip(list(calls)[::2], list(calls)[1::2], strict=True):
        most = 10 if "subtasks" in large else 11
        yield f"{large} / {small} (at most {most})", times[f"{large}: metrics"] / times[f"{small}: metrics"]
    yield from later_run(times, name, "one more model", 0.2)


def later_run(times, name, change, target):
    first, idle, later = (times[f"{name}: {work}"] for work in ("first run", "nothing new", change))
    yield f"{change} / first run, less an idle run (at most {target})", (later - idle) / (first - idle)
    yield "nothing new / an empty job (at most 2)", idle / times["an empty Dagster job"]


def domain(scratch, times):
    root, small = (generate(f"by_benchmark(root, 50, {n}, 200, 1)", scratch / str(n)) for n in (200, 20))
    name, spare = "200 benchmarks", generate("one_changed_row(root, 50, 200)", scratch / "spare")
    empty = empty_job(scratch / "home")
    for _ in range(ROUNDS):
        first = times.take(f"{name}: first run", *first_run(root))
        times.take(f"{name}: nothing new", *run(root))
        times.take("an empty Dagster job", *empty)
        with with_drops_of(spare, root):
            if (later := times.take(f"{name}: one row", *run(root))) == first:
                sys.exit("The row changed nothing.")
            check_equal(later, execute(*score(root, *METRICS_ONLY))[2])
        times.take("20 benchmarks: first run", *first_run(small))
    yield from later_run(times, name, "one row", 0.15)
    yield "first run, 200 / 20 (at most 11)", times[f"{name}: first run"] / times["20 benchmarks: first run"]


def thousand(scratch, times):
    """Timed once."""
    times.take("1,000 benchmarks: first run", *run(generate("by_benchmark(root, 50, 1000, 200, 1)", scratch)))
    return ()


def others(scratch, times):
    """Shapes that have no baseline. They are timed once, but for --help."""
    for at, (name, call) in enumerate(
        {
            "50M by model": "by_model(root, 500, 100, 1000)",
            "100,000 items, 50 models": "by_benchmark(root, 50, 1, 100_000)",
            "5,000 models, 20 leaderboards": "leaderboard(root, 5000, 20)",
        }.items()
    ):
        times.take(f"{name}: score with intervals", *score(generate(call, scratch / str(at))))
    root = generate("small_files(root, 500, 20)", scratch / "files")
    times.take("10,000 small files: first run", *run(root))
    yield "an idle sensor's tick over them, in seconds (under 1)", float(execute(*python(TICK, root))[2])
    times.take("three years of snapshots: run", *run(generate("add_daily_history(root, 1095)", root)))
    times.take("three years of snapshots: history", *OURS, "history", "--data", root)
    for _ in range(ROUNDS):
        times.take("--help", *OURS, "--help")
        times.take("an empty Typer command", *python(EMPTY_COMMAND))
    yield "--help / an empty command (at most 1.5)", times["--help"] / times["an empty Typer command"]


if __name__ == "__main__":
    parts = {part.__name__: part for part in (tables, logs, domain, thousand, others)}
    for part in [parts[name] for name in sys.argv[1:] or parts]:
        with tempfile.TemporaryDirectory() as folder:
            timings = Timings()
            ratios = list(part(Path(folder), timings))
        timings.print()
        for label, ratio in ratios:
            print(f"{label:64} {ratio:7.2f}")
        print(flush=True)
