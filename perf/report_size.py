"""The report's size, and the time until it is usable: python perf/report_size.py [CHROMIUM].

All data is simulated: a leaderboard goes through the pipeline, then gets a year in which
every metric of every benchmark changes every day, for two causes. Each benchmark also gets a review queue.
"""

import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

from bq_assets.engine.session import Session
from bq_assets.features.operations import materialise
from bq_assets.features.registry import GRAPH
from bq_assets.features.report.sections.history import ESTIMATES
from bq_assets.features.review.tables import QUEUE
from bq_assets.intake.project import Project
from bq_assets.warehouse.database import FILE_NAME, Database

BENCHMARKS, MODELS, DAYS, DOMAINS, FAMILY_SIZE = 200, 500, 365, 10, 5
SUSPECTS = 300


def write_leaderboard(root: Path) -> None:
    rng = np.random.default_rng(0)
    odds = (
        rng.normal(size=(MODELS, 1)) + rng.normal(size=BENCHMARKS) + rng.normal(0, 0.3, (MODELS, BENCHMARKS))
    )
    models = [f"simulated{i // FAMILY_SIZE}-{2 ** (i % FAMILY_SIZE)}b" for i in range(MODELS)]
    names = [f"simulated-benchmark-{i}" for i in range(BENCHMARKS)]
    cells = [
        f"{models[m]},{names[b]},{score:.4f}" for (m, b), score in np.ndenumerate(1 / (1 + np.exp(-odds)))
    ]
    catalog = [f"{name},domain-{i % DOMAINS},1000" for i, name in enumerate(names)]
    (root / "drops").mkdir()
    (root / "drops/board.csv").write_text("\n".join(["model,benchmark,score", *cells]))
    (root / "benchmarks.csv").write_text("\n".join(["benchmark,domain,items", *catalog]))
    (root / "bq-assets.toml").write_text("[metrics]\nresamples = 0\n")


def build_warehouse(root: Path) -> None:
    project = Project.open(root)
    with Session(project, GRAPH, "perf") as session:
        materialise(session, ["alerts"], on_start=lambda name: None, on_end=lambda run: None)
    shifts = {"low": -0.03, "high": 0.03}
    walk = ", ".join(
        f"coalesce({name.split('_')[0]}, 0.7) + {shifts.get(name.split('_')[-1], 0)}"
        f" + 0.05 * sin(ago / 40) + 0.01 * random() AS {name}"
        for name in ESTIMATES
    )
    with Database(project.warehouse_dir / FILE_NAME, read_only=False) as db:
        db.execute(
            f"""INSERT INTO quality_history BY NAME SELECT * EXCLUDE (ago) REPLACE (as_of - ago::INT AS as_of, {walk})
            FROM quality_history, range(1, {DAYS}) days(ago)"""
        )
        db.execute(
            """INSERT INTO drift BY NAME
            SELECT benchmark, metric, as_of, as_of - 1 AS since, basis, cause, value_after, value_before,
                   as_of - DATE '2000-01-01' AS event, (value_after - value_before) / 2 AS change,
                   cause || ': simulated12-8b, simulated40-2b and 3 more, from simulated/' || as_of || '.csv'
                   AS explanation
            FROM (SELECT *, lag(value_after) OVER (PARTITION BY benchmark, metric ORDER BY as_of) AS value_before
                  FROM (UNPIVOT quality_history ON ds, cad, cbrc, bqs INTO NAME metric VALUE value_after)),
                 (VALUES ('models added'), ('results restated')) causes(cause)
            WHERE value_before IS NOT NULL"""
        )
        db.execute(
            f"""INSERT INTO item_summary BY NAME SELECT benchmark, {SUSPECTS} AS n_suspect, 0 AS n_never_solved,
            0 AS n_always_solved, 0 AS n_duplicate, 0.9 AS ceiling, 0.8 AS ceiling_low, 1 AS ceiling_high
            FROM quality"""
        )
        db.execute(
            f"""INSERT INTO {QUEUE.name} BY NAME
            SELECT benchmark, rank, 'item-' || rank AS item, 'suspect_key' AS cause, 'It is simulated.' AS why,
                   repeat('A simulated question. ', 20) AS question, 'A' AS key, ['B', 'A'] AS answers,
                   [450, 50] AS votes, 0 AS n_other, 0 AS n_unanswered, true AS can_rekey, 'B' AS suggested_answer,
                   repeat('Simulated evidence. ', 8) AS evidence, 'q00000000-k00000000' AS fingerprint,
                   false AS is_reopened, false AS is_rekeyed
            FROM quality, range(1, {SUSPECTS} + 1) ranks(rank)"""
        )


def time_in_browser(report: Path, chromium: str | None) -> None:
    painted = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=chromium, args=["--disable-background-networking"]
        )
        page = browser.new_page()
        start = time.perf_counter()
        page.goto(report.as_uri())
        link = page.locator("table a[href^='#benchmark/']").first
        link.wait_for()
        page.evaluate(painted)
        print(f"usable after {time.perf_counter() - start:.2f} s")
        start = time.perf_counter()
        link.click()
        page.locator(".benchmark .chart").first.wait_for()
        page.evaluate(painted)
        print(f"a benchmark's page opens in {time.perf_counter() - start:.2f} s")


def main(chromium: str | None) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        root, report = Path(scratch), Path(scratch) / "report.html"
        write_leaderboard(root)
        build_warehouse(root)
        start = time.perf_counter()
        subprocess.run(
            [sys.executable, "-m", "bq_assets", "report", "--questions", "--data", root, "--out", report],
            check=True,
        )
        print(f"{report.stat().st_size / 1e6:.1f} MB, written in {time.perf_counter() - start:.1f} s")
        time_in_browser(report, chromium)


if __name__ == "__main__":
    main(sys.argv[1] if sys.argv[1:] else shutil.which("chromium"))
