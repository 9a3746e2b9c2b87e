"""The `bq-assets` command. Each command imports what it needs only when it runs, so help is instant."""

import atexit
import gc
import os
import sys
from importlib import import_module

import typer

from bq_assets.cli.commands.operation import alerts, drops
from bq_assets.cli.exits import Exit
from bq_assets.cli.help import CommandsByJob
from bq_assets.errors import InputError

app = typer.Typer(
    cls=CommandsByJob,
    help="Learn which of your LLM benchmarks can still be trusted.",
    epilog="To try it on simulated results, run `bq-assets init --demo` in an empty folder. "
    "`bq-assets COMMAND --help` gives a command's options.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
# Each is the function of its name in the module of its name.
for folder, names in [
    ("operation", "init run up health"),
    ("analysis", "score query history explain items select agree compare diff leaderboard training report"),
    ("operation", "review decide models"),
]:
    for name in names.split():
        app.command()(getattr(import_module(f"bq_assets.cli.commands.{folder}.{name}"), name))
app.add_typer(drops.app, name="drops")
app.add_typer(alerts.app, name="alerts")


def _show_version(asked: bool) -> None:
    if asked:
        from bq_assets.version import __version__

        print(f"bq-assets {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: bool = typer.Option(False, "--version", callback=_show_version, help="Print the version."),
) -> None:
    pass


def main() -> None:
    """Run a command. A fault of the user's or of the machine's is printed as a message, with no traceback."""
    # Our matrices are small, and BLAS threads slow them manyfold on a busy machine.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Dagster and Great Expectations bring a million objects, which the collector would keep going through.
    gc.set_threshold(50_000, 20, 50)
    # It would also go through them all as Python exits, to free memory that the system takes back anyway.
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app(prog_name="bq-assets")
    except BrokenPipeError:
        # The reader, such as `head`, has all that it wants.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except Exception as error:
        from bq_assets.cli.output import say

        if message := _explained(error):
            say(f"Error: {message}")
        else:
            sys.excepthook(*sys.exc_info())
        # Python would exit with 1, which here means a degraded benchmark.
        sys.exit(Exit.WRONG_INPUT)


def _explained(error: Exception) -> str | None:
    """The message for an error, or None if it is a fault of our own, which needs its traceback."""
    from bq_assets.faults import machine_fault

    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, OSError) and error.filename and not machine_fault(error):
        return f"{error.filename}: {error.strerror}. Check that path, then try again."
    return machine_fault(error)
