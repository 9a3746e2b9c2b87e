"""The benchmarks as they stood at one time, and what moved them between two times."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from typing import Self

from bq_assets.analysis.blends import Cause
from bq_assets.analysis.cohorts import cohort_models
from bq_assets.analysis.drift import MOST_ITEMS, NEGLIGIBLE, Moment, Part, data_parts
from bq_assets.analysis.values import NO_VALUES, Values, plain_sample, values_of
from bq_assets.intake.current import resolve
from bq_assets.keys import content_key
from bq_assets.metrics.resampling import ScoreSample
from bq_assets.metrics.sheet import Sheet
from bq_assets.pipeline.corpus import Corpus, end_of
from bq_assets.pipeline.stored import stored_corpus
from bq_assets.project import Config
from bq_assets.warehouse.database import Database, Row
from bq_assets.warehouse.history import Snapshot, read_config, read_snapshots
from bq_assets.wording import listing

SHEETS_KEPT = 4


@dataclass
class Memo:
    """Shared between viewpoints, so that a benchmark which is the same in two is resolved once."""

    sheets: dict[str, Sheet | None] = field(default_factory=dict)
    samples: dict[str, ScoreSample | None] = field(default_factory=dict)


@dataclass(frozen=True)
class Viewpoint:
    corpus: Corpus
    cutoff: datetime | None = None
    # Only the models released by this day.
    released_by: date | None = None
    memo: Memo = field(default_factory=Memo)

    @classmethod
    def of(cls, db: Database, snapshot: Snapshot, memo: Memo) -> Self:
        corpus = stored_corpus(db, read_config(db, snapshot.config_key), snapshot.revision)
        return cls(corpus, snapshot.cutoff, snapshot.as_of if snapshot.basis == "released" else None, memo)

    @classmethod
    def on(cls, db: Database, day: date, now: Self) -> Self:
        """What was observed by that day; before any observation, what the dates of the results give."""
        earlier = [snapshot for as_of, snapshot in read_snapshots(db).items() if as_of <= day]
        if earlier and earlier[-1].basis != "evaluated":
            return cls.of(db, earlier[-1], now.memo)
        return replace(now, cutoff=end_of(day))

    def key(self, name: str) -> str:
        released = self.released_by and sorted(self._released())
        return content_key(self.corpus.key(name), self.cutoff, released)

    def _released(self) -> set[str]:
        return {
            model
            for model, day in self.corpus.roster.released.items()
            if day <= (self.released_by or date.max)
        }

    def sheet(self, name: str) -> Sheet | None:
        if name not in self.corpus.benchmarks:
            return None
        key, sheets = self.key(name), self.memo.sheets
        if key not in sheets:
            models = self._released() if self.released_by else None
            sheets[key] = sheet = resolve(
                self.corpus.evidence(name), self.corpus.config.settings, self.cutoff, models
            )
            self.memo.samples[key] = plain_sample(sheet.benchmark) if sheet else None
            if len(sheets) > SHEETS_KEPT:
                del sheets[next(iter(sheets))]
        return sheets[key]

    def peer_names(self, name: str) -> list[str]:
        config = self.corpus.config
        domain = config.benchmark(name).domain
        return [
            peer
            for peer in self.corpus.benchmarks
            if peer != name and config.benchmark(peer).domain == domain
        ]

    def peers(self, name: str) -> list[ScoreSample]:
        keys = {peer: self.key(peer) for peer in self.peer_names(name)}
        for peer, key in keys.items():
            if key not in self.memo.samples:
                self.sheet(peer)
        return [sample for key in keys.values() if (sample := self.memo.samples[key])]

    def values(self, name: str, cohort: str = "all") -> Values:
        if (sheet := self.sheet(name)) is None:
            return NO_VALUES
        roster, settings = self.corpus.roster, self.corpus.config.settings
        benchmark = sheet.among(set(cohort_models(sheet, cohort, roster.released, settings)))
        return values_of(benchmark, roster.members, self.peers(name), settings.metrics)


class Drift:
    """Edits are applied to the old data first, so that all that remains is a change in the data."""

    def __init__(self, before: Viewpoint, after: Viewpoint) -> None:
        self.before = before
        # A new spelling can change the name that a model is shown under, so both sides know all names.
        self.after = after = replace(after, corpus=after.corpus.under(after.corpus.config, before.corpus))
        old, new = before.corpus.config, after.corpus.config
        but_models = new.model_copy(
            update={"catalog": new.catalog.model_copy(update={"models": old.catalog.models})}
        )
        but_items = but_models.model_copy(update={"exclusions": old.exclusions})
        self._edits = [
            (Cause.SETTINGS, replace(before, corpus=before.corpus.under(but_items))),
            (Cause.EXCLUSIONS, replace(before, corpus=before.corpus.under(but_models))),
            (Cause.FAMILIES, replace(before, corpus=before.corpus.under(new, after.corpus))),
        ]
        self.edited = self._edits[-1][1]
        drops = {**before.corpus.drops, **after.corpus.drops}
        self._paths = {id_: drop.path for id_, drop in drops.items()}
        came, went = (drops.keys() - each.corpus.drops.keys() for each in (before, after))
        same_bytes = {(drops[id_].path, drops[id_].digest) for id_ in came} & {
            (drops[id_].path, drops[id_].digest) for id_ in went
        }
        self._reread = {id_ for id_ in came | went if (drops[id_].path, drops[id_].digest) in same_bytes}

    def rows(self, name: str) -> list[Row]:
        start, end = self.before.values(name), self.after.values(name)
        parts = list(self._edit_parts(name, start))
        old, new = self.edited.sheet(name), self.after.sheet(name)
        if old and new:
            moments = Moment(old, self.edited.peers(name)), Moment(new, self.after.peers(name))
            corpus = self.after.corpus
            parts += data_parts(
                *moments, corpus.roster.members, corpus.config.settings.metrics, self._paths, self._reread
            )
        return drift_rows(name, start, end, parts)

    def _edit_parts(self, name: str, values: Values) -> Iterator[Part]:
        last = self.before
        for cause, view in self._edits:
            if view.corpus is last.corpus:
                continue
            edited = view.values(name)
            words, models = _edit_words(cause, last, view, name)
            items = _newly_excluded_or_restored(last, view, name)
            for metric, old in values.items():
                new = edited[metric]
                change = None if old is None or new is None else new - old
                if old != new and (change is None or abs(change) > NEGLIGIBLE):
                    yield Part(metric, cause, change, words, models, tuple(items[:MOST_ITEMS]))
            values, last = edited, view


def drift_rows(name: str, start: Values, end: Values, parts: list[Part]) -> list[Row]:
    """For each metric, its parts; the one that did most to move it that way first."""
    rows = []
    for metric, before in start.items():
        after = end[metric]
        own = [part for part in parts if part.metric == metric]
        if before is None or after is None:
            own = [replace(part, change=None) for part in own if before != after]
        elif unknown := [part for part in own if part.change is None]:
            # The metric was null in between, so those causes share what the others leave.
            rest = (after - before - sum(part.change or 0 for part in own)) / len(unknown)
            own = [replace(part, change=rest) if part.change is None else part for part in own]
        sign = 1 if (after or 0) < (before or 0) else -1
        rows += [
            {
                "benchmark": name,
                "value_before": before,
                "value_after": after,
                **vars(part),
                "cause": part.cause.value,
            }
            for part in sorted(own, key=lambda part: sign * (part.change or 0))
        ]
    return rows


def _edit_words(cause: Cause, old: Viewpoint, new: Viewpoint, name: str) -> tuple[str, tuple[str, ...]]:
    if cause is Cause.SETTINGS:
        was, now = (_flat(view.corpus.config, name) for view in (old, new))
        edits = [
            f"{key} from {was.get(key)} to {value}" for key, value in now.items() if was.get(key) != value
        ]
        return f"settings were edited: {listing(edits, 3) or 'those of its peers'}", ()
    if cause is Cause.EXCLUSIONS:
        items = _newly_excluded_or_restored(old, new, name)
        return f"exclusions.csv was edited: {listing(items, 3) or 'items of its peers'}", ()
    standing = [
        {run.model: view.corpus.roster.members.get(run.model, "") for run in sheet.runs}
        if (sheet := view.sheet(name))
        else {}
        for view in (old, new)
    ]
    models = sorted(
        m for m in standing[0].keys() | standing[1].keys() if standing[0].get(m) != standing[1].get(m)
    )
    return f"names, families or sizes were edited: {listing(models) or 'those on its peers'}", tuple(models)


def _newly_excluded_or_restored(old: Viewpoint, new: Viewpoint, name: str) -> list[str]:
    was, now = (
        {*config.excluded(config.benchmark(name))} for config in (old.corpus.config, new.corpus.config)
    )
    return sorted(was ^ now)


def _flat(config: Config, name: str) -> dict[str, object]:
    entry = config.benchmark(name)
    return config.settings.metrics.model_dump() | config.pins(entry).model_dump() | entry.model_dump()
