"""Writes the simulation as a data directory."""

import csv
import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from bq_assets.demo import cast, examples
from bq_assets.demo.simulation import DEFAULT_SEED, Simulation, Story, simulate
from bq_assets.errors import InputError

TITLE = "# Simulated results"


def write_demo(directory: Path, seed: int = DEFAULT_SEED) -> None:
    """Write drops/, models.csv, benchmarks.csv and README.md. Only an earlier simulation is overwritten."""
    if not 0 <= seed < 2**32:
        raise InputError(f"The seed {seed} is out of range. Choose one from 0 to {2**32 - 1}.")
    simulation = simulate(seed)
    models = [
        {"model": m.name, "family": m.family, "params_b": f"{m.params_b:g}", "released": m.released}
        for m in simulation.models
    ]
    benchmarks = [
        {"benchmark": b.name, "domain": b.domain, "chance": f"{b.chance:.4g}", "released": b.released}
        for b in simulation.benchmarks
    ]
    tables = {"models.csv": pa.Table.from_pylist(models), "benchmarks.csv": pa.Table.from_pylist(benchmarks)}
    tables |= {f"drops/{drop.path}": drop.rows for drop in simulation.drops}
    try:
        _protect_other_files(directory, {directory / name for name in tables})
        directory.mkdir(parents=True, exist_ok=True)
        # First, so that an interrupted write is recognised as ours and can be repeated.
        (directory / "README.md").write_text(_readme(simulation), encoding="utf-8", newline="\n")
        for name, rows in tables.items():
            _write_table(directory / name, rows)
    except OSError as error:
        raise InputError(f"{directory} cannot be written ({error}). Choose a writable folder.") from None


def write_examples(folder: Path) -> None:
    """Write the small examples that the guides use."""
    for name, rows in examples.example_tables().items():
        _write_table(folder / name, rows)
    (folder / "README.md").write_text(examples.README, encoding="utf-8", newline="\n")


def _protect_other_files(directory: Path, ours: set[Path]) -> None:
    """Refuse a directory in which the demo would replace a user's files, or mix with their drops."""
    readme = directory / "README.md"
    drops = {path for path in directory.glob("drops/**/*") if path.is_file() and path.name[0] != "."}
    if readme.is_file() and readme.read_bytes().startswith(TITLE.encode()):
        foreign = drops - ours
    else:
        foreign = drops | {path for path in (readme, *ours) if path.exists()}
    if foreign:
        raise InputError(
            f"{min(foreign)} is not part of the simulation, which must neither replace nor mix with "
            "your own files. Choose an empty folder."
        )


def _write_table(path: Path, rows: pa.Table) -> None:
    """Write the rows as Parquet, JSON Lines or CSV, as the path's suffix says."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".parquet":
        pq.write_table(rows, path, compression="zstd")
        return
    with path.open("w", encoding="utf-8", newline="") as file:
        if path.suffix == ".jsonl":
            file.writelines(json.dumps(row, separators=(",", ":")) + "\n" for row in rows.to_pylist())
        else:
            writer = csv.DictWriter(file, rows.column_names, lineterminator="\n")
            writer.writeheader()
            writer.writerows(rows.to_pylist())


def _describe(story: Story) -> str:
    count = len(story.models)
    return {
        "saturation": f"{count} strong models arrive, and all score near the ceiling. DS falls below 0.2.",
        "wrong_keys": f"All {count} models are scored again, with {len(story.items)} wrong answer keys "
        "that then stay in use. CAD falls below 0.6.",
        "disagreement": f"{count} models of new families arrive, strong everywhere but here. "
        "CBRC falls below 0.4, while DS and CAD hold.",
    }[story.what]


def _readme(simulation: Simulation) -> str:
    stories = "\n".join(
        f"| {s.on} | {s.benchmark} | {_describe(s)} | `{s.recommendation}` |" for s in simulation.stories
    )
    added = {benchmark.name: benchmark.added for benchmark in simulation.benchmarks}
    return f"""{TITLE}

Everything here is simulated: no model, benchmark, question or score is real. An item-response model gives
the results of {len(simulation.models)} models on {len(simulation.benchmarks)} benchmarks, in monthly drops \
from {simulation.drops[0].on} to {simulation.drops[-1].on}.

Three faults are planted:

| from | benchmark | what happens | recommendation |
|---|---|---|---|
{stories}

Two benchmarks join late, and have no fault:

| from | benchmark | what happens | recommendation |
|---|---|---|---|
| {added[cast.TOO_HARD]} | {cast.TOO_HARD} | Every model is run on it, and none solves a tenth of it. \
Scores so near zero flatter DS, so its status is `healthy`. | `too_hard` |
| {added[cast.TOO_NEW]} | {cast.TOO_NEW} | Only new models are run on it, and there have been two. | `unknown` |

The others are `keep`. They stay healthy, except that the leaderboard is `partial`: it has no items, and so no CAD.

To write these files again, or others with another seed:

```sh
python -m bq_assets.demo DIR --seed {simulation.seed}
```
"""
