"""One benchmark's recommendation, all that was found about it, and what moved its numbers."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from functools import cached_property

from bq_assets.engine import Feature, Line
from bq_assets.engine.views import AsOfView
from bq_assets.errors import InputError
from bq_assets.features.decisions.reading import read_owners
from bq_assets.features.decisions.tables import Decision
from bq_assets.features.explanation.rows import LEAST_CHANGE, Movement, is_visible
from bq_assets.features.explanation.summary import other_notes, why_null, with_step
from bq_assets.features.history.causes import crossing, leading, main_change, movement, total_change
from bq_assets.features.history.corrections import parts_between
from bq_assets.features.history.replay import replay
from bq_assets.features.history.storage import read_corrections, read_drift
from bq_assets.features.history.tables import QUALITY_HISTORY, DriftPart
from bq_assets.features.history.trend import forecast
from bq_assets.features.quality.findings import inversions_of
from bq_assets.features.quality.inversions import InversionReport, most_inverted
from bq_assets.features.quality.reader import WarehouseReader
from bq_assets.features.quality.tables import COHORT_QUALITY
from bq_assets.features.recommendation.reading import read_advice
from bq_assets.findings import Weight, command
from bq_assets.grouping import grouped
from bq_assets.metrics.cbrc import peer_taus
from bq_assets.metrics.status import ROUNDING_ERROR, is_below
from bq_assets.wording import listing

WATCHED = ("ds", "cad", "cbrc")
# The topics that the screen sets apart.
RECOMMENDATION, STATUS = "recommendation", "status"


@dataclass
class Explanation:
    """One benchmark today, or its change between two days."""

    reader: WarehouseReader
    features: Collection[Feature]
    name: str
    since: date | None = None
    until: date | None = None
    decision: Decision | None = None

    def __post_init__(self) -> None:
        if self.until and (self.since is None or self.until < self.since):
            raise InputError("--until needs an earlier --since. Give the first day with --since DATE.")
        # In the east, a user's today is UTC's tomorrow.
        if self.since and self.since > datetime.now(UTC).date() + timedelta(days=1):
            raise InputError(f"--since {self.since} is in the future. Give a past day.")
        self.row = self.reader.quality[self.name]
        low_cbrc = self.reader.config.settings.metrics.low_cbrc
        self.thresholds, self.breached = self.row.thresholds(low_cbrc), list(self.row.breaches(low_cbrc))
        self.cohorts = self.reader.db.read(
            COHORT_QUALITY, "WHERE benchmark = ? ORDER BY cohort DESC", self.name
        )
        self.advice = read_advice(self.reader.db).get(self.name)
        self.findings = self.advice.findings if self.advice else []

    def lines(self) -> list[Line]:
        """Every line of the explanation, in order, from the recommendation to the notes."""
        return [
            *self._advice(),
            *self._moves(),
            *self._status(),
            *self._cohorts(),
            *self._inversions(),
            *self._peers(),
            *(found for feature in self.features for found in feature.lines(self.reader.db, self.name)),
            *self._outlook(),
            *self._notes(),
        ]

    @cached_property
    def stories(self) -> dict[str, list[DriftPart]]:
        """For each metric, the parts of the change that is to be explained."""
        if self.since:
            parts = parts_between(self.reader.db, self.reader.view, self.name, self.since, self.until)
            return grouped((part.metric, part) for part in parts)
        drift = read_drift(self.reader.db, [self.name])
        rows = [part for own in drift.values() for part in own]
        crossed = {m: crossing(drift[self.name, m], self.thresholds[m]) for m in self.breached}
        if not all(crossed.values()) and all(part.basis == "observed" for part in rows):
            past = grouped((part.metric, part) for part in self._from_dates())
            crossed = {m: story or crossing(past[m], self.thresholds[m]) for m, story in crossed.items()}
        last_event = max((part.event for part in rows), default=None)
        latest = grouped((part.metric, part) for part in rows if part.event == last_event)
        return {metric: main_change(crossed.get(metric, []), latest[metric]) for metric in WATCHED}

    def _from_dates(self) -> list[DriftPart]:
        """The benchmark's drift, replayed from the dates of its results. It stands in for a stored history."""
        view = self.reader.view
        store = view.store.under(view.store.config.with_resamples(0))
        days = replay(store, "evaluated", date.max, names=[self.name, *view.peer_names(self.name)])
        return [part for rows in days.values() for part in rows.drift if part.benchmark == self.name]

    def _advice(self) -> Iterator[Line]:
        """The stored recommendation, word for word, and then each of the other findings."""
        if not self.advice:
            yield Line(RECOMMENDATION, "It has no recommendation yet. The next `bq-assets run` gives it one.")
            yield from self._decision()
            return
        verdict = self.advice.recommendation
        yield Line(RECOMMENDATION, verdict.recommendation)
        yield Line("reason", verdict.reason)
        yield Line("what to do", verdict.next_step)
        yield from self._decision()
        texts, steps = {verdict.reason}, {verdict.next_step}
        for finding in self.findings:
            if finding.text not in texts:
                yield Line("also found", finding.text if finding.next_step in steps else with_step(finding))
                texts.add(finding.text)
                steps.add(finding.next_step)

    def _decision(self) -> Iterator[Line]:
        """What the team has decided, and who answers for the benchmark."""
        if decision := self.decision:
            again = f" Act on it, or decide again with {command('decide', self.name)}."
            yield Line("decision", decision.summary + ("" if decision.holds else again))
        if owner := read_owners(self.reader.db).get(self.name):
            yield Line("owner", owner)

    def _counts_against(self, metric: str) -> bool:
        """Whether the metric is too low for a reason that bears on the recommendation."""
        finding = self.advice and self.advice.explaining(metric)
        return metric in self.breached and not (finding and finding.weight is Weight.NOTE)

    def _status(self) -> Iterator[Line]:
        breaches = listing(self.row.breach_in_words(m, self.thresholds[m]) for m in self.breached)
        joint = ": " if self.row.status == "degraded" else ", but "
        yield Line(STATUS, f"{self.name} is {self.row.status}{joint if breaches else ''}{breaches}.")

    def _moves(self) -> Iterator[Line]:
        """What moved each metric. Those below their threshold lead, else the one that moved furthest."""
        metrics = [
            m
            for m in dict.fromkeys([*self.breached, *WATCHED])
            if any(map(is_visible, self.stories.get(m, ())))
        ]
        furthest = sorted(metrics, key=lambda m: -abs(total_change(self.stories[m])))[:1]
        main = [m for m in metrics if m in self.breached] or furthest
        for metric in metrics:
            story, is_main = self.stories[metric], metric in main
            when = f"from {story[0].since} to {story[0].as_of}" if self.since else f"on {story[0].as_of}"
            yield Movement("what moved", f"{movement(story)} {when}:", is_detail=not is_main, metric=metric)
            for part in story:
                if part.change is not None and abs(part.change) < ROUNDING_ERROR:
                    continue
                change = "" if part.change is None else f"{part.change:+.3f} "
                is_detail = not is_main or (part not in leading(story) and story.index(part) > 2)
                yield Movement("what moved", f"{change}{part.explanation}.", is_detail, metric, part)
            if fall := self.since and self._dated_fall(metric, self.since):
                yield Movement("what moved", fall, is_detail=not is_main, metric=metric)
        if not metrics:
            db, now = self.reader.db, self.reader.view
            had_results = self.since is None or AsOfView.on(db, self.since, now).matrix(self.name)
            text = f"No metric has moved since {self.since or 'the first run'}."
            yield Line("what moved", text if had_results else f"It had no results on {self.since}.")

    def _dated_fall(self, metric: str, since: date) -> str | None:
        """If the metric fell between the two days, the day on which it crossed its threshold, else fell most."""
        story = self.stories[metric]
        if total_change(story) > -LEAST_CHANGE:
            return None
        within = [
            part for part in self._past if part.metric == metric and since < part.as_of <= story[0].as_of
        ]
        if crossed := crossing(within, self.thresholds[metric]):
            return f"It fell below {self.thresholds[metric]:g} on {crossed[0].as_of}."
        worst = min(grouped((part.as_of, part) for part in within).values(), key=total_change, default=[])
        if total_change(worst) > -LEAST_CHANGE:
            return None
        return f"Its largest fall, of {-total_change(worst):.3f}, was on {worst[0].as_of}."

    @cached_property
    def _past(self) -> list[DriftPart]:
        """The stored drift if it reaches back to `since`, and else a replay from the dates of the results."""
        stored = [part for own in read_drift(self.reader.db, [self.name]).values() for part in own]
        reaches = self.since and any(part.since and part.since <= self.since for part in stored)
        return stored if reaches else self._from_dates()

    def _cohorts(self) -> Iterator[Line]:
        """A line if DS is too low among the recent models, though not among all."""
        threshold = self.thresholds["ds"]
        # The frontier is chosen by score, so its DS is low in any benchmark: it is no line.
        for row in self.cohorts:
            if row.cohort == "recent" and is_below(row.ds, threshold) and "ds" not in self.breached:
                yield Line(
                    "cohorts", f"Older models keep DS up: among the recent ones it is {row.ds:.2f}.", True
                )

    @cached_property
    def inversions(self) -> InversionReport | None:
        """Where the benchmark's inversions come from. None if CAD is null."""
        reader = self.reader
        return inversions_of(reader.matrix(self.name), reader.roster.members, reader.config.settings.metrics)

    def _inversions(self) -> Iterator[Line]:
        if report := self.inversions:
            is_detail = not self._counts_against("cad")
            families = [f"{f.family} {f.cad:.2f}" for f in sorted(report.families, key=lambda f: f.cad)]
            yield Line("inversions", report.sentence, is_detail=True)
            yield Line("inversions", f"CAD by family: {listing(families, 4)}.", is_detail)
            if pairs := most_inverted(self.reader.matrix(self.name).benchmark, self.reader.roster.members):
                yield Line("inversions", pairs, is_detail)

    def _peers(self) -> Iterator[Line]:
        """The rank agreement with each peer, the lowest first."""
        reader = self.reader
        taus = peer_taus(reader.samples[self.name], reader.peers(self.name), reader.config.settings.metrics)
        if known := sorted((each.tau, each.peer) for each in taus if each.tau is not None):
            text = f"Rank agreement (τ): {listing((f'{peer} {tau:.2f}' for tau, peer in known), 4)}."
            yield Line("peers", text, not self._counts_against("cbrc"))

    def _outlook(self) -> Iterator[Line]:
        """A warning for each metric that is falling towards its threshold."""
        history = self.reader.db.read(QUALITY_HISTORY, "WHERE benchmark = ? ORDER BY as_of", self.name)
        steps = grouped((part.metric, part) for part in read_corrections(self.reader.db, self.name))
        for metric in WATCHED:
            days, values = [row.as_of for row in history], [row.values[metric] for row in history]
            if warning := forecast(
                days, values, self.thresholds[metric], datetime.now(UTC).date(), steps[metric]
            ):
                yield Movement("outlook", warning.sentence(metric.upper()), metric=metric)

    def _notes(self) -> Iterator[Line]:
        """Why metrics are null, in brief and then in full, and the notes that no finding has given."""
        brief = why_null(self.row)
        for index, note in enumerate([*brief, *other_notes(self.row, self.findings)]):
            yield Line("notes", note, is_detail=index > 2)
        yield from (Line("notes", note, True) for note in self.row.null_notes.values() if note not in brief)
