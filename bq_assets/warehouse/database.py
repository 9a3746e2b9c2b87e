"""A connection to the warehouse, with the few moves that all its tables share."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

import duckdb
import pyarrow as pa

from bq_assets.errors import InputError
from bq_assets.warehouse.memory import MemoryBudget

FILE_NAME = "warehouse.duckdb"
Row = dict[str, Any]
_DAMAGE = re.compile(r"Corrupt database file|Could not read enough bytes")


class Database:
    def __init__(self, path: Path | str, *, read_only: bool, shown_as: Path | None = None) -> None:
        # The file that messages name, where this is a copy of it.
        self.shown_as = shown_as or Path(path)
        self.on_close = ExitStack()
        self._budget: MemoryBudget | None = None
        self._megabytes = 0
        self.connection = duckdb.connect(
            path,
            read_only=read_only,
            config={
                # So that DuckDB 1.2 and later can open the file.
                "storage_compatibility_version": "v1.2.0",
                "autoinstall_known_extensions": False,
                "autoload_known_extensions": False,
                "enable_external_access": False,
            },
        )
        # Things derived from what is stored, under keys that change with it.
        self.kept: dict[object, Any] = {}
        self.connection.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with self.on_close:
            self.connection.close()

    def execute(self, sql: str, *parameters: object) -> None:
        self.connection.execute(sql, parameters)

    def arrow(self, sql: str, *parameters: object) -> pa.Table:
        try:
            return self.connection.sql(sql, params=parameters or None).to_arrow_table()
        except (duckdb.IOException, OSError) as error:
            if _DAMAGE.search(str(error)):
                raise damaged(self.shown_as, error) from None
            raise

    def rows(self, sql: str, *parameters: object) -> list[Row]:
        return list(self.arrow(sql, *parameters).to_pylist())

    def column(self, sql: str, *parameters: object) -> list[Any]:
        return list(self.arrow(sql, *parameters).column(0).to_pylist())

    def count(self, table: str) -> int:
        return int(self.column(f"SELECT count(*) FROM {table}")[0])

    def insert(self, table: str, rows: pa.Table | Sequence[Mapping[str, Any]]) -> None:
        if len(rows):
            incoming = rows if isinstance(rows, pa.Table) else pa.Table.from_pylist(rows)
            if self._budget:
                self._budget.note(table, len(incoming), incoming.nbytes)
                self._apply(self._budget)
            self.connection.register("incoming", incoming)
            self.execute(f"INSERT INTO {table} BY NAME SELECT * FROM incoming")
            self.connection.unregister("incoming")

    def replace(
        self, table: str, column: str, keys: Sequence[object], rows: pa.Table | Sequence[Mapping[str, Any]]
    ) -> None:
        """Put these rows in place of those whose column holds one of the keys."""
        if keys:
            self.execute(f"DELETE FROM {table} WHERE {column} IN (SELECT unnest(?))", list(keys))
        self.insert(table, rows)

    def limit_memory(self) -> None:
        """From here on the limit follows what is stored, until `save_budget`."""
        self._budget = MemoryBudget(self.recall("memory_budget", {}))
        self._apply(self._budget)

    def save_budget(self) -> None:
        if self._budget:
            self.remember("memory_budget", self._budget.tables)

    def _apply(self, budget: MemoryBudget) -> None:
        if budget.megabytes != self._megabytes:
            self._megabytes = budget.megabytes
            self.execute(f"SET memory_limit = '{self._megabytes}MB'")

    def recall(self, key: str, default: Any = None) -> Any:
        found = self.column("SELECT value FROM internal.state WHERE key = ?", key)
        return json.loads(found[0]) if found else default

    def remember(self, key: str, value: object) -> None:
        self.replace("internal.state", "key", [key], [{"key": key, "value": json.dumps(value)}])


def damaged(path: Path, error: Exception | str) -> InputError:
    return InputError(
        f"{path} is damaged, or is not a bq-assets warehouse. It is untouched. Put a backup in its place, or "
        f"move it aside and run again to rebuild from the drops that remain. ({str(error).splitlines()[0]})"
    )
