"""The gate, with Great Expectations as its validator.

A validation has a fixed cost and a cost for each row. So each expectation of the suite is run once for a batch
of drops, on rows that stand for all the others, and its verdict on one is its verdict on all that are like it.
Rows like those that have passed in an earlier batch are not tried again.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bq_assets.grouping import grouped
from bq_assets.intake.gate.breaches import GATE_SUITE
from bq_assets.intake.gate.gate_suite import for_query, gate_expectations
from bq_assets.intake.gate.rules import Bounds, Expected, Probe, Scale, check
from bq_assets.intake.gate.validation import Frames, suite_of
from bq_assets.intake.ledger.facts import distinct
from bq_assets.readers.arrays import Mask, Positions, from_numpy, to_mask, to_numpy
from bq_assets.readers.rows import Problem, Reading

_NONE: Positions = np.empty(0, np.intp)


class SuiteGate:
    """Gives each reading's problems, as `check_directly` does, but found by the gate's ExpectationSuite."""

    def __init__(self) -> None:
        self._frames = Frames()
        # For each expectation, the least and the greatest of the values that have passed it.
        self._passed: dict[tuple[str, Expected], tuple[float, float]] = {}

    def __call__(self, readings: Sequence[Reading], bounds: Bounds) -> list[list[Problem]]:
        return check(readings, bounds, lambda probes: self.failures(probes, scales_in(readings, bounds)))

    def failures(self, probes: Sequence[Probe], scales: dict[str, Scale | None]) -> list[Positions]:
        """Return the positions that fail in each probe."""
        spans = {probe: _span(probe) for probe in probes}
        untried = [probe for probe in probes if not self._has_passed(probe, *spans[probe])]
        found = self._decided(untried, scales) if untried else {}
        for probe in (each for each in untried if each not in found):
            low, high = self._passed.get((probe.column, probe.expected), spans[probe])
            self._passed[probe.column, probe.expected] = min(low, spans[probe][0]), max(high, spans[probe][1])
        return [found.get(probe, _NONE) for probe in probes]

    def _has_passed(self, probe: Probe, least: float, greatest: float) -> bool:
        low, high = self._passed.get((probe.column, probe.expected), (math.inf, -math.inf))
        return low <= least and greatest <= high

    def _decided(self, probes: Sequence[Probe], scales: dict[str, Scale | None]) -> dict[Probe, Positions]:
        """Return the positions that fail, for the probes that have any."""
        entries = gate_expectations(scales)
        expectations = dict(zip(entries, suite_of(GATE_SUITE, [*entries.values()]).expectations, strict=True))
        found: dict[Probe, Positions] = {}
        for key, group in grouped(((probe.column, probe.expected), probe) for probe in probes).items():
            decide = self._outside_range if isinstance(key[1], tuple) else self._wrongly_filled
            found |= decide(expectations[key], group)
        return found

    def _wrongly_filled(self, expectation: Any, probes: list[Probe]) -> dict[Probe, Positions]:
        """Decide probes in which a row's fate depends only on whether it has a value. One of each kind is tried."""
        tried = [(probe, row) for probe in probes for row in _one_of_each_kind(probe.values)]
        cells = np.array([cell_of(probe, row) for probe, row in tried], object)
        failed = self._unexpected(expectation, {expectation.column: cells})
        found = {}
        for probe, rows in grouped(tried[position] for position in np.flatnonzero(failed)).items():
            is_valid = to_mask(probe.values.is_valid())
            found[probe] = np.flatnonzero(np.isin(is_valid, is_valid[rows]))
        return found

    def _outside_range(self, expectation: Any, probes: list[Probe]) -> dict[Probe, Positions]:
        """Try the least and the greatest score of each probe, and every distinct score where one of them fails."""
        extremes = self._failing_scores(expectation, {probe: _extremes(probe.values) for probe in probes})
        scores = {probe: to_numpy(probe.values, np.float64, np.nan) for probe in extremes}
        rows = {probe: np.unique(own, return_index=True)[1] for probe, own in scores.items()}
        return {
            probe: np.flatnonzero(np.isin(scores[probe], scores[probe][failed]))
            for probe, failed in self._failing_scores(expectation, rows).items()
        }

    def _failing_scores(self, expectation: Any, tried: dict[Probe, Positions]) -> dict[Probe, Positions]:
        """Validate these rows of each probe together, and return those that fail, for the probes that have any."""
        if not tried:
            return {}
        scores = (to_numpy(p.values.take(from_numpy(rows)), np.float64, np.nan) for p, rows in tried.items())
        names = (_benchmarks(probe, rows) for probe, rows in tried.items())
        failed = self._unexpected(
            expectation, {"benchmark": np.concatenate([*names]), "score": np.concatenate([*scores])}
        )
        pieces = np.split(failed, np.cumsum([len(rows) for rows in tried.values()])[:-1])
        return {probe: tried[probe][own] for probe, own in zip(tried, pieces, strict=True) if own.any()}

    def _unexpected(self, expectation: Any, columns: dict[str, Any]) -> Mask:
        """Return a mask of the rows that the expectation fails."""
        import pandas as pd

        frame = pd.DataFrame(columns)
        outcome = self._frames.validate(
            frame, expectation, result_format="COMPLETE", partial_unexpected_count=0
        )
        failed = np.zeros(len(frame), np.bool_)
        if not outcome.success:
            failed[outcome.result.get("unexpected_index_list", [])] = True
            if failed.sum() != outcome.result.get("unexpected_count"):
                raise RuntimeError(f"Great Expectations did not list what failed: {outcome.exception_info}")
        return failed


def scales_in(readings: Sequence[Reading], bounds: Bounds) -> dict[str, Scale | None]:
    """Return the declared scale of each benchmark in these readings, by its name as written."""
    names = {name for each in readings if each.rows is not None for name in distinct(each.rows, "benchmark")}
    return {name: bounds(name) for name in names}


def cell_of(probe: Probe, row: int) -> object:
    """Return a cell as the suite sees it. One that could not be read is in quotes, so it is no number or date."""
    value = probe.values[row].as_py()
    return repr(str(value)) if probe.expected == "empty" and value is not None else value


def _span(probe: Probe) -> tuple[float, float]:
    """Return the least and the greatest score, or where only being filled matters, 0 for null and 1 for a value."""
    values = probe.values
    if not isinstance(probe.expected, tuple):
        return float(values.null_count == 0), float(values.null_count < len(values))
    scores = to_numpy(values, np.float64, np.nan)
    return np.fmin.reduce(scores, initial=math.inf), np.fmax.reduce(scores, initial=-math.inf)


def _one_of_each_kind(values: pa.Array) -> list[int]:
    """Return the first row that has a value and the first that has none, where there are such."""
    if values.null_count in (0, len(values)):
        return [0] if len(values) else []
    is_valid = to_mask(values.is_valid())
    return [int(is_valid.argmax()), int(is_valid.argmin())]


def _extremes(scores: pa.Array) -> Positions:
    """Return the rows of the least and the greatest score."""
    ends = (end for end in pc.min_max(scores).values() if end.is_valid)
    return np.array([pc.index(scores, end).as_py() for end in ends], np.intp)


def _benchmarks(probe: Probe, rows: Positions) -> Any:
    """Return the benchmark of each of these rows."""
    assert probe.benchmarks is not None
    codes = to_numpy(probe.benchmarks.indices.take(from_numpy(rows)), np.int32, -1)
    return np.array([*map(for_query, probe.benchmarks.dictionary.to_pylist()), None], object)[codes]
