"""Putting a benchmark's scores on one scale: from 0 to 1, higher is better."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from bq_assets.assumptions import Assumption
from bq_assets.grouping import grouped
from bq_assets.intake.catalog.entries import BenchmarkEntry
from bq_assets.intake.ledger.facts import Codes, coded, numbers
from bq_assets.intake.ledger.versions import DropVersion
from bq_assets.intake.results.meaning.inference import (
    PERCENT,
    Bounds,
    Decision,
    Scale,
    ScoreSource,
    fit_small_scores,
    infer,
    strays,
)
from bq_assets.intake.results.meaning.knowledge import DECLARE, Knowledge
from bq_assets.intake.results.precedence import group_ids
from bq_assets.known.metrics import known_metric
from bq_assets.metrics import Bools, Floats, Ints
from bq_assets.readers.arrays import to_numpy, whole

SET_FOR_FOLDER = "move the file to a folder of its own, and set `scale` for that folder in the settings"


class Grounds(NamedTuple):
    """An assumption, and the facts that rest on it. It is shown only while one of them counts."""

    assumption: Assumption
    rows: Ints


@dataclass(frozen=True, eq=False)
class Scaled:
    """Scores as written and rescaled, with the scale that each was found on and the width of that scale."""

    written: Floats
    scores: Floats
    scales: NDArray[np.int8]
    widths: Floats
    grounds: list[Grounds] = field(default_factory=list)
    # The rows that are read on the scale of their table, though they may be on another.
    strays: list[int] = field(default_factory=list)
    # The rows of each metric on which lower is better, whose scores were turned round.
    turned: list[Ints] = field(default_factory=list)


class Written:
    """The columns of a benchmark's facts that bear on what a score means."""

    def __init__(self, table: pa.Table, model: Codes, item: Codes, is_current: Bools) -> None:
        self.model, self.has_item, self.is_current = model, item >= 0, is_current
        self.score = numbers(table, "score", np.float64, np.nan)
        self.drop_id = numbers(table, "drop_id", np.int32)
        self.has_percent_sign = numbers(table, "percent", np.bool_)
        self.low, self.high = (numbers(table, end, np.float64, np.nan) for end in ("scale_min", "scale_max"))
        self.harness = coded(table, "harness")[0]
        self.metric, self.metrics = coded(table, "metric")
        stated = table["lower_is_better"] if "lower_is_better" in table.column_names else None
        # 1 where the file says that lower is better, 0 where it says that higher is, else -1.
        self.is_lower = (
            np.broadcast_to(np.int8(-1), len(model))
            if stated is None
            else to_numpy(whole(stated), np.int8, -1)
        )


def rescale(written: Written, drops: Mapping[int, DropVersion], entry: BenchmarkEntry) -> Scaled:
    """Turn scores into fractions on which higher is better, where their scale is declared or can be found."""
    parts = _by_metric(written, entry)
    directions = [known.direction(*_directions_stated(written, own)) for known, own in parts]
    size, score = len(written.score), written.score
    is_plain = written.has_item.all() and not entry.bounds and not written.has_percent_sign.any()
    if is_plain and directions == [(False, [])] and _are_fractions(score):
        return Scaled(score, score, np.zeros(size, np.int8), np.broadcast_to(1.0, size))
    scaled = Scaled(score, score.copy(), np.zeros(size, np.int8), np.ones(size))
    for (known, own), (is_lower, assumptions) in zip(parts, directions, strict=True):
        rows = np.flatnonzero(own & ~np.isnan(score))
        _Settlement(written, drops, known, scaled).settle(rows)
        scaled.grounds.extend(Grounds(each, rows) for each in assumptions)
        if is_lower:
            scaled.turned.append(rows)
            scaled.scores[rows] = (scaled.scales[rows] <= Scale.BOUNDED) - scaled.scores[rows]
    return scaled


def _by_metric(written: Written, entry: BenchmarkEntry) -> list[tuple[Knowledge, Bools]]:
    """Split the facts where their metrics mean different things, as accuracy and perplexity do.

    Rows that name no metric go with the most common meaning.
    """
    meanings = grouped((known_metric(name), code) for code, name in enumerate(written.metrics))
    if len(meanings) < 2:
        return [
            (
                Knowledge(entry, next(iter(meanings), None), bool(meanings)),
                np.broadcast_to(True, len(written.score)),
            )
        ]
    masks = {meaning: np.isin(written.metric, codes) for meaning, codes in meanings.items()}
    usual = max(masks, key=lambda meaning: (len(np.unique(written.model[masks[meaning]])), meaning is None))
    masks[usual] |= written.metric < 0
    return [(Knowledge(entry, meaning, names_a_metric=True), mask) for meaning, mask in masks.items()]


def _directions_stated(written: Written, among: Bools) -> tuple[int, int]:
    """Count the current rows that say that lower is better, and those that say that higher is."""
    if written.is_lower.strides == (0,):
        return 0, 0
    stated = written.is_lower[among & written.is_current]
    return int((stated == 1).sum()), int((stated == 0).sum())


def _are_fractions(scores: Floats) -> bool:
    return bool(np.fmin.reduce(scores, initial=0) >= 0 and np.fmax.reduce(scores, initial=0) <= 1)


@dataclass
class _Settlement:
    """Settles the scale of the facts of one metric, and writes the outcome into `scaled`."""

    written: Written
    drops: Mapping[int, DropVersion]
    known: Knowledge
    scaled: Scaled

    def settle(self, rows: Ints) -> None:
        written, declared = self.written, self.known.entry.bounds
        if declared:
            self._under_declared(rows, declared)
        else:
            self._under_stated(rows)
        # The gate refuses these, but a scale can be narrowed or removed after its drops were loaded.
        checked = rows if declared else rows[written.has_item[rows]]
        scores = self.scaled.scores[checked]
        is_outside = ((scores < -1e-9) | (scores > 1 + 1e-9)) & (self.scaled.scales[checked] <= Scale.BOUNDED)
        self.scaled.scales[checked[is_outside]] = Scale.OPEN

    def _under_declared(self, rows: Ints, bounds: Bounds) -> None:
        """Apply the declared scale. Only a file that lies wholly within 0 to 1 may be in fractions instead."""
        written = self.written
        if bounds[1] <= 1:
            # 85% is 85 on a scale that reaches 100, and 0.85 on one that reaches 1.
            self.scaled.scores[rows[written.has_percent_sign[rows]]] /= 100
            self._map(rows, *bounds)
            return
        is_stated = ~np.isnan(written.high[rows])
        small = [
            source
            for source in self._sources(rows[~is_stated])
            if source.is_in_small_file and source.looks is Scale.FRACTION
            if not written.has_percent_sign[source.rows].any()
        ]
        undecided = np.isin(rows, np.concatenate([rows[:0], *(each.rows for each in small)]))
        self._map(rows[~(is_stated & (written.high[rows] == 1)) & ~undecided], *bounds)
        # Single results say nothing about the range of a mean, so they are fitted to nothing.
        for has_items, reference in ((True, np.empty(0)), (False, self._reference(rows[~undecided]))):
            own = [each for each in small if written.has_item[each.rows].any() == has_items]
            for decision in fit_small_scores(own, reference, bounds, is_declared=True):
                self._apply(decision, bounds, is_one_of_many=True)

    def _under_stated(self, rows: Ints) -> None:
        """Apply what the files state, then what is known, and infer the rest."""
        written = self.written
        signed = rows[written.has_percent_sign[rows]]
        self._map(signed, *PERCENT)
        listed = rows[~written.has_item[rows] & ~written.has_percent_sign[rows]]
        # A table's bare numbers beside percentages are percentages. The gate refuses the ambiguous ones.
        beside = np.isin(written.drop_id[listed], written.drop_id[signed[~written.has_item[signed]]])
        self._map(listed[beside], *PERCENT)
        listed = listed[~beside]
        # A stated scale that its own score contradicts is no statement.
        values, high = written.score[listed], written.high[listed]
        fits = np.isinf(high) | (
            (values >= np.nan_to_num(written.low[listed]) - 1e-6) & (values <= high + 1e-6)
        )
        # A harness whose scores are fractions may give a correlation among them, which can be negative.
        fits |= (written.harness[listed] >= 0) & (high == 1) & (np.abs(values) < 1)
        high = np.where(fits, high, np.nan)
        bounded, unstated = listed[np.isfinite(high)], listed[np.isnan(high)]
        self._map(bounded, np.nan_to_num(written.low[bounded]), written.high[bounded])
        self.scaled.scales[listed[np.isinf(high)]] = Scale.OPEN
        if not len(unstated):
            return
        reference = self._reference(np.setdiff1d(rows, unstated, assume_unique=True))
        if np.isinf(high).any() or (self.known.is_open and not len(reference)):
            self.scaled.scales[unstated] = Scale.OPEN
            why = self.known.reason if self.known.is_open else "its other files say so"
            self._assume(unstated, "its scale is open, so it has ranks but no DS", why, DECLARE)
        elif not self._under_known(unstated, reference):
            decisions = infer(self._sources(unstated), reference)
            is_mixed = len({each.scale for each in decisions if each.source.is_current.any()}) > 1
            for decision in decisions:
                self._apply(decision, PERCENT, is_one_of_many=is_mixed)

    def _under_known(self, rows: Ints, reference: Floats) -> bool:
        """Apply the scale of the well-known benchmark, and return whether most of the scores fit it."""
        if (bounds := self.known.bounds) is None:
            return False
        values = self.written.score[rows]
        fits, is_current = (
            (values >= min(bounds[0], 0)) & (values <= bounds[1]),
            self.written.is_current[rows],
        )
        if (fits & is_current).sum() <= is_current.sum() / 2:
            return False
        sources = self._sources(rows[fits])
        if any(each.may_hold_a_typo and each.is_current.any() for each in sources):
            return False
        self.scaled.scales[rows[~fits]] = Scale.DOUBTFUL
        small = [each for each in sources if each.looks is Scale.FRACTION]
        large = np.concatenate([rows[:0], *(each.rows for each in sources if each not in small)])
        self._map(large, *bounds)
        self.scaled.strays.extend(row for each in sources if bounds == PERCENT for row in strays(each))
        self._assume(large, f"its scores are {_in_words(bounds)}", self.known.reason, DECLARE)
        reference = np.concatenate([reference, self._reference(large)])
        for decision in fit_small_scores(small, reference, bounds):
            self._apply(decision, bounds, is_one_of_many=len(large) > 0)
        return True

    def _sources(self, rows: Ints) -> list[ScoreSource]:
        """Group these rows by table, and those of logs by harness and metric."""
        written = self.written
        harness, width = written.harness[rows].astype(np.int64), len(written.metrics) + 1
        of_log = max(self.drops) + 1 + harness * width + written.metric[rows] + 1
        keys, group = group_ids(np.where(harness >= 0, of_log, written.drop_id[rows]))
        ordered = rows[np.argsort(group, kind="stable")]
        parts = np.split(ordered, np.cumsum(np.bincount(group))[:-1]) if len(rows) else []
        tables = [self.drops.get(key) for key in keys.tolist()]
        return [
            ScoreSource(
                own,
                written.score[own],
                written.is_current[own],
                table.path if table else None,
                not table or table.all_fractions,
            )
            for own, table in zip(parts, tables, strict=True)
        ]

    def _reference(self, rows: Ints) -> Floats:
        """Return the current scores among these settled rows, with a model's item results as their mean."""
        written = self.written
        rows = rows[written.is_current[rows] & (self.scaled.scales[rows] <= Scale.BOUNDED)]
        items = rows[written.has_item[rows]]
        model = group_ids(written.model[items].astype(np.int64))[1]
        means = np.bincount(model, self.scaled.scores[items]) / np.bincount(model)
        return np.concatenate([means, self.scaled.scores[rows[~written.has_item[rows]]]])

    def _map(self, rows: Ints, low: float | Floats, high: float | Floats) -> None:
        self.scaled.scores[rows] = (self.scaled.scores[rows] - low) / (high - low)
        self.scaled.widths[rows], self.scaled.scales[rows] = high - low, Scale.BOUNDED

    def _apply(self, decision: Decision, bounds: Bounds, *, is_one_of_many: bool) -> None:
        """Carry out a decision and record it: for its file if the sources differ, else for the benchmark."""
        source, scale = decision.source, decision.scale
        if scale is Scale.BOUNDED:
            self._map(source.rows, *bounds)
            self.scaled.strays.extend(strays(source))
        self.scaled.scales[source.rows] = scale
        if scale is Scale.DOUBTFUL:
            return
        reading, why = {
            Scale.FRACTION: ("fractions", "none is above 1"),
            Scale.BOUNDED: (_in_words(bounds), "the best is above 10, and none is above 100"),
            Scale.UNCLEAR: ("on an unknown scale, so it has ranks but no DS", "the best is between 1 and 10"),
            Scale.OPEN: ("on an open scale, so it has ranks but no DS", "some lie outside 0 to 100"),
        }[scale]
        if decision.is_fitted:
            why = "that fits the benchmark's other scores"
        if source.path and (is_one_of_many or decision.is_fitted):
            self._assume(source.rows, f"this file's scores are {reading}", why, SET_FOR_FOLDER, source.path)
        else:
            self._assume(source.rows, f"its scores are {reading}", why, DECLARE)

    def _assume(self, rows: Ints, assumed: str, why: str, override: str, path: str | None = None) -> None:
        self.scaled.grounds.append(Grounds(Assumption("scale", assumed, why, override, path=path), rows))


def _in_words(bounds: Bounds) -> str:
    return "percentages" if bounds == PERCENT else f"points from {bounds[0]:g} to {bounds[1]:g}"


def scale_problems(scales: set[int], from_items: bool) -> tuple[str | None, str | None]:
    """Return why scores on this mix of scales give no DS, and why they give no ranks.

    Each is None if they do.
    """
    if scales <= {Scale.FRACTION, Scale.BOUNDED}:
        return None, None
    if from_items:
        return (f"some results lie outside the benchmark's scale; {DECLARE}",) * 2
    if len(scales) > 1:
        return (f"its files seem to be on different scales; {DECLARE}",) * 2
    if scales == {Scale.UNCLEAR}:
        return f"its best score is between 1 and 10, which may be points or percent; {DECLARE}", None
    return f"its scores are on an open scale, as Elo or perplexity is; if it has bounds, {DECLARE}", None
