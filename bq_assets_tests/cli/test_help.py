from typer.main import get_command

from bq_assets.cli import app
from bq_assets.cli.help import JOBS
from bq_assets_tests.cli.in_process import call


def test_every_command_is_under_one_job():
    assert sorted(name for summaries in JOBS.values() for name in summaries) == sorted(
        get_command(app).commands
    )


def test_each_summary_is_whole_and_on_one_line_of_80_columns(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    done = call("--help")
    assert done.status == 0
    for job, summaries in JOBS.items():
        lines = [f"  {name:11}  {summary}" for name, summary in summaries.items()]
        assert "\n".join([f"{job}:", *lines, ""]) in done.out
