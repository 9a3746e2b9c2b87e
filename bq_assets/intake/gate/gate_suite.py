"""The gate's rules as an ExpectationSuite, written in Great Expectations' own JSON."""

from collections.abc import Mapping
from typing import Any

from bq_assets.grouping import grouped
from bq_assets.intake.catalog.entries import Catalog
from bq_assets.intake.gate.breaches import GATE_SUITE
from bq_assets.intake.gate.rules import RULES, Expected, Scale, expectation_type, widened
from bq_assets.intake.gate.validation import suite_of
from bq_assets.keys import content_key
from bq_assets.readers.rows import JsonObject

# A column, and what is expected of it. Each probe has the key of the expectation that decides it.
Key = tuple[str, Expected]

_UNIT = (0.0, 1.0)
_NUMBER = r"^(?:[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|True|False)$"
_DATE = r"^\d{4}-\d\d-\d\d"
_NOTES = (
    "The rules that every drop must pass, for a table with the columns model, benchmark, item, score and "
    "evaluated_at. The item, and the scale of 0 to 1 where none is declared, are not asked of a leaderboard."
)


def gate_expectations(scales: Mapping[str, Scale | None]) -> dict[Key, JsonObject]:
    """Return the suite's expectations, given the declared scale of each benchmark by name."""
    declared = {for_query(name): scale for name, scale in sorted(scales.items()) if scale and scale != _UNIT}
    entries = [
        _entry("rows_are_named", ("model", "filled"), "Every row names its model."),
        _entry("rows_are_named", ("benchmark", "filled"), "Every row names its benchmark."),
        _entry("rows_are_named", ("item", "filled"), "Every row names its item, where the file has items."),
        _entry("scores_are_numbers", ("score", "empty"), regex=_NUMBER),
        _entry("dates_are_readable", ("evaluated_at", "empty"), regex=_DATE),
        _range(
            _UNIT, "Item scores lie within 0 to 1, unless another scale is declared.", "NOT_IN", [*declared]
        ),
    ]
    for (low, high), names in grouped((scale, name) for name, scale in declared.items()).items():
        description = f"Scores lie within {low:g} to {high:g}, where that is the declared scale."
        entries.append(_range((low, high), description, "IN", names))
    return dict(entries)


def for_query(benchmark: str) -> str:
    """Return a name as a row condition can hold it. pandas may misread a backtick, even within quotes."""
    return benchmark.replace("`", r"\x60")


def declared_scales(catalog: Catalog) -> dict[str, Scale | None]:
    return {name: entry.bounds for entry in catalog.benchmarks for name in (entry.name, *entry.aliases)}


def gate_suite(scales: Mapping[str, Scale | None]) -> Any:
    """Return the ExpectationSuite. Each expectation has a checksum, by which an unedited copy is known."""
    suite = suite_of(GATE_SUITE, list(gate_expectations(scales).values()), _NOTES)
    for expectation in suite.expectations:
        expectation.meta["checksum"] = _checksum(expectation)
    return suite


def is_unedited_copy(expectation: Any) -> bool:
    """Whether an expectation in a user's file is one of the gate's own, just as it was exported."""
    return bool((expectation.meta or {}).get("checksum") == _checksum(expectation))


def _checksum(expectation: Any) -> str:
    written = expectation.configuration.to_json_dict()
    return content_key(written["type"], written["kwargs"])


def _range(scale: Scale, description: str, operator: str, names: list[str]) -> tuple[Key, JsonObject]:
    low, high = widened(scale)
    condition = {
        "type": "comparison",
        "column": {"name": "benchmark"},
        "operator": operator,
        "parameter": names,
    }
    kwargs = {"min_value": low, "max_value": high} | ({"row_condition": condition} if names else {})
    return _entry("scores_are_in_range", ("score", (low, high)), description, **kwargs)


def _entry(
    rule: str, key: Key, description: str | None = None, /, **kwargs: object
) -> tuple[Key, JsonObject]:
    """Return one expectation with its key. Without a description of its own, it has its rule's."""
    column, expected = key
    return key, {
        "type": expectation_type(expected),
        "kwargs": {"column": column, **kwargs},
        "description": description or next(each.description for each in RULES if each.name == rule),
        "meta": {"rule": rule},
    }
