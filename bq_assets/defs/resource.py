"""The data directory, as a Dagster resource."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

import dagster as dg
from pydantic import Field

from bq_assets.config.directory import locate
from bq_assets.defs.missing import require_present
from bq_assets.defs.monitor import Monitor
from bq_assets.defs.runs import alive
from bq_assets.engine import Session
from bq_assets.engine.session import RunNotes
from bq_assets.errors import InputError
from bq_assets.faults import machine_fault
from bq_assets.features.registry import GRAPH
from bq_assets.intake.project import Project
from bq_assets.warehouse.database import Database
from bq_assets.warehouse.opening import open_warehouse

RESOURCE = "bq_data"


@dataclass
class Listener:
    """What the command line hears of a run in its own process."""

    # Called with each asset's name as its computation starts.
    on_step: Callable[[str], None] = lambda name: None
    notes: RunNotes = field(default_factory=RunNotes)


class DataDirectory(dg.ConfigurableResource["DataDirectory"]):
    """The data directory. A run works on a copy of its warehouse, which is kept if every step succeeds."""

    path: str = Field(description="The folder that holds drops/.")
    as_of: str | None = Field(default=None, description="Use the results up to this day, as YYYY-MM-DD.")
    listener: dg.ResourceDependency[Listener | None] = None  # type: ignore[assignment]

    @contextmanager
    def project(self, context: dg.AssetExecutionContext) -> Iterator[Project]:
        """The directory with today's settings. A fault that is the user's or the machine's is told in words."""
        try:
            require_present(self.root())
            project = Project.open(self.root())
            with alive(project.root, context.run.run_id):
                yield project
        except InputError as error:
            raise dg.Failure(str(error), allow_retries=False) from None
        except Exception as error:
            if fault := machine_fault(error):
                raise dg.Failure(fault) from error
            raise

    @contextmanager
    def session(self, context: dg.AssetExecutionContext) -> Iterator[Session]:
        """A session that holds the warehouse's lock until the block ends."""
        notes = self.listener.notes if self.listener else None
        with (
            self.project(context) as project,
            Session(project, GRAPH, context.run.run_id, self.day(), notes) as session,
        ):
            try:
                yield session
            finally:
                for warning in session.warnings:
                    context.log.warning(warning)

    @contextmanager
    def warehouse(self, context: dg.AssetExecutionContext) -> Iterator[Database]:
        """The published warehouse, to read."""
        with self.project(context) as project, open_warehouse(project.warehouse_dir, GRAPH.tables) as db:
            yield db

    def warn(self, context: dg.AssetExecutionContext, warning: str | None) -> None:
        """Put a warning, if there is one, in the run's log and before the command line's user."""
        if warning:
            context.log.warning(warning)
            if self.listener:
                self.listener.notes.warnings.append(warning)

    def root(self) -> Path:
        return locate(Path(self.path))

    def day(self) -> date | None:
        try:
            return date.fromisoformat(self.as_of) if self.as_of else None
        except ValueError:
            raise InputError(f"as_of: {self.as_of!r} is no date. Write it as YYYY-MM-DD.") from None


def data_of(context: dg.AssetExecutionContext, monitor: Monitor) -> DataDirectory:
    data: DataDirectory = getattr(context.resources, monitor.name(RESOURCE))
    return data
