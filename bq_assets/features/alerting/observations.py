"""What each alert rule sees now: a value, its cause, and whether it can be trusted to resolve an episode."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime
from functools import partial
from typing import TypeVar

from bq_assets.alerts.corrections import Corrected, apply_corrections
from bq_assets.alerts.episodes import Change, advance
from bq_assets.alerts.records import Episode, Observation, Recommended, subject, subject_of
from bq_assets.engine.ledger import read_holdings, read_ledger
from bq_assets.features.alerting.cause_words import cause_of, step_beside
from bq_assets.features.alerting.decided import Decided, review_decisions
from bq_assets.features.alerting.lost_values import Losses, find_losses
from bq_assets.features.alerting.recommendations import Comparison, compare_recommendations, read_recommended
from bq_assets.features.alerting.rules import Signals, apply_rules
from bq_assets.features.alerting.tables import MEMORY, AlertMemory, read_episodes
from bq_assets.features.alerting.unsound_values import why_unsound
from bq_assets.features.alerting.upgrades import waiting_corrections
from bq_assets.features.history.blends import EDITS, Cause
from bq_assets.features.history.causes import crossing
from bq_assets.features.history.step import COHORT_SHIFTS
from bq_assets.features.history.storage import read_drift
from bq_assets.features.quality.reader import WarehouseReader
from bq_assets.intake.ledger.versions import DropVersion
from bq_assets.intake.project import Config
from bq_assets.metrics.status import is_below
from bq_assets.warehouse.database import Database

T = TypeVar("T")
# Where an edit added the rule, or made a null value known, there is no earlier value to measure the shift
# from. This one is so large that the whole breach is put down to the edit.
ALL_OF_IT = -1000.0


@dataclass(frozen=True)
class Pending:
    """All that the tables hold and the alerts do not reflect yet."""

    observations: list[Observation]
    # What new releases did to the episodes, and then what everything else did.
    corrected: list[Corrected]
    changes: list[Change]
    losses: Losses
    recommendations: Comparison
    decided: Decided

    @property
    def episodes(self) -> list[Episode]:
        """The episodes to store, each in its last state."""
        touched = [*(each.episode for each in self.corrected), *(each.episode for each in self.changes)]
        return list({episode.id: episode for episode in touched if episode}.values())


def pending_changes(db: Database, config: Config, signals: Signals, now: datetime) -> Pending:
    """How the episodes must change to fit the tables, and the observations behind that."""
    episodes, settings = under_current_names(read_episodes(db), config), config.settings.alerts
    memory, margin = read_memory(db, config), settings.resolve_margin
    recommended = read_recommended(db, config)
    observe = partial(_observe, db, config, signals, memory, recommended, now.date())
    observations, stored = observe(episodes), {episode.id for episode in episodes}
    compared = waiting_corrections(db, config, memory, episodes, observations)
    corrections = [each for each in compared if each.is_change or each.presence]
    corrected = apply_corrections(episodes, corrections, observations, memory.thresholds, now, margin)
    if moved := {each.episode.id: each.episode for each in corrected if each.episode}:
        episodes = list(({episode.id: episode for episode in episodes} | moved).values())
        observations = observe(episodes)
    changes = _with_withdrawals(db, config, advance(episodes, observations, now, margin, settings.worse_by))
    notified = {subject(change.episode) for change in changes if change.kind}
    losses = find_losses(db, memory, observations, compared, notified)
    quoted = {change.episode.benchmark for change in changes if change.kind not in (None, "closed")}
    quoted |= {each.episode.benchmark for each in corrected if each.episode and each.moves_its_alert}
    recommendations = compare_recommendations(db, config, memory, recommended, quoted, now)
    after = {each.id: each for each in [*episodes, *(change.episode for change in changes)]}
    in_the_news = {change.episode.id for change in changes if change.kind}
    in_the_news |= {each.episode.id for each in corrected if each.episode and each.moves_its_alert}
    in_the_news |= {each.recommended.id for each in recommendations.news}
    decided = review_decisions(
        db,
        config,
        [*after.values()],
        observations,
        recommended,
        opened=after.keys() - stored,
        in_the_news=in_the_news,
    )
    return Pending(observations, corrected, changes, losses, recommendations, decided)


def _with_withdrawals(db: Database, config: Config, changes: list[Change]) -> list[Change]:
    """Mark the episodes that close because their benchmark's results were withdrawn."""
    unobserved = {change.episode.benchmark for change in changes if change.observation is None}
    if not (gone := unobserved and unobserved - set(db.column("SELECT benchmark FROM quality"))):
        return changes
    ids = {drop.id for drop in _withdrawn_drops(db)}
    gone &= {config.benchmark(each.benchmark).name for each in read_holdings(db) if each.drop_id in ids}
    return [replace(change, by_withdrawal=change.episode.benchmark in gone) for change in changes]


def _withdrawn_drops(db: Database) -> list[DropVersion]:
    """The drops that are withdrawn, in whole or in part."""
    versions = read_ledger(db).versions.values()
    return [each for each in versions if each.status == "withdrawn" or each.withdrawn_parts]


def under_current_names(episodes: Sequence[Episode], config: Config) -> list[Episode]:
    """An open episode follows its benchmark to a new name, unless that name has one open already."""
    taken, renamed = {subject(episode) for episode in episodes if episode.state == "open"}, list(episodes)
    for index, episode in enumerate(episodes):
        moved = replace(episode, benchmark=config.benchmark(episode.benchmark).name)
        if episode.state == "open" and subject(moved) not in taken:
            taken.add(subject(moved))
            renamed[index] = moved
    return renamed


def read_memory(db: Database, config: Config) -> AlertMemory:
    """What the last run saw, under the names that the benchmarks have today."""

    def renamed(by_subject: dict[str, T]) -> dict[str, T]:
        # A subject is stored as the text that `subject` gives. Only its last part can hold a space.
        parts = ((key.split(" ", 2), value) for key, value in by_subject.items())
        return {
            subject_of(metric, cohort, config.benchmark(name).name): v for (metric, cohort, name), v in parts
        }

    memory = MEMORY.read(db)
    memory.thresholds, memory.notified = renamed(memory.thresholds), renamed(memory.notified)
    memory.breached_in, memory.last_known = renamed(memory.breached_in), renamed(memory.last_known)
    memory.lost = list(renamed(dict.fromkeys(memory.lost)))
    return memory


def _observe(
    db: Database,
    config: Config,
    signals: Signals,
    memory: AlertMemory,
    recommended: Mapping[str, Recommended],
    today: date,
    episodes: Sequence[Episode],
) -> list[Observation]:
    """The rules' observations. Each that breaches, or has an open episode, is given its cause and advice."""
    ongoing = {subject(episode): episode for episode in episodes if episode.state == "open"}
    reader = WarehouseReader(db)
    known = {key.split(" ", 2)[2] for key in memory.thresholds}
    observations = [
        replace(seen, recommended=recommended.get(seen.benchmark))
        for seen in apply_rules(db, config.settings, signals)
    ]
    at_stake = [o for o in observations if subject(o) in ongoing or is_below(o.value, o.threshold)]
    drift = read_drift(db, {each.benchmark for each in at_stake})
    cohort_shifts = COHORT_SHIFTS.read(db)
    withdrawn = {drop.path for drop in _withdrawn_drops(db)} if at_stake else set()
    explained = {}
    for seen in at_stake:
        about, parts = subject(seen), drift[seen.benchmark, seen.metric]
        # A correction has a notice of its own, and moves the announced value with it.
        corrected_in = max((part.event for part in parts if part.cause == Cause.CORRECTED), default=0)
        fresh = [part for part in parts if part.event > memory.event and part.cause != Cause.CORRECTED]
        edits = [part.change for part in fresh if part.cause in EDITS]
        if seen.cohort != "all":
            edits = [s.change for s in cohort_shifts if s[:3] == (seen.benchmark, seen.metric, seen.cohort)]
        shift = sum(change or 0 for change in edits)
        story, hold = fresh or (crossing(parts, seen.threshold) if seen.cohort == "all" else []), None
        if (episode := ongoing.get(about)) and seen.value is not None:
            # Earlier edits have moved the announced value with them, so they explain nothing now.
            told_in = max(memory.notified.get(about, memory.event), corrected_in)
            since_notice = [part for part in parts if part.event > told_in]
            story = [part for part in since_notice if part.cause not in EDITS] or fresh
            shift = seen.value - episode.value if None in edits else shift
            if not is_below(seen.value, seen.threshold) and seen.metric not in signals:
                goal = min(seen.value, seen.threshold + config.settings.alerts.resolve_margin)
                hold = why_unsound(reader, seen, goal, memory.breached_in.get(about, 0))
        elif seen.benchmark in known:
            # A threshold that rose is an edit too, and so is a new rule.
            before = memory.thresholds.get(about)
            shift += ALL_OF_IT if before is None or None in edits else before - seen.threshold
        cause = cause_of(seen, story, memory.last_known.get(about), today, is_ongoing=about in ongoing)
        advice = step_beside(seen, story, withdrawn)
        explained[about] = replace(seen, settings_shift=shift, hold=hold, cause=cause, advice=advice)
    return [explained.get(subject(seen), seen) for seen in observations]
