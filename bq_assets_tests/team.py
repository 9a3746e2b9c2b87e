"""A team's data directory, driven through the real Dagster job."""

import csv
import json
import os
import subprocess
import sys
from collections import namedtuple
from functools import cache
from pathlib import Path
from unittest.mock import patch

import dagster as dg

from bq_assets.defs.build import build_definitions
from bq_assets.defs.job import MAIN_JOB
from bq_assets.defs.local.launch import QUIET
from bq_assets.defs.resource import DataDirectory, Listener
from bq_assets.engine import session
from bq_assets.features.in_memory import score_files
from bq_assets.features.ingest.files import fresh_admission
from bq_assets.features.ingest.held_facts import hold_facts
from bq_assets.features.operations import PAST_DAY_ASSETS
from bq_assets.intake.project import Project
from bq_assets.warehouse.opening import open_warehouse

# Set it for more cases, and for every asset in every run.
THOROUGH = bool(os.environ.get("THOROUGH"))
# The assets that a run selects unless it names its own. None is all of them.
USUAL_ASSETS = None
Settled = namedtuple("Settled", "scores remarks")


@cache
def job_of(assets):
    """The main job, or a selection of it. Each run gives it a data directory of its own."""
    job = build_definitions(Path("unused")).resolve_job_def(MAIN_JOB)
    return job.get_subset(asset_selection=set(map(dg.AssetKey, assets))) if assets else job


def results(model, scores, benchmark="quiz", start=0, **extra):
    return [
        {"model": model, "benchmark": benchmark, "item": f"q{start + i}", "score": score, **extra}
        for i, score in enumerate(scores)
    ]


def ladder(benchmark="quiz", solved=(2, 5, 8), size=10, **extra):
    """Models of one family, each solving its first so many items."""
    return [
        row
        for step, count in enumerate(solved, 1)
        for row in results(f"fern-{step}b", [1] * count + [0] * (size - count), benchmark, **extra)
    ]


def command(*arguments, **options):
    return subprocess.run(
        [sys.executable, "-m", "bq_assets", *map(str, arguments)], capture_output=True, text=True, **options
    )


class Team:
    def __init__(self, root):
        self.root = root
        (root / "drops").mkdir(parents=True, exist_ok=True)

    @property
    def project(self):
        return Project.open(self.root)

    def write(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        return path

    def drop(self, name, rows):
        path = self.write(f"drops/{name}", "")
        with path.open("w", newline="", encoding="utf-8") as stream:
            writer = csv.DictWriter(stream, list({key: None for row in rows for key in row}))
            writer.writeheader()
            writer.writerows(rows)
        return path

    def run(self, as_of=None, now=None, assets=None, instance=None):
        """Runs the job on this clock, and gives its warnings. What fails it is raised."""
        now, listener = now or session.utc_now(), Listener()
        data = DataDirectory(path=str(self.root), as_of=as_of and as_of.isoformat(), listener=listener)
        assets = assets or (PAST_DAY_ASSETS if session.is_past(as_of, now) else USUAL_ASSETS)
        try:
            with patch.object(session, "utc_now", lambda: now):
                self.result = job_of(assets and tuple(assets)).execute_in_process(
                    QUIET, instance, resources={"bq_data": data}
                )
        except dg.Failure as failure:
            raise failure.__context__ or failure from None
        self.notes = listener.notes
        return listener.notes.warnings

    def score(self):
        scored = score_files(self.project.find_drops(), self.project.config)
        return {row.benchmark: vars(row) for row in scored.rows}

    def settled(self):
        """By benchmark, the scores that count and the remarks on them, with nothing measured or stored."""
        project = self.project
        admission = fresh_admission(project.config, lambda text: None)
        store = hold_facts(admission, admission.admit_files(project.find_drops()), project.config)
        assert not admission.ledger.rejected(), admission.ledger.rejected()[0].reason
        matrices = {name: store.source(name).matrix() for name in store.benchmarks}
        return {
            name: Settled(
                dict(zip(own.benchmark.models, own.benchmark.scores.tolist(), strict=True)), own.remarks
            )
            for name, own in matrices.items()
        }

    def query(self, sql):
        with open_warehouse(self.root / "warehouse") as db:
            return db.rows(sql)

    def quality(self):
        return {row["benchmark"]: row for row in self.query("SELECT * FROM quality")}

    def scores(self):
        return {row["model"]: row["score"] for row in self.query("SELECT * FROM scores")}

    def statuses(self):
        return [(row["path"], row["status"]) for row in self.query("SELECT * FROM drops ORDER BY id")]

    def command(self, *arguments):
        return command(*arguments, "--data", self.root)

    def json(self, *arguments):
        done = self.command(*arguments, "--format", "json")
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)
