"""The real thing: Dagster's daemon and UI, a webhook and a browser."""

import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from bq_assets.cli.up import up
from bq_assets.errors import InputError
from bq_assets_tests.defs.folder import SATURATED

COMMAND = Path(sys.executable).with_name("bq-assets")
CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
PATIENCE = 240


def test_a_port_in_use_is_refused(folder, webhook):
    with pytest.raises(InputError, match=f"Port {webhook.port} .* --port"):
        up(folder.root, webhook.port)


def test_a_degrading_drop_brings_one_message_and_shows_in_the_ui(folder, webhook, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [COMMAND, "up", "--data", folder.root, "--port", str(port)]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().split()[-1]
            folder.drop("2025-02-01.csv", SATURATED)
            deadline = time.monotonic() + PATIENCE
            while not webhook.messages and time.monotonic() < deadline:
                time.sleep(0.2)
            if CHROMIUM and webhook.messages:
                look_at_the_benchmark(url)
        finally:
            server.terminate()
        assert server.wait() == 0
    (message,) = webhook.messages
    assert "sums" in message["message"]
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", port))
    if not CHROMIUM:
        pytest.skip("The message arrived, but there is no Chromium to look at the UI with.")


def look_at_the_benchmark(url):
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=CHROMIUM) as browser:
        page = browser.new_page(viewport={"width": 1600, "height": 1000})
        page.route(lambda address: not address.startswith(url), lambda route: route.abort())
        page.goto(f"{url}/assets/benchmark_quality?view=partitions&partition=sums")
        expect(page.get_by_text("fails: below 0.2").first).to_be_visible(timeout=PATIENCE * 1000)
