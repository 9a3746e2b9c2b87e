"""The steps from files to current results."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

import numpy as np

from bq_assets.engine import Caution, Figures, Session
from bq_assets.engine.ledger import add_facts, read_holdings, read_ledger, read_revision, save_ledger
from bq_assets.engine.matrices import matrix_rows
from bq_assets.engine.releases import REREADINGS, Rereadings
from bq_assets.engine.snapshots import CURRENT, OBSERVED, Snapshot, read_config, save_config
from bq_assets.features.ingest.folder_state import fingerprint, save_listing
from bq_assets.features.ingest.gate_record import note_breaches, note_suites
from bq_assets.features.ingest.inputs import Cutoff, Facts, fact_store
from bq_assets.features.ingest.rereading import unchanged_files, under_settings, vanished_benchmarks
from bq_assets.features.ingest.tables import ResultCount
from bq_assets.features.ingest.whole_archives import in_place_of_whole_archives
from bq_assets.intake.discovery.files import Found
from bq_assets.intake.discovery.folders import missing_folders
from bq_assets.intake.gate.admission import Admission
from bq_assets.intake.gate.expectations import SuiteGate
from bq_assets.intake.gate.former_files import FormerFiles
from bq_assets.intake.ledger.versions import Ledger
from bq_assets.intake.project import Config
from bq_assets.version import __version__


def load_drops(session: Session) -> Figures:
    """Pass each new or changed file through the gate, and store the rows of those that it accepts."""
    db, config, notes = session.db, session.config, session.notes
    note_suites(db, config.suites)
    ledger = read_ledger(db)
    known = {(version.id, version.reason) for version in ledger.rejected()}
    loaded_before = {version.path for version in ledger.versions.values() if version.added_in}
    first_revision = ledger.revision + 1
    files = session.project.find_drops()
    session.warnings += missing_folders(session.project.root, config.settings)
    earlier_warnings = _read_again_after_upgrade(session, ledger, files)
    admission = _admission(session, ledger, config)
    add_facts(db, ledger, in_place_of_whole_archives(db, ledger, files, admission.admit_files(files)))
    save_ledger(db, ledger)
    note_breaches(db, admission.breaches)
    save_listing(db, files)
    session.warnings += dict.fromkeys([*earlier_warnings, *admission.warnings])
    notes.folder_fingerprint = fingerprint(session.project, files, ledger.revision)
    added = [version for version in ledger.versions.values() if (version.added_in or 0) >= first_revision]
    # A file that was loaded before, and that a new release has merely read again, is no new drop.
    notes.n_loaded = len(
        {each.path for each in added if each.added_in == admission.revision or each.path not in loaded_before}
    )
    notes.rejections = [v.reason or v.path for v in ledger.rejected() if (v.id, v.reason) not in known]
    statuses = Counter(str(version.status) for version in ledger.versions.values())
    return {"newly loaded": notes.n_loaded, "newly rejected": len(notes.rejections), **statuses}


def _read_again_after_upgrade(session: Session, ledger: Ledger, files: Sequence[Found]) -> list[str]:
    """Read the bytes that an earlier release read, wherever they are now, under the settings of the last snapshot.

    That is a revision of its own, so it holds the release's corrections and nothing else. Returns the warnings.
    """
    db, root, rereadings, warnings = session.db, session.project.root, REREADINGS.read(session.db), []
    is_upgrade = rereadings.release != __version__
    waiting = set(ledger.latest() if is_upgrade else rereadings.waiting)
    present, revisions = {file.path for file in files}, rereadings.revisions
    # An archive's members are present if it is.
    due = {path for path in waiting if not present.isdisjoint([path, *map(str, PurePosixPath(path).parents)])}
    if due or (is_upgrade and waiting):
        last = OBSERVED.read(db)
        config = read_config(db, last.config_key) if last else session.config
        admission = _admission(session, ledger, config)
        examiner, files = admission.examiner, under_settings(files, root, config.settings)
        members = examiner.with_members(files)
        unchanged = unchanged_files(members, ledger, due, examiner.on_disk)
        with TemporaryDirectory(prefix="bq-assets-") as scratch:
            former = FormerFiles(ledger, root, Path(scratch), examiner.on_disk).rebuild(
                waiting, list({f.path: f for f in [*files, *members]}.values()), unchanged, config.settings
            )
            old = [*unchanged, *examiner.with_members(former)]
            archives = list({file.archive.path: file.archive for file in old if file.archive}.values())
            add_facts(db, ledger, in_place_of_whole_archives(db, ledger, archives, admission.admit_some(old)))
        due |= {file.path for file in former}
        warnings = admission.warnings
        note_breaches(db, admission.breaches)
        if ledger.revision == admission.revision:
            revisions.append(admission.revision)
            warnings += vanished_benchmarks(ledger, read_holdings(db), session.config)
    REREADINGS.write(db, Rereadings(release=__version__, waiting=sorted(waiting - due), revisions=revisions))
    return warnings


def _admission(session: Session, ledger: Ledger, config: Config) -> Admission:
    """An admission that reads under a config, and always checks with today's suites."""
    return Admission(
        ledger,
        config.settings,
        config.catalog,
        SuiteGate(),
        session.now,
        workers=session.workers,
        holdings=read_holdings(session.db),
        suites=session.config.suites,
    )


def note_sources(session: Session) -> Figures:
    """Record which drops and settings the results are made from, and warn of names that look like mistakes."""
    db = session.db
    session.warnings += fact_store(session).warnings()
    config_key = save_config(db, session.config)
    CURRENT.write(db, Snapshot(session.now.date(), "observed", read_revision(db), session.cutoff, config_key))
    return {}


def current_results(facts: Facts, cutoff: Cutoff) -> list[object]:
    """A benchmark's matrix of current results. It has none if all its rows are dated after the cutoff."""
    if (matrix := facts.matrix(cutoff)) is None:
        return []
    n_results = int((~np.isnan(matrix.results)).sum())
    return [
        *matrix_rows(matrix),
        ResultCount(benchmark=matrix.name, n_models=len(matrix.runs), n_results=n_results),
        *(Caution(f"{matrix.name}: {warning}") for warning in matrix.remarks.warnings),
    ]
