"""`bq-assets explain`: the reasons for one benchmark's numbers."""

from datetime import date
from typing import Annotated

import typer

from bq_assets.cli.options import BenchmarkArgument, DataOption, Format, FormatOption, day_option


def explain(
    benchmark: BenchmarkArgument,
    since: Annotated[date | None, day_option("Explain the change since this day's end.")] = None,
    until: Annotated[date | None, day_option("With --since: up to this day's end, not today.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Show more than fits one screen.")] = False,
    output: FormatOption = Format.table,
    data: DataOption = None,
) -> None:
    """A benchmark's recommendation, all that was found, and what moved its numbers."""
    from bq_assets.cli.output import emit, progress, warn
    from bq_assets.cli.screens.explanation import draw_explanation
    from bq_assets.features.explanation.explanation import Explanation
    from bq_assets.features.explanation.rows import LINE_COLUMNS, is_negligible, line_row
    from bq_assets.features.registry import FEATURES, judge_now, open_reader
    from bq_assets.intake.project import Project

    with open_reader(data) as reader, progress("Explaining"):
        name = reader.benchmark_named(benchmark)
        decided, _ = judge_now(reader.db, Project.open(data))
        explanation = Explanation(reader, FEATURES.values(), name, since, until, decided.decisions.get(name))
        lines = explanation.lines()
    warn(decided.warnings)
    legible = [line for line in lines if not is_negligible(line)]
    shown = [line for line in legible if everything or not line.is_detail]
    columns: tuple[str, ...] = LINE_COLUMNS
    if output is Format.markdown:
        lines, columns = shown, ("topic", "text")
    rows = [line_row(line) for line in lines]
    emit(rows, columns, output, lambda _: draw_explanation(explanation, shown, len(legible) - len(shown)))
