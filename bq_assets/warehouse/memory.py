"""How much memory DuckDB may use in a run. Unbounded, it keeps all that it reads; too tightly bound, it fails."""

from dataclasses import dataclass, field

LEAST_BYTES = 500_000_000
# DuckDB takes this many rows at once, however wide they are, and holds several copies of them.
ROWS_AT_ONCE, COPIES = 2048, 6


@dataclass
class MemoryBudget:
    # For each table: all the bytes that were ever put in it, and the widest that its rows have been.
    tables: dict[str, list[int]] = field(default_factory=dict)

    def note(self, table: str, n_rows: int, n_bytes: int) -> None:
        total, widest = self.tables.get(table, (0, 0))
        self.tables[table] = [total + n_bytes, max(widest, n_bytes // n_rows)]

    @property
    def megabytes(self) -> int:
        largest = max(
            (min(total, ROWS_AT_ONCE * widest) for total, widest in self.tables.values()), default=0
        )
        return (LEAST_BYTES + COPIES * largest) // 1_000_000
