"""The table that `history` prints."""

from bq_assets.cli.output import Rows, draw_table
from bq_assets.cli.quality_table import status_cell
from bq_assets.warehouse.schema import METRICS


def draw_history(rows: Rows) -> None:
    draw_table(
        ["day", "benchmark", "status", *map(str.upper, METRICS), "models"],
        [
            [
                row["as_of"],
                row["benchmark"],
                status_cell(row["status"]),
                *(row[m] for m in METRICS),
                row["n_models"],
            ]
            for row in rows
        ],
        whole=["day", "status"],
    )
