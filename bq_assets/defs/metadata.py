"""Values as Dagster shows them. Users' text only ever goes into text and table cells, never Markdown."""

import inspect
import math
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import dagster as dg

from bq_assets.wording import printable


def table(rows: Sequence[Mapping[str, Any]], most: int = 100) -> dg.TableMetadataValue:
    columns = list(dict.fromkeys(name for row in rows for name in row))
    return dg.MetadataValue.table(
        [dg.TableRecord({name: _cell(row.get(name)) for name in columns}) for row in rows[:most]],
        schema=dg.TableSchema([dg.TableColumn(name) for name in columns]),
    )


def source_link(function: Callable[..., object]) -> dict[str, dg.CodeReferencesMetadataValue]:
    function = getattr(function, "func", function)  # A partial has no source of its own.
    with warnings.catch_warnings(action="ignore", category=dg.BetaWarning):
        place = dg.LocalFileCodeReference(
            file_path=inspect.getfile(function), line_number=function.__code__.co_firstlineno
        )
        return {"dagster/code_references": dg.CodeReferencesMetadataValue(code_references=[place])}


def _cell(value: object) -> str | int | float | None:
    if isinstance(value, float):
        return round(value, 6) if math.isfinite(value) else None
    if value is None or isinstance(value, int):
        return value
    return printable(str(value).replace("\n", " "))
