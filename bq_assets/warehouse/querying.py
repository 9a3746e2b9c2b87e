"""A user's own SQL. It can neither write, nor read anything but the warehouse."""

from pathlib import Path

import duckdb
import pyarrow as pa

from bq_assets.errors import InputError
from bq_assets.warehouse.database import Row, open_warehouse
from bq_assets.warehouse.schema import PUBLIC_TABLES

READING = (duckdb.StatementType.SELECT, duckdb.StatementType.EXPLAIN)


def run_query(directory: Path, sql: str) -> tuple[list[Row], list[str]]:
    """The rows, and the names of the columns."""
    with open_warehouse(directory) as db:
        try:
            statements = db.connection.extract_statements(sql)
            if len(statements) != 1 or statements[0].type not in READING:
                raise InputError("`query` is read-only, and runs one statement. Give one SELECT.")
            db.execute("SET lock_configuration = true")
            table = db.arrow(sql)
        except duckdb.Error as error:
            tables = ", ".join(table.name for table in PUBLIC_TABLES)
            raise InputError(f"{error}\n`query` reads these tables, and no files: {tables}.") from None
    names: list[str] = []
    for name in table.column_names:
        # A join repeats names, and a JSON object would keep only one of each.
        while name in names:
            name += "_"
        names.append(name)
    try:
        return table.rename_columns(names).to_pylist(), names
    except (OverflowError, ValueError, pa.ArrowException) as error:
        raise InputError(f"A value cannot be shown ({error}). Cast its column to VARCHAR.") from None
