"""A tiny simulated data directory whose numbers are known beforehand."""

import csv

import dagster as dg
import duckdb

from bq_assets.defs.assets.pages import partition_key

SPREAD = (4, 8, 12, 16)  # Right answers out of 20, by size: DS is high, and with no inversion CAD is 1.
SATURATED = (19, 19, 19, 19)  # Equal scores: DS is 0.


class Folder:
    def __init__(self, root, url):
        self.root, self.url = root, url
        (root / "drops").mkdir(parents=True)
        models = "".join(f"wren-{size}b,wren,{size}\n" for size in range(1, 5))
        (root / "models.csv").write_text(f"model,family,params_b\n{models}")
        self.configure()

    def configure(self, schedule="quiet_seconds = 0"):
        settings = f'[metrics]\nresamples = 20\n[alerts]\nurls = ["{self.url}"]\n[schedule]\n{schedule}\n'
        (self.root / "bq-assets.toml").write_text(settings)

    def drop(self, name, right=SPREAD, benchmark="sums", size=20):
        path = self.root / "drops" / name
        with path.open("w", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(["model", "benchmark", "item", "score"])
            for params, known in enumerate(right, 1):
                writer.writerows([f"wren-{params}b", benchmark, f"q{i}", int(i < known)] for i in range(size))
        return path

    def query(self, sql):
        with duckdb.connect(self.root / "warehouse" / "warehouse.duckdb", read_only=True) as connection:
            return connection.execute(sql).fetchall()


def pages(instance, benchmark):
    """The metadata of a benchmark's partition, newest first."""
    wanted = dg.AssetRecordsFilter(dg.AssetKey("benchmark_quality"), [partition_key(benchmark)])
    records = instance.fetch_materializations(wanted, limit=10).records
    return [record.asset_materialization.metadata for record in records]
