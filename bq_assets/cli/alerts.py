import typer

from bq_assets.cli.options import DataOption, Format, FormatOption

app = typer.Typer(help="See alerts.", no_args_is_help=True)


@app.command("list")
def list_alerts(output: FormatOption = Format.table, data: DataOption = None) -> None:
    """Open alerts, then past ones."""
    from bq_assets.cli.output import Rows, draw_table, emit
    from bq_assets.project import Project
    from bq_assets.warehouse.database import open_warehouse

    def draw(rows: Rows) -> None:
        shown = ["benchmark", "metric", "cohort", "state", "value", "threshold", "opened_at", "resolved_at"]
        draw_table(shown, [[row[column] for column in shown] for row in rows], whole=shown[1:])

    with open_warehouse(Project.open(data).warehouse_dir) as db:
        table = db.arrow(
            "SELECT * FROM alerts ORDER BY state = 'open' DESC, opened_at DESC, value / threshold, id"
        )
    emit(table.to_pylist(), table.column_names, output, draw, "No alert has been raised.")
