"""One run's hold on the warehouse."""

import time
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from functools import cached_property
from typing import Any, NamedTuple, Self

from bq_assets.assumptions import Assumption
from bq_assets.engine.assets import Asset, AssetGraph
from bq_assets.engine.cache import refresh
from bq_assets.engine.inputs import Loader
from bq_assets.engine.steps import Figures, Step
from bq_assets.intake.project import Project
from bq_assets.intake.results.fact_store import end_of
from bq_assets.warehouse.database import Database
from bq_assets.warehouse.staging import Staging
from bq_assets.warehouse.table import Table
from bq_assets.workers import Workers, open_workers


def utc_now() -> datetime:
    return datetime.now(UTC)


def is_past(day: date | None, now: datetime | None = None) -> bool:
    """Whether a run for this day is about the past, and so changes no current table."""
    return day is not None and day < (now or utc_now()).date()


@dataclass
class RunNotes:
    """What a run has to tell whoever started it. None of it is stored."""

    warnings: list[str] = field(default_factory=list)
    new_assumptions: list[Assumption] = field(default_factory=list)
    n_loaded: int = 0
    # The reason for each drop that this run rejected.
    rejections: list[str] = field(default_factory=list)
    # For each benchmark that an alert was raised about: "baseline", "new" or "worse".
    alert_labels: dict[str, str] = field(default_factory=dict)
    # For a run about a past day: that day's rows of `quality`.
    past_quality: list[Any] = field(default_factory=list)
    # The past days that this run has written into the history.
    rebuilt_days: list[date] = field(default_factory=list)
    # Stands for the files and settings that the run read.
    folder_fingerprint: str | None = None
    is_published: bool = False


class AssetRun(NamedTuple):
    """What it took to bring one asset up to date."""

    asset: Asset
    seconds: float
    figures: Figures


class Session:
    """Runs steps on a private copy of the warehouse. Nothing that they write is seen until `publish`."""

    def __init__(
        self,
        project: Project,
        graph: AssetGraph,
        run_id: str,
        as_of: date | None = None,
        notes: RunNotes | None = None,
    ) -> None:
        self.project, self.config, self.graph = project, project.config, graph
        self.run_id, self.as_of = run_id, as_of
        self.cutoff = None if as_of is None else end_of(as_of)
        self.notes = notes or RunNotes()
        self.inputs = Loader(self)
        # For each step that has run in this session, the key of each benchmark.
        self.cache_keys: dict[str, dict[str, str]] = {}
        self._cleanup = ExitStack()
        self.staging = Staging(project.warehouse_dir, graph.tables)
        # Taken after the wait for the lock, so that runs are dated in the order in which they are stored.
        self.now = utc_now()
        self.db: Database = self.staging.db
        self.warnings = self.notes.warnings
        self.warnings += self.staging.warnings

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._cleanup:
            self.staging.close()

    @cached_property
    def workers(self) -> Workers:
        markers = self.project.warehouse_dir / "reading"
        return self._cleanup.enter_context(open_workers(self.config.settings, markers))

    def cache_key_of(self, table: Table[Any], name: str) -> str | None:
        """The key of a benchmark's rows in a table, or None if its step has no key for each benchmark."""
        step = self.graph.writers[table]
        return self.cache_keys[step.name].get(name) if isinstance(step, Step) else None

    def compute(self, asset: Asset) -> AssetRun:
        """Run an asset's steps. The assets upstream of it must have been computed in this session."""
        started = time.monotonic()
        figures: Counter[str] = Counter()
        with self.db.hiding(self.graph.hidden_from(asset)):
            for step in asset.steps:
                if isinstance(step, Step):
                    figures["benchmarks computed"] = max(figures["benchmarks computed"], refresh(self, step))
                else:
                    figures.update(step.function(self))
        return AssetRun(asset, time.monotonic() - started, dict(figures))

    def publish(self) -> None:
        self.staging.publish()
        self.notes.is_published = True
