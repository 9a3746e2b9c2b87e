"""`bq-assets review`: reading a benchmark's suspect items, and exporting the corrected item list."""

import json
import shlex
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal

import typer

from bq_assets.cli.options import BenchmarkArgument, DataOption, Format, text
from bq_assets.errors import only_one
from bq_assets.wording import printable


def review(
    benchmark: BenchmarkArgument,
    by: Annotated[str | None, typer.Option(parser=text, metavar="NAME", help="Who reviews.")] = None,
    export: Annotated[
        Literal["csv", "jsonl"] | None, typer.Option(help="Only print the corrected item list.")
    ] = None,
    data: DataOption = None,
) -> None:
    """Show a benchmark's suspect items one by one, and ask whether to keep, drop or rekey each.

    Each choice is saved at once in reviews.csv, and the next `bq-assets run` applies it to the scores.
    """
    only_one({"--export": bool(export), "--by": bool(by)})
    if export:
        _export(benchmark, export, data)
    else:
        _walk(benchmark, (by or "").strip(), data)


def _walk(benchmark: str, by: str, data: Path | None) -> None:
    from bq_assets.cli.output import write
    from bq_assets.cli.reviewing.dialogue import Dialogue
    from bq_assets.cli.reviewing.screens import draw_ending
    from bq_assets.engine import session
    from bq_assets.features.registry import open_reader
    from bq_assets.features.review.reading import read_summary
    from bq_assets.features.review.sitting import Sitting
    from bq_assets.intake.project import Project
    from bq_assets.wording import count

    with open_reader(data) as reader:
        name = reader.benchmark_named(benchmark)
        summary = read_summary(reader.db, name)
        sitting = Sitting(Project.open(data), reader, name, session.utc_now().date())
    sitting.by = by
    where = ["--data", str(data)] if data else []
    again = ["bq-assets", "review", *where, *["--"] * name.startswith("-"), name]
    notes = (summary.notes or "").splitlines()
    if summary.n_suspect is None and not sitting.queue:
        # An empty queue is no clean bill of health where nothing could be checked.
        write(" ".join(notes))
    try:
        if sitting.queue:
            write(
                f"{name}: {count(len(sitting.queue), 'item')} to review. Each choice is saved at once.",
                "bold",
            )
            with suppress(EOFError, KeyboardInterrupt):
                Dialogue(sitting, notes).walk()
    finally:
        draw_ending(sitting, *(printable(shlex.join(each)) for each in (again, ["bq-assets", "run", *where])))


def _export(benchmark: str, form: str, data: Path | None) -> None:
    from bq_assets.cli.output import print_data, stream_rows, warn
    from bq_assets.features.registry import open_reader
    from bq_assets.features.review.export import COLUMNS, corrected_items
    from bq_assets.intake.project import Project
    from bq_assets.json_values import jsonable

    with open_reader(data) as reader:
        rows, warnings = corrected_items(reader, Project.open(data).config, reader.benchmark_named(benchmark))
    if form == "csv":
        stream_rows(map(vars, rows), COLUMNS, Format.csv)
    else:
        print_data("\n".join(json.dumps(jsonable(vars(row))) for row in rows))
    warn(warnings)
