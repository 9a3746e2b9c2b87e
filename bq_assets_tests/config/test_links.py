"""Where links lead, and what becomes of the variables in an address."""

import pytest
from filelock import FileLock

from bq_assets.config.links import UP_LOCK, link_faults, report_link, run_link, served_at
from bq_assets.config.settings import AlertSettings
from bq_assets.config.settings_file import read_settings
from bq_assets.config.variables import conceal
from bq_assets.errors import InputError

UP = "http://127.0.0.1:3111"


def test_links_lead_to_up_only_while_it_runs(tmp_path):
    plain, proxied = AlertSettings(), AlertSettings(ui_url="https://bq.example/")
    with served_at(tmp_path, UP):
        with FileLock(tmp_path / UP_LOCK):
            assert run_link(plain, tmp_path, "r") == f"{UP}/runs/r"
            assert report_link(plain, tmp_path, "a/b c") == f"{UP}/report.html#benchmark/a%2Fb%20c"
            assert report_link(proxied, tmp_path) == "https://bq.example/report.html"
            assert report_link(AlertSettings(report_url="https://x.example"), tmp_path) == "https://x.example"
        # An `up` that was killed leaves its address behind.
        assert report_link(proxied, tmp_path) == (tmp_path / "report.html").as_uri()


def test_a_link_is_filled_in_without_its_login_or_else_passed_over(tmp_path, monkeypatch):
    settings = AlertSettings(ui_url="${UI}", report_url="https://${NOT_SET}/report.html")
    monkeypatch.setenv("UI", "https://me:hunter2@bq.example")
    assert run_link(settings, tmp_path, "r") == "https://bq.example/runs/r"
    assert report_link(settings, tmp_path).startswith("file://")
    (fault,) = link_faults(settings)
    assert "alerts.report_url" in fault
    assert "NOT_SET" in fault


def test_a_librarys_message_gets_the_names_back(monkeypatch):
    monkeypatch.setenv("MY_EVALS", "evals")
    monkeypatch.setenv("STORE", "https://Inner.example:9000")
    written = ("s3://${MY_EVALS}/a", "${STORE}")
    assert conceal("No evals at inner.example.", *written) == "No ${MY_EVALS} at ${STORE}."
    monkeypatch.setenv("MY_EVALS", "my_evals_2/evals")
    assert conceal("No my_evals_2.", *written) == "No ${MY_EVALS}."


@pytest.mark.parametrize(
    "text",
    [
        '[alerts]\nheartbeat_url = "ping.example/hunter2"',
        '[report]\npublish_to = "s3://me:hunter2@bucket"',
        '[report]\npublish_to = "https://hunter2.example"',
        '[report]\nendpoint = "http://me:hunter2@127.0.0.1"',
    ],
)
def test_a_wrong_address_is_refused_and_not_echoed(tmp_path, text):
    (tmp_path / "settings.toml").write_text(text)
    with pytest.raises(InputError, match="must be") as fault:
        read_settings(tmp_path / "settings.toml")
    assert "hunter2" not in str(fault.value)
