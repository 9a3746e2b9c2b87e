"""`bq-assets compare`: two models side by side."""

from dataclasses import fields
from typing import Annotated

from bq_assets.cli.options import DataOption, Format, FormatOption, text_argument
from bq_assets.wording import listing


def compare(
    model_a: Annotated[str, text_argument("MODEL_A", "Any of its spellings, an alias, or a checkpoint.")],
    model_b: Annotated[str, text_argument("MODEL_B", "Likewise. A difference is A minus B.")],
    output: FormatOption = Format.table,
    data: DataOption = None,
) -> None:
    """Whether two models really differ, on every benchmark."""
    from bq_assets.cli.output import benchmarks_by_note, draw_table, emit, write
    from bq_assets.features.comparison.models import Comparison, compare_rows, model_named
    from bq_assets.features.registry import open_reader

    with open_reader(data) as reader:
        a, b = model_named(reader, model_a), model_named(reader, model_b)
        rows = compare_rows(reader, a, b)
    if output is not Format.table:
        emit(list(map(vars, rows)), [field.name for field in fields(Comparison)], output)
        return

    write(f"A is {a}, B is {b}.", "bold")
    verdicts = [_verdict(row.significant, row.difference) for row in rows]
    tested = [verdict for verdict in verdicts if verdict != "not tested"]
    write(_headline(tested))
    write()
    columns = {"benchmark": "benchmark", "A": "score_a", "B": "score_b", "A - B": "difference"}
    columns |= {"low": "low", "high": "high", "items": "n_items", "detects": "detectable_gap"}
    if any(row.run_noise is not None for row in rows):
        columns["noise"] = "run_noise"
    cells = [[*map(vars(row).get, columns.values()), v] for row, v in zip(rows, verdicts, strict=True)]
    draw_table([*columns, "verdict"], cells, whole=["verdict"])
    write()
    if tested:
        write("`detects` is the smallest true gap that a benchmark finds four times in five.")
    for note, names in benchmarks_by_note(rows).items():
        write(f"{listing(names, 3)}: {note}", indent=2)


def _headline(verdicts: list[str]) -> str:
    """What the tested benchmarks say, taken together."""
    if not verdicts:
        return "No benchmark can test their difference."
    if len(verdicts) == 1:
        outcome = {"A better": "A is better", "B better": "B is better"}.get(
            verdicts[0], "neither is clearly better"
        )
        return f"On the one benchmark tested, {outcome}."
    return (
        f"Of {len(verdicts):,} benchmarks tested, A is better on {verdicts.count('A better')} and B on "
        f"{verdicts.count('B better')}. The 95% intervals hold for all of them together."
    )


def _verdict(significant: bool | None, difference: float | None) -> str:
    if significant and difference:
        return "A better" if difference > 0 else "B better"
    return "not tested" if significant is None else "unclear"
