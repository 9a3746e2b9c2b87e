"""The steps that keep a snapshot for each day, and the causes of each change."""

from dataclasses import replace
from functools import partial
from typing import Annotated, NamedTuple

from bq_assets.config.settings import Settings
from bq_assets.engine import BENCHMARKS, Figures, Session, settings_sections
from bq_assets.engine.cache import changes
from bq_assets.engine.inputs import input_in
from bq_assets.engine.matrices import read_matrix
from bq_assets.engine.snapshots import CURRENT, OBSERVED, Snapshot, read_snapshots
from bq_assets.engine.views import AsOfView, Memo
from bq_assets.features.history.corrections import record_corrections
from bq_assets.features.history.differences import Difference, values_in
from bq_assets.features.history.past_days import replay_history
from bq_assets.features.history.storage import add_observed_drift, save_day
from bq_assets.features.ingest.inputs import Matrix, Members, Released
from bq_assets.features.quality.cohorts import COHORTS
from bq_assets.features.quality.inputs import DomainScores, read_samples
from bq_assets.features.quality.tables import COHORT_QUALITY, QUALITY
from bq_assets.warehouse.state import State
from bq_assets.wording import count


class News(NamedTuple):
    """Something about a benchmark that is no episode, and that gets a notice all the same."""

    benchmark: str
    text: str
    # The kind of notice that it becomes.
    kind: str


class CohortShift(NamedTuple):
    """How far edits alone moved a cohort's metric, so that an alert rule does not call that degrading."""

    benchmark: str
    metric: str
    cohort: str
    # None if the edit made a null metric known.
    change: float | None


# The snapshot up to which changes have been explained.
EXPLAINED: State[Snapshot | None] = State("snapshot:drifted", Snapshot | None)
# The next run of `alerts` takes both.
WAITING_NEWS: State[list[News]] = State("untold", list[News], "[]")
COHORT_SHIFTS: State[list[CohortShift]] = State("cohort_shifts", list[CohortShift], "[]")
# All that the metrics of a benchmark and of its cohorts are computed from.
_SETTINGS = Annotated[Settings, settings_sections("metrics", "cohorts")]
_METRIC_INPUTS = [input_in(hint) for hint in (Matrix, DomainScores, Members, Released, _SETTINGS)]


def take_snapshot(session: Session) -> Figures:
    """Store today's quality. A later run on the same day replaces it."""
    db, today = session.db, CURRENT.read(session.db)
    assert today
    snapshots, last, day = read_snapshots(db), OBSERVED.read(db), today.as_of
    record_corrections(session, day)
    if session.config.settings.history.replay_first_run and not snapshots:
        replay_history(session, "evaluated")
    observed = {each.as_of for each in snapshots.values() if each.basis == "observed"}
    if last and day < last.as_of:
        session.warnings.append(f"The clock says {day}, but the last run was on {last.as_of}. Check it.")
    if last and day in snapshots and day != last.as_of and day < max(observed, default=day):
        # A clock that jumped back must not rewrite a day that is over.
        session.warnings.append(f"The history of {day} is kept as it was, and this run is not added to it.")
        today = replace(today, as_of=last.as_of)
    else:
        save_day(db, today, db.read(QUALITY), db.read(COHORT_QUALITY))
    OBSERVED.write(db, today)
    return {"days": len(read_snapshots(db))}


def find_drift(session: Session) -> Figures:
    """Explain each change of a metric since this step last ran, and note any change of an item set.

    The earlier view holds a new release's corrections already, so they are no part of what is found here.
    """
    db = session.db
    last, now, parts = EXPLAINED.read(db), OBSERVED.read(db), []
    assert now
    with changes(session, "drift", _METRIC_INPUTS, session.inputs.value(BENCHMARKS)) as (changed, _):
        if last and changed:
            memo, samples = Memo(), read_samples(db)
            before, after = AsOfView.of(db, last, memo), AsOfView.of(db, now, memo)
            for row in db.read(QUALITY):
                after.remember(samples[row.benchmark], row.values, partial(read_matrix, db, row.benchmark))
            difference = Difference(before, after)
            shifts = COHORT_SHIFTS.read(db)
            for name in changed:
                parts += difference.parts(name, last.as_of, now.as_of)
                shifts += _cohort_shifts(difference, name) if last.config_key != now.config_key else []
                _note_item_set_change(session, difference, name)
            add_observed_drift(db, parts, session.now)
            COHORT_SHIFTS.write(db, shifts)
    EXPLAINED.write(db, now)
    return {"new parts": len(parts)}


def _cohort_shifts(difference: Difference, name: str) -> list[CohortShift]:
    """How far the user's edits alone moved each metric of the benchmark's cohorts."""
    shifts = []
    for cohort in COHORTS:
        old, new = values_in(difference.before, name, cohort), values_in(difference.edited, name, cohort)
        shifts += [
            CohortShift(name, metric, cohort, None if was is None else value - was)
            for metric, was in old.items()
            if (value := new[metric]) is not None and value != was
        ]
    return shifts


def _note_item_set_change(session: Session, difference: Difference, name: str) -> None:
    """Give a warning and queue a notice if the benchmark's item set has changed."""
    if difference.before.cache_key(name) == difference.after.cache_key(name):
        return
    before, after = (
        {item.item for item in matrix.items if item.in_item_set} if (matrix := view.matrix(name)) else set()
        for view in (difference.before, difference.after)
    )
    # It is no news that the user took items out, or put them back.
    for config in (difference.before.store.config, session.config):
        entry = config.benchmark(name)
        dropped = (item for item, key in config.corrections(entry).items() if key is None)
        taken_out = {*config.excluded(entry), *dropped}
        before, after = before - taken_out, after - taken_out
    if before and after != before:
        why = " after a withdrawal" if before - after and difference.withdrawals(name) else ""
        text = (
            f"the item set went from {count(len(before), 'item')} to {len(after):,}{why} "
            f"({len(after - before):,} added, {len(before - after):,} removed), so its numbers may jump."
        )
        session.warnings.append(f"{name}: {text}")
        WAITING_NEWS.write(session.db, [*WAITING_NEWS.read(session.db), News(name, text, "item_set")])
