"""What every reader gives: rows in one Arrow schema, or the problems that stop it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import pyarrow as pa

TEXT = pa.dictionary(pa.int32(), pa.string())
INSTANT = pa.timestamp("us", tz="UTC")

# Every reading has these columns. A leaderboard's rows have no item. A null score is a missing result.
REQUIRED_COLUMNS = {"model": TEXT, "benchmark": TEXT, "item": TEXT, "score": pa.float64()}
# A reading has these only where its file does. Absent is the same as all null.
OPTIONAL_COLUMNS = {
    "evaluated_at": INSTANT,
    "repeat": TEXT,
    "setup": TEXT,
    "subject": TEXT,
    "question": TEXT,
    "answer": TEXT,
    "target": TEXT,
    # The score was written with a % sign; it is kept as written, so 85.2% is 85.2.
    "percent": pa.bool_(),
    # The run's log says that it covered only part of the benchmark.
    "limited": pa.bool_(),
}


@dataclass(frozen=True)
class Problem:
    """One reason to reject a drop."""

    rule: str
    what: str
    cure: str
    # Such as "line 7", or "row 7" in a format that has no lines.
    place: str | None = None
    column: str | None = None

    def describe(self, path: str) -> str:
        column = None if self.column is None else f"column {self.column!r}"
        return f"{', '.join(filter(None, [path, self.place, column]))}: {self.what}. {self.cure}"


@dataclass(frozen=True, eq=False)
class Reading:
    """One file, parsed but not yet checked."""

    # Beside the columns above, rows may carry private ones that only the gate looks at.
    rows: pa.Table | None = None
    # Faults that stopped the parse.
    problems: tuple[Problem, ...] = ()
    # Why the file is not a drop at all.
    ignored: str | None = None
    notes: tuple[str, ...] = ()
    # The file's own header for each of our columns, for messages.
    headers: Mapping[str, str] = field(default_factory=dict)
    place_unit: str = "line"
