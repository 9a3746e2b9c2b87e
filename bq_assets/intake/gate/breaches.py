"""What an expectation found in a drop that did not meet it."""

from dataclasses import dataclass

from bq_assets.readers.rows import Problem

GATE_SUITE = "bq_assets_gate"
# The rule, and the asset check, that stands for all the user's own suites.
OWN_RULE = "own_expectations_are_met"


@dataclass(frozen=True)
class Label:
    """Which expectation is meant. Its fields are stored in the warehouse under these names."""

    suite: str
    expectation: str
    column: str | None
    description: str
    severity: str = "critical"
    # For one of the user's own: its file, relative to the data directory, and its position there from 1.
    file: str | None = None
    number: int | None = None

    @property
    def rejects(self) -> bool:
        return self.severity == "critical"


@dataclass(frozen=True)
class Unmet:
    """An expectation that one drop did not meet. It counts rows, or else has a value for the whole drop."""

    label: Label
    unexpected_count: int | None = None
    observed_value: str | None = None


@dataclass(frozen=True, kw_only=True)
class Breach(Problem):
    """A problem that an expectation found, as opposed to a reader."""

    unmet: Unmet
