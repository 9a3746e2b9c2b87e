"""The tables of decisions and of owners."""

import datetime as dt
from collections.abc import Mapping, Sequence
from typing import Annotated, NamedTuple

from bq_assets.warehouse.table import BenchmarkName, Record, Table

DONE = {"accept": "accepted", "retire": "retired"}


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

    @property
    def label(self) -> str:
        """One word for a screen: accepted or retired while it holds, and else its state."""
        return DONE[self.decision] if self.holds else self.state


DECISIONS = Table("decisions", Decision)


class Decided(NamedTuple):
    """What decisions.csv comes to."""

    # By benchmark.
    decisions: Mapping[str, Decision] = {}
    # Why the file, or a row of it, does not count.
    warnings: Sequence[str] = ()

    @property
    def holding(self) -> dict[str, str]:
        """For each benchmark whose decision holds, "accepted" or "retired"."""
        return {name: each.label for name, each in self.decisions.items() if each.holds}


class DecisionWarning(Record):
    """Why decisions.csv, or a row of it, did not count in the last run."""

    text: str


DECISION_WARNINGS = Table("internal.decision_warnings", DecisionWarning)


class Owner(Record):
    """Who answers for a benchmark, as benchmarks.csv said at the last run."""

    benchmark: str
    owner: str


OWNERS = Table("internal.owners", Owner)
