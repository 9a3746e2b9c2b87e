"""The tables of episodes and of notices, and what alerting remembers between runs."""

from dataclasses import dataclass
from datetime import date, datetime
from typing import Annotated

from pydantic import BaseModel, Field

from bq_assets.alerts.records import Episode
from bq_assets.warehouse.database import Database
from bq_assets.warehouse.state import State
from bq_assets.warehouse.table import Record, Table

ALERTS = Table(
    "alerts", Episode, description="One row for each episode in which a metric is below its threshold."
)


class StoredNotice(Record):
    """A `Notice`, with its facts as JSON."""

    id: str
    digest_id: str
    created_at: datetime
    kind: str
    text: str
    benchmark: str | None
    domain: str | None
    owner: str | None
    facts: str


# Notices are stored in the run's own transaction, so a crash can delay an alert but not lose it.
NOTICES = Table("internal.notices", StoredNotice)


class AlertMemory(BaseModel):
    """What the last run saw. Each mapping is by subject: a metric, a cohort and a benchmark."""

    # The last event in `drift`.
    event: int = 0
    thresholds: dict[str, float] = {}
    # The last event in `drift` at the time when the subject was last notified.
    notified: Annotated[dict[str, int], Field(alias="told")] = {}
    # The last revision of the ledger in which the subject was below its threshold.
    breached_in: dict[str, int] = {}
    # The last value that was not null, and the subjects that a notice has said are null now.
    last_known: dict[str, float] = {}
    lost: list[str] = []


@dataclass(frozen=True)
class ToldCause:
    """One kind of finding, about one model, for which a `fix` or `retire` has been told."""

    recommendation: str
    kind: str
    # Empty if the finding names no model.
    model: str
    # When a run first missed it. None while it stands.
    gone_at: datetime | None = None
    # When it came back too soon to be told again. None once that return has been told.
    returned_at: datetime | None = None

    @property
    def is_known_to_stand(self) -> bool:
        return self.gone_at is None and self.returned_at is None


@dataclass(frozen=True)
class Told:
    """What has been told of one benchmark's recommendation. The id follows the benchmark to a new name."""

    id: str
    causes: list[ToldCause]


class DecisionMemory(BaseModel):
    """What the last run saw of the decisions."""

    # By benchmark: "holds", or the other states that its decision has had since it last held.
    states: dict[str, list[str]] = {}
    # The open episodes that a decision has kept everyone from hearing of.
    unheard: list[str] = []


class Advice(BaseModel):
    """Each benchmark's recommendation, and the summary of its decision, at one time."""

    recommendations: dict[str, str]
    decisions: dict[str, str]


class WeeklyDigest(BaseModel):
    """Where the last weekly digest left off."""

    # No digest is owed for this day or an earlier one.
    covered: date
    # Both are None before the first digest.
    made_at: datetime | None = None
    advice: Advice | None = None


DECIDED: State[DecisionMemory] = State("told_decisions", DecisionMemory, "{}")
WEEKLY: State[WeeklyDigest | None] = State("weekly_digest", WeeklyDigest | None)
# By benchmark. It is None until a release that gives recommendations has raised alerts.
TOLD: State[dict[str, Told] | None] = State("told_recommendations", dict[str, Told] | None)
MEMORY: State[AlertMemory] = State("alerting", AlertMemory, "{}")
# When a run last raised alerts, as ISO 8601. It is kept as text, since messages take their ids from it.
LAST_RUN: State[str | None] = State("last_run", str | None)
HAS_BASELINE: State[bool] = State("has_baseline", bool, "false")
# The rejected drops, the stopped selections and the masked breaches that a notice has told of.
NOTIFIED_REJECTIONS: State[list[int]] = State("told_rejections", list[int], "[]")
NOTIFIED_SELECTIONS: State[list[str | None]] = State("told_selections", list[str | None], "[]")
NOTIFIED_MASKED: State[list[str]] = State("told_masked", list[str], "[]")
# Why decisions.csv could not be read, for as long as that lasts.
NOTIFIED_DECISIONS_FAULT: State[str | None] = State("told_decisions_fault", str | None)


def read_episodes(db: Database) -> list[Episode]:
    return db.read(ALERTS, "ORDER BY opened_at, id")
