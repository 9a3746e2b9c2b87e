"""Whether the data directory holds anything that no whole run has dealt with."""

from collections.abc import Sequence
from dataclasses import dataclass

from bq_assets.engine.ledger import read_revision
from bq_assets.intake.discovery.files import Found
from bq_assets.intake.project import Project
from bq_assets.keys import code_version, content_key
from bq_assets.warehouse.database import Database
from bq_assets.warehouse.opening import has_warehouse, open_warehouse
from bq_assets.warehouse.state import State

# The fingerprint that the last run of every asset read. A run of some assets leaves work for the next.
LAST_WHOLE_RUN: State[str | None] = State("folder", str | None)
# The files that the last run found. The ledger lists an archive's members, and only one file of a log.
_LISTED: State[list[str] | None] = State("listed_files", list[str] | None)


@dataclass(frozen=True)
class FolderState:
    """The data directory's fingerprint, and whether the last whole run read the same one."""

    fingerprint: str
    is_loaded: bool


def fingerprint(project: Project, files: Sequence[Found], revision: int) -> str:
    """Changes with any file, setting, decision, owner or withdrawal, and with an upgrade."""
    stamps = [(file.path, file.stamp) for file in files]
    decided = [project.decisions.fault, *(row.cells() for row in project.decisions.rows)]
    owners = [entry.owner for entry in project.config.catalog.benchmarks]
    return content_key(stamps, project.config.as_json(), revision, code_version(), decided, owners)


def folder_state(project: Project) -> FolderState:
    revision, loaded = 0, None
    if has_warehouse(project.warehouse_dir):
        with open_warehouse(project.warehouse_dir) as db:
            revision, loaded = read_revision(db), LAST_WHOLE_RUN.read(db)
    current = fingerprint(project, project.find_drops(), revision)
    return FolderState(current, current == loaded)


def save_listing(db: Database, files: Sequence[Found]) -> None:
    _LISTED.write(db, [_key(file) for file in files])


def unseen_files(db: Database, files: Sequence[Found]) -> list[Found] | None:
    """The files that are new or changed since the last run, or None if that run kept no list."""
    if (listed := _LISTED.read(db)) is None:
        return None
    seen = set(listed)
    return [file for file in files if _key(file) not in seen]


def _key(file: Found) -> str:
    return content_key(file.path, file.stamp)[:16]
