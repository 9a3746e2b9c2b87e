"""The Python API."""

import os
import warnings
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Literal, TypeAlias

import pandas as pd

from bq_assets.analysis.cohorts import COHORTS
from bq_assets.errors import InputError, did_you_mean
from bq_assets.intake.catalog import BenchmarkEntry, ModelEntry, parse_entries
from bq_assets.pipeline.agreement import agreement_rows
from bq_assets.pipeline.comparing import COMPARISON_COLUMNS, compare_rows
from bq_assets.pipeline.items import read_items
from bq_assets.pipeline.looking_back import read_history
from bq_assets.pipeline.scoring import data_directory_among, find_files, score_files, score_reading
from bq_assets.pipeline.selecting import Request, item_rows, proof_rows, select_from
from bq_assets.pipeline.standing import open_standing
from bq_assets.project import Project, locate, read_config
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


def history(
    benchmark: str | None = None,
    *,
    cohort: Literal["all", "recent", "frontier"] = "all",
    data: PathLike | None = None,
) -> pd.DataFrame:
    """Quality on each day, of one benchmark or of all. `data` is the data directory, as for the commands."""
    if cohort not in ("all", *COHORTS):
        raise InputError(f"There is no cohort {cohort!r}. {did_you_mean(cohort, ('all', *COHORTS))}")
    frame: pd.DataFrame = read_history(Project.open(_path(data)), benchmark, cohort).to_pandas(
        date_as_object=False
    )
    return frame


def items(benchmark: str, *, data: PathLike | None = None) -> pd.DataFrame:
    """A benchmark's items, the most suspect first."""
    with open_standing(_path(data)) as standing:
        return pd.DataFrame(read_items(standing, standing.benchmark_named(benchmark))[0])


def select(
    benchmark: str,
    *,
    ratio: float | None = None,
    count: int | None = None,
    tau: float | None = None,
    method: Literal["default", "paper", "random"] | None = None,
    data: PathLike | None = None,
) -> pd.DataFrame:
    """The items of a smaller test set. `attrs["proof"]` holds its held-out trials. Nothing is stored."""
    with open_standing(_path(data)) as standing:
        choice = select_from(standing, locate(_path(data)), benchmark, Request(ratio, count, tau, method))
        frame = pd.DataFrame(item_rows(choice))
        frame.attrs["proof"] = proof_rows(choice, choice.pool.prove(choice.selection))
    return frame


def agree(
    *,
    reference: Sequence[str] = (),
    correlation: Literal["kendall", "pearson"] = "kendall",
    draws: Literal["random", "adjacent"] = "random",
    data: PathLike | None = None,
) -> pd.DataFrame:
    """Each benchmark's agreement with the reference benchmarks, or with all the others."""
    for typed, choices in ((correlation, ("kendall", "pearson")), (draws, ("random", "adjacent"))):
        if typed not in choices:
            raise InputError(f"There is no {typed!r}. {did_you_mean(typed, choices)}")
    with open_standing(_path(data)) as standing:
        names = [reference] if isinstance(reference, str) else reference
        return pd.DataFrame(agreement_rows(standing, names, correlation, draws))


def compare(a: str, b: str, *, data: PathLike | None = None) -> pd.DataFrame:
    """Whether two models' difference is real, on every benchmark."""
    with open_standing(_path(data)) as standing:
        return pd.DataFrame(compare_rows(standing, a, b), columns=list(COMPARISON_COLUMNS))
