"""Options that commands share."""

from datetime import date
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer


class Format(StrEnum):
    table = "table"
    json = "json"
    csv = "csv"
    markdown = "markdown"


DataOption = Annotated[
    Path | None,
    typer.Option("--data", metavar="DIR", help="The data directory. Else BQ_ASSETS_DATA, else ./data."),
]
FormatOption = Annotated[Format, typer.Option("--format", help="How to print the rows.")]
CheckOption = Annotated[bool, typer.Option("--check", help="Exit with 1 if a benchmark is degraded.")]
DryRunOption = Annotated[
    bool, typer.Option("--dry-run", help="Only list what would be taken from each file.")
]
BenchmarkArgument = Annotated[str, typer.Argument(metavar="BENCHMARK", help="Its name, or an alias.")]


def day_option(meaning: str) -> Any:
    def parse(text: str) -> date:
        try:
            return date.fromisoformat(text)
        except ValueError:
            raise typer.BadParameter(f"{text!r} is no date. Write it as 2025-03-31.") from None

    return typer.Option(parser=parse, metavar="DATE", help=meaning)
