"""Applying the user's suites to one drop's rows."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from bq_assets.errors import InputError
from bq_assets.grouping import grouped
from bq_assets.intake.gate.breaches import OWN_RULE, Breach, Unmet
from bq_assets.intake.gate.suites.files import SuiteFile
from bq_assets.intake.gate.suites.loading import COLUMNS, CONDITION_KEYS, OwnExpectation, in_brief, load_suite
from bq_assets.intake.gate.validation import Frames, suite_of
from bq_assets.intake.ledger.facts import coded, numbers
from bq_assets.readers.rows import INSTANT, MOST_PLACES, TEXT, JsonObject, Reading
from bq_assets.wording import count, listing

# The kinds of expectation that ask which columns there are.
_ABOUT_COLUMNS = ("expect_column_to_exist", "expect_table_column")


class Outcome(NamedTuple):
    """What one expectation made of one drop."""

    expectation: OwnExpectation
    success: bool
    # As Great Expectations gives it.
    result: JsonObject
    # Why it could not be evaluated.
    error: str | None = None


class OwnSuites:
    """The user's suites. Great Expectations is not imported until there is both a suite and a need for it."""

    def __init__(self, files: Sequence[SuiteFile]) -> None:
        self._files, self._frames = files, Frames()

    @cached_property
    def expectations(self) -> list[OwnExpectation]:
        """Those of every file. A faulty file raises InputError."""
        suites = [load_suite(file) for file in self._files]
        for suite in suites:
            self._try_out(suite)
        return [expectation for suite in suites for expectation in suite]

    def _try_out(self, suite: list[OwnExpectation]) -> None:
        """Raise InputError for a fault that shows only in use, such as a bad regex. It would reject every drop."""
        # A condition may pick no row of the sample, so the expectation is also tried without it.
        for group in (suite, [_without_condition(each) for each in suite if each.query]):
            for outcome in self._validate(_sample(), group).values():
                if outcome.error:
                    label = outcome.expectation.label
                    raise InputError(
                        f"{label.file}, expectation {label.number}: it cannot be evaluated ({outcome.error}). "
                        "Correct it."
                    )

    def breaches(self, reading: Reading) -> list[Breach]:
        """Return a problem for each expectation that a reading's rows do not meet, whatever its severity."""
        return [_breach(reading, outcome) for outcome in self.outcomes(reading) if not outcome.success]

    def outcomes(self, reading: Reading) -> list[Outcome]:
        """Return the outcome of each expectation that applies to some row of a reading, in the files' order."""
        if reading.rows is None or not self.expectations:
            return []
        rows = reading.rows
        found: dict[OwnExpectation, Outcome] = {}
        filled = [name for name in COLUMNS if name in rows.column_names and rows[name].null_count < len(rows)]
        groups = grouped(
            ((each.label.file, each.label.expectation.startswith(_ABOUT_COLUMNS)), each)
            for each in self.expectations
        )
        for (_, about_columns), group in groups.items():
            needed = dict.fromkeys(["score", *(name for each in group for name in each.columns)])
            found |= self._validate(_frame(rows, filled if about_columns else needed), group)
        return [found[each] for each in self.expectations if each in found]

    def _validate(self, frame: Any, group: list[OwnExpectation]) -> dict[OwnExpectation, Outcome]:
        """Validate a frame with expectations of one file, but for those whose condition picks no row."""
        found, applying = {}, {}
        for each in group:
            try:
                with warnings.catch_warnings(action="ignore"):
                    applies = each.query is None or len(frame.query(each.query))
                if applies:
                    applying[each.label.number] = each
            except Exception as refusal:
                # pandas refuses a query with errors of many kinds.
                found[each] = Outcome(each, False, {}, in_brief(refusal))
        if applying:
            suite = suite_of("own", [dict(each.written) for each in applying.values()])
            validation = self._frames.validate(
                frame, suite, result_format="SUMMARY", partial_unexpected_count=MOST_PLACES
            )
            results = {each.expectation_config.meta["number"]: each for each in validation.results}
            for number, each in applying.items():
                result, error = results[number], _error(results[number].exception_info)
                found[each] = Outcome(each, bool(result.success) and not error, result.result, error)
        return found


def _without_condition(expectation: OwnExpectation) -> OwnExpectation:
    kwargs = {key: value for key, value in expectation.written["kwargs"].items() if key not in CONDITION_KEYS}
    return replace(expectation, written={**expectation.written, "kwargs": kwargs}, query=None)


def _sample() -> Any:
    """Return a few rows in which every column is filled, with the types that a drop's have."""
    counts = pa.array([1, 2, 3])
    columns = {
        name: counts.cast(pa.string()).dictionary_encode() if kind == TEXT else counts.cast(kind)
        for name, kind in COLUMNS.items()
    }
    return _frame(pa.table(columns), COLUMNS)


def _frame(rows: pa.Table, names: Iterable[str]) -> Any:
    """Return these columns as a DataFrame. One that the drop lacks is all null, or all false."""
    import pandas as pd

    def column(name: str) -> Any:
        if COLUMNS[name] == TEXT:
            codes, texts = coded(rows, name)
            return pd.Series(np.array([*texts, None], object)[codes], dtype=object)
        if COLUMNS[name] == INSTANT:
            return numbers(rows, name, np.int64, np.iinfo(np.int64).min).astype("datetime64[us]")
        if pa.types.is_boolean(COLUMNS[name]):
            flags = rows[name].fill_null(False) if name in rows.column_names else None
            return np.zeros(len(rows), np.bool_) if flags is None else flags.to_numpy()
        return numbers(rows, name, np.float64, np.nan)

    return pd.DataFrame({name: column(name) for name in names})


def _error(info: Mapping[str, Any] | None) -> str | None:
    """Return the message of the exception in a result, or None. It may be listed under each metric that failed."""
    faults = [info] if not info or "raised_exception" in info else list(info.values())
    raised = [fault for fault in faults if fault and fault["raised_exception"]]
    return in_brief(raised[0]["exception_message"] or "no reason was given") if raised else None


def _breach(reading: Reading, outcome: Outcome) -> Breach:
    label, result = outcome.expectation.label, outcome.result
    n_rows, observed = result.get("unexpected_count"), None
    places = [reading.place(row) for row in result.get("partial_unexpected_index_list") or ()]
    fix = "Correct the drop, or change the expectation."
    if outcome.error:
        found, fix = f"could not be evaluated ({outcome.error})", "Correct the expectation."
    elif n_rows and places:
        values = dict.fromkeys(map(_shown, result.get("partial_unexpected_list") or ()))
        found = f"fails in {count(n_rows, 'row')}" + (f", with {listing(values)}" if values else "")
        places = [*dict.fromkeys(places)]
        found += f", also at {listing(places[1:])}" if places[1:] else ""
    else:
        n_rows, observed = None, what_was_observed(result)
        found = f"fails, with {observed}"
    return Breach(
        OWN_RULE,
        f"“{label.description}” (expectation {label.number} of {label.file}) {found}",
        fix,
        places[0] if places else None,
        reading.headers.get(label.column or "", label.column) if label.column in COLUMNS else None,
        unmet=Unmet(label, n_rows, observed),
    )


def what_was_observed(result: JsonObject) -> str:
    """Return the result of an expectation about a whole column or drop, in words."""
    # One about a column's distinct values lists those that are too many or too few.
    lists = {word: result.get(f"partial_{word}_list") for word in ("unexpected", "missing")}
    listed = ", and ".join(f"{_shown(own, 200)} {word}" for word, own in lists.items() if own)
    return listed or f"{_shown(result.get('observed_value'), 200)} observed"


def _shown(value: object, most: int = 60) -> str:
    if value is None or value != value:
        return "no value"
    if isinstance(value, float):
        return f"{value:.12g}"
    return repr(in_brief(value, most)) if isinstance(value, str) else in_brief(value, most)
