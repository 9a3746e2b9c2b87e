"""Storing each benchmark's current results, with one array for each model."""

import json
from dataclasses import asdict, fields, replace
from typing import Any

import numpy as np
import pyarrow as pa
from pydantic import TypeAdapter

from bq_assets.engine.matrix_cache import MatrixCache
from bq_assets.metrics import ResultMatrix
from bq_assets.metrics.matrix import Item, ModelRun, Remarks, Trials
from bq_assets.warehouse.database import Database
from bq_assets.warehouse.table import Batch, Record, Table


class MatrixHeader(Record):
    benchmark: str
    # The matrix's `Remarks`, as JSON.
    remarks: str
    answer_texts: list[str]


REMARKS = TypeAdapter(Remarks)
MATRICES = Table("internal.sheets", MatrixHeader)
MATRIX_RUNS = Table(
    "internal.sheet_runs",
    ModelRun,
    definition="""benchmark VARCHAR, position INTEGER, model VARCHAR, counted BOOLEAN, setup VARCHAR,
        reported DOUBLE, repeats DOUBLE, dated_at TIMESTAMPTZ, first_day DATE, drop_ids INTEGER[], results DOUBLE[],
        answers INTEGER[], reported_cost DOUBLE""",
)
MATRIX_ITEMS = Table(
    "internal.sheet_items",
    Item,
    definition="""benchmark VARCHAR, position INTEGER, item VARCHAR, in_item_set BOOLEAN,
        subject VARCHAR, question VARCHAR, target VARCHAR, item_date DATE""",
)
# A list has a value for each item. It is null where it would be that of one plain trial for each result.
MATRIX_TRIALS = Table(
    "internal.sheet_trials",
    Trials,
    definition="""benchmark VARCHAR, position INTEGER, counted INTEGER[], successes INTEGER[], variance DOUBLE[],
        errors INTEGER[], skipped INTEGER[], without_errors DOUBLE[], cost DOUBLE[]""",
)


def matrix_rows(matrix: ResultMatrix) -> list[MatrixHeader | Batch]:
    """The rows in which a matrix is stored."""

    def numbered(records: tuple[Any, ...]) -> pa.Table:
        return pa.Table.from_pylist(
            [{"benchmark": matrix.name, "position": i, **vars(record)} for i, record in enumerate(records)]
        )

    runs = numbered(matrix.runs).append_column("results", _lists(matrix.results, np.isnan(matrix.results)))
    if matrix.answers is not None:
        runs = runs.append_column("answers", _lists(matrix.answers, matrix.answers < 0))
    remarks = json.dumps(asdict(matrix.remarks))
    header = MatrixHeader(benchmark=matrix.name, remarks=remarks, answer_texts=list(matrix.answer_texts))
    rows: list[MatrixHeader | Batch] = [
        header,
        Batch(MATRIX_RUNS, runs),
        Batch(MATRIX_ITEMS, numbered(matrix.items)),
    ]
    if matrix.recorded_trials:
        trials = runs.select(["benchmark", "position"])
        for name, cells in matrix.recorded_trials.beyond_single(matrix.results).items():
            trials = trials.append_column(name, _lists(cells, np.isnan(cells)))
        rows.append(Batch(MATRIX_TRIALS, trials))
    return rows


def _lists(matrix: np.ndarray, is_null: np.ndarray) -> pa.Array:
    offsets = np.arange(len(matrix) + 1) * matrix.shape[1]
    return pa.LargeListArray.from_arrays(offsets, pa.array(matrix.ravel(), mask=is_null.ravel()))


def read_matrix(db: Database, name: str) -> ResultMatrix:
    """A benchmark's stored matrix. In a run, it must not be read before `results` is computed."""
    cache: MatrixCache = db.memo.setdefault(MatrixCache, MatrixCache())
    if (matrix := cache.get(name)) is None:
        matrix = _stored_matrix(db, name)
        cache.add(name, matrix)
    return matrix


def read_remarks(db: Database) -> dict[str, Remarks]:
    """The remarks on each benchmark that has current results, in order of name."""
    rows = db.rows(f"SELECT benchmark, remarks FROM {MATRICES.name} ORDER BY benchmark")
    return {row["benchmark"]: REMARKS.validate_python(json.loads(row["remarks"])) for row in rows}


def _stored_matrix(db: Database, name: str) -> ResultMatrix:
    def part(table: str) -> pa.Table:
        # Rows come back as they were stored. Sorting them in SQL would copy every array twice.
        rows = db.arrow(f"SELECT * EXCLUDE (benchmark) FROM {table} WHERE benchmark = ?", name)
        is_sorted = (np.diff(rows["position"].to_numpy()) > 0).all()
        return (rows if is_sorted else rows.sort_by("position")).drop_columns("position")

    def matrix(column: pa.ChunkedArray, null: float) -> np.ndarray:
        cells = column.combine_chunks().flatten().fill_null(null)
        return np.asarray(cells.to_numpy()).reshape(len(runs), len(items))

    [header] = db.read(MATRICES, "WHERE benchmark = ?", name)
    runs, items = part(MATRIX_RUNS.name), part(MATRIX_ITEMS.name)
    results, trials = matrix(runs["results"], np.nan), None
    if len(stored := part(MATRIX_TRIALS.name)):
        single = Trials.single(results)
        arrays = {
            name: matrix(stored[name], np.nan if plain.dtype == float else 0).astype(plain.dtype, copy=False)
            for name, plain in vars(single).items()
            if not stored[name].null_count
        }
        trials = replace(single, **arrays)
    return ResultMatrix(
        name=name,
        runs=tuple(map(ModelRun, *(_values(runs[field.name]) for field in fields(ModelRun)))),
        items=tuple(map(Item, *(_values(items[field.name]) for field in fields(Item)))),
        results=results,
        remarks=REMARKS.validate_python(json.loads(header.remarks)),
        answers=matrix(runs["answers"], -1) if header.answer_texts else None,
        answer_texts=tuple(header.answer_texts),
        recorded_trials=trials,
    )


def _values(column: pa.ChunkedArray) -> list[Any]:
    """As Python values. Each distinct date is converted once, since that is the slow part."""
    if column.null_count == len(column):
        return [None] * len(column)
    if pa.types.is_temporal(column.type):
        coded = column.combine_chunks().dictionary_encode(null_encoding="encode")
        distinct = coded.dictionary.to_pylist()
        return [distinct[code] for code in coded.indices.to_numpy()]
    values = column.to_pylist()
    return list(map(tuple, values) if isinstance(values[0], list) else values)


def feeding_drops(db: Database) -> dict[str, list[str]]:
    """For each benchmark, the files that its current results come from."""
    rows = db.rows(
        """SELECT benchmark, list(DISTINCT path ORDER BY path) AS paths
        FROM (SELECT benchmark, unnest(drop_ids) AS id FROM internal.sheet_runs)
        JOIN internal.drop_versions USING (id) GROUP BY benchmark"""
    )
    return {row["benchmark"]: row["paths"] for row in rows}
