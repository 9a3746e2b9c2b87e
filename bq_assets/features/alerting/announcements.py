"""Sending the notices that wait. Both `run` and the sensors use this."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

from bq_assets.alerts.delivery import BUDGET, DeliveryReport, deliver, send_now
from bq_assets.alerts.destinations import destinations
from bq_assets.alerts.ids import stable_id
from bq_assets.alerts.message import failed_run_notice
from bq_assets.alerts.outbox import OUTBOX_FAULTS, State, open_outbox
from bq_assets.alerts.records import Episode, Notice, Recommended
from bq_assets.config.directory import SETTINGS_FILE, WAREHOUSE_DIR, locate
from bq_assets.config.links import run_link
from bq_assets.config.settings import AlertSettings
from bq_assets.config.settings_file import read_alert_settings
from bq_assets.errors import InputError, match_name
from bq_assets.faults import machine_fault
from bq_assets.features.alerting.last_runs import LAST_FAILURE, LAST_RUN_COPY, FailedRun
from bq_assets.features.alerting.notice_store import BOOKMARK, Bookmark, notices_after
from bq_assets.features.alerting.observations import pending_changes
from bq_assets.features.alerting.recommendations import read_recommended
from bq_assets.features.alerting.rules import Signals, check_rules
from bq_assets.features.alerting.tables import ALERTS, LAST_RUN
from bq_assets.features.decisions.tables import DECISIONS
from bq_assets.features.recommendation.tables import ALL_FINDINGS, RECOMMENDATIONS
from bq_assets.intake.project import Project
from bq_assets.keys import content_key
from bq_assets.warehouse.opening import has_warehouse, open_warehouse
from bq_assets.warehouse.table import Table

# What differs between two occurrences of one error: run ids, addresses, process ids and times.
_INCIDENTAL = re.compile(
    r"[0-9a-f]{8}[0-9a-f-]{24,28}|0x[0-9a-f]+|PID \d+|(\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d[.\d]*"
)


class Stored(NamedTuple):
    """The notices that the outbox may lack, and what the end of a silence may bring back."""

    notices: list[Notice]
    # Both leave out the benchmarks whose decision holds.
    episodes: list[Episode]
    recommended: list[Recommended]


def announce(
    project: Project, *, patient: bool = False, also: Sequence[Notice] = (), budget: float = BUDGET
) -> DeliveryReport:
    """Deliver each stored notice, and those in `also`, to the destinations that have not had it."""
    directory, days = project.warehouse_dir, project.settings.retention.days
    sync_last_run(directory)
    stored = _stored(directory, days)
    return _deliver(
        directory, stored, also, project.settings.alerts, patient=patient, budget=budget, retention_days=days
    )


def announce_failure(
    directory: Path | None,
    run_id: str,
    error: str,
    is_published: bool = False,
    *,
    patient: bool = False,
    budget: float = BUDGET,
) -> DeliveryReport:
    """Send a notice about a failed run. The same error is sent once, until a run succeeds.

    A run that fails after it has published counts as a success for that, so its error is sent once a month.
    """
    root, now = locate(directory), datetime.now(UTC)
    settings = read_alert_settings(root / SETTINGS_FILE)
    try:
        period = f"{now:%Y-%m}" if is_published else sync_last_run(root / WAREHOUSE_DIR)
        key = stable_id(_INCIDENTAL.sub("", error), period or "")
        with open_outbox(root / WAREHOUSE_DIR) as outbox, outbox.transaction():
            # A sensor may come upon this run much later, when another has succeeded.
            first_key: State[str] = State(f"failure {run_id}", str, "")
            if not outbox.read(first_key):
                outbox.write(LAST_FAILURE, FailedRun(now.timestamp(), error))
            key = outbox.read(first_key) or key
            outbox.write(first_key, key)
        notice = failed_run_notice(run_id, error, now, key=key, is_published=is_published)
        return announce_fault(
            root,
            replace(notice, facts={"run_url": run_link(settings, root / WAREHOUSE_DIR, run_id)}),
            patient=patient,
            budget=budget,
        )
    except OUTBOX_FAULTS:
        # A full disk stops the outbox too, and must be heard of all the same.
        notice = failed_run_notice(run_id, error, now)
        configured = destinations(settings)
        reasons = send_now([each for each in configured if each.share([notice])], notice, budget)
        failures = [f"{each.label}: {why}" for each, why in reasons.items() if why]
        return DeliveryReport([], len(reasons) - len(failures), failures)


def announce_false_start(root: Path, error: str) -> None:
    """Send a notice about a run that could not read its settings, once until a run succeeds.

    Before the first run there is no monitor to miss, and nothing is sent or stored.
    """
    directory, now = root / WAREHOUSE_DIR, datetime.now(UTC)
    # The caller is about to show the error, which no other fault may replace.
    with suppress(InputError, *OUTBOX_FAULTS):
        if has_warehouse(directory):
            key = stable_id(error, sync_last_run(directory) or "")
            with open_outbox(directory) as outbox:
                outbox.write(LAST_FAILURE, FailedRun(now.timestamp(), error))
            # Dagster never saw this run, so it has no id and no page.
            announce_fault(root, failed_run_notice(f"at {now:%Y-%m-%d %H:%M} UTC", error, now, key=key))


def announce_run(project: Project, run_id: str) -> DeliveryReport:
    """Deliver the notices of a published run. They are safe in the warehouse, whatever happens here."""
    try:
        return announce(project)
    except OUTBOX_FAULTS as error:
        why = f"Alerts are held back, as warehouse/outbox.sqlite cannot be used. {machine_fault(error) or error}"
        announce_failure(project.root, run_id, why)
        return DeliveryReport([], 0, [why.rstrip(".")])


def announce_fault(
    root: Path, fault: Notice, *, patient: bool = False, budget: float = BUDGET
) -> DeliveryReport:
    """Deliver a notice of a fault, even with broken settings or a damaged warehouse: either may be the fault."""
    stored = Stored([], [], [])
    with suppress(InputError):
        # The settings may be unreadable, so the shortest retention is assumed.
        stored = _stored(root / WAREHOUSE_DIR, retention_days=1)
    settings = read_alert_settings(root / SETTINGS_FILE)
    return _deliver(root / WAREHOUSE_DIR, stored, [fault], settings, patient=patient, budget=budget)


def sync_last_run(warehouse_dir: Path) -> str | None:
    """Copy the time of the last successful run to the outbox, which outlasts a damaged warehouse. Returns it."""
    with open_outbox(warehouse_dir) as outbox:
        with suppress(InputError), open_warehouse(warehouse_dir) as db:
            outbox.write(LAST_RUN_COPY, LAST_RUN.read(db))
        return outbox.read(LAST_RUN_COPY)


def unraised_changes(project: Project, signals: Signals, tables: Sequence[Table[Any]]) -> str | None:
    """A key for the changes in the tables that the alerts do not reflect yet, or None if there are none."""
    check_rules(project, signals)
    if not has_warehouse(project.warehouse_dir):
        return None
    with open_warehouse(project.warehouse_dir, tables) as db:
        pending = pending_changes(db, project.config, signals, datetime.now(UTC))
    news: list[object] = [(c.episode.id, c.kind, c.episode.value) for c in pending.changes if c.kind]
    news += [
        (each.recommended.id, [(cause.kind, cause.models) for cause in each.recommended.causes])
        for each in pending.recommendations.news
    ]
    news += [(line.kind, line.text) for line in pending.decided.lines]
    return content_key(news) if news else None


def known_benchmark(project: Project, typed: str) -> tuple[str, str | None]:
    """The name and domain of a benchmark that is declared or measured, given its name or an alias."""
    known = {entry.name: entry.domain for entry in project.config.catalog.benchmarks}
    if has_warehouse(project.warehouse_dir):
        with open_warehouse(project.warehouse_dir) as db:
            known |= {row["benchmark"]: row["domain"] for row in db.rows("SELECT * FROM quality")}
    name = match_name("benchmark", typed if typed in known else project.config.benchmark(typed).name, known)
    return name, project.config.benchmark(name).domain or known[name]


def _stored(warehouse_dir: Path, retention_days: int) -> Stored:
    """What `deliver` needs of the warehouse. All is empty if there is none yet."""
    if not has_warehouse(warehouse_dir):
        return Stored([], [], [])
    with open_outbox(warehouse_dir) as outbox:
        bookmark = outbox.read(BOOKMARK)
    with open_warehouse(warehouse_dir, [RECOMMENDATIONS, ALL_FINDINGS, DECISIONS]) as db:
        decided = {each.benchmark for each in db.read(DECISIONS) if each.holds}
        ongoing = db.read(ALERTS, "WHERE state = 'open' ORDER BY opened_at, id")
        return Stored(
            notices_after(db, bookmark, datetime.now(UTC) - timedelta(days=retention_days)),
            [each for each in ongoing if each.benchmark not in decided],
            [each for name, each in read_recommended(db).items() if name not in decided],
        )


def _deliver(
    warehouse_dir: Path,
    stored: Stored,
    also: Sequence[Notice],
    settings: AlertSettings,
    *,
    patient: bool = False,
    budget: float = BUDGET,
    retention_days: int | None = None,
) -> DeliveryReport:
    report = deliver(
        warehouse_dir,
        [*stored.notices, *also],
        settings,
        patient=patient,
        budget=budget,
        episodes=stored.episodes,
        recommended=stored.recommended,
        retention_days=retention_days,
    )
    if stored.notices:
        last = stored.notices[-1]
        with open_outbox(warehouse_dir) as outbox:
            outbox.write(BOOKMARK, Bookmark(last.digest_id, last.created_at.timestamp()))
    return report
