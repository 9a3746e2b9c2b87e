"""Each benchmark's past, cut down to what the report draws."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import fields

from bq_assets.engine import session
from bq_assets.features.history.causes import (
    LEAST_PART,
    cause_sentence,
    crossing,
    main_change,
    movement,
    noticeable,
    total_change,
)
from bq_assets.features.history.storage import read_corrections
from bq_assets.features.history.tables import DriftPart
from bq_assets.features.history.trend import forecast
from bq_assets.features.quality.reader import WarehouseReader
from bq_assets.features.quality.tables import Estimates
from bq_assets.grouping import grouped
from bq_assets.warehouse.database import Database, Row

# For each metric, so many of its latest changes are kept, and as many of its largest.
CHANGES_KEPT = 4
ESTIMATES = [field.name for field in fields(Estimates)]


NO_HISTORY: Row = {column: [] for column in ("days", *ESTIMATES)}


def histories(db: Database) -> dict[str, Row]:
    """Columns of values, on the first day, the last, and those on which a rounded value changed."""
    rounded = ", ".join(f"round({name}, 3) AS {name}" for name in ESTIMATES)
    changed = " OR ".join(f"{name} IS DISTINCT FROM lag({name}) OVER days" for name in ESTIMATES)
    columns = ", ".join(f"list({name} ORDER BY as_of) AS {name}" for name in ESTIMATES)
    rows = db.rows(
        f"""WITH rounded AS (SELECT benchmark, as_of, basis, {rounded} FROM quality_history),
        kept AS (SELECT * FROM rounded WINDOW days AS (PARTITION BY benchmark ORDER BY as_of)
                 QUALIFY lag(as_of) OVER days IS NULL OR lead(as_of) OVER days IS NULL OR {changed})
        SELECT benchmark, list(as_of::VARCHAR ORDER BY as_of) AS days, {columns},
               bool_or(basis != 'observed') AS is_rebuilt FROM kept GROUP BY benchmark"""
    )
    return {row.pop("benchmark"): row for row in rows}


def in_steps(history: Row) -> Row:
    """The history with each value as its step from the last known one, in thousandths, which halves its size."""

    def steps(values: list[float | None]) -> Iterator[int | None]:
        last = 0
        for value in values:
            if value is None or not math.isfinite(value):
                yield None
            else:
                yield round(value * 1000) - last
                last = round(value * 1000)

    rest = {name: values for name, values in history.items() if name not in ESTIMATES}
    return rest | {"steps": {name: [*steps(history[name])] for name in ESTIMATES}}


def notable_changes(db: Database, low_cbrc: float, tolerance: float) -> defaultdict[str, list[DriftPart]]:
    """The drift of the latest and the largest changes, and of the last fall below the threshold."""
    rows = db.rows(
        """WITH events AS (
            SELECT benchmark, metric, event, any_value(abs(value_after - value_before)) AS size,
                   any_value(CASE metric WHEN 'ds' THEN min_ds WHEN 'cad' THEN min_cad ELSE $1 END) - $2 AS bar,
                   coalesce(any_value(value_after) < bar AND coalesce(any_value(value_before) >= bar, true),
                            false) AS crossed
            FROM drift JOIN quality USING (benchmark) WHERE metric != 'bqs' GROUP BY benchmark, metric, event
            HAVING crossed OR bool_or(change IS NULL OR abs(change) >= $4)),
        kept AS (
            SELECT benchmark, metric, event FROM events WINDOW own AS (PARTITION BY benchmark, metric)
            QUALIFY row_number() OVER (own ORDER BY event DESC) <= $3
                 OR row_number() OVER (own ORDER BY size DESC NULLS LAST, event DESC) <= $3
                 OR event = max(event) FILTER (crossed) OVER own)
        SELECT drift.* FROM drift JOIN kept USING (benchmark, metric, event) ORDER BY event, metric, drift.rowid""",
        low_cbrc,
        tolerance,
        CHANGES_KEPT,
        LEAST_PART,
    )
    return grouped((row["benchmark"], DriftPart(**row)) for row in rows)


def change_counts(db: Database) -> dict[str, int]:
    """By benchmark, how many changes of DS, CAD or CBRC have a cause that is large enough to be named."""
    rows = db.rows(
        """SELECT benchmark, count(DISTINCT (event, metric)) AS n FROM drift
        WHERE metric != 'bqs' AND (change IS NULL OR abs(change) >= ?) GROUP BY benchmark""",
        LEAST_PART,
    )
    return {row["benchmark"]: row["n"] for row in rows}


def in_words(drift: list[DriftPart]) -> list[Row]:
    """Each change of a metric with its causes in words, the largest first."""
    events = grouped(((part.event, part.metric), part) for part in drift).values()
    return [
        {
            "as_of": parts[0].as_of,
            "metric": parts[0].metric,
            "value_before": parts[0].value_before,
            "value_after": parts[0].value_after,
            "movement": movement(parts),
            "causes": [
                part.explanation + ("" if part.change is None else f" ({part.change:+.3f})")
                for part in sorted(noticeable(parts), key=_size, reverse=True)
            ],
        }
        for parts in sorted(events, key=lambda parts: (-abs(total_change(parts)), -parts[0].event))
    ]


def _size(part: DriftPart) -> float:
    return abs(part.change or 0)


def fall(drift: list[DriftPart], metric: str, threshold: float) -> str | None:
    """How a metric came to be below its threshold. None if it was never seen to fall."""
    own = [part for part in drift if part.metric == metric]
    story = main_change(crossing(own, threshold), [part for part in own if part.event == own[-1].event])
    return cause_sentence(story, with_movement=True) if total_change(story) < 0 else None


def outlooks(reader: WarehouseReader) -> defaultdict[str, list[str]]:
    """By benchmark, the warning that `explain` gives for each metric that is falling towards its threshold."""
    db, low_cbrc = reader.db, reader.config.settings.metrics.low_cbrc
    steps = grouped(((part.benchmark, part.metric), part) for part in read_corrections(db))
    found, today = defaultdict(list), session.utc_now().date()
    for metric in ("ds", "cad", "cbrc"):
        for row in db.rows(
            f"""SELECT benchmark, list(as_of ORDER BY as_of) AS days, list({metric} ORDER BY as_of) AS levels
            FROM (FROM quality_history SEMI JOIN quality USING (benchmark)
                  WINDOW days AS (PARTITION BY benchmark ORDER BY as_of)
                  QUALIFY {metric} IS DISTINCT FROM lag({metric}) OVER days)
            GROUP BY benchmark HAVING count(*) > 1"""
        ):
            name = row["benchmark"]
            threshold = reader.quality[name].thresholds(low_cbrc)[metric]
            if warning := forecast(row["days"], row["levels"], threshold, today, steps[name, metric]):
                found[name].append(warning.sentence(metric.upper()))
    return found
