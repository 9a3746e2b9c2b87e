"""`bq-assets decide`: recording that a weakness is accepted, or that a benchmark is retired."""

from datetime import date
from typing import Annotated

import typer

from bq_assets.cli.options import BenchmarkArgument, DataOption, day_option, text, text_argument
from bq_assets.errors import InputError, match_name, only_one


def decide(
    benchmark: BenchmarkArgument,
    decision: Annotated[str | None, text_argument("accept|retire", "Not needed with --clear.")] = None,
    by: Annotated[str | None, typer.Option(parser=text, metavar="NAME", help="Who decided.")] = None,
    reason: Annotated[str | None, typer.Option(parser=text, metavar="TEXT", help="Why.")] = None,
    until: Annotated[date | None, day_option("Its last day. Else it has no end.")] = None,
    clear: Annotated[bool, typer.Option("--clear", help="Remove the benchmark's decision.")] = False,
    data: DataOption = None,
) -> None:
    """Accept a benchmark's known weakness, or retire it, in decisions.csv."""
    from bq_assets.cli.output import progress, say, warn
    from bq_assets.engine import session
    from bq_assets.features import operations
    from bq_assets.features.decisions.editing import clear_decisions
    from bq_assets.features.decisions.states import decision_of
    from bq_assets.features.decisions.tables import DONE
    from bq_assets.intake.catalog.records.decisions_file import DECISIONS_FILE, DecisionRow
    from bq_assets.intake.project import Project

    today = session.utc_now().date()
    for flag, value in {"--by": by, "--reason": reason, "--until": until}.items():
        only_one({"--clear": clear, flag: value is not None})
    word = decision and match_name("decision", decision, DONE)
    if until and until < today:
        raise InputError(f"--until {until} has passed. Give today, {today}, or a later day.")
    project = Project.open(data)
    path = project.root / DECISIONS_FILE
    if clear:
        with progress("Reading"):
            removed = clear_decisions(project, benchmark, operations.decidable_names(project))
        for row in removed:
            say(f"Removed from {path}: {row.benchmark}: {decision_of(row.benchmark, row, today).summary}")
        if not removed:
            say(f"{benchmark} has no decision to clear.")
        else:
            warn(operations.show_decisions(Project.open(data)))
        return
    if not word:
        raise InputError("Give the decision, accept or retire, after the benchmark's name. Or give --clear.")
    typed = DecisionRow(benchmark, word, by and by.strip(), reason and reason.strip(), today, until)
    with progress("Reading"):
        row, old = operations.decide(project, typed)
    say(f"{row.benchmark}: {decision_of(row.benchmark, row, today).summary}")
    if old:
        say(f"It replaces this: {decision_of(row.benchmark, old, today).summary}")
    if old and old.until and not until:
        say("Warning: Unlike that one, it has no end. To give it one, run this again with --until DATE.")
    say(f"Written to {path}. The next run applies it to the alerts.")
    warn(operations.show_decisions(Project.open(data)))
