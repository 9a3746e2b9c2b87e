"""`bq-assets up`: serving Dagster's UI until it is stopped."""

import signal
from contextlib import suppress
from typing import Annotated

import typer

from bq_assets.cli.options import DataOption
from bq_assets.errors import InputError

PortOption = Annotated[int, typer.Option(min=1, max=65535, metavar="N", help="The port of the UI.")]
HostOption = Annotated[
    str, typer.Option(metavar="ADDRESS", help="The IP address that the UI listens on. The UI has no login.")
]


def up(data: DataOption = None, port: PortOption = 3000, host: HostOption = "127.0.0.1") -> None:
    """Serve Dagster's UI and the report, with the schedule and the sensors on."""
    from filelock import FileLock, Timeout

    from bq_assets.cli.output import say, warn
    from bq_assets.config.directory import REPORT_FILE
    from bq_assets.config.links import UP_LOCK, link_faults
    from bq_assets.defs.automation.schedule import checked_schedule
    from bq_assets.defs.local.launch import open_instance
    from bq_assets.defs.local.served_runs import ending_runs
    from bq_assets.defs.local.server import Address, serving, wait_until_ready
    from bq_assets.intake.project import Project

    address = Address.parse(host, port)
    project = Project.open(data)
    schedule = checked_schedule(project)
    instance = open_instance(project)
    try:
        # A run holds the lock for an instant, to learn whether `up` is on.
        only_one = FileLock(project.warehouse_dir / UP_LOCK).acquire(timeout=0.3)
    except Timeout:
        raise InputError(f"`up` is already running on {project.root}. Use that one, or stop it.") from None

    with instance, only_one, suppress(KeyboardInterrupt):
        address.require_free()
        if not address.host.is_loopback:
            warn([f"The UI has no login. Whoever can reach {host} can read your results and start runs."])
        warn(link_faults(project.settings.alerts))
        for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if stop != signal.SIGHUP or signal.getsignal(stop) != signal.SIG_IGN:  # nohup is obeyed.
                signal.signal(stop, signal.default_int_handler)
        log = project.warehouse_dir / "dagster.log"
        say(f"Starting Dagster. Its log is {log}")
        with ending_runs(instance, project.root, serving(project, address, log)) as server:
            if wait_until_ready(server, address):
                typer.echo(f"Dagster is at {address.url}")
                typer.echo(f"The report is at {address.url}/{REPORT_FILE}")
                say(
                    f"Watching {project.drops_dir}, and running at '{schedule.cron}' ({schedule.timezone}). "
                    "Ctrl-C stops it."
                )
                server.wait()
            raise InputError(f"Dagster stopped by itself. The end of {log} says why.")
