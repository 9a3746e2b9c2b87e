"""`bq-assets init`: making a data directory."""

from pathlib import Path
from typing import Annotated

import typer

from bq_assets.cli.options import DataOption, path
from bq_assets.errors import InputError, only_one


def init(
    directory: Annotated[
        Path | None, typer.Argument(metavar="DIR", parser=path, help="Where to make it. Else as --data.")
    ] = None,
    demo: Annotated[bool, typer.Option("--demo", help="Fill it with a year of simulated results.")] = False,
    data: DataOption = None,
) -> None:
    """Make a data directory with commented settings."""
    import shlex

    from bq_assets.cli.output import say
    from bq_assets.config.directory import (
        BENCHMARKS_FILE,
        MODELS_FILE,
        SETTINGS_FILE,
        locate,
        require_openable,
    )
    from bq_assets.config.settings_template import commented_settings

    only_one({"DIR": directory is not None, "--data": data not in (None, directory)})
    root = locate(directory or data)
    require_openable(root)
    own_files = [root / name for name in (MODELS_FILE, BENCHMARKS_FILE, "README.md", "examples", "warehouse")]
    try:
        (root / "drops").mkdir(parents=True, exist_ok=True)
        if demo:
            from bq_assets.demo.writing import write_demo, write_examples

            if any((root / "drops").iterdir()) or any(own.exists() for own in own_files):
                raise InputError(
                    f"{root} is in use, and the simulation must not mix with it. Name a new folder."
                )
            write_demo(root)
            write_examples(root / "examples")
        if not (root / SETTINGS_FILE).exists():
            (root / SETTINGS_FILE).write_text(commented_settings(demo=demo), encoding="utf-8")
    except OSError as error:
        raise InputError(
            f"{root} cannot be made ({error.strerror}). Name a folder that you can write to."
        ) from None
    first = "It holds simulated results. Next" if demo else f"Put results in {root / 'drops'}, then"
    say(f"{root} is ready. {first}:\n  bq-assets run --data {shlex.quote(str(root))}")
