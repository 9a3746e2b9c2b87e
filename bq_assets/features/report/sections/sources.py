"""Where the numbers come from: the files, and what was assumed in reading them."""

from collections import Counter
from collections.abc import Mapping, Sequence

from bq_assets.assumptions import Assumption
from bq_assets.grouping import grouped
from bq_assets.warehouse.database import Database, Row

MOST_DROPS, MOST_ASSUMPTIONS, PATHS_NAMED = 2000, 2000, 3


def latest_drops(db: Database) -> Row:
    """The newest version of each file, with the rejected ones first, and the number of files in each state."""
    # A rejected file that has since been deleted needs no attention, and is left out.
    drops = db.rows(
        """SELECT path, status, n_rows, seen_at::DATE AS seen_at, reason
        FROM (FROM internal.drop_versions QUALIFY id = max(id) OVER (PARTITION BY path))
        WHERE is_present OR status != 'rejected' ORDER BY status != 'rejected', id DESC"""
    )
    return {"drops": drops[:MOST_DROPS], "drop_counts": Counter(drop["status"] for drop in drops)}


def assumptions(db: Database, feeding: Mapping[str, Sequence[str]]) -> Row:
    """Each distinct assumption once, with the benchmarks whose numbers it decides. The rarest come first.

    `feeding` gives the files that each benchmark's results come from.
    """
    rows = db.rows(
        """SELECT about, assumed, why, override,
            coalesce(list(DISTINCT benchmark) FILTER (benchmark IS NOT NULL), []) AS benchmarks,
            coalesce(list(DISTINCT path) FILTER (path IS NOT NULL), []) AS paths,
            coalesce(list(DISTINCT path) FILTER (benchmark IS NULL), []) AS whole_files
        FROM assumptions GROUP BY about, assumed, why, override
        ORDER BY count(*) OVER (PARTITION BY about), about, min(benchmark), assumed, why, override"""
    )
    fed = grouped((path, name) for name, paths in feeding.items() for path in paths)
    shown = [
        {
            "about": row["about"],
            "text": Assumption(row["about"], row["assumed"], row["why"], row["override"]).describe(),
            "benchmarks": sorted({*row["benchmarks"]}.union(*(fed[path] for path in row["whole_files"]))),
            "paths": sorted(row["paths"])[:PATHS_NAMED],
            "n_paths": len(row["paths"]),
        }
        for row in rows[:MOST_ASSUMPTIONS]
    ]
    return {"rows": shown, "n": len(rows)}
