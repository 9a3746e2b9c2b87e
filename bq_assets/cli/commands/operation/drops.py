"""`bq-assets drops`: listing and withdrawing result files, and showing how they are checked."""

from pathlib import Path
from typing import Annotated

import typer

from bq_assets.cli.options import DataOption, Format, FormatOption, text_argument
from bq_assets.cli.options import path as parse_path

app = typer.Typer(help="See what became of each file, or take one out.", no_args_is_help=True)


@app.command("list")
def list_drops(output: FormatOption = Format.table, data: DataOption = None) -> None:
    """What was loaded, skipped or rejected, and why."""
    from bq_assets.cli.output import Rows, draw_table, emit
    from bq_assets.intake.project import Project
    from bq_assets.warehouse.opening import open_warehouse

    def draw(rows: Rows) -> None:
        cells = [[row["path"], row["status"], row["n_rows"], row["reason"] or ""] for row in rows]
        draw_table(["path", "status", "rows", "reason"], cells, whole=["status"])

    project = Project.open(data)
    with open_warehouse(project.warehouse_dir) as db:
        table = db.arrow(
            """SELECT * FROM drops
            ORDER BY arg_max(status, id) OVER (PARTITION BY path) = 'rejected' DESC, path, id"""
        )
    empty = f"No drops yet. Put results in {project.drops_dir}."
    emit(table.to_pylist(), table.column_names, output, draw, empty)


@app.command()
def withdraw(
    path: Annotated[str, text_argument("PATH", "A file or folder, relative to drops/.")],
    model: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this model's results. May be repeated.")
    ] = None,
    benchmark: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this benchmark's results. May be repeated.")
    ] = None,
    data: DataOption = None,
) -> None:
    """Take a file's results out, and revive what it had superseded."""
    from bq_assets.cli.output import progress, say, warn
    from bq_assets.engine.session import RunNotes
    from bq_assets.features import operations
    from bq_assets.features.ingest.withdrawal import Part
    from bq_assets.intake.project import Project
    from bq_assets.wording import listing

    notes, part = RunNotes(), Part(model or (), benchmark or ()) if model or benchmark else None
    with progress("Withdrawing"):
        paths = operations.withdraw(Project.open(data), path, notes, part)
    warn(notes.warnings)
    names = " on ".join(listing(each) for each in part or () if each)
    if not paths:
        say(f"{names} in {path} was withdrawn already." if part else f"{path} was withdrawn already.")
        return
    what = f"{names} from {listing(paths)}" if part else listing(paths)
    undo = "withdraw the whole file and then rename it" if part else "rename the file"
    say(
        f"Withdrew {what}. The tables are up to date, and the next run updates the alerts. To undo it, {undo}."
    )


@app.command()
def suite(data: DataOption = None) -> None:
    """Print the gate as a suite, in Great Expectations' JSON."""
    import json

    from bq_assets.cli.output import print_data
    from bq_assets.intake.gate.gate_suite import declared_scales, gate_suite
    from bq_assets.intake.project import Project

    scales = declared_scales(Project.open(data).config.catalog)
    print_data(json.dumps(gate_suite(scales).to_json_dict(), indent=2))


@app.command()
def docs(
    out: Annotated[
        Path, typer.Argument(parser=parse_path, metavar="FOLDER", help="Where to write the site.")
    ],
    data: DataOption = None,
) -> None:
    """Check every drop again, and write Great Expectations' Data Docs."""
    from bq_assets.cli.output import progress
    from bq_assets.intake.gate.data_docs import write_data_docs
    from bq_assets.intake.project import Project

    with progress("Starting Great Expectations") as update:
        page = write_data_docs(Project.open(data), out, update)
    print(page.absolute())
