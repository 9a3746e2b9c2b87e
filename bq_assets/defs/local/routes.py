"""The two pages that `up` adds to Dagster's UI, on the same port."""

from pathlib import Path

from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route

from bq_assets.config.directory import REPORT_FILE, WAREHOUSE_DIR


def routes(root: Path) -> list[Route]:
    """The report, and `health` for Prometheus. No part of a request chooses a file."""

    def report(_: Request) -> Response:
        try:
            # Read in one go, since a run may replace the file while it is being sent.
            page = (root / WAREHOUSE_DIR / REPORT_FILE).read_bytes()
        except FileNotFoundError:
            return PlainTextResponse("There is no report yet. The next run writes it.", 404)
        return HTMLResponse(page, headers={"Cache-Control": "no-cache"})

    def metrics(_: Request) -> Response:
        # Imported here, so that a UI which nobody scrapes loads no DuckDB.
        from bq_assets.features.health.checks import check_health
        from bq_assets.features.health.prometheus import as_prometheus

        return Response(as_prometheus(check_health(root), root), media_type="text/plain; version=0.0.4")

    return [Route(f"/{REPORT_FILE}", report), Route("/metrics", metrics)]
