"""`bq-assets run`: running the main job once, and printing its outcome."""

from datetime import date
from typing import Annotated

import typer

from bq_assets.cli.exits import finish
from bq_assets.cli.options import (
    CheckOption,
    DataOption,
    DryRunOption,
    FailOnOption,
    Format,
    FormatOption,
    day_option,
    recommendations_named,
)
from bq_assets.errors import InputError, only_one


def run(
    as_of: Annotated[date | None, day_option("Use the results dated up to this day's end.")] = None,
    check: CheckOption = False,
    check_changes: Annotated[
        bool, typer.Option("--check-changes", help="As --check, but only if one is new or worse.")
    ] = False,
    fail_on: FailOnOption = None,
    dry_run: DryRunOption = False,
    output: FormatOption = Format.table,
    data: DataOption = None,
) -> None:
    """The main job: load drops, compute, recommend and alert."""
    from bq_assets.cli.output import progress
    from bq_assets.config.directory import data_directory
    from bq_assets.intake.project import Project

    only_one({"--dry-run": dry_run, "--check": check, "--check-changes": check_changes})
    only_one({"--dry-run": dry_run, "--as-of": as_of is not None})
    only_one({"--dry-run": dry_run, "--fail-on": bool(fail_on)})
    failing = recommendations_named(fail_on)
    root = data_directory(data)
    try:
        project = Project.open(root)
    except InputError as fault:
        from bq_assets.engine.session import is_past
        from bq_assets.features.alerting.announcements import announce_false_start

        # Under cron, nobody reads the error.
        if not (dry_run or is_past(as_of)):
            announce_false_start(root, str(fault))
        raise
    if dry_run:
        from bq_assets.cli.screens.dry_run import print_dry_run

        print_dry_run(project.find_drops(), project.config, output)
        return
    with progress("Starting Dagster") as update:
        from bq_assets.cli.screens.quality import IN_MARKDOWN, Outcome, print_quality
        from bq_assets.cli.screens.remarks import Remarks
        from bq_assets.defs.local.launch import run_main_job
        from bq_assets.engine.session import is_past
        from bq_assets.features.alerting.announcements import announce_failure, announce_run
        from bq_assets.features.operations import summarise_run

        about_past = is_past(as_of)
        outcome = run_main_job(project, as_of, lambda step: update(f"Computing {step}"))
        notes, failure = outcome.notes, outcome.failure
        update("Sending alerts")
        if failure and not notes.is_published:
            if not about_past and not failure.was_interrupted:
                announce_failure(project.root, outcome.run_id, failure.message)
            raise InputError(f"The run failed, and the warehouse is as it was. {failure.message}")
        delivery = None if about_past else announce_run(project, outcome.run_id)
        if failure and delivery and not failure.was_interrupted:
            announce_failure(project.root, outcome.run_id, failure.message, is_published=True)
        update("Reading the recommendations")
        headline, rows, advice, decided = summarise_run(project, notes, as_of if about_past else None)
    remarks = Remarks(output, rows, advice)
    remarks.warn(notes.warnings)
    if failure:
        remarks.say(
            f"Warning: The results are stored, but Dagster shows the run as failed. {failure.message}"
        )
    remarks.reject(notes.rejections)
    remarks.assume(notes.new_assumptions, 'see `bq-assets query "FROM assumptions"`')
    remarks.announce(headline, delivery.announced if delivery else [])
    undelivered = delivery.undelivered if delivery else []
    remarks.warn(f"{reason}. The next run tries again." for reason in undelivered)
    empty = f"No results yet. Put some in {project.drops_dir}."
    if as_of:
        empty = f"No result is dated {as_of} or earlier."
    steady = {row.benchmark: "steady" for row in rows if row.status == "degraded" and not about_past}
    found = Outcome(rows, advice, decided, project.config, steady | notes.alert_labels)
    print_quality(
        found, output, remarks, IN_MARKDOWN if about_past else "See `bq-assets explain NAME`.", empty
    )
    is_worse = any(label in ("new", "worse") for label in notes.alert_labels.values())
    finish(
        degraded=found.recommends(failing) or (is_worse if check_changes else check and found.is_degraded),
        incomplete=bool(
            notes.rejections or undelivered or failure or (not about_past and project.decisions.fault)
        ),
    )
