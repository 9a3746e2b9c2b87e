from typing import Annotated

import typer

from bq_assets.cli.options import DataOption, Format, FormatOption


def query(
    sql: Annotated[str, typer.Argument(metavar="SQL", help="One SELECT statement.")],
    output: FormatOption = Format.table,
    data: DataOption = None,
) -> None:
    """Run read-only SQL on the warehouse."""
    from bq_assets.cli.output import emit
    from bq_assets.project import locate
    from bq_assets.warehouse.querying import run_query

    emit(*run_query(locate(data) / "warehouse", sql), output)
