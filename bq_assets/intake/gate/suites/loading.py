"""Turning a suite file into expectations, or into an error that says what is wrong with it."""

import json
import re
import warnings
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from typing import Any

from bq_assets.config import limits
from bq_assets.errors import InputError, did_you_mean
from bq_assets.intake.gate.breaches import Label
from bq_assets.intake.gate.gate_suite import is_unedited_copy
from bq_assets.intake.gate.suites.conditions import columns_in, query_of
from bq_assets.intake.gate.suites.files import SuiteFile
from bq_assets.readers.formats.bounds import is_too_deep
from bq_assets.readers.rows import OPTIONAL_COLUMNS, REQUIRED_COLUMNS, JsonObject
from bq_assets.wording import printable

COLUMNS = REQUIRED_COLUMNS | OPTIONAL_COLUMNS
CONDITION_KEYS = ("row_condition", "condition_parser")
# These need a database, or in the case of a JSON schema can fetch any address that it refers to.
_NOT_FOR_DROPS = re.compile(r"like_pattern|json_schema|other_table|query_results|unexpected_rows")
_AS_SAVED = "Write it as Great Expectations 1 saves a suite: `bq-assets drops suite` prints one."


@dataclass(frozen=True, eq=False)
class OwnExpectation:
    """One of the user's expectations, which is safe to run."""

    label: Label
    # As a suite's JSON has it, with its parameters filled in and its number in `meta`.
    written: JsonObject
    # All that it looks at, those of its condition included.
    columns: tuple[str, ...]
    # Its row condition, for `DataFrame.query`.
    query: str | None


def load_suite(file: SuiteFile) -> list[OwnExpectation]:
    """Return a file's expectations, without unedited copies of the gate's. A fault in it raises InputError."""
    suite, loaded = _parsed(file), []
    for number, entry in enumerate(suite["expectations"], 1):
        try:
            # Conditions written as text are deprecated, and still work.
            with warnings.catch_warnings(action="ignore"):
                expectation = _built(entry, suite.get("suite_parameters") or {})
                if not is_unedited_copy(expectation):
                    loaded.append(_vetted(expectation, suite["name"], file.path, number))
        except InputError as error:
            raise InputError(f"{file.path}, expectation {number}: {error}") from None
        except Exception as error:
            # Great Expectations refuses an entry with errors of many kinds.
            raise InputError(
                f"{file.path}, expectation {number}: Great Expectations cannot use it ({in_brief(error)}). Correct it."
            ) from None
    return loaded


def in_brief(value: object, most: int = 300) -> str:
    """Return a value as text, on one line and cut short."""
    text = printable(" ".join(str(value).split()))
    return text if len(text) <= most else f"{text[: most - 1]}…"


def _parsed(file: SuiteFile) -> JsonObject:
    if is_too_deep(file.text.encode()):
        raise InputError(f"{limits.NESTING.what(file.path)}. {limits.NESTING.fix}")
    try:
        suite = json.loads(file.text)
    except ValueError as error:
        raise InputError(f"{file.path} is not valid JSON ({error}). Correct it, or move it away.") from None
    match suite:
        case {"name": str(), "expectations": list()}:
            return dict(suite)
    raise InputError(
        f'{file.path} is no suite, since it needs a "name" and a list of "expectations". {_AS_SAVED}'
    )


def _built(entry: object, parameters: JsonObject) -> Any:
    """Return the Expectation that an entry describes."""
    from great_expectations.expectations.expectation_configuration import ExpectationConfiguration
    from great_expectations.expectations.registry import list_registered_expectation_implementations

    if not (isinstance(entry, dict) and isinstance(kind := entry.get("type"), str)):
        raise InputError(f'it needs a "type" and "kwargs". {_AS_SAVED}')
    if kind not in (known := list_registered_expectation_implementations()):
        raise InputError(f"Great Expectations has no {in_brief(kind)!r}. {did_you_mean(kind[:100], known)}")
    if _NOT_FOR_DROPS.search(kind):
        raise InputError(f"{kind} needs a database or the network. Use another, such as one with a regex.")
    fields: dict[str, Any] = {"kwargs": {}, **entry}
    configuration = ExpectationConfiguration(**fields)
    configuration.process_suite_parameters(parameters)
    return configuration.to_domain_obj()


def _vetted(expectation: Any, suite: str, path: str, number: int) -> OwnExpectation:
    if expectation.windows:
        raise InputError("it has windows, and a drop is checked with no past. Give it fixed values.")
    written = expectation.configuration.to_json_dict()
    kwargs = {
        key: value for key, value in written["kwargs"].items() if key not in ("batch_id", "result_format")
    }
    named = [kwargs[key] for key in ("column", "column_A", "column_B") if key in kwargs]
    named += [*(kwargs.get("column_list") or ()), *(kwargs.get("column_set") or ())]
    condition = getattr(expectation, "row_condition", None)
    query = query_of(condition) if condition else None
    columns = tuple(dict.fromkeys([*named, *(columns_in(query) if query is not None else ())]))
    if (name := next((name for name in columns if name not in COLUMNS), None)) is not None:
        raise InputError(
            f"there is no column {in_brief(name)!r}. Whatever a drop's headers are, use these: {', '.join(COLUMNS)}."
        )
    for key in ("min_value", "max_value"):
        if isinstance(bound := getattr(expectation, key, None), date):
            kwargs[key] = _without_zone(bound)
    settings = (f"{key}={value}" for key, value in kwargs.items() if key not in CONDITION_KEYS)
    description = expectation.description or f"{written['type']}({', '.join(settings)})" + (
        f" where {query}" if query else ""
    )
    severity = expectation.severity.value
    label = Label(
        in_brief(suite),
        written["type"],
        ", ".join(named) or None,
        in_brief(description),
        severity,
        path,
        number,
    )
    entry = {"type": written["type"], "kwargs": kwargs, "severity": severity, "meta": {"number": number}}
    return OwnExpectation(label, entry | {"description": expectation.description}, columns, query)


def _without_zone(bound: date) -> datetime:
    """Return a bound as `evaluated_at` is given to expectations: a time in UTC, with no zone."""
    if not isinstance(bound, datetime):
        return datetime.combine(bound, time())
    return bound.astimezone(UTC).replace(tzinfo=None) if bound.tzinfo else bound
