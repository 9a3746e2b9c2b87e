"""models.csv and benchmarks.csv: what the user declares about each."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import date
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self, TypeVar

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from bq_assets.config import limits
from bq_assets.errors import InputError
from bq_assets.intake.catalog.cells import is_blank, read_day, read_number, read_text
from bq_assets.readers.formats.cells import Refusal
from bq_assets.readers.formats.grid import read_lines
from bq_assets.readers.formats.sheet import Row, filled
from bq_assets.readers.tables.columns.marks import marks_of
from bq_assets.wording import label_key

_NUMBER_COLUMNS = ("params_b", "rank", "min", "max", "items", "chance", "min_ds", "min_cad")


class Entry(BaseModel):
    """The columns that models.csv and benchmarks.csv share, and how their cells are parsed."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    name: str
    aliases: tuple[str, ...] = ()
    released: date | None = None

    @field_validator("aliases", "parts", mode="before", check_fields=False)
    @classmethod
    def _split(cls, cell: Any) -> Any:
        return [name.strip() for name in cell.split("|") if name.strip()] if isinstance(cell, str) else cell

    @field_validator("released", mode="before")
    @classmethod
    def _day(cls, cell: Any) -> Any:
        return read_day(cell) if isinstance(cell, str) else cell

    @field_validator(*_NUMBER_COLUMNS, mode="before", check_fields=False)
    @classmethod
    def _number(cls, cell: Any, info: ValidationInfo) -> Any:
        return read_number(cell, info.field_name or "") if isinstance(cell, str) else cell


class ModelEntry(Entry):
    """One row of models.csv."""

    family: str | None = None
    params_b: float | None = Field(None, gt=0)
    rank: float | None = None
    include: bool | None = None


class BenchmarkEntry(Entry):
    """One row of benchmarks.csv."""

    domain: str | None = None
    min: float | None = None
    max: float | None = None
    # None where it is not declared, so that the files and the well-known benchmarks may say.
    higher_is_better: bool | None = None
    items: int | None = Field(None, gt=0)
    chance: float | None = Field(None, ge=0, lt=1)
    # "answer-key" and "judged" are tests of ability that also say how they are scored.
    kind: Literal["ability", "answer-key", "judged", "bias", "arena", "aggregate"] | None = None
    # The benchmarks that an aggregate is made of.
    parts: tuple[str, ...] = ()
    # A fresh rewrite or another version of it.
    twin: str | None = None
    min_ds: float | None = Field(None, ge=0)
    min_cad: float | None = Field(None, ge=0, le=1)
    # It decides no number, so it is left out of stored configs and of cache keys.
    owner: str | None = Field(None, exclude=True)

    @field_validator("kind", mode="before")
    @classmethod
    def _kind(cls, cell: Any) -> Any:
        kind = column_name(cell).replace("_", "-") if isinstance(cell, str) else cell
        return "bias" if kind == "safety" else kind

    @model_validator(mode="after")
    def _whole_scale(self) -> Self:
        if self.min is not None and self.max is None:
            raise ValueError("min is given without max; give both")
        if self.max is not None and self.max <= (self.min or 0):
            raise ValueError("max must be above min; where lower is better, set higher_is_better to false")
        if self.kind == "aggregate" and not self.parts:
            raise ValueError("an aggregate needs its benchmarks in a `parts` column, separated by |")
        return self

    @property
    def bounds(self) -> tuple[float, float] | None:
        """The declared (min, max), or None without a max. The min defaults to 0."""
        return None if self.max is None else (self.min or 0.0, self.max)


EntryT = TypeVar("EntryT", bound=Entry)


class Catalog(BaseModel):
    """The rows of models.csv and benchmarks.csv. Each family and domain is spelt as its first row spells it."""

    model_config = ConfigDict(frozen=True)

    models: tuple[ModelEntry, ...] = ()
    benchmarks: tuple[BenchmarkEntry, ...] = ()

    @field_validator("models", "benchmarks")
    @classmethod
    def _one_spelling(cls, entries: tuple[EntryT, ...], info: ValidationInfo) -> tuple[EntryT, ...]:
        column = "family" if info.field_name == "models" else "domain"
        first: dict[str, str] = {}
        return tuple(
            entry.model_copy(update={column: first.setdefault(label_key(label), label)})
            if (label := getattr(entry, column))
            else entry
            for entry in entries
        )

    @field_validator("benchmarks")
    @classmethod
    def _also_unmarked(cls, entries: tuple[BenchmarkEntry, ...]) -> tuple[BenchmarkEntry, ...]:
        """Give an entry such as `WER ↓` the alias `WER`, unless another entry has a claim to that name."""
        declared = {name for entry in entries for name in (entry.name, *entry.aliases)}
        clean = [sorted({*map(unmarked, (entry.name, *entry.aliases))} - declared) for entry in entries]
        claims = Counter(name for names in clean for name in names)
        return tuple(
            entry.model_copy(update={"aliases": (*entry.aliases, *(n for n in names if claims[n] == 1))})
            for entry, names in zip(entries, clean, strict=True)
        )

    @cached_property
    def _benchmark_by_name(self) -> dict[str, BenchmarkEntry]:
        return {name: entry for entry in self.benchmarks for name in (entry.name, *entry.aliases)}

    def benchmark(self, name: str) -> BenchmarkEntry:
        """Return the entry for a name or an alias. An undeclared benchmark gets the defaults."""
        return self._benchmark_by_name.get(name) or BenchmarkEntry(name=name)


def unmarked(name: str) -> str:
    """Return a benchmark's name as a table's reader gives it, without an arrow or a % sign."""
    return marks_of(name).name


def read_catalog(models: Path | None, benchmarks: Path | None) -> Catalog:
    """Read models.csv and benchmarks.csv. A file that is None gives no entries."""
    return Catalog(
        models=_read_entries(ModelEntry, models), benchmarks=_read_entries(BenchmarkEntry, benchmarks)
    )


def _read_entries(kind: type[EntryT], path: Path | None) -> tuple[EntryT, ...]:
    return parse_entries(kind, str(path), numbered_lines(path)) if path else ()


def numbered_lines(path: Path) -> list[tuple[int, list[str]]]:
    """Return each row of a configuration CSV with its line number, or raise InputError."""
    try:
        return list(read_lines(path))
    except OSError as error:
        raise InputError(
            f"{path} cannot be read ({error.strerror}). Check the path, and that you may read it."
        ) from None
    except Refusal as refusal:
        raise InputError("\n".join(problem.describe(str(path)) for problem in refusal.problems)) from None


def column_name(cell: str) -> str:
    """Return a header in snake case, so that "Params (B)" is params_b."""
    return "_".join(re.findall(r"[^\W_]+", cell.casefold()))


def header_position(lines: Sequence[tuple[int, list[str]]], key: str) -> int:
    """Return the index of the header, which may have titles above it.

    It is the first line that has the column `key`, or else the first with any text. With no text, it is past
    the end.
    """
    written = [index for index, (_, cells) in enumerate(lines) if filled(cells)]
    headers = [index for index in written[:10] if key in map(column_name, lines[index][1])]
    return next(iter(headers or written), len(lines))


def parse_entries(kind: type[EntryT], source: str, lines: Iterable[Row]) -> tuple[EntryT, ...]:
    """Turn numbered rows into distinct entries.

    A fault raises InputError, which names `source` and the line.
    """
    key = "model" if kind is ModelEntry else "benchmark"
    lines = list(lines)
    below = lines[header_position(lines, key) :]
    rows = ((number, cells) for number, cells in below if filled(cells))
    number, header = next(rows, (1, [key]))
    header = [column_name(cell) for cell in header]
    _check_header(header, key, kind, f"{source}, line {number}")
    entries: list[EntryT] = []
    claimed: dict[str, tuple[int, EntryT]] = {}
    for number, cells in rows:
        place = f"{source}, line {number}"
        if filled(cells[len(header) :]):
            raise InputError(f"{place}: more cells than the header has. Quote a name that holds a comma.")
        if [column_name(cell) for cell in cells] == header:
            continue
        given = {
            column: read_text(cell)
            for column, cell in zip(header, cells, strict=False)
            if cell.strip() and (column == key or not is_blank(cell))
        }
        names = [given.get(key, ""), *given.get("aliases", "").split("|")]
        if max(map(len, names)) > limits.NAME.most:
            raise InputError(f"{place}: {limits.NAME.what('a name')}. {limits.NAME.fix}")
        if key not in given:
            raise InputError(f"{place}, column {key!r}: the name is empty. Fill it in, or remove the line.")
        try:
            entry = kind.model_validate(given | {"name": given[key]})
        except ValidationError as error:
            fault = error.errors()[0]
            where = "".join(f", column {column!r} ({fault['input']!r})" for column in fault["loc"][:1])
            raise InputError(f"{place}{where}: {fault['msg'].removeprefix('Value error, ')}.") from None
        for name in (entry.name, *entry.aliases):
            first_line, first = claimed.setdefault(name, (number, entry))
            if first != entry:
                raise InputError(f"{place}: {name!r} is also on line {first_line}. Keep one of the two.")
        entries.append(entry)
    return tuple(dict.fromkeys(entries))


def _check_header(header: Sequence[str], key: str, kind: type[Entry], place: str) -> None:
    """Raise InputError if the name column is missing, or one of our columns is repeated or misspelt."""
    if key not in header:
        raise InputError(f"{place}: there is no {key!r} column. Start the header with it.")
    # Users may keep columns of their own, but a near miss of ours would be ignored in silence.
    absent = [column for column in kind.model_fields if column != "name" and column not in header]
    for column, times in Counter(header).items():
        if times > 1 and column in (key, *kind.model_fields) and column != "name":
            raise InputError(f"{place}: there are two {column!r} columns. Keep one of the two.")
        if column not in kind.model_fields and (near := get_close_matches(column, absent, 1, 0.8)):
            raise InputError(f"{place}: unknown column {column!r}. Did you mean {near[0]!r}?")
