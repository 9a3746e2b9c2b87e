"""Whether the monitor itself is well. Nothing here loads Dagster, starts a run or sends a message."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple, TypeVar

from bq_assets.alerts.delivery import backlog
from bq_assets.alerts.outbox import OUTBOX_FAULTS, OUTBOX_FILE, State, open_outbox
from bq_assets.errors import InputError
from bq_assets.features.alerting.last_runs import LAST_FAILURE, LAST_RUN_COPY
from bq_assets.features.alerting.tables import NOTICES
from bq_assets.features.health.attempts import HEARTBEAT, PUBLISHING, Attempt
from bq_assets.features.health.good_runs import LAST_GOOD_RUN
from bq_assets.features.ingest.folder_state import unseen_files
from bq_assets.intake.project import Project
from bq_assets.warehouse.opening import has_warehouse, open_warehouse
from bq_assets.wording import count, listing

T = TypeVar("T")
Status = Literal["ok", "failing", "unknown"]
# Two machines that share a data directory may disagree about the time by this many seconds.
_CLOCK_SLACK = 300
_RUN = "Start `bq-assets run`."


class Verdict(NamedTuple):
    status: Status
    detail: str
    # When the thing last happened, in seconds since the epoch.
    at: float | None = None
    # How many are waiting. None if that is unknown, or if the check counts nothing.
    n_waiting: int | None = None


@dataclass(frozen=True)
class Check:
    """One row of `health`."""

    check: str
    status: Status
    at: datetime | None
    n_waiting: int | None
    detail: str


def is_healthy(checks: Sequence[Check]) -> bool:
    """What is unknown is not healthy."""
    return all(each.status == "ok" for each in checks)


def check_health(root: Path) -> list[Check]:
    """Every check of a data directory. A fault in the directory is an answer, and is not raised."""
    try:
        project = Project.open(root)
    except InputError as fault:
        unknown = [Check(name, "unknown", None, None, "It needs the settings.") for name in _CHECKS]
        return [Check("settings", "failing", None, None, str(fault)), *unknown]
    checks = dict(_CHECKS)
    if project.settings.alerts.heartbeat_url:
        checks["heartbeat"] = partial(_last_attempt, HEARTBEAT, "The heartbeat was sent.")
    if project.settings.report.publish_to:
        checks["publishing"] = partial(_last_attempt, PUBLISHING, "The report was published.")
    # Runs go on without decisions.csv, so the other checks still have answers.
    fault_in_decisions = project.decisions.fault
    return [
        Check(
            "settings",
            "failing" if fault_in_decisions else "ok",
            None,
            None,
            fault_in_decisions or "They can be read.",
        ),
        *(_answer(name, check, project) for name, check in checks.items()),
    ]


def _answer(name: str, check: Callable[[Project], Verdict], project: Project) -> Check:
    try:
        found = check(project)
    except InputError as fault:
        found = Verdict("unknown", str(fault))
    except OUTBOX_FAULTS as error:
        found = Verdict(
            "unknown", f"{project.warehouse_dir} cannot be read ({error}). Check its permissions."
        )
    at = None if found.at is None else datetime.fromtimestamp(found.at, UTC)
    return Check(name, found.status, at, found.n_waiting, found.detail)


def _last_good_run(project: Project) -> Verdict:
    run, schedule, now = _stored(project, LAST_GOOD_RUN), project.settings.schedule, time.time()
    if run is None:
        return Verdict("unknown", f"No good run is on record. {_RUN}")
    if run.at > now + _CLOCK_SLACK:
        return Verdict("unknown", "It lies in the future. Check the clock, then start a run.", run.at)
    if (run.cron, run.timezone) != (schedule.cron, schedule.timezone):
        return Verdict("unknown", f"The schedule has changed since. {_RUN}", run.at)
    if run.overdue_at is None:
        return Verdict("failing", f"schedule.cron: {run.cron!r} is no cron expression. Correct it.", run.at)
    if now >= run.overdue_at:
        missed = f"Two scheduled runs ('{run.cron}') were missed since. Check that `up` or cron is running."
        return Verdict("failing", missed, run.at)
    overdue = datetime.fromtimestamp(run.overdue_at, UTC)
    return Verdict("ok", f"The next is overdue at {overdue:%Y-%m-%d %H:%M} UTC.", run.at)


def _last_failure(project: Project) -> Verdict:
    failure, good = _stored(project, LAST_FAILURE), _stored(project, LAST_GOOD_RUN)
    if failure is None:
        return Verdict("ok", "None is on record.") if good else Verdict("unknown", "No run is on record.")
    if good and good.at > failure.at:
        return Verdict("ok", f"A good run has followed it. {failure.error}", failure.at)
    return Verdict("failing", failure.error, failure.at)


def _waiting_drops(project: Project) -> Verdict:
    files = project.find_drops()
    with open_warehouse(project.warehouse_dir) as db:
        waiting = unseen_files(db, files)
    if waiting is None:
        return Verdict("unknown", f"An earlier release made the last run, and kept no list of files. {_RUN}")
    if not waiting:
        return Verdict("ok", "A run has seen every file.", n_waiting=0)
    names = listing(file.path for file in waiting)
    # Under cron, it is normal for a drop to wait for the night.
    if _last_good_run(project).status == "ok":
        return Verdict("ok", f"The next run reads {names}.", n_waiting=len(waiting))
    return Verdict("failing", f"No run has read {names}. {_RUN}", n_waiting=len(waiting))


def _undelivered_messages(project: Project) -> Verdict:
    if not (project.warehouse_dir / OUTBOX_FILE).exists():
        return Verdict("unknown", f"There is no outbox. {_RUN}")
    owed = backlog(project.warehouse_dir, project.settings.alerts)
    sentences = [f"{each.sentence.rstrip('.')}." for each in owed]
    if n_stranded := _n_stranded(project):
        sentences.append(f"The outbox has yet to be given {count(n_stranded, 'message')}. {_RUN}")
    if not sentences:
        return Verdict("ok", "None is waiting.", n_waiting=0)
    oldest = min((each.oldest_at.timestamp() for each in owed), default=None)
    return Verdict("failing", " ".join(sentences), oldest, n_stranded + sum(each.messages for each in owed))


def _n_stranded(project: Project) -> int:
    """The messages that runs have stored since a sender last looked, as when one is killed before it sends."""
    if not has_warehouse(project.warehouse_dir):
        return 0
    looked_at = datetime.fromisoformat(_stored(project, LAST_RUN_COPY) or "1970-01-01T00:00Z")
    with open_warehouse(project.warehouse_dir) as db:
        return len({notice.digest_id for notice in db.read(NOTICES, "WHERE created_at > ?", looked_at)})


def _last_attempt(state: State[Attempt | None], success: str, project: Project) -> Verdict:
    if (last := _stored(project, state)) is None:
        return Verdict("unknown", f"No run has tried it yet. {_RUN}")
    return Verdict("failing" if last.warning else "ok", last.warning or success, last.at)


def _stored(project: Project, state: State[T]) -> T:
    """A value in the outbox. Asking makes no outbox, which would belong to whichever user asked."""
    if not (project.warehouse_dir / OUTBOX_FILE).exists():
        return state.default
    with open_outbox(project.warehouse_dir) as outbox:
        return outbox.read(state)


_CHECKS: dict[str, Callable[[Project], Verdict]] = {
    "last_good_run": _last_good_run,
    "last_failure": _last_failure,
    "waiting_drops": _waiting_drops,
    "undelivered_messages": _undelivered_messages,
}
