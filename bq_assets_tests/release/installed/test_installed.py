"""The installed commands, with Dagster's daemon and UI, a webhook and a browser. None may use the network."""

import json
import shutil
import socket
import time
from http.client import HTTPConnection
from pathlib import Path
from urllib.request import urlopen

import psutil
import pytest
from playwright.sync_api import expect, sync_playwright

from bq_assets_tests.defs.folder import SATURATED, Folder
from bq_assets_tests.webhook import Webhook

SOURCE = Path(__file__).parents[3] / "bq_assets"
CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
PATIENCE = 240
LOCATIONS = """{ repositoriesOrError { ... on RepositoryConnection { nodes {
    location { name } sensors { name sensorState { ticks(limit: 1, statuses: [SKIPPED]) { status } } }
} } } }"""


def files(package):
    paths = (path for path in package.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return {path.relative_to(package) for path in paths}


def test_the_whole_package_is_installed(installed):
    package = Path(installed.output("python", "-c", "import bq_assets; print(*bq_assets.__path__)").strip())
    assert package.is_relative_to(installed.prefix)
    assert files(package) == files(SOURCE)


@pytest.mark.parametrize(
    ("call", "event"), [("socket().connect", "connect"), ("create_connection", "getaddrinfo")]
)
def test_the_guard_stops_a_connection(installed, call, event):
    with socket.create_server(("127.0.0.2", 0)) as server:
        script = f"import socket; socket.{call}({server.getsockname()})"
        assert installed.start("python", "-c", script).wait() == 1
    assert installed.logged("refused") == [f"refused socket.{event} 127.0.0.2"]


def test_init_run_score_and_report(installed, dagster_home):
    installed.output("bq-assets", "init", "--demo")
    rows = json.loads(installed.output("bq-assets", "run", "--format", "json"))
    assert len(rows) == 11
    assert {"healthy", "degraded"} <= {row["status"] for row in rows}

    scored = installed.output("bq-assets", "score", "data/drops", "--data", "data", "--format", "json")
    assert [row["bqs"] for row in json.loads(scored)] == pytest.approx([row["bqs"] for row in rows])

    page = Path(installed.output("bq-assets", "report").strip()).read_text("utf-8")
    assert all(row["benchmark"] in page for row in rows)
    assert len(installed.logged("watching")) >= 4
    assert installed.logged("refused") == []


def test_up_brings_one_message_for_a_degrading_drop(installed, dagster_home):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with Webhook() as webhook:
        folder = Folder(installed.folder / "data", webhook.url)
        folder.drop("2025-01-01.csv")
        folder.drop("2025-02-01.csv", SATURATED)
        with installed.start("bq-assets", "up", "--port", str(port)) as server:
            try:
                url = server.stdout.readline().split()[-1]
                wait_for(lambda: webhook.messages)
                wait_for(
                    lambda: ticking(port) == {"new_drops", "threshold_breaches", "failed_benchmark_runs"}
                )
                with urlopen(f"{url}/report.html") as page, urlopen(f"{url}/metrics") as metrics:
                    assert page.read() == (folder.root / "warehouse/report.html").read_bytes()
                    assert b"bq_assets_waiting_drops{" in metrics.read()
                children = psutil.Process(server.pid).children(recursive=True)
                assert listening(children) == {("127.0.0.1", port)}
                asked = look_at_the_benchmark(url) if CHROMIUM else None
            finally:
                server.terminate()
            assert server.wait() == 0
    (message,) = webhook.messages
    assert "sums" in message["message"]
    assert f"{url}/report.html" in message["message"]
    wait_for(lambda: not any(map(is_alive, children)))
    assert any("dagster_webserver" in line for line in installed.logged("watching"))
    assert installed.logged("refused") == []
    if not CHROMIUM:
        pytest.skip("The message arrived, but there is no Chromium to look at the UI with.")
    assert asked == []


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.5)


def ticking(port):
    connection = HTTPConnection("127.0.0.1", port, timeout=PATIENCE)
    connection.request(
        "POST", "/graphql", json.dumps({"query": LOCATIONS}), {"Content-Type": "application/json"}
    )
    (repository,) = json.load(connection.getresponse())["data"]["repositoriesOrError"]["nodes"]
    connection.close()
    assert repository["location"]["name"] == "bq_assets.definitions"
    return {sensor["name"] for sensor in repository["sensors"] if sensor["sensorState"]["ticks"]}


def listening(processes):
    """From the system, since gRPC opens its sockets where the guard cannot see."""
    ids = {process.pid for process in processes}
    return {each.laddr for each in psutil.net_connections() if each.pid in ids and not each.raddr}


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def look_at_the_benchmark(url):
    """Gives what the page asked of other hosts."""
    asked = []

    def refuse(route):
        asked.append(route.request.url)
        route.abort()

    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=CHROMIUM) as browser:
        page = browser.new_page(viewport={"width": 1600, "height": 1000})
        page.route(lambda address: not address.startswith(url), refuse)
        page.goto(f"{url}/assets/benchmark_quality?view=partitions&partition=sums")
        expect(page.get_by_text("fails: below 0.2").first).to_be_visible(timeout=PATIENCE * 1000)
    return asked
