"""What the warehouse folder holds, by part."""

import sqlite3
from collections import defaultdict
from contextlib import closing


def measure(team):
    """Megabytes, files and rows, by part."""
    figures, folder = defaultdict(int), team.root / "warehouse"
    for path in (path for path in folder.rglob("*") if path.is_file()):
        part = _part(path.relative_to(folder))
        for name in ("in all", part):
            figures[f"MB {name}"] += path.stat().st_size / 1e6
            figures[f"files {name}"] += 1
    figures["MB of drops, not counted"] = sum(p.stat().st_size for p in (team.root / "drops").iterdir()) / 1e6
    (blocks,) = team.query("FROM pragma_database_size() WHERE database_name = current_database()")
    figures["MB warehouse.duckdb, free blocks"] = blocks["free_blocks"] * blocks["block_size"] / 1e6
    for row in team.query("SELECT schema_name || '.' || table_name AS name FROM duckdb_tables()"):
        (size,) = team.query(f"SELECT count(*) AS n, sum(strlen(t::VARCHAR)) AS bytes FROM {row['name']} t")
        figures[f"rows {row['name']}"] = size["n"]
        figures[f"MB as text {row['name']}"] = int(size["bytes"] or 0) / 1e6
    for path in [folder / "outbox.sqlite", *folder.glob("dagster/**/*.db")]:
        if _part(path.relative_to(folder)) != "dagster, a database for each run":
            with closing(sqlite3.connect(path)) as db:
                for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
                    figures[f"rows {path.name} {name}"] = db.execute(
                        f"SELECT count(*) FROM {name}"
                    ).fetchone()[0]
    return figures


def _part(path):
    if path.parts[0] != "dagster":
        is_named = path.name in ("warehouse.duckdb", "outbox.sqlite", "alerts.log", "report.html")
        return path.name if is_named else "other"
    if path.name.startswith(("index.db", "runs.db", "schedules.db")):
        return f"dagster, {path.name.partition('-')[0]}"
    return "dagster, a database for each run" if "runs" in path.parts else "dagster, logs and other"


def report_disk(columns):
    print(f"{'day':56}" + "".join(f"{day:9}" for day in columns))
    for name in sorted(columns[max(columns)]):
        values = [column.get(name, 0) for column in columns.values()]
        # Of the many tables, only those that are large or changing are of interest.
        if max(values) >= 0.02 and not (name.startswith("rows") and len(set(values)) == 1 < len(values)):
            print(f"{name:56}" + "".join(f"{v:9.2f}" if isinstance(v, float) else f"{v:9}" for v in values))
