"""How a public table is declared."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Table:
    name: str
    comment: str
    # Name, to SQL type and comment.
    columns: dict[str, tuple[str, str]]
    # Set where it is a view.
    query: str | None = None


BENCHMARK = {"benchmark": ("VARCHAR", "The benchmark's name, after aliases.")}
MODEL = {"model": ("VARCHAR", "The model's name, after aliases.")}
