from datetime import UTC, datetime
from typing import Annotated

import typer

from bq_assets.cli.exits import finish
from bq_assets.cli.options import CheckOption, DataOption, DryRunOption, Format, FormatOption
from bq_assets.errors import InputError


def run(
    as_of: Annotated[
        datetime | None,
        typer.Option(
            formats=["%Y-%m-%d"], metavar="DATE", help="Use the results dated up to this day's end."
        ),
    ] = None,
    check: CheckOption = False,
    dry_run: DryRunOption = False,
    output: FormatOption = Format.table,
    data: DataOption = None,
) -> None:
    """The main job: load drops, compute, snapshot and alert."""
    from bq_assets.cli.dry_run import print_dry_run
    from bq_assets.cli.output import progress, say, warn
    from bq_assets.project import Project

    project = Project.open(data)
    if dry_run:
        print_dry_run(project.find_drops(), project.config, output)
        return
    day = as_of.date() if as_of else None
    is_past = day is not None and day < datetime.now(UTC).date()
    with progress("Starting Dagster") as update:
        from bq_assets.cli.quality_table import print_quality
        from bq_assets.defs.launch import run_main_job
        from bq_assets.pipeline.announcing import announce, announce_failure
        from bq_assets.pipeline.views import run_summary

        outcome = run_main_job(project, day, lambda step: update(f"Computing {step}"))
        update("Sending alerts")
        if not outcome.success:
            if not is_past:
                announce_failure(project.root, outcome.run_id, outcome.error or "")
            raise InputError(f"The run failed, and the warehouse is as it was. {outcome.error}")
        delivery = None if is_past else announce(project)
    summary = run_summary(project, outcome.run_id, is_past)
    warn(outcome.warnings)
    for rejection in summary.newly_rejected:
        say(f"Rejected: {rejection}")
    say(summary.headline)
    undelivered = delivery.undelivered if delivery else []
    for digest in delivery.announced if delivery else []:
        say(f"\n{digest}\n")
    warn(f"{reason}. The next run tries again." for reason in undelivered)
    empty = (
        f"No result is dated {day} or earlier."
        if day
        else f"No results yet. Put some in {project.drops_dir}."
    )
    print_quality(summary.rows, output, empty)
    finish(summary.rows, check=check, incomplete=bool(summary.newly_rejected or undelivered))
