"""Values as Dagster shows them. Users' text only ever goes into text and table cells, never Markdown."""

import inspect
import math
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import dagster as dg

from bq_assets.config.links import report_link
from bq_assets.engine import Asset
from bq_assets.engine.session import AssetRun
from bq_assets.intake.project import Project
from bq_assets.warehouse.database import Database
from bq_assets.wording import printable

Metadata = dict[str, Any]
PREVIEW_ROWS = 100


def table_metadata(db: Database, asset: Asset, run: AssetRun | None, project: Project) -> Metadata:
    """What a materialisation shows: the asset's rows as they were published, and what it took to compute them."""
    metadata: Metadata = {"seconds": round(run.seconds, 3), **run.figures} if run else {}
    if asset.export:
        return {asset.name: dg.MetadataValue.url(report_link(project.settings.alerts, project.warehouse_dir))}
    metadata["dagster/row_count"] = int(db.column(asset.row_count or f"SELECT count(*) FROM {asset.name}")[0])
    rows = db.rows(f"{asset.preview or f'FROM {asset.name} ORDER BY ALL'} LIMIT {PREVIEW_ROWS}")
    return metadata | column_schema(asset) | ({"preview": table(rows)} if rows else {})


def column_schema(asset: Asset) -> Metadata:
    if asset.table is None:
        return {}
    columns = [dg.TableColumn(name, *column) for name, column in asset.table.columns.items()]
    return {"dagster/column_schema": dg.TableSchema(columns), "dagster/table_name": asset.name}


def table(rows: Sequence[Mapping[str, Any]], most: int = PREVIEW_ROWS) -> dg.TableMetadataValue:
    """The first rows, without the columns that are null in all of them."""
    rows = rows[:most]
    names = dict.fromkeys(name for row in rows for name in row)
    columns = [name for name in names if any(row.get(name) is not None for row in rows)]
    return dg.MetadataValue.table(
        [dg.TableRecord({name: _cell(row.get(name)) for name in columns}) for row in rows],
        schema=dg.TableSchema([dg.TableColumn(name) for name in columns]),
    )


def source_link(function: Callable[..., object]) -> dict[str, dg.CodeReferencesMetadataValue]:
    """A link from an asset's page to the function behind it."""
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
