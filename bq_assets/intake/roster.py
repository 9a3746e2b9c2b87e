"""Who each model is. Names are stored as written, and this is applied on top."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date

from bq_assets.intake.catalog import Catalog, ModelEntry
from bq_assets.metrics.records import Member


@dataclass(frozen=True)
class Roster:
    # Each name as written, to the model's own name. Excluded models are absent.
    canonical: dict[str, str]
    members: dict[str, Member]
    released: dict[str, date]
    # Each checkpoint's training run and step. The run's own name is its step infinity.
    checkpoints: dict[str, tuple[str, float]] = field(default_factory=dict)
    # A key for each model that outlasts a change in which of its spellings is shown.
    identity: dict[str, str] = field(default_factory=dict)


def build_roster(written: Iterable[str], catalog: Catalog) -> Roster:
    declared = {name: entry for entry in catalog.models for name in (entry.name, *entry.aliases)}
    entries = {name: declared.get(name) or ModelEntry(name=name) for name in written}
    return Roster(
        canonical={name: entry.name for name, entry in entries.items() if entry.include is not False},
        members={e.name: Member(e.family, e.params_b, e.rank) for e in entries.values() if e.family},
        released={e.name: e.released for e in entries.values() if e.released},
        identity={e.name: e.name for e in entries.values()},
    )
