"""`bq-assets score`: measuring result files without Dagster or a warehouse."""

from pathlib import Path
from typing import Annotated

import typer

from bq_assets.cli import options
from bq_assets.cli.exits import finish
from bq_assets.errors import InputError, only_one


def score(
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="PATH", parser=options.path, help="Result files, or folders of them."),
    ],
    models: Annotated[Path | None, options.path_option("FILE", "A models.csv.")] = None,
    benchmarks: Annotated[Path | None, options.path_option("FILE", "A benchmarks.csv.")] = None,
    resamples: Annotated[
        int | None,
        typer.Option(min=0, metavar="N", help="For the intervals; 0 skips them. Else as in the settings."),
    ] = None,
    check: options.CheckOption = False,
    fail_on: options.FailOnOption = None,
    metrics_only: Annotated[
        bool,
        typer.Option("--metrics-only", help="The four metrics alone: no recommendations, and no intervals."),
    ] = False,
    dry_run: options.DryRunOption = False,
    output: options.FormatOption = options.Format.table,
    data: options.DataOption = None,
) -> None:
    """Measure result files and recommend at once, storing nothing."""
    from bq_assets.cli.output import progress
    from bq_assets.cli.screens.quality import IN_MARKDOWN, Outcome, print_quality
    from bq_assets.cli.screens.remarks import Remarks
    from bq_assets.config.directory import locate
    from bq_assets.features.in_memory import decisions_on, score_files
    from bq_assets.features.ingest.files import are_all_of, are_drops_of, data_directory_among, find_files
    from bq_assets.intake.project import Project, read_config

    only_one({"--dry-run": dry_run, "--check": check})
    only_one({"--dry-run": dry_run, "--fail-on": bool(fail_on), "--metrics-only": metrics_only})
    failing = options.recommendations_named(fail_on)
    if metrics_only and resamples is None:
        resamples = 0
    if data and not data.is_dir():
        raise InputError(f"--data {data} is not a folder. Check the path, or leave --data out.")
    root = data or data_directory_among(paths) or locate(None)
    config = read_config(root, models, benchmarks).with_resamples(resamples)
    files = find_files(paths, config, root)
    if dry_run:
        from bq_assets.cli.screens.dry_run import print_dry_run

        print_dry_run(files, config, output)
        return
    with progress("Reading") as update:
        project, are_all = Project(root, config), are_all_of(root, paths)
        drops_of = project if are_drops_of(root, paths) else None
        scored = score_files(files, config, update, metrics_only=metrics_only, drops_of=drops_of)
        decided = decisions_on(scored, project, are_all=are_all)
    remarks = Remarks(output, scored.rows, scored.advice)
    remarks.warn([*scored.warnings, *decided.warnings])
    remarks.reject(scored.rejections)
    remarks.assume(scored.assumptions, "see `--dry-run`")
    found = Outcome(scored.rows, None if metrics_only else scored.advice, decided, config)
    print_quality(found, output, remarks, IN_MARKDOWN)
    finish(
        degraded=found.recommends(failing) or (check and found.is_degraded),
        incomplete=bool(scored.rejections or project.decisions.fault),
    )
