"""What decisions hold back, and what is told when one no longer holds."""

import shlex
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from bq_assets.alerts.recommendation_words import breach_details, line_about
from bq_assets.alerts.records import (
    ENDING_KINDS,
    OPENING_KINDS,
    RECOMMENDATION_KINDS,
    Episode,
    Extra,
    Observation,
    Recommended,
    facts_of,
    subject,
)
from bq_assets.alerts.sentences import metric_name, where_it_stands
from bq_assets.features.alerting.tables import DECIDED, DecisionMemory
from bq_assets.features.decisions.reading import read_decisions
from bq_assets.features.decisions.tables import Decision
from bq_assets.intake.project import Config
from bq_assets.warehouse.database import Database

_HELD_KINDS = (*OPENING_KINDS, "worse", *RECOMMENDATION_KINDS)


@dataclass(frozen=True)
class Decided:
    """What the decisions mean for one run's news."""

    # The benchmarks whose decision holds.
    holding: set[str]
    # The episodes that opened under a decision, and of which nobody had heard before this run.
    unheard: Collection[str]
    # The decisions that have stopped holding, and what they had covered.
    lines: list[Extra]
    memory: DecisionMemory

    def lets_through(self, kind: str | None, benchmark: str | None, episode_id: str | None) -> bool:
        if kind in ENDING_KINDS:
            return episode_id not in self.unheard
        return not (kind in _HELD_KINDS and benchmark in self.holding)


def review_decisions(
    db: Database,
    config: Config,
    episodes: Sequence[Episode],
    observations: Sequence[Observation],
    recommended: Mapping[str, Recommended],
    *,
    opened: Collection[str],
    in_the_news: Collection[str],
) -> Decided:
    """Set today's decisions against those of the last run.

    `episodes` are as this run leaves them. `opened` has the ids of those that it opens, and `in_the_news` those
    of all the episodes and recommendations that have a notice in it already.
    """
    before, decisions = DECIDED.read(db), read_decisions(db).values()
    earlier = {config.benchmark(name).name: states for name, states in before.states.items()}
    holding = {each.benchmark for each in decisions if each.holds}
    ongoing = [each for each in episodes if each.state == "open"]
    weak = weak_benchmarks(ongoing, {name: each.recommendation for name, each in recommended.items()})
    domains = {row["benchmark"]: row["domain"] for row in db.rows("SELECT benchmark, domain FROM quality")}
    lines, states = [], {}
    for each in decisions:
        name = each.benchmark
        lapses = [state for state in earlier.get(name, []) if state != "holds"]
        states[name] = ["holds"] if each.holds else sorted({*lapses, each.state})
        if not (each.holds or each.state in lapses) and (each.state == "worse" or name in weak):
            details = breach_details(recommended.get(name), None, other_step=how_to_renew(each))
            lines.append(
                Extra(f"decision_{each.state}", f"{name}: {each.summary}", name, domains.get(name), details)
            )
    freed = {name for name, own in earlier.items() if own == ["holds"]} - holding
    observed = {subject(seen): seen for seen in observations}
    for episode in ongoing:
        name, is_unheard = episode.benchmark, episode.id in before.unheard
        if (name in freed or (is_unheard and name not in holding)) and episode.id not in in_the_news:
            lines.append(_open_line(episode, observed[subject(episode)], is_unheard))
    for name in sorted(freed & recommended.keys()):
        if (own := recommended[name]).causes and own.id not in in_the_news:
            what = f"no decision covers it now, and the recommendation is {own.recommendation}"
            lines.append(line_about(own, domains.get(name), own.recommendation, what))
    unheard = [e.id for e in ongoing if e.benchmark in holding and (e.id in opened or e.id in before.unheard)]
    return Decided(holding, before.unheard, lines, DecisionMemory(states=states, unheard=unheard))


def weak_benchmarks(ongoing: Sequence[Episode], advised: Mapping[str, str]) -> set[str]:
    """Those with something to decide on: an open alert, or a recommendation that counts against them."""
    doubted = {name for name, recommendation in advised.items() if recommendation not in ("keep", "unknown")}
    return {each.benchmark for each in ongoing} | doubted


def how_to_clear(decision: Decision) -> str:
    command = f"bq-assets decide {shlex.quote(decision.benchmark)} --clear"
    return f"Nothing is open on it now. To remove the decision, run `{command}`."


def how_to_renew(decision: Decision) -> str:
    # A new decision replaces the old one whole, so without the flags it would be anonymous and have no end.
    command = f"bq-assets decide {shlex.quote(decision.benchmark)} {decision.decision}"
    return f"To decide anew, run `{command} --by NAME --reason TEXT --until DATE`."


def _open_line(episode: Episode, seen: Observation, is_unheard: bool) -> Extra:
    text = (
        f"{episode.benchmark}: the alert on {metric_name(episode)} is open, and no decision covers it now. "
    )
    text += where_it_stands(seen.value, seen.threshold)
    details = breach_details(seen.recommended, seen.explained_metric, other_step=seen.advice or "")
    kind = "degraded" if is_unheard else "still_open"
    return Extra(kind, text, episode.benchmark, seen.domain, details, episode.id, facts_of(seen))
