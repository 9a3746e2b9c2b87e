"""`bq-assets agree`: how well the benchmarks agree with one another."""

from typing import Annotated, Literal

import typer

from bq_assets.cli.options import DataOption, Format, FormatOption, OnlyBenchmarkArgument, text


def agree(
    benchmark: OnlyBenchmarkArgument = None,
    reference: Annotated[
        list[str] | None,
        typer.Option(
            metavar="BENCHMARK", parser=text, help="Compare with this one; repeat it for more. Else all."
        ),
    ] = None,
    correlation: Annotated[
        Literal["kendall", "pearson"], typer.Option(help="Compare ranks, or scores.")
    ] = "kendall",
    draws: Annotated[
        Literal["random", "adjacent"], typer.Option(help="Draw any models, or neighbours in rank.")
    ] = "random",
    draw_size: Annotated[
        int | None, typer.Option(metavar="N", help="Models in each draw. Else 5, 10 and 20.")
    ] = None,
    matrix: Annotated[bool, typer.Option("--matrix", help="Kendall's tau for each pair instead.")] = False,
    output: FormatOption = Format.table,
    data: DataOption = None,
) -> None:
    """How well each benchmark agrees with the others."""
    from bq_assets.cli.output import emit
    from bq_assets.cli.screens import agreement as screen
    from bq_assets.errors import InputError
    from bq_assets.features.agreement.requests import agreement_study
    from bq_assets.features.agreement.tables import AGREEMENT, AGREEMENT_PAIRS
    from bq_assets.features.registry import open_reader

    if matrix and (draw_size is not None or (correlation, draws) != ("kendall", "random")):
        raise InputError(
            "--matrix is Kendall's τ on all shared models: leave out --correlation, --draws and --draw-size."
        )
    with open_reader(data) as reader:
        name = None if benchmark is None else reader.benchmark_named(benchmark)
        study = agreement_study(reader, reference or (), correlation, draws, draw_size)
    empty = "Nothing to compare yet. Put results of two benchmarks in drops/, then `bq-assets run`."
    if matrix:
        pairs = [pair for own in ([name] if name else study.names) for pair in study.pairs(own)]
        shown = [vars(pair) for pair in pairs if not reference or pair.other in study.method.reference]
        emit(shown, list(AGREEMENT_PAIRS.columns), output, screen.draw_matrix, empty)
    else:
        rows = [row for row in study.rows if name in (None, row.benchmark)]
        draw = screen.draw_detail if name else screen.draw_leaderboard
        emit(list(map(vars, rows)), list(AGREEMENT.columns), output, lambda _: draw(study, rows), empty)
