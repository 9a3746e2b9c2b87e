"""Runs that stop at the current results, with no Dagster and a warehouse in memory. Each takes milliseconds."""

from datetime import UTC, datetime, timedelta

from bq_assets.engine.ledger import (
    FACT_PAGES,
    FACTS,
    LEDGER,
    add_facts,
    read_holdings,
    read_ledger,
    save_ledger,
    stored_facts,
)
from bq_assets.features.ingest.withdrawal import Part, mark_withdrawn, paths_meant
from bq_assets.intake.gate.admission import Admission
from bq_assets.intake.gate.rules import check_directly
from bq_assets.intake.results.folder_differences import FolderDifferences, InUse
from bq_assets.warehouse.database import Database
from bq_assets.warehouse.schema import create_warehouse
from bq_assets_tests.team import Team


class QuickTeam(Team):
    """Each run is a day after the last. `numbers` has each benchmark and model's score, items and repeats."""

    def __init__(self, root):
        super().__init__(root)
        self.drops, self.now = root / "drops", datetime(2027, 1, 1, tzinfo=UTC)
        self.db = Database(":memory:", read_only=False)
        create_warehouse(self.db, [LEDGER, FACTS, FACT_PAGES])

    def run(self):
        self.now += timedelta(days=1)
        project, ledger = self.project, read_ledger(self.db)
        settings, catalog, holdings = project.settings, project.config.catalog, read_holdings(self.db)
        admission = Admission(ledger, settings, catalog, check_directly, self.now, holdings=holdings)
        add_facts(self.db, ledger, admission.admit_files(project.find_drops()))
        save_ledger(self.db, ledger)
        return admission.warnings + self.resolve()

    def withdraw(self, path, models=(), benchmarks=()):
        paths = paths_meant(read_ledger(self.db), path, self.drops)
        part = Part(models, benchmarks) if models or benchmarks else None
        withdrawn = mark_withdrawn(self.db, self.project, paths, part)
        self.resolve()
        return withdrawn

    def resolve(self, revision=None):
        self.db.memo.clear()
        store = stored_facts(self.db, self.project.config, revision)
        matrices = [matrix for name in store.benchmarks if (matrix := store.source(name).matrix())]
        self.numbers = {}
        for matrix in matrices:
            repeats, counted = {run.model: run.repeats for run in matrix.runs}, matrix.benchmark
            for model, score in zip(counted.models, counted.scores.tolist(), strict=True):
                self.numbers[matrix.name, model] = round(score, 9), len(counted.items), repeats[model]
        in_use = [InUse(matrix.name, run.model, run.drop_ids) for matrix in matrices for run in matrix.runs]
        differences = FolderDifferences(read_ledger(self.db), store, read_holdings(self.db))
        self.differences = [each.assumption for each in differences.explained(in_use)]
        self.assumed = [
            (matrix.name, each.about) for matrix in matrices for each in matrix.remarks.assumptions
        ]
        return [warning for matrix in matrices for warning in matrix.remarks.warnings]

    def scores(self):
        return {model: score for (_, model), (score, *_) in self.numbers.items()}

    def query(self, sql):
        return self.db.rows(sql.replace("FROM drops", f"FROM {LEDGER.name}"))

    def move(self, old, new):
        (self.drops / new).parent.mkdir(parents=True, exist_ok=True)
        return (self.drops / old).rename(self.drops / new)

    def numbers_of_the_folder_alone(self):
        """What `score` finds: one run with no past."""
        fresh = QuickTeam(self.root)
        fresh.run()
        return fresh.numbers
