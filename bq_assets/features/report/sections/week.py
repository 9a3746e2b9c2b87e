"""What has changed in the week up to the last run."""

from datetime import UTC, date, datetime, time, timedelta

from bq_assets.features.alerting.digest import digest_rows
from bq_assets.features.decisions.tables import Decided
from bq_assets.features.history.causes import cause_sentence
from bq_assets.features.history.tables import DriftPart
from bq_assets.features.quality.reader import WarehouseReader
from bq_assets.grouping import grouped
from bq_assets.warehouse.database import Database, Row

DAYS = 7
# A smaller move of a metric is no news.
LEAST_MOVE = 0.02


def week(reader: WarehouseReader, decided: Decided, as_of: date) -> Row:
    """The digest's changes and the moves of the metrics: advice first, then decisions, moves and alerts."""
    db, since = reader.db, as_of - timedelta(days=DAYS - 1)
    start, end = datetime.combine(since, time.min, UTC), datetime.combine(as_of, time.max, UTC)
    [first] = db.rows(
        "SELECT min(as_of) AS day, min(as_of) FILTER (basis = 'observed') AS run FROM quality_history"
    )
    digest = [row for row in digest_rows(db, reader.config, [], start, end) if row["section"] == "changed"]
    # The digest has the decisions of the last run, and these may be later.
    decisions = [
        (name, f"{name}: {each.summary}")
        for name, each in decided.decisions.items()
        if each.date and each.date >= since
    ]
    # An alert of the first run says how a benchmark was found, and not that it changed.
    alerts = [
        (row["benchmark"], row["text"])
        for row in digest
        if row["kind"] not in ("recommendation", "decision")
        and (row["kind"], row["date"]) != ("opened", first["run"])
    ]
    advice = [(row["benchmark"], row["text"]) for row in digest if row["kind"] == "recommendation"]
    return {
        "since": since,
        "first_day": first["day"],
        "least_move": LEAST_MOVE,
        "is_behind": _is_behind(db, as_of),
        "changes": [*advice, *decisions, *_moves(db, since), *alerts],
    }


def _is_behind(db: Database, as_of: date) -> bool:
    """Whether the metrics have changed since the history's last day, as they do with a withdrawal."""
    values = "SELECT benchmark, round(ds, 6), round(cad, 6), round(cbrc, 6)"
    return bool(
        db.rows(
            f"""WITH now AS ({values} FROM quality), last AS ({values} FROM quality_history WHERE as_of = ?)
            (FROM now EXCEPT FROM last) UNION ALL (FROM last EXCEPT FROM now) LIMIT 1""",
            as_of,
        )
    )


def _moves(db: Database, since: date) -> list[tuple[str, str]]:
    """For each benchmark, the metric that has moved furthest since that day. The largest move comes first."""
    rows = db.rows(
        """WITH recent AS (FROM drift WHERE as_of >= $1 AND metric != 'bqs'),
        moves AS (SELECT benchmark, metric, abs(sum(change)) AS size FROM recent GROUP BY benchmark, metric),
        largest AS (FROM moves WHERE size >= $2
                    QUALIFY row_number() OVER (PARTITION BY benchmark ORDER BY size DESC, metric) = 1)
        SELECT recent.* FROM recent JOIN largest USING (benchmark, metric)
        ORDER BY size DESC, benchmark, as_of, event""",
        since,
        LEAST_MOVE,
    )
    stories = grouped((row["benchmark"], DriftPart(**row)) for row in rows)
    return [
        (name, f"{name}: {sentence}")
        for name, parts in stories.items()
        if (sentence := cause_sentence(parts, with_movement=True))
    ]
