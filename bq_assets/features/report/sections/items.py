"""The items that `items` lists and no review queue holds: the unsolved, and the flaky."""

from collections import Counter

from bq_assets.features.review.tables import QUEUE
from bq_assets.grouping import grouped
from bq_assets.warehouse.database import Database, Row

# Of each kind: for one benchmark, and for all of them together.
MOST_EACH, MOST_IN_ALL = 200, 4000
ENTRIES_NAMED = 6


def without_answers(evidence: str) -> str:
    """The first clause of a verdict's evidence. The later ones may quote answers and the key."""
    return f"{evidence.partition('; ')[0].removesuffix('.')}."


def verdict_counts(db: Database) -> dict[str, Counter[str]]:
    """By benchmark, the number of items with each verdict."""
    rows = db.rows("SELECT benchmark, verdict, count(*) AS n FROM item_quality GROUP BY ALL")
    counts = grouped((row["benchmark"], (row["verdict"], row["n"])) for row in rows)
    return {name: Counter(dict(own)) for name, own in counts.items()}


def unsolved_items(db: Database, n_benchmarks: int, *, is_private: bool) -> dict[str, Row]:
    """By benchmark, the items that the strongest models or all of them fail, the most suspect first."""
    found = _first_of_each(
        db,
        f"""SELECT benchmark, rank AS place, item, verdict, subject, evidence,
                   consensus_answer IS NOT NULL AS has_answers
        FROM item_quality ANTI JOIN {QUEUE.name} USING (benchmark, item)
        WHERE verdict IN ('strongest_fail', 'never_solved')""",
        n_benchmarks,
    )
    for row in (row for own in found.values() for row in own["rows"]):
        if row.pop("has_answers") and not is_private:
            row["evidence"] = without_answers(row["evidence"])
    return found


def flaky_items(db: Database, n_benchmarks: int) -> dict[str, Row]:
    """By benchmark, the items that are flaky for some entry, with those that are so for the most entries first."""
    return _first_of_each(
        db,
        f"""SELECT benchmark, (-count(*), min(rank)) AS place, item, count(*) AS n_entries,
                   list(model ORDER BY model)[:{ENTRIES_NAMED}] AS flaky_for
        FROM (SELECT benchmark, model, unnest(own.counted) AS n, unnest(successes) AS n_successes,
                     unnest(range(len(own.counted))) AS position
              FROM internal.sheet_trials own
              JOIN (SELECT benchmark, position, model FROM internal.sheet_runs) USING (benchmark, position)
              SEMI JOIN (FROM internal.standings WHERE n_flaky > 0) USING (benchmark, model))
        JOIN internal.sheet_items USING (benchmark, position) JOIN item_quality USING (benchmark, item)
        WHERE n_successes > 0 AND n_successes < n GROUP BY benchmark, item""",
        n_benchmarks,
    )


def _first_of_each(db: Database, query: str, n_benchmarks: int) -> dict[str, Row]:
    """By benchmark, the query's first rows in order of `place`, and the number of all its rows."""
    rows = db.rows(
        f"""SELECT * EXCLUDE (place), count(*) OVER (PARTITION BY benchmark) AS n FROM ({query})
        QUALIFY row_number() OVER (PARTITION BY benchmark ORDER BY place) <= ? ORDER BY benchmark, place""",
        max(10, min(MOST_EACH, MOST_IN_ALL // max(n_benchmarks, 1))),
    )
    totals = {row["benchmark"]: row.pop("n") for row in rows}
    listed = grouped((row.pop("benchmark"), row) for row in rows)
    return {name: {"rows": own, "n": totals[name]} for name, own in listed.items()}
