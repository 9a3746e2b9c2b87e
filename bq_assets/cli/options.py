"""Options that commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer


class Format(StrEnum):
    table = "table"
    json = "json"
    csv = "csv"


DataOption = Annotated[
    Path | None,
    typer.Option("--data", metavar="DIR", help="The data directory. Else BQ_ASSETS_DATA, else ./data."),
]
FormatOption = Annotated[Format, typer.Option("--format", help="How to print the rows.")]
CheckOption = Annotated[bool, typer.Option("--check", help="Exit with 1 if a benchmark is degraded.")]
DryRunOption = Annotated[
    bool, typer.Option("--dry-run", help="Only list what would be taken from each file.")
]
