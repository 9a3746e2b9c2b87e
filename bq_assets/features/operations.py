"""All the ways in which the warehouse is changed. Each leaves the old state or the new."""

from collections.abc import Callable, Collection
from datetime import date

from filelock import FileLock, Timeout

from bq_assets.config.directory import REPORT_FILE
from bq_assets.engine import Session
from bq_assets.engine.ledger import read_ledger, stored_facts
from bq_assets.engine.session import AssetRun, RunNotes, is_past
from bq_assets.engine.views import AsOfView
from bq_assets.errors import InputError
from bq_assets.features.alerting.rules import check_rules
from bq_assets.features.decisions.editing import decidable, write_decision
from bq_assets.features.decisions.judging import COVERS
from bq_assets.features.decisions.reading import read_decided
from bq_assets.features.decisions.states import key_of
from bq_assets.features.decisions.tables import Decided
from bq_assets.features.history.feature import HISTORY_ASSET
from bq_assets.features.history.past_days import rebuild_day, replay_history
from bq_assets.features.history.reading import benchmark_with_history
from bq_assets.features.ingest.assumptions import NAMED_DIFFERENCES
from bq_assets.features.ingest.feature import DROPS_ASSET
from bq_assets.features.ingest.files import fresh_admission
from bq_assets.features.ingest.folder_state import LAST_WHOLE_RUN
from bq_assets.features.ingest.held_facts import hold_facts
from bq_assets.features.ingest.withdrawal import Part, mark_withdrawn, paths_meant
from bq_assets.features.quality.compute import breaches_of, worst_first
from bq_assets.features.quality.tables import QUALITY, Quality
from bq_assets.features.recommendation.advice import Advice
from bq_assets.features.recommendation.history import recommend_on_days
from bq_assets.features.recommendation.reading import read_advice
from bq_assets.features.recommendation.suite import advise_all, examine_alone
from bq_assets.features.recommendation.tables import RECOMMENDATION_HISTORY
from bq_assets.features.registry import FEATURES, GRAPH, SIGNALS, judge_now, open_reader
from bq_assets.features.report.document import write_report
from bq_assets.features.report.publishing import publish_report
from bq_assets.intake.catalog.records.decisions_file import DecisionRow
from bq_assets.intake.project import Config, Project
from bq_assets.intake.results.fact_store import end_of
from bq_assets.warehouse.database import Database
from bq_assets.warehouse.opening import has_warehouse, open_warehouse
from bq_assets.warehouse.staging import LOCK_NAME
from bq_assets.wording import count

# A past day changes no current table and raises no alert.
PAST_DAY_ASSETS = (DROPS_ASSET.name, HISTORY_ASSET.name)


def materialise(
    session: Session,
    names: Collection[str],
    on_start: Callable[[str], None],
    on_end: Callable[[AssetRun], None],
) -> None:
    """Compute these assets and publish them.

    All that is upstream of them is brought up to date first, so each gets the rows that a whole run would
    give it. `on_start` and `on_end` hear of each asset in turn.
    """
    check_rules(session.project, SIGNALS)
    day = session.as_of if is_past(session.as_of, session.now) else None
    if day and (current := [name for name in GRAPH.assets if name in names and name not in PAST_DAY_ASSETS]):
        raise InputError(f"{current[0]} is about today. Leave it out of a run for a past day.")
    assets = [DROPS_ASSET] if day else GRAPH.needed_for(names)
    for asset in assets:
        on_start(asset.name)
        on_end(session.compute(asset))
    if day and HISTORY_ASSET.name in names:
        on_start(HISTORY_ASSET.name)
        session.notes.past_quality = rebuild_day(session, day)
        recommend_on_days(session.db, session.notes.rebuilt_days)
    # Even an edit that is undone again leaves work for a whole run, once some assets have seen it.
    seen = session.notes.folder_fingerprint
    is_dealt_with = len(assets) == len(GRAPH.assets) or seen == LAST_WHOLE_RUN.read(session.db)
    LAST_WHOLE_RUN.write(session.db, seen if is_dealt_with else None)
    if day:
        publish(session)
    else:
        # The report is an asset here, and is written if it was selected.
        session.publish()


def publish(session: Session) -> None:
    """Publish a change that no run of the asset `report` follows, and show it in the report."""
    session.publish()
    session.warnings += _refresh_report(session.project)


def _refresh_report(project: Project) -> list[str]:
    """Write report.html again if a run has made one, and copy it as a run does. Returns the warnings.

    The caller holds the warehouse's lock, so that an older page never replaces a newer one.
    """
    if not (path := project.warehouse_dir / REPORT_FILE).exists():
        return []
    try:
        with open_reader(project.root) as reader:
            write_report(reader, FEATURES, path, decided=judge_now(reader.db, project)[0])
    except Exception as error:
        # The change itself is stored, and a fault in the page must not read as if it were not.
        return [f"The report {path} was not updated ({type(error).__name__}: {error})."]
    return [*filter(None, [publish_report(project)])]


def show_decisions(project: Project) -> list[str]:
    """Show today's decisions.csv in the report. Returns the warnings."""
    if not has_warehouse(project.warehouse_dir):
        return []
    try:
        with FileLock(project.warehouse_dir / LOCK_NAME, timeout=1):
            return _refresh_report(project)
    except Timeout:
        return ["A run is under way, so the report shows this after the next one."]


def withdraw(
    project: Project, typed: str, notes: RunNotes | None = None, part: Part | None = None
) -> list[str]:
    """Take out a file or a folder of them, or that part of their results, and return their paths.

    The current tables are brought up to date. The history and the alerts are left to the next run.
    """
    with open_warehouse(project.warehouse_dir) as db:
        paths = paths_meant(read_ledger(db), typed, project.drops_dir)
    with Session(project, GRAPH, "withdraw", notes=notes) as session:
        withdrawn = mark_withdrawn(session.db, project, paths, part)
        named = NAMED_DIFFERENCES.read(session.db)
        for name, asset in GRAPH.assets.items():
            if asset is not DROPS_ASSET and HISTORY_ASSET.name not in {name, *GRAPH.upstream[name]}:
                session.compute(asset)
        # The next run is to name them, since a withdrawal may revive results whose file is gone.
        NAMED_DIFFERENCES.write(session.db, named)
        publish(session)
    return withdrawn


def decidable_names(project: Project) -> set[str]:
    """The benchmarks that a decision can be about. Before the first run, the drops are read to find them."""
    if has_warehouse(project.warehouse_dir):
        with open_warehouse(project.warehouse_dir) as db:
            return decidable(db.column("SELECT benchmark FROM quality"), project.config)
    admission = fresh_admission(project.config, lambda text: None)
    store = hold_facts(admission, admission.admit_files(project.find_drops()), project.config)
    return decidable(store.benchmarks, project.config)


def decide(project: Project, typed: DecisionRow) -> tuple[DecisionRow, DecisionRow | None]:
    """Write a decision to decisions.csv. Returns its row, and the row that it replaces."""
    row, old = write_decision(project, typed, decidable_names(project))
    if not has_warehouse(project.warehouse_dir):
        return row, old
    config = project.config
    with open_warehouse(project.warehouse_dir) as db:
        repeated = {
            name
            for name, cover in COVERS.read(db).items()
            if cover.row_key == key_of(row)
            and row.benchmark in (config.benchmark(name).name, *config.benchmark(name).aliases)
        }
    if repeated:
        # The same words on the same day leave the file as it was, and yet cover all that has been seen since.
        with Session(project, GRAPH, "decide") as session:
            covers = COVERS.read(session.db)
            COVERS.write(session.db, {name: each for name, each in covers.items() if name not in repeated})
            LAST_WHOLE_RUN.write(session.db, None)
            session.publish()
    return row, old


def rebuild_history(
    project: Project, basis: str, progress: Callable[[str], None], benchmark: str | None = None
) -> tuple[list[date], RunNotes]:
    """Load new drops, and replay the past from their dates or the models'. Returns the days written."""
    with Session(project, GRAPH, "replay") as session:
        session.compute(DROPS_ASSET)
        days = replay_history(session, basis, progress=progress)
        recommend_on_days(session.db, days, progress)
        # Checked before publishing, so that a typo changes nothing.
        benchmark_with_history(session.db, project.config, benchmark)
        publish(session)
    return days, session.notes


def summarise_run(
    project: Project, notes: RunNotes, past_day: date | None
) -> tuple[str, list[Quality], dict[str, Advice], Decided]:
    """What a published run loaded, in a sentence, and the quality and advice on the day that it was about.

    Decisions are about today, so a past day has none.
    """
    with open_warehouse(project.warehouse_dir) as db:
        n_rejected = len(read_ledger(db).rejected())
        if past_day:
            rows, advice = notes.past_quality, _past_advice(db, project.config, notes, past_day)
        else:
            rows, advice = db.read(QUALITY), read_advice(db)
        decided = Decided() if past_day else read_decided(db)
    headline = f"Loaded {count(notes.n_loaded, 'new drop')}."
    if (n_earlier := n_rejected - len(notes.rejections)) > 0:
        headline += f" {count(n_earlier, 'drop')} still rejected: see `bq-assets drops list`."
    return headline, worst_first(rows), advice, decided


def _past_advice(db: Database, config: Config, notes: RunNotes, day: date) -> dict[str, Advice]:
    """The advice that goes with the rows of a run for a past day."""
    if day in notes.rebuilt_days:
        return {
            row.benchmark: Advice(row, []) for row in db.read(RECOMMENDATION_HISTORY, "WHERE as_of = ?", day)
        }
    # The day had a snapshot already, which may rest on other results or settings than these rows do.
    view, examined = AsOfView(stored_facts(db, config), end_of(day)), {}
    roster = view.store.roster
    for row in notes.past_quality:
        matrix = view.matrix(row.benchmark)
        assert matrix is not None
        breaches = breaches_of(row.ds, row.cad, row.min_ds, row.min_cad)
        examined[row.benchmark] = examine_alone(matrix, breaches, roster, config.settings.metrics)
    return advise_all(examined, notes.past_quality, roster, config) if examined else {}
