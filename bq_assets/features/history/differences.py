"""What moved a benchmark's metrics between two views: the user's edits, and changes in the data."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from functools import partial

from bq_assets.engine.views import AsOfView
from bq_assets.features.history.blends import Cause
from bq_assets.features.history.drift import MOST_ITEMS, NEGLIGIBLE, Moment, Part, data_parts, peer_parts
from bq_assets.features.history.tables import DriftPart
from bq_assets.features.quality.cohorts import cohort_models
from bq_assets.intake.project import Config
from bq_assets.metrics.quality import NO_VALUES, Values, values_of
from bq_assets.wording import listing

_ITEM_FILES = {Cause.EXCLUSIONS: "exclusions.csv", Cause.REVIEWS: "reviews.csv"}


def values_in(view: AsOfView, name: str, cohort: str = "all") -> Values:
    """A benchmark's metrics as they stand in a view. All are null if it has no results there."""
    if cohort == "all":
        return view.values(name)
    if (matrix := view.matrix(name)) is None:
        return NO_VALUES
    roster, settings = view.store.roster, view.store.config.settings
    benchmark = matrix.among(set(cohort_models(matrix, cohort, roster.released, settings)))
    return values_of(benchmark, roster.members, view.peers(name), settings.metrics)


class Difference:
    """What changed between two views, split into the user's edits and the changes in the data.

    The edits are applied to the old data first, so whatever still differs is a change in the data.
    """

    def __init__(self, before: AsOfView, after: AsOfView) -> None:
        self.before = before
        # A new spelling can change the name that a model is shown under, so both sides know all names.
        self.after = after = replace(after, store=after.store.under(after.store.config, before.store))
        old, new = before.store.config, after.store.config
        with_old_models = new.catalog.model_copy(update={"models": old.catalog.models})
        but_models = new.model_copy(update={"catalog": with_old_models})
        but_reviews = but_models.model_copy(update={"reviews": old.reviews})
        but_items = but_reviews.model_copy(update={"exclusions": old.exclusions})
        self._edits = [
            (Cause.SETTINGS, replace(before, store=before.store.under(but_items))),
            (Cause.EXCLUSIONS, replace(before, store=before.store.under(but_reviews))),
            (Cause.REVIEWS, replace(before, store=before.store.under(but_models))),
            (Cause.FAMILIES, replace(before, store=before.store.under(new, after.store))),
        ]
        self.edited = self._edits[-1][1]
        drops = {**before.store.drops, **after.store.drops}
        self._paths = {id_: drop.path for id_, drop in drops.items()}
        came, went = (drops.keys() - each.store.drops.keys() for each in (before, after))
        files = {id_: (drops[id_].path, drops[id_].digest) for id_ in came | went}
        same_bytes = {files[id_] for id_ in came} & {files[id_] for id_ in went}
        self._reread = {id_ for id_, file in files.items() if file in same_bytes}
        self._came = came
        # The drops that were withdrawn in between, in whole or in part.
        self._withdrawn = {
            id_
            for id_, drop in before.store.drops.items()
            if (
                drop.status == "withdrawn"
                if id_ in went
                else drops[id_].withdrawn_pairs - drop.withdrawn_pairs
            )
        }

    def withdrawals(self, name: str) -> dict[str, set[int]]:
        """By model, the drops from which its results were withdrawn, unless a new drop took their place."""
        if not self._withdrawn:
            return {}
        old, new = (
            {run.model: set(run.drop_ids) for run in matrix.runs} if (matrix := view.matrix(name)) else {}
            for view in (self.edited, self.after)
        )
        lost = {model: (ids - new.get(model, set())) & self._withdrawn for model, ids in old.items()}
        return {model: ids for model, ids in lost.items() if ids and not new.get(model, set()) & self._came}

    def parts(self, name: str, since: date, as_of: date) -> list[DriftPart]:
        """The rows of `drift` for one benchmark. The two days only label them."""
        start, end = values_in(self.before, name), values_in(self.after, name)
        parts = list(self._edit_parts(name, start))
        members, settings = self.after.store.roster.members, self.after.store.config.settings.metrics
        if self.edited.cache_key(name) == self.after.cache_key(name):
            if sample := self.after.sample(name):
                peers = self.edited.peers(name), self.after.peers(name)
                parts += peer_parts(sample, *peers, self.edited.values(name), end, settings)
        elif (old := self.edited.matrix(name)) and (new := self.after.matrix(name)):
            moments = (
                Moment(old, self.edited.peers(name), self.edited.values(name)),
                Moment(new, self.after.peers(name), end),
            )
            parts += data_parts(
                *moments, members, settings, self._paths, self._reread, self.withdrawals(name)
            )
        return drift_rows(name, start, end, parts, since, as_of)

    def _edit_parts(self, name: str, values: Values) -> Iterator[Part]:
        """Apply each kind of edit in turn to the old data, and give what it did to each metric."""
        last = self.before
        for cause, view in self._edits:
            if view.store is last.store:
                continue
            edited = values_in(view, name)
            if edited != values:
                words, models = _edit_words(cause, last, view, name)
                items = _edited_items(last, view, name)
            for metric, old in values.items():
                new = edited[metric]
                change = None if old is None or new is None else new - old
                if old != new and (change is None or abs(change) > NEGLIGIBLE):
                    yield Part(metric, cause, change, words, models, tuple(items[:MOST_ITEMS]))
            values, last = edited, view


def drift_rows(
    name: str,
    start: Values,
    end: Values,
    parts: list[Part],
    since: date | None,
    as_of: date,
    basis: str = "observed",
) -> list[DriftPart]:
    """The parts as rows of `drift`. Within each metric, the part that did most to move it comes first."""
    # A replay has one event a day, which its date numbers; so two replays give the same rows.
    event = (as_of - date.max).days
    row = partial(DriftPart, benchmark=name, event=event, since=since, as_of=as_of, basis=basis)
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
            row(value_before=before, value_after=after, **vars(part))
            for part in sorted(own, key=lambda part: sign * (part.change or 0))
        ]
    return rows


def _edit_words(cause: Cause, old: AsOfView, new: AsOfView, name: str) -> tuple[str, tuple[str, ...]]:
    """What was edited between two views, in words, and the models that it concerns."""
    if cause is Cause.SETTINGS:
        was, now = (_settings_of(view.store.config, name) for view in (old, new))
        edits = [
            f"{key} from {_shown(was.get(key))} to {_shown(value)}"
            for key, value in now.items()
            if was.get(key) != value
        ]
        return f"settings were edited: {listing(edits, 3) or 'those of its peers'}", ()
    if cause in _ITEM_FILES:
        items = _edited_items(old, new, name)
        return f"{_ITEM_FILES[cause]} was edited: {listing(items, 3) or 'items of its peers'}", ()
    places = [
        {run.model: view.store.roster.members.get(run.model, "") for run in matrix.runs}
        if (matrix := view.matrix(name))
        else {}
        for view in (old, new)
    ]
    models = sorted(m for m in places[0].keys() | places[1].keys() if places[0].get(m) != places[1].get(m))
    return f"names, families or sizes were edited: {listing(models) or 'those on its peers'}", tuple(models)


def _shown(setting: object) -> object:
    return "unset" if setting is None else setting


def _edited_items(old: AsOfView, new: AsOfView, name: str) -> list[str]:
    """The items that exclusions.csv or reviews.csv treats otherwise in one view than in the other."""

    def edits(config: Config) -> set[tuple[str, object]]:
        entry = config.benchmark(name)
        return {*dict.fromkeys(config.excluded(entry), False).items(), *config.corrections(entry).items()}

    return sorted({item for item, _ in edits(old.store.config) ^ edits(new.store.config)})


def _settings_of(config: Config, name: str) -> dict[str, object]:
    """Every setting that bears on a benchmark, by its name."""
    entry = config.benchmark(name)
    return config.settings.metrics.model_dump() | config.pins(entry).model_dump() | entry.model_dump()
