"""The Python API."""

import os
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from bq_assets.intake.catalog import BenchmarkEntry, ModelEntry, parse_entries
from bq_assets.pipeline.scoring import data_directory_among, find_files, score_files, score_reading
from bq_assets.project import read_config
from bq_assets.readers.frame import read_frame
from bq_assets.readers.options import ReadOptions
from bq_assets.warehouse.schema import QUALITY_COLUMNS

PathLike: TypeAlias = str | os.PathLike[str]
DTYPES = {"DOUBLE": "float64", "INTEGER": "Int64"}


def score(
    paths_or_dataframe: PathLike | Iterable[PathLike] | pd.DataFrame,
    models: PathLike | pd.DataFrame | None = None,
    benchmarks: PathLike | pd.DataFrame | None = None,
    *,
    resamples: int | None = None,
) -> pd.DataFrame:
    """The `quality` table of these results, the worst benchmark first. Nothing is stored.

    `models` and `benchmarks` are models.csv and benchmarks.csv, as files or as frames. A data directory
    brings its own. A rejected file gives a warning; `InputError` is raised if no result can be read.
    """
    source = paths_or_dataframe
    paths = []
    if not isinstance(source, pd.DataFrame):
        paths = [Path(path) for path in ([source] if isinstance(source, str | os.PathLike) else source)]
    root = data_directory_among(paths)
    config = read_config(root, _path(models), _path(benchmarks))
    catalog = config.catalog.model_dump()
    if isinstance(models, pd.DataFrame):
        catalog["models"] = parse_entries(ModelEntry, "models", _lines(models))
    if isinstance(benchmarks, pd.DataFrame):
        catalog["benchmarks"] = parse_entries(BenchmarkEntry, "benchmarks", _lines(benchmarks))
    config = config.model_copy(update={"catalog": config.catalog.model_validate(catalog)}).with_resamples(
        resamples
    )
    if isinstance(source, pd.DataFrame):
        scored = score_reading(
            "the DataFrame", read_frame(source, ReadOptions(config.settings.columns)), config
        )
    else:
        scored = score_files(find_files(paths, config, root), config)
    for text in [*(f"Rejected: {rejection}" for rejection in scored.rejections), *scored.warnings]:
        warnings.warn(text, stacklevel=2)
    dtypes = {name: DTYPES[kind] for name, (kind, _) in QUALITY_COLUMNS.items() if kind in DTYPES}
    return pd.DataFrame(scored.rows, columns=list(QUALITY_COLUMNS)).astype(dtypes)


def _path(given: PathLike | pd.DataFrame | None) -> Path | None:
    return None if given is None or isinstance(given, pd.DataFrame) else Path(given)


def _lines(frame: pd.DataFrame) -> Iterator[tuple[int, list[str]]]:
    frame = frame.reset_index() if frame.index.name else frame
    yield 1, [str(column) for column in frame.columns]
    for number, row in enumerate(frame.astype(object).where(frame.notna(), "").itertuples(index=False), 2):
        yield number, [str(cell) for cell in row]
