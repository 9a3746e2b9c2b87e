"""The table of decisions."""

import datetime as dt
from typing import Annotated

from bq_assets.warehouse.table import BenchmarkName, Record, Table


class Decision(Record):
    """One row for each benchmark in decisions.csv: its latest decision, and whether that still holds."""

    benchmark: BenchmarkName
    decision: Annotated[str, "accept or retire."]
    by: Annotated[str | None, "Who decided."]
    reason: Annotated[str | None, "Why."]
    date: Annotated[dt.date | None, "When it was decided."]
    until: Annotated[dt.date | None, "The last day on which it holds. If null, it has no end."]
    state: Annotated[str, "holds; expired, once until has passed; or worse, if it covers less than is found."]
    summary: Annotated[str, "The decision and its state, in a sentence."]

    @property
    def holds(self) -> bool:
        return self.state == "holds"


DECISIONS = Table("decisions", Decision)


class Owner(Record):
    """Who answers for a benchmark, as benchmarks.csv said at the last run."""

    benchmark: str
    owner: str


OWNERS = Table("internal.owners", Owner)
