"""`bq-assets health`: whether the monitor itself is well."""

from enum import StrEnum
from typing import Annotated

import typer

from bq_assets.cli.exits import finish
from bq_assets.cli.options import DataOption, Format


class HealthFormat(StrEnum):
    table = "table"
    json = "json"
    csv = "csv"
    markdown = "markdown"
    prometheus = "prometheus"


def health(
    check: Annotated[bool, typer.Option("--check", help="Exit with 1 unless every check is ok.")] = False,
    output: Annotated[
        HealthFormat, typer.Option("--format", help="How to print the checks.")
    ] = HealthFormat.table,
    data: DataOption = None,
) -> None:
    """Whether the monitor itself is well: its runs, drops and messages."""
    from dataclasses import asdict, fields

    from bq_assets.cli.output import Rows, draw_table, emit, print_data
    from bq_assets.config.directory import data_directory
    from bq_assets.features.health.checks import Check, check_health, is_healthy
    from bq_assets.features.health.prometheus import as_prometheus

    def draw(rows: Rows) -> None:
        headers = ["check", "status", "at (UTC)", "waiting", "detail"]
        draw_table(headers, [list(row.values()) for row in rows], whole=headers[:3])

    root = data_directory(data)
    checks = check_health(root)
    if output is HealthFormat.prometheus:
        print_data(as_prometheus(checks, root).removesuffix("\n"))
    else:
        emit([asdict(each) for each in checks], [each.name for each in fields(Check)], Format(output), draw)
    finish(degraded=check and not is_healthy(checks))
