from pathlib import Path
from typing import Annotated

import typer

from bq_assets.cli.exits import finish
from bq_assets.cli.options import CheckOption, DataOption, DryRunOption, Format, FormatOption
from bq_assets.errors import InputError


def score(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Result files, or folders of them.")],
    models: Annotated[Path | None, typer.Option(metavar="FILE", help="A models.csv.")] = None,
    benchmarks: Annotated[Path | None, typer.Option(metavar="FILE", help="A benchmarks.csv.")] = None,
    resamples: Annotated[int | None, typer.Option(min=0, help="For the intervals; 0 skips them.")] = None,
    check: CheckOption = False,
    dry_run: DryRunOption = False,
    output: FormatOption = Format.table,
    data: DataOption = None,
) -> None:
    """Measure result files at once, storing nothing."""
    from bq_assets.cli.output import progress, say, warn
    from bq_assets.cli.quality_table import print_quality
    from bq_assets.pipeline.scoring import data_directory_among, find_files, score_files
    from bq_assets.project import locate, read_config

    if data and not data.is_dir():
        raise InputError(f"--data {data} is not a folder. Check the path, or leave --data out.")
    root = data or data_directory_among(paths) or locate(None)
    config = read_config(root, models, benchmarks)
    files = find_files(paths, config, root)
    if dry_run:
        from bq_assets.cli.dry_run import print_dry_run

        print_dry_run(files, config, output)
        return
    with progress("Reading") as update:
        scored = score_files(files, config.with_resamples(resamples), update)
    warn(scored.warnings)
    for rejection in scored.rejections:
        say(f"Rejected: {rejection}")
    print_quality(scored.rows, output)
    finish(scored.rows, check=check, incomplete=bool(scored.rejections))
