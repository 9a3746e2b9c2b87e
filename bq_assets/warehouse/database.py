"""A connection to the warehouse, with the reads and writes that all its tables share."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, Self

import duckdb
import pyarrow as pa

from bq_assets.errors import InputError
from bq_assets.grouping import grouped
from bq_assets.warehouse.memory import MemoryBudget
from bq_assets.warehouse.table import R, Table

FILE_NAME = "warehouse.duckdb"
# A row of a query whose columns no table declares.
Row = dict[str, Any]
_TABLE_NAMED = re.compile(r"\b(?:FROM|JOIN|INTO|UPDATE)\s+(?:main\.)?\"?([\w.]+)", re.IGNORECASE)
# DuckDB has no error code for a damaged file.
_DAMAGE = re.compile(r"Corrupt database file|Could not read enough bytes")


class Database:
    def __init__(self, path: Path | str, *, read_only: bool, shown_as: Path | None = None) -> None:
        # The file that messages name, where this is a copy of it.
        self.shown_as = shown_as or Path(path)
        self.on_close = ExitStack()
        self._budget: MemoryBudget | None = None
        self._megabytes = 0
        self._hidden: Collection[str] = ()
        self._by_benchmark: dict[object, dict[str, list[Any]]] | None = None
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
        # Objects that are costly to build from what is stored, and stay valid while the connection is open.
        self.memo: dict[object, Any] = {}
        self.connection.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with self.on_close:
            # A query that Ctrl-C abandoned may still be running, and closing would wait for it.
            with suppress(duckdb.ConnectionException):
                self.connection.interrupt()
            self.connection.close()

    @contextmanager
    def hiding(self, table_names: Collection[str]) -> Iterator[None]:
        """Refuse any SQL that names one of these tables. This holds a step to what it declared."""
        self._hidden = table_names
        try:
            yield
        finally:
            self._hidden = ()

    def _checked(self, sql: str) -> str:
        for name in _TABLE_NAMED.findall(sql) if self._hidden else ():
            if name in self._hidden:
                raise LookupError(f"This step uses the table {name}, and does not declare it.")
        return sql

    def execute(self, sql: str, *parameters: object) -> None:
        self.connection.execute(self._checked(sql), parameters)

    def arrow(self, sql: str, *parameters: object) -> pa.Table:
        try:
            return self.connection.sql(self._checked(sql), params=parameters or None).to_arrow_table()
        except (duckdb.IOException, OSError) as error:
            if _DAMAGE.search(str(error)):
                raise damaged(self.shown_as, error) from None
            raise

    def rows(self, sql: str, *parameters: object) -> list[Row]:
        return list(self.arrow(sql, *parameters).to_pylist())

    def column(self, sql: str, *parameters: object) -> list[Any]:
        return list(self.arrow(sql, *parameters).column(0).to_pylist())

    def read(self, table: Table[R], clauses: str = "", *parameters: object) -> list[R]:
        """The table's rows as records. `clauses` is the SQL that follows its name, such as WHERE."""
        columns = ", ".join(f'"{name}"' for name in table.columns)
        rows = self.rows(f"SELECT {columns} FROM {table.name} {clauses}", *parameters)
        return [table.record(**row) for row in rows]

    def one(self, table: Table[R], clauses: str, *parameters: object) -> R | None:
        """The first record that `read` would give, or None."""
        return next(iter(self.read(table, clauses, *parameters)), None)

    def read_of(
        self, table: Table[R], benchmark: str, where: str = "true", order: str = "benchmark"
    ) -> list[R]:
        """One benchmark's records, of those that meet the SQL condition."""
        if self._by_benchmark is None:
            return self.read(table, f"WHERE benchmark = ? AND ({where}) ORDER BY {order}", benchmark)
        if (key := (table, where, order)) not in self._by_benchmark:
            rows = self.read(table, f"WHERE {where} ORDER BY {order}")
            self._by_benchmark[key] = grouped((vars(row)["benchmark"], row) for row in rows)
        return self._by_benchmark[key][benchmark]

    def one_of(self, table: Table[R], benchmark: str, where: str = "true") -> R | None:
        """The first record that `read_of` would give, or None."""
        return next(iter(self.read_of(table, benchmark, where)), None)

    @contextmanager
    def for_all_benchmarks(self) -> Iterator[None]:
        """Let `read_of` answer for every benchmark from one query. No table may change meanwhile."""
        self._by_benchmark = {}
        try:
            yield
        finally:
            self._by_benchmark = None

    def insert(self, table: Table[R], rows: pa.Table | Sequence[R]) -> None:
        if len(rows):
            incoming = rows if isinstance(rows, pa.Table) else pa.Table.from_pylist(list(map(vars, rows)))
            if self._budget:
                self._budget.note(table.name, len(incoming), incoming.nbytes)
                self.limit_memory(self._budget)
            self.connection.register("incoming", incoming)
            self.execute(f"INSERT INTO {table.name} BY NAME SELECT * FROM incoming")
            self.connection.unregister("incoming")

    def replace(
        self, table: Table[R], column: str, values: Sequence[object], rows: pa.Table | Sequence[R] = ()
    ) -> None:
        """Put these rows in place of those whose column holds one of the values."""
        if values:
            self.execute(f"DELETE FROM {table.name} WHERE {column} IN (SELECT unnest(?))", list(values))
        self.insert(table, rows)

    def limit_memory(self, budget: MemoryBudget) -> None:
        """Hold DuckDB to this budget, which from here on grows with each insert."""
        self._budget = budget
        if budget.megabytes != self._megabytes:
            self._megabytes = budget.megabytes
            self.execute(f"SET memory_limit = '{self._megabytes}MB'")


def damaged(path: Path, error: Exception | str) -> InputError:
    return InputError(
        f"{path} is damaged, or is not a bq-assets warehouse. It is untouched. Put a backup in its place, or "
        f"move it aside and run again to rebuild from the drops that remain. ({str(error).splitlines()[0]})"
    )
