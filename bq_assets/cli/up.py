"""`bq-assets up`."""

import os
import signal
from contextlib import suppress
from typing import Annotated

import typer

from bq_assets.cli.options import DataOption
from bq_assets.errors import InputError

PortOption = Annotated[int, typer.Option(min=1, max=65535, help="The port of the UI, on this machine only.")]


def up(data: DataOption = None, port: PortOption = 3000) -> None:
    """Start Dagster's UI, with the nightly schedule and the sensors on."""
    from filelock import FileLock, Timeout

    from bq_assets.defs.launch import open_instance
    from bq_assets.defs.runs import fail_killed_runs
    from bq_assets.defs.schedule import checked_schedule
    from bq_assets.defs.server import HOST, require_free, serving, wait_until_ready
    from bq_assets.project import Project

    project = Project.open(data)
    schedule = checked_schedule(project)
    require_free(port)
    with open_instance(project) as instance:
        fail_killed_runs(instance, project.root)
    try:
        only_one = FileLock(project.warehouse_dir / "up.lock").acquire(blocking=False)
    except Timeout:
        raise InputError(f"`up` is already running on {project.root}. Use that one, or stop it.") from None

    for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if stop != signal.SIGHUP or signal.getsignal(stop) != signal.SIG_IGN:  # nohup is obeyed.
            signal.signal(stop, signal.default_int_handler)
    # Runs started by this server link to it in their messages.
    os.environ["BQ_ASSETS_UI_URL"] = f"http://{HOST}:{port}"
    log = project.warehouse_dir / "dagster.log"
    typer.echo(f"Starting Dagster. Its log is {log}", err=True)
    with only_one, suppress(KeyboardInterrupt), serving(project, port, log) as server:
        if wait_until_ready(server, port):
            typer.echo(f"Dagster is at http://{HOST}:{port}")
            typer.echo(
                f"Watching {project.drops_dir}, and running at '{schedule.cron}' ({schedule.timezone}). "
                "Ctrl-C stops it.",
                err=True,
            )
            server.wait()
        raise InputError(f"Dagster stopped by itself. The end of {log} says why.")
