"""Options that commands share."""

from datetime import date
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from bq_assets.errors import InputError


class Format(StrEnum):
    table = "table"
    json = "json"
    csv = "csv"
    markdown = "markdown"


def text(typed: str) -> str:
    """Parse an argument as text, refusing it if it is blank or is not UTF-8."""
    # An unset shell variable gives an empty argument, which must not be taken for this folder or all benchmarks.
    if not typed.strip():
        raise typer.BadParameter("it is empty. Give it a value.")
    try:
        typed.encode()
    except UnicodeError:
        raise typer.BadParameter(f"{typed!r} is not UTF-8. Use a UTF-8 locale, such as C.UTF-8.") from None
    return typed


def path(typed: str | Path) -> Path:
    """Parse an argument as a path, refusing it if it is empty."""
    return Path(typed or text(""))


def path_option(metavar: str, meaning: str) -> Any:
    return typer.Option(parser=path, metavar=metavar, help=meaning)


def text_argument(metavar: str, meaning: str) -> Any:
    return typer.Argument(parser=text, metavar=metavar, help=meaning)


DataOption = Annotated[
    Path | None, path_option("DIR", "The data directory. Else BQ_ASSETS_DATA, else ./data.")
]
FormatOption = Annotated[Format, typer.Option("--format", help="How to print the rows.")]
CheckOption = Annotated[
    bool, typer.Option("--check", help="Exit with 1 if an undecided benchmark is degraded.")
]
FailOnOption = Annotated[
    list[str] | None,
    typer.Option(
        metavar="WORDS",
        help="Exit with 1 if an undecided benchmark has a recommendation that you name, as in fix,retire.",
    ),
]
DryRunOption = Annotated[
    bool, typer.Option("--dry-run", help="Only list what would be taken from each file.")
]
OnlyBenchmarkArgument = Annotated[
    str | None, text_argument("BENCHMARK", "Only this one, in detail. Else all.")
]
BenchmarkArgument = Annotated[str, text_argument("BENCHMARK", "Its name, or an alias.")]


def recommendations_named(typed: list[str] | None) -> list[str]:
    """The recommendations that `--fail-on` names, each time that it is given."""
    from bq_assets.features.recommendation.rule import RECOMMENDATIONS

    words = [word.strip() for each in typed or () for word in each.lower().split(",")]
    if wrong := [word for word in words if word not in RECOMMENDATIONS]:
        raise InputError(
            f"--fail-on has {wrong[0]!r}, which is no recommendation. "
            f"Give one or more of {', '.join(RECOMMENDATIONS)}, with commas between them."
        )
    return words


def day_option(meaning: str) -> Any:
    """An option that takes a date such as 2025-03-31. `meaning` is its help."""

    def parse(typed: str) -> date:
        try:
            return date.fromisoformat(typed)
        except ValueError:
            raise typer.BadParameter(f"{typed!r} is no date. Write it as 2025-03-31.") from None

    return typer.Option(parser=parse, metavar="DATE", help=meaning)
