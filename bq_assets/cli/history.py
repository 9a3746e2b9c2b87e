from typing import Annotated

import typer

from bq_assets.cli.options import DataOption, Format, FormatOption
from bq_assets.errors import InputError, did_you_mean


def history(
    benchmark: Annotated[str | None, typer.Argument(metavar="[BENCHMARK]", help="Else all.")] = None,
    output: FormatOption = Format.table,
    data: DataOption = None,
) -> None:
    """Quality over time."""
    from bq_assets.cli.history_table import draw_history
    from bq_assets.cli.output import emit
    from bq_assets.project import Project
    from bq_assets.warehouse.database import open_warehouse

    project = Project.open(data)
    name = benchmark and project.config.benchmark(benchmark).name
    with open_warehouse(project.warehouse_dir) as db:
        known = db.column("SELECT DISTINCT benchmark FROM quality_history")
        if name and name not in known:
            raise InputError(f"No benchmark named {benchmark!r} has a history. {did_you_mean(name, known)}")
        table = db.arrow(
            "SELECT * FROM quality_history WHERE benchmark = coalesce(?, benchmark) ORDER BY as_of, benchmark",
            name,
        )
    emit(table.to_pylist(), table.column_names, output, draw_history, "No history yet. Each run adds a day.")
