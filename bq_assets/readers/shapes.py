"""From the cells of any format, in any of the three shapes, to rows."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from bq_assets.readers.arrays import Positions, from_numpy, from_texts
from bq_assets.readers.cells import Cells, Refusal
from bq_assets.readers.headers import Layout, find_layout
from bq_assets.readers.mixtures import refuse_header_among_rows, refuse_mixed_metrics, refuse_scores_elsewhere
from bq_assets.readers.rows import (
    BAD_DATE,
    BAD_SCORE,
    HAS_RESULTS,
    OPTIONAL_COLUMNS,
    PLACE,
    REQUIRED_COLUMNS,
    Problem,
    Reading,
    quoted,
)
from bq_assets.readers.text import NULL, Coded, among, encode
from bq_assets.readers.values import Scores, parse_dates, parse_scores
from bq_assets.settings import Columns
from bq_assets.wording import listing

_SUMMARY_ROWS = ("total", "totals", "grand total", "sum", "average", "avg", "mean", "median")


def to_reading(cells: Cells, columns: Columns) -> Reading:
    headers = [header.strip() for header in cells.headers]
    if cells.n_rows == 0:
        raise _no_results("the file has a header but no rows" if headers else "the file is empty")
    layout = find_layout(headers, columns)
    roles = dict(layout.roles)
    texts = {role: encode(cells.column(position)) for role, position in roles.items() if role != "score"}
    score_columns = layout.benchmarks or [roles["score"]]
    scores = parse_scores([chunk for position in score_columns for chunk in cells.column(position)])
    refuse_header_among_rows(cells, texts["model"], headers[roles["model"]], scores)
    for position in layout.other_scores:
        refuse_scores_elsewhere(cells, scores, roles["score"], position)
    if layout.metric is not None:
        refuse_mixed_metrics(cells, texts["benchmark"], layout.metric)

    if layout.perhaps_item is not None and _repeats_results(texts):
        roles["item"] = layout.perhaps_item
        texts["item"] = encode(cells.column(layout.perhaps_item))
    notes = () if "item" in roles else _notes(layout, headers, texts)
    if layout.benchmarks:
        cells, texts, scores = _stack(cells, texts, scores, [headers[column] for column in layout.benchmarks])

    keep = scores.written
    summary = among(texts["model"].texts, _SUMMARY_ROWS)
    if "item" not in roles and summary.any():
        keep &= ~texts["model"].spread(summary, False)
        names = texts["model"].texts.filter(from_numpy(summary)).to_pylist()
        notes = (*notes, f"Not read as models: {listing(map(quoted, names))}.")
    if not keep.any():
        named = texts["model"].present.any()
        raise _no_results("every score is missing" if named else "the file has a header but no rows")
    if "item" in roles:
        keep |= texts["model"].present | texts["benchmark"].present | texts["item"].present
    rows = _table(cells, texts, scores, None if keep.all() else np.flatnonzero(keep))
    return Reading(
        rows,
        notes=notes,
        headers={role: headers[position] for role, position in roles.items()},
        place_unit=cells.place_unit,
        first_place=cells.first_place,
    )


def _no_results(what: str) -> Refusal:
    return Refusal(Problem(HAS_RESULTS, what, "Write the results into it, or remove it."))


def _repeats_results(texts: dict[str, Coded]) -> bool:
    """Whether two rows have the same model, benchmark, setup, repeat and date."""
    keys = [
        texts[role] for role in ("model", "benchmark", "setup", "repeat", "evaluated_at") if role in texts
    ]
    table = np.stack([key.codes[texts["model"].present] for key in keys])
    table = table[:, np.lexsort(table)]
    return bool((table[:, 1:] == table[:, :-1]).all(axis=0).any())


def _notes(layout: Layout, headers: list[str], texts: dict[str, Coded]) -> tuple[str, ...]:
    unused = listing(quoted(headers[position]) for position in layout.unused if headers[position])
    if unused and layout.benchmarks:
        return (f"Not read as benchmarks: {unused}.",)
    if unused and _repeats_results(texts):
        return (
            f"With no item column, a model's rows for a benchmark are averaged, whatever is in {unused}. "
            "If a column names the item, say so under [columns] in bq-assets.toml.",
        )
    return ()


def _stack(
    cells: Cells, texts: dict[str, Coded], scores: Scores, benchmarks: list[str]
) -> tuple[Cells, dict[str, Coded], Scores]:
    """A row for each cell of a wide leaderboard, in the order of the file."""
    row, column = np.divmod(np.arange(cells.n_rows * len(benchmarks)), len(benchmarks))
    stacked = {role: coded.take(row) for role, coded in texts.items()}
    stacked["benchmark"] = encode([from_texts(benchmarks)]).take(column)
    places = cells.all_places()[row]
    return replace(cells, n_rows=len(row), places=places), stacked, scores.take(column * cells.n_rows + row)


def _table(cells: Cells, texts: dict[str, Coded], scores: Scores, keep: Positions | None) -> pa.Table:
    places = cells.places
    if keep is not None:
        texts = {role: coded.take(keep) for role, coded in texts.items()}
        scores, places = scores.take(keep), cells.all_places()[keep]
    if "item" not in texts:
        texts["item"] = Coded(np.full(len(scores.numbers), NULL, np.int32), from_texts([]))
    arrays = {"score": from_numpy(scores.numbers, ~np.isnan(scores.numbers))}
    if "evaluated_at" in texts:
        arrays["evaluated_at"], bad_dates = parse_dates(texts.pop("evaluated_at"))
        if bad_dates is not None:
            texts[BAD_DATE] = bad_dates
    if scores.bad is not None:
        texts[BAD_SCORE] = scores.bad
    if scores.percent is not None:
        arrays["percent"] = from_numpy(scores.percent)
    if places is not None:
        arrays[PLACE] = from_numpy(places)
    arrays |= {role: coded.to_arrow() for role, coded in texts.items()}
    order = [*REQUIRED_COLUMNS, *OPTIONAL_COLUMNS, BAD_SCORE, BAD_DATE, PLACE]
    names = [name for name in order if name in arrays]
    return pa.Table.from_arrays([arrays[name] for name in names], names)
