"""A connection to the warehouse, with the few moves that all its tables share."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import duckdb
import pyarrow as pa

from bq_assets.errors import InputError
from bq_assets.warehouse.schema import FORMAT_VERSION

FILE_NAME = "warehouse.duckdb"
Row = dict[str, Any]


class Database:
    def __init__(self, path: Path | str, *, read_only: bool) -> None:
        self.connection = duckdb.connect(
            path,
            read_only=read_only,
            config={
                # So that DuckDB 1.2 and later can open the file.
                "storage_compatibility_version": "v1.2.0",
                "autoinstall_known_extensions": False,
                "autoload_known_extensions": False,
                "enable_external_access": False,
                # Blocks that were read are kept up to this. The default would keep the whole file.
                **({} if read_only else {"memory_limit": "600MB"}),
            },
        )
        # Things derived from what is stored, under keys that change with it.
        self.kept: dict[object, Any] = {}
        self.connection.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.connection.close()

    def execute(self, sql: str, *parameters: object) -> None:
        self.connection.execute(sql, parameters)

    def arrow(self, sql: str, *parameters: object) -> pa.Table:
        return self.connection.sql(sql, params=parameters or None).to_arrow_table()

    def rows(self, sql: str, *parameters: object) -> list[Row]:
        return list(self.arrow(sql, *parameters).to_pylist())

    def column(self, sql: str, *parameters: object) -> list[Any]:
        return list(self.arrow(sql, *parameters).column(0).to_pylist())

    def count(self, table: str) -> int:
        return int(self.column(f"SELECT count(*) FROM {table}")[0])

    def insert(self, table: str, rows: pa.Table | Sequence[Mapping[str, Any]]) -> None:
        if len(rows):
            self.connection.register(
                "incoming", rows if isinstance(rows, pa.Table) else pa.Table.from_pylist(rows)
            )
            self.execute(f"INSERT INTO {table} BY NAME SELECT * FROM incoming")
            self.connection.unregister("incoming")

    def replace(
        self, table: str, column: str, keys: Sequence[object], rows: pa.Table | Sequence[Mapping[str, Any]]
    ) -> None:
        """Put these rows in place of those whose column holds one of the keys."""
        if keys:
            self.execute(f"DELETE FROM {table} WHERE {column} IN (SELECT unnest(?))", list(keys))
        self.insert(table, rows)

    def recall(self, key: str, default: Any = None) -> Any:
        found = self.column("SELECT value FROM internal.state WHERE key = ?", key)
        return json.loads(found[0]) if found else default

    def remember(self, key: str, value: object) -> None:
        self.replace("internal.state", "key", [key], [{"key": key, "value": json.dumps(value)}])


def open_warehouse(directory: Path) -> Database:
    """The published warehouse, read-only. It never blocks a run, and never sees half of one."""
    path = directory / FILE_NAME
    if not path.exists():
        raise InputError(f"There is no warehouse in {directory} yet. Make it with `bq-assets run`.")
    try:
        database = Database(path, read_only=True)
        version = database.recall("format_version")
    except duckdb.Error as error:
        if "lock" in str(error).lower():
            raise InputError(
                f"{path} is open for writing in another program. Close it there, or open it read-only."
            ) from None
        raise damaged(path, error) from None
    if version != FORMAT_VERSION:
        database.connection.close()
        raise InputError(
            f"{path} has format {version}, and this bq-assets reads format {FORMAT_VERSION}. "
            "It is untouched. Upgrade bq-assets."
        )
    return database


def damaged(path: Path, error: Exception) -> InputError:
    return InputError(
        f"{path} is damaged, or is not a bq-assets warehouse ({str(error).splitlines()[0]}). It is untouched. "
        "Restore it from a backup, or move it aside and run again to rebuild from the drops that remain."
    )
