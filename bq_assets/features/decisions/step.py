"""The steps that store each decision with its state, and each benchmark's owner."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from datetime import date, timedelta

from bq_assets.alerts.records import Observation
from bq_assets.config.settings import Settings
from bq_assets.engine import Figures, Session
from bq_assets.engine.releases import REREADINGS
from bq_assets.engine.snapshots import CURRENT, Snapshot, read_snapshots
from bq_assets.engine.views import AsOfView, Memo
from bq_assets.features.decisions.covered import name_in, standing_in
from bq_assets.features.decisions.states import can_worsen, decision_of, in_force
from bq_assets.features.decisions.tables import DECISIONS, OWNERS, Owner
from bq_assets.features.decisions.worsening import Level, Standing, causes_among, usual_levels, worsenings
from bq_assets.features.quality.reader import WarehouseReader
from bq_assets.features.recommendation.reading import read_advice
from bq_assets.grouping import grouped
from bq_assets.intake.catalog.decisions_file import DecisionRow
from bq_assets.intake.results.fact_store import end_of
from bq_assets.keys import code_version, content_key
from bq_assets.warehouse.database import Database
from bq_assets.warehouse.state import State

# What each alert rule sees now.
ApplyRules = Callable[[Database, Settings], list[Observation]]
# A decision returns from `worse` to `holds` at most once in this long.
SETTLING = timedelta(days=7)


@dataclass(frozen=True)
class Cover:
    """What an acceptance covers, and how the benchmark has fared since."""

    # Stands for the row. Any edit of the row is a new decision.
    row_key: str
    # The drops and settings that were known. With these, a new release can work the standing out again.
    snapshot: Snapshot
    standing: Standing
    # Stands for the release, and the readings of files, that gave the standing.
    reading_key: str
    # As `worsenings` last gave it.
    worse: dict[str, str] = field(default_factory=dict)
    recovered_on: date | None = None


COVERS: State[dict[str, Cover]] = State("decision_covers", dict[str, Cover], "{}")


def record_decisions(apply_rules: ApplyRules, session: Session) -> Figures:
    """Store the decision in force for each benchmark, with its state."""
    db, config, today = session.db, session.config, session.now.date()
    reader = WarehouseReader(db)
    rows, warnings = in_force(session.project.decisions, reader.quality, config)
    session.warnings += warnings
    stored = COVERS.read(db)
    earlier = {config.benchmark(name).name: cover for name, cover in stored.items()} | stored
    # A benchmark whose results are withdrawn for a while comes back to the same cover.
    keys = {_key_of(row) for row in session.project.decisions}
    covers = {n: each for n, each in earlier.items() if n not in reader.quality and each.row_key in keys}
    covers = {n: each for n, each in covers.items() if config.benchmark(n).name == n}
    if accepted := {name: row for name, row in rows.items() if can_worsen(row, today)}:
        advice, memo = read_advice(db), Memo()
        ruled = grouped((seen.benchmark, seen) for seen in apply_rules(db, config.settings))
        for name, row in accepted.items():
            levels = _levels(usual_levels(reader.quality[name]), ruled[name])
            now = Standing(levels, causes_among(advice[name].findings) if name in advice else [])
            cover = _cover(session, name, row, earlier.get(name), now, memo)
            worse = worsenings(
                cover.standing, now, config.settings.alerts, reader.roster.canonical, cover.worse
            )
            covers[name] = _settled(cover, worse, today)
    COVERS.write(db, covers)
    decisions = [
        decision_of(name, row, today, covers[name].worse.values() if name in covers else ())
        for name, row in rows.items()
    ]
    db.execute(f"DELETE FROM {DECISIONS.name}")
    db.insert(DECISIONS, decisions)
    return {state: sum(each.state == state for each in decisions) for state in ("holds", "worse", "expired")}


def record_owners(session: Session) -> Figures:
    """Store the owners, which the stored config leaves out."""
    db = session.db
    owners = {
        name: session.config.benchmark(name).owner for name in db.column("SELECT benchmark FROM quality")
    }
    db.execute(f"DELETE FROM {OWNERS.name}")
    db.insert(OWNERS, [Owner(benchmark=name, owner=owner) for name, owner in owners.items() if owner])
    return {}


def forget_cover(db: Database, row: DecisionRow) -> None:
    """Make the next judgement of this row start afresh, even if the same row was decided before."""
    COVERS.write(db, {name: each for name, each in COVERS.read(db).items() if each.row_key != _key_of(row)})


def _key_of(row: DecisionRow) -> str:
    return content_key(row.decision, row.by, row.reason, row.date, row.until)


def _levels(usual: list[Level], ruled: list[Observation]) -> list[Level]:
    """DS and CAD under their usual thresholds, and whatever else an alert rule watches."""
    watched = (Level(seen.metric, seen.cohort, seen.value, seen.threshold) for seen in ruled)
    return [*usual, *(replace(level, is_usual=False) for level in watched if level not in usual)]


def _cover(
    session: Session, name: str, row: DecisionRow, old: Cover | None, now: Standing, memo: Memo
) -> Cover:
    """The stored cover. It is worked out for a new decision, a new alert rule and a new release."""
    db = session.db
    reading_key = content_key(code_version(), REREADINGS.read(db).revisions)
    old = old if old and old.row_key == _key_of(row) else None
    known = {level.subject: level for level in old.standing.levels} if old else {}
    watched = [known.get(level.subject, level) for level in now.levels]
    if old and old.reading_key == reading_key and all(level.subject in known for level in watched):
        return old
    for snapshot in _snapshots(session, row, old):
        view = AsOfView.of(db, snapshot, memo)
        if former := name_in(view, name, session.config):
            standing = standing_in(view, former, watched)
            break
    else:
        standing = now
    cover = Cover(_key_of(row), snapshot, standing, reading_key)
    return replace(cover, worse=old.worse, recovered_on=old.recovered_on) if old else cover


def _snapshots(session: Session, row: DecisionRow, old: Cover | None) -> Iterator[Snapshot]:
    """Where to look for what the decision covers, until one has results of its benchmark."""
    current = CURRENT.read(session.db)
    assert current
    if old:
        yield old.snapshot
    elif row.date and row.date < session.now.date():
        snapshots = read_snapshots(session.db).values()
        yield from [each for each in snapshots if each.basis == "observed" and each.as_of <= row.date][-1:]
        yield replace(current, as_of=row.date, basis="evaluated", cutoff=end_of(row.date))
    yield current


def _settled(cover: Cover, worse: dict[str, str], today: date) -> Cover:
    """The cover with today's worsenings, unless it would hold again too soon after the last time."""
    if worse or not cover.worse:
        return replace(cover, worse=worse)
    if cover.recovered_on and timedelta() <= today - cover.recovered_on < SETTLING:
        wait = (
            f"it went back and forth, and holds again from {cover.recovered_on + SETTLING} if it stays well"
        )
        return replace(cover, worse=dict.fromkeys(cover.worse, wait))
    return replace(cover, worse={}, recovered_on=today)
