"""The rules that every drop must pass, declared once.

A rule turns a reading into probes: values, and what is expected of them. A validator finds the values that
fail. Arrow is the validator here, and in `expectations` it is the suite that `gate_suite` declares.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np
import pyarrow as pa

from bq_assets.intake.gate.breaches import GATE_SUITE, Breach, Label, Unmet
from bq_assets.readers.arrays import Positions, from_numpy, null_unless, to_mask, to_numpy, whole
from bq_assets.readers.formats.cells import folder_fix
from bq_assets.readers.rows import (
    BAD_DATE,
    BAD_SCORE,
    HAS_COLUMNS,
    HAS_RESULTS,
    MOST_PLACES,
    READABLE,
    Problem,
    Reading,
    quoted,
    with_remainder,
)
from bq_assets.readers.tables.dates import is_ambiguous_date
from bq_assets.readers.tables.values import UNCOMPUTED, is_ambiguous_number

Scale = tuple[float, float]
# A benchmark's declared (min, max), from its name as written.
Bounds = Callable[[str], Scale | None]
# A list for each reading; an empty one accepts it.
Gate = Callable[[Sequence[Reading], Bounds], list[list[Problem]]]
# No value is null; every value is null, since the values are the cells that cannot be read; or
# every value but null lies in a range.
Expected = Literal["filled", "empty"] | Scale

# A sum of floats may end a hair outside its scale.
ROUNDING = 1e-9


@dataclass(frozen=True, eq=False)
class Probe:
    """Values from one reading, and what a rule expects of them."""

    column: str
    values: pa.Array
    expected: Expected
    # The problem with the value at a position.
    explain: Callable[[int], Problem]
    # For a range, each row's benchmark, by which the suite picks the scale.
    benchmarks: pa.Array | None = None


def expectation_type(expected: Expected) -> str:
    """Return the name of the kind of expectation that decides such a probe."""
    if isinstance(expected, tuple):
        return "expect_column_values_to_be_between"
    return (
        "expect_column_values_to_not_be_null"
        if expected == "filled"
        else "expect_column_values_to_match_regex"
    )


def widened(scale: Scale) -> Scale:
    return scale[0] - ROUNDING, scale[1] + ROUNDING


# For each probe, the positions that fail, in order.
Validator = Callable[[Sequence[Probe]], list[Positions]]


@dataclass(frozen=True)
class Rule:
    """One condition that a drop must meet, and the usual fix when it does not."""

    name: str
    description: str
    fix: str
    # None where only a reader can find the rule broken.
    probes: "Callable[[Rule, Reading, pa.Table, Bounds], Iterator[Probe]] | None" = None


def _problem(rule: Rule, reading: Reading, row: int, role: str, what: str) -> Problem:
    """Return the problem with one cell, naming its place and the file's own header."""
    column = reading.headers.get(role)
    if column is None and role == "score" and reading.rows is not None:
        column = reading.rows[reading.across][row].as_py()
    return Problem(rule.name, what, rule.fix, reading.place(row), column)


def _names(rule: Rule, reading: Reading, rows: pa.Table, _: Bounds) -> Iterator[Probe]:
    """Yield probes for rows with no model or benchmark, or with no item where one is needed."""
    itemised = reading.itemised()
    for role in ("model", "benchmark", "item") if itemised.any() else ("model", "benchmark"):
        explain = partial(_problem, rule, reading, role=role, what=f"the {role} is empty")
        values = whole(rows[role])
        if role == "item" and not itemised.all():
            values = null_unless(from_numpy(itemised), to_mask(values.is_valid()) | ~itemised)
        yield Probe(role, values, "filled", explain)


def _unparsed(
    column: str, role: str, kind: str, rule: Rule, reading: Reading, rows: pa.Table, _: Bounds
) -> Iterator[Probe]:
    """Yield a probe for the cells that the reader could not parse as `kind`, and left in the private `column`."""

    def explain(row: int) -> Problem:
        text = rows[column][row].as_py()
        what, fix = f"{quoted(text)} is not {kind}", rule.fix
        if text == UNCOMPUTED:
            what, fix = "the formula was saved without its result", "Open the workbook and save it again."
        elif role == "score" and is_ambiguous_number(text):
            what = f"{quoted(text)} is ambiguous: its mark may set off decimals or thousands"
            fix = folder_fix('decimal = "," or "."')
        elif role == "evaluated_at" and is_ambiguous_date(text):
            what = f"{quoted(text)} is ambiguous: the day or the month may come first"
            fix = folder_fix('dates = "day-first" or "month-first"')
        return replace(_problem(rule, reading, row, role, what), fix=fix)

    if column in rows.column_names:
        yield Probe(role, whole(rows[column]), "empty", explain)


def _scales(rule: Rule, reading: Reading, rows: pa.Table, bounds: Bounds) -> Iterator[Probe]:
    """Yield probes for scores outside their benchmark's scale, and for bare numbers among percentages."""
    benchmarks = whole(rows["benchmark"])
    names = benchmarks.dictionary.to_pylist()
    codes = to_numpy(benchmarks.indices, np.int32, -1)
    scores = to_numpy(whole(rows["score"]), np.float64, np.nan)
    percent = np.zeros(rows.num_rows, np.bool_)
    if "percent" in rows.column_names:
        percent = to_mask(whole(rows["percent"]))
    itemised = reading.itemised()
    all_fractions = not ((scores < -ROUNDING) | (scores > 1 + ROUNDING) | percent).any()

    by_scale: dict[Scale | None, list[int]] = defaultdict(list)
    has_items = itemised.any()
    for code, name in enumerate(names):
        scale = bounds(name)
        read_as_fractions = scale is not None and scale[1] > 1 and all_fractions
        if not read_as_fractions and (has_items or scale is not None):
            by_scale[scale].append(code)

    def explain(limits: str, row: int) -> Problem:
        written = f"{scores[row]:.12g}{'%' if percent[row] else ''}"
        what = f"the score {written} {limits.format(quoted(names[codes[row]]))}"
        return _problem(rule, reading, row, "score", what)

    def explain_mixture(row: int) -> Problem:
        what = f"{scores[row]:.12g} is ambiguous: among scores with a % sign, it may be a fraction or a percentage"
        return replace(_problem(rule, reading, row, "score", what), fix="Write it with a % sign too.")

    if percent.any():
        scales = [bounds(name) for name in names]
        undeclared = np.array([*(scale is None for scale in scales), False])[codes]
        beyond_one = np.array([*(scale is not None and scale[1] > 1 for scale in scales), False])[codes]
        unsettled = np.isin(codes, np.setdiff1d(codes[percent], codes[~percent & (scores > 1)]))
        doubtful = unsettled & ~percent & (scores > 0) & (beyond_one | (undeclared & ~itemised))
        yield Probe("score", from_numpy(scores, doubtful), "empty", explain_mixture)

    for scale, members in by_scale.items():
        is_member = np.zeros(len(names) + 1, np.bool_)
        is_member[members] = True
        checked = ~np.isnan(scores)
        if len(members) < len(names) or benchmarks.null_count:
            checked &= is_member[codes]
        low, high = scale or (0.0, 1.0)
        limits = f"is outside {low:g} to {high:g}, " + (
            "and {} declares no scale" if scale is None else "the declared scale of {}"
        )
        if scale is None:
            checked &= itemised
        # 85% is 85 on a scale that goes beyond 1, and 0.85 on any other.
        values = scores if high > 1 or not percent.any() else np.where(percent, scores / 100, scores)
        yield Probe(
            "score", from_numpy(values, checked), widened((low, high)), partial(explain, limits), benchmarks
        )


RULES = (
    Rule(READABLE, "The file is whole, and in a format that can be read.", "Export or copy it again."),
    Rule(
        HAS_COLUMNS,
        "It is clear which columns hold the model, the benchmark and the score.",
        "Rename the columns, or name them under [columns] in bq-assets.toml.",
    ),
    Rule(HAS_RESULTS, "The file holds at least one score.", "Write the results into it, or remove it."),
    Rule(
        "rows_are_named",
        "Every row names its model and benchmark, and its item where the file has items.",
        "Fill it in, or remove the row.",
        _names,
    ),
    Rule(
        "scores_are_numbers",
        "Every score is a finite number, a word such as true or fail, or is missing.",
        "Write a number such as 0.85, or leave the cell empty if there is no result.",
        partial(_unparsed, BAD_SCORE, "score", "a finite number"),
    ),
    Rule(
        "scores_are_in_range",
        "Scores lie within their benchmark's declared scale; without one, item scores lie within 0 to 1.",
        "Correct the score, or give the benchmark's true min and max in benchmarks.csv.",
        _scales,
    ),
    Rule(
        "dates_are_readable",
        "Every date can be read in one way only, or is missing.",
        "Write it as 2025-03-31 or 2025-03-31T14:00:00Z.",
        partial(_unparsed, BAD_DATE, "evaluated_at", "a date"),
    ),
)


def probes_of(reading: Reading, bounds: Bounds) -> Iterator[tuple[Rule, list[Probe]]]:
    """Yield each rule that looks at rows, with its probes of a reading that has any."""
    for rule in RULES:
        if rule.probes is not None and reading.rows is not None:
            yield rule, list(rule.probes(rule, reading, reading.rows, bounds))


def check(readings: Sequence[Reading], bounds: Bounds, validator: Validator) -> list[list[Problem]]:
    """Apply every rule with the given validator, and return each reading's problems, its own included."""
    plan = [
        (index, rule, probes)
        for index, reading in enumerate(readings)
        for rule, probes in probes_of(reading, bounds)
    ]
    failures = iter(validator([probe for *_, probes in plan for probe in probes]))
    problems = [list(reading.problems) for reading in readings]
    for index, rule, probes in plan:
        problems[index] += _report(rule, [(probe, next(failures)) for probe in probes])
    return problems


def _report(rule: Rule, failures: list[tuple[Probe, Positions]]) -> list[Problem]:
    """Return problems for the first few rows that fail one rule, and a count of the others."""

    def breach(row: int, probe: Probe, n_rows: int) -> Problem:
        label = Label(GATE_SUITE, expectation_type(probe.expected), probe.column, rule.description)
        return Breach(**vars(probe.explain(row)), unmet=Unmet(label, n_rows))

    first = [(int(row), probe, len(rows)) for probe, rows in failures for row in rows[:MOST_PLACES]]
    first.sort(key=lambda failure: failure[0])
    explained = [breach(*failure) for failure in first[:MOST_PLACES]]
    # The rows of one line of a wide leaderboard share its faults.
    distinct = list(dict.fromkeys(explained))
    total = sum(len(rows) for _, rows in failures)
    return with_remainder(distinct, total - len(explained) + len(distinct))


def check_directly(readings: Sequence[Reading], bounds: Bounds) -> list[list[Problem]]:
    """Return each reading's problems, found with Arrow and NumPy alone."""
    return check(readings, bounds, lambda probes: [_failures(probe) for probe in probes])


def _failures(probe: Probe) -> Positions:
    if isinstance(probe.expected, tuple):
        low, high = probe.expected
        numbers = to_numpy(probe.values, np.float64, np.nan)
        return np.flatnonzero((numbers < low) | (numbers > high))
    if probe.values.null_count == (0 if probe.expected == "filled" else len(probe.values)):
        return np.empty(0, np.intp)
    wrong = probe.values.is_null() if probe.expected == "filled" else probe.values.is_valid()
    return np.flatnonzero(to_mask(wrong))
