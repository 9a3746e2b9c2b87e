"""The Python API: a function for each command that prints rows about results. Each returns a frame."""

import os
import reprlib
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import fields
from datetime import date
from numbers import Integral, Real
from pathlib import Path
from typing import Any, Literal, TypeAlias

import pandas as pd

from bq_assets.config.directory import data_directory, with_home
from bq_assets.errors import InputError, match_name
from bq_assets.features.agreement.requests import agreement_study
from bq_assets.features.agreement.tables import AGREEMENT
from bq_assets.features.comparison.models import Comparison, compare_rows
from bq_assets.features.decisions.tables import Decided
from bq_assets.features.diff.changes import data_directory_of, diff_paths
from bq_assets.features.explanation.summary import ADVICE_COLUMNS, advice_columns
from bq_assets.features.history.reading import read_history
from bq_assets.features.in_memory import decisions_on, score_files, score_reading
from bq_assets.features.ingest.files import are_all_of, are_drops_of, data_directory_among, find_files
from bq_assets.features.items.lines import read_items
from bq_assets.features.items.repeats import ITEM_COLUMNS, with_repeats
from bq_assets.features.leaderboard.requests import leaderboard_of
from bq_assets.features.leaderboard.tables import COLUMNS as LEADERBOARD_COLUMNS
from bq_assets.features.quality.cohorts import COHORTS
from bq_assets.features.quality.tables import QUALITY
from bq_assets.features.registry import open_reader
from bq_assets.features.review.export import COLUMNS as REVIEW_COLUMNS
from bq_assets.features.review.export import corrected_items
from bq_assets.features.selection.requests import Request, item_rows, proof_rows, select_from
from bq_assets.features.training.reading import read_training
from bq_assets.features.training.tables import TRAINING
from bq_assets.intake.catalog.entries import BenchmarkEntry, ModelEntry, parse_entries
from bq_assets.intake.project import Config, Project, read_config
from bq_assets.json_values import jsonable
from bq_assets.readers.frame import read_frame
from bq_assets.readers.options import ReadOptions

PathLike: TypeAlias = str | os.PathLike[str]
DTYPES = {"DOUBLE": "float64", "INTEGER": "Int64"}
KINDS: dict[type, str] = {str: "text", float: "a number", int: "a whole number"}


def score(
    paths_or_dataframe: PathLike | Iterable[PathLike] | pd.DataFrame,
    models: PathLike | pd.DataFrame | None = None,
    benchmarks: PathLike | pd.DataFrame | None = None,
    *,
    resamples: int | None = None,
    data: PathLike | None = None,
) -> pd.DataFrame:
    """The `quality` table of these results, the worst status first, with their recommendations. Nothing is stored.

    `models` and `benchmarks` are models.csv and benchmarks.csv, as files or as frames. A data directory,
    as the one path or as `data`, brings its own and its settings. A rejected file gives a warning;
    `InputError` is raised if no result can be read. `attrs["assumptions"]` holds what was inferred, and
    `attrs["decisions"]` the data directory's decisions, as rows of the table `decisions`.
    """
    source = paths_or_dataframe
    given = [] if isinstance(source, pd.DataFrame) else _one_or_many(source)
    paths = [_a_path(path, "The results must be one DataFrame, or paths") for path in given]
    root = data_directory_among(paths) if data is None else data_directory(_path("data", data))
    config = _config(root, models, benchmarks).with_resamples(resamples)
    are_all = root is not None and are_all_of(root, paths)
    if isinstance(source, pd.DataFrame):
        reading = read_frame(source, ReadOptions(config.settings.columns))
        scored = score_reading("the DataFrame", reading, config)
    else:
        drops_of = Project(root, config) if root and are_drops_of(root, paths) else None
        scored = score_files(find_files(paths, config, root), config, drops_of=drops_of)
    decided = decisions_on(scored, Project(root, config), are_all=are_all) if root else Decided()
    rejections = [f"Rejected: {rejection}" for rejection in scored.rejections]
    for text in [*rejections, *scored.warnings, *decided.warnings]:
        warnings.warn(text, stacklevel=2)
    dtypes = {name: DTYPES[kind] for name, (kind, _) in QUALITY.columns.items() if kind in DTYPES}
    rows = [vars(row) | advice_columns(scored.advice[row.benchmark]) for row in scored.rows]
    frame = pd.DataFrame(rows, columns=[*QUALITY.columns, *ADVICE_COLUMNS]).astype(dtypes)
    frame.attrs["assumptions"] = list(map(vars, scored.assumptions))
    # As JSON has them, since pandas stores `attrs` in Parquet files as JSON.
    frame.attrs["decisions"] = [jsonable(vars(each)) for each in decided.decisions.values()]
    return frame


def diff(
    base: PathLike,
    new: PathLike,
    *,
    tolerance: float = 0.02,
    models: PathLike | pd.DataFrame | None = None,
    benchmarks: PathLike | pd.DataFrame | None = None,
    data: PathLike | None = None,
) -> pd.DataFrame:
    """Whether the results in `new` are worse than those in `base`, on each benchmark. Nothing is stored.

    Each is a file or a folder, and the other arguments are as for `score`. A rejected file gives a warning.
    `attrs["notes"]` holds each row's cautions and the reasons for its nulls, `attrs["rejections"]` the files
    that could not be read, and `attrs["assumptions"]` what was inferred.
    """
    _require(Real, tolerance=tolerance)
    paths = _a_path(base, "base must be a path"), _a_path(new, "new must be a path")
    root = data_directory_of(*paths) if data is None else data_directory(_path("data", data))
    found = diff_paths(*paths, _config(root, models, benchmarks), root, float(tolerance))
    for text in [*(f"Rejected: {rejection}" for rejection in found.rejections), *found.warnings]:
        warnings.warn(text, stacklevel=2)
    numbers = dict.fromkeys(["base", "new", "difference", "low", "high"], "float64")
    frame = pd.DataFrame(found.rows, columns=found.columns).astype(numbers)
    frame.attrs["notes"] = [
        {"benchmark": change.benchmark, "model": change.model, "note": note}
        for change in found.changes
        for note in change.notes
    ]
    frame.attrs["rejections"] = found.rejections
    frame.attrs["assumptions"] = list(map(vars, found.assumptions))
    return frame


def _config(root: Path | None, models: object, benchmarks: object) -> Config:
    """The data directory's config, with models.csv and benchmarks.csv replaced by any file or frame given."""
    config = read_config(root, _catalog_file("models", models), _catalog_file("benchmarks", benchmarks))
    catalog = config.catalog.model_dump()
    if isinstance(models, pd.DataFrame):
        catalog["models"] = parse_entries(ModelEntry, "models", _lines(models))
    if isinstance(benchmarks, pd.DataFrame):
        catalog["benchmarks"] = parse_entries(BenchmarkEntry, "benchmarks", _lines(benchmarks))
    return config.model_copy(update={"catalog": config.catalog.model_validate(catalog)})


def _lines(frame: pd.DataFrame) -> Iterator[tuple[int, list[str]]]:
    """A frame as the numbered lines of a CSV file."""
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
    _require(str, cohort=cohort)
    _require(str | None, benchmark=benchmark)
    project, known_cohort = Project.open(_path("data", data)), match_name("cohort", cohort, ("all", *COHORTS))
    frame: pd.DataFrame = read_history(project, benchmark, known_cohort).to_pandas(date_as_object=False)
    return frame


def items(benchmark: str, *, data: PathLike | None = None) -> pd.DataFrame:
    """A benchmark's items, the most suspect first."""
    _require(str, benchmark=benchmark)
    with open_reader(_path("data", data)) as reader:
        name = reader.benchmark_named(benchmark)
        rows = with_repeats(read_items(reader.db, name)[0], reader.matrix(name))
    return pd.DataFrame(rows, columns=ITEM_COLUMNS)


def review(benchmark: str, *, data: PathLike | None = None) -> pd.DataFrame:
    """A benchmark's corrected item list, as `review --export` gives it. It asks nothing, and writes nothing."""
    _require(str, benchmark=benchmark)
    root = _path("data", data)
    with open_reader(root) as reader:
        rows, cautions = corrected_items(reader, Project.open(root).config, reader.benchmark_named(benchmark))
    for text in cautions:
        warnings.warn(text, stacklevel=2)
    return _frame(rows, REVIEW_COLUMNS)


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
    _require(str, benchmark=benchmark)
    _require(str | None, method=method)
    _require(Real | None, ratio=ratio, tau=tau)
    _require(Integral | None, count=count)
    request, project = Request(ratio, count, tau, method), Project.open(_path("data", data))
    with open_reader(project.root) as reader:
        choice = select_from(reader, project.root, benchmark, request, project.settings.selection.ratio)
        frame = pd.DataFrame(item_rows(choice))
        frame.attrs["proof"] = proof_rows(choice, choice.pool.prove(choice.selection))
    return frame


def agree(
    benchmark: str | None = None,
    *,
    reference: str | Iterable[str] | None = None,
    correlation: Literal["kendall", "pearson"] = "kendall",
    draws: Literal["random", "adjacent"] = "random",
    draw_size: int | None = None,
    data: PathLike | None = None,
) -> pd.DataFrame:
    """Each benchmark's agreement, or one's, with the reference benchmarks or with all the others."""
    names = [] if reference is None else _one_or_many(reference)
    for name in names:
        _require(str, reference=name)
    _require(str | None, benchmark=benchmark)
    _require(Integral | None, draw_size=draw_size)
    with open_reader(_path("data", data)) as reader:
        own = None if benchmark is None else reader.benchmark_named(benchmark)
        rows = agreement_study(reader, names, correlation, draws, draw_size).rows
    return _frame([row for row in rows if own in (None, row.benchmark)], AGREEMENT.columns)


def compare(model_a: str, model_b: str, *, data: PathLike | None = None) -> pd.DataFrame:
    """Whether two models' difference, A minus B, is real, on every benchmark."""
    _require(str, model_a=model_a, model_b=model_b)
    with open_reader(_path("data", data)) as reader:
        return _frame(compare_rows(reader, model_a, model_b), [field.name for field in fields(Comparison)])


def leaderboard(
    benchmark: str, *, after: date | str | None = None, k: int | None = None, data: PathLike | None = None
) -> pd.DataFrame:
    """A benchmark's entries, the best first. `after` keeps the items dated later than that day.

    `attrs["notes"]` holds the smallest gap that it can detect, and why any value is null.
    """
    _require(str, benchmark=benchmark)
    _require(Integral | None, k=k)
    day = None if after is None else _day("after", after)
    with open_reader(_path("data", data)) as reader:
        board = leaderboard_of(reader, benchmark, day, None if k is None else int(k))
    dtypes = dict.fromkeys(LEADERBOARD_COLUMNS[1:], "float64") | {"on_frontier": "boolean"}
    dtypes |= dict.fromkeys(["rank_low", "rank_high", "k"], "Int64")
    frame = _frame(board.standings, LEADERBOARD_COLUMNS).astype(dtypes)
    frame.attrs["notes"] = board.notes
    return frame


def training(benchmark: str | None = None, *, data: PathLike | None = None) -> pd.DataFrame:
    """Whether each benchmark, or one, carries signal during training, and from which step."""
    _require(str | None, benchmark=benchmark)
    with open_reader(_path("data", data)) as reader:
        frame = _frame(read_training(reader, benchmark), TRAINING.columns)
    measures = dict.fromkeys(["monotonicity", "snr", "ordering"], "float64")
    return frame.astype(measures | {"first_step_above_chance": "Int64", "usable": "boolean"})


def _frame(records: Iterable[object], columns: Iterable[str]) -> pd.DataFrame:
    return pd.DataFrame(list(map(vars, records)), columns=list(columns))


def _require(kind: Any, **arguments: object) -> None:
    """Refuse an argument that is not of this type, by its name."""
    wanted = next(words for each, words in KINDS.items() if issubclass(each, kind))
    for name, value in arguments.items():
        if not isinstance(value, kind) or isinstance(value, bool):
            raise InputError(f"{name} must be {wanted}, and is {reprlib.repr(value)}.")


def _one_or_many(given: Any) -> list[Any]:
    """The values in a collection, or a list of the single value. Text and mappings count as single values."""
    is_many = isinstance(given, Iterable) and not isinstance(given, str | bytes | Mapping)
    return list(given) if is_many else [given]


def _day(name: str, given: object) -> date:
    """The argument of this name as a day. It may be a date, a moment, or text such as 2025-03-31."""
    with suppress(ValueError):
        if isinstance(given, date | str):
            return date.fromisoformat(given if isinstance(given, str) else given.isoformat()[:10])
    raise InputError(f"{name} must be a date such as 2025-03-31, and is {reprlib.repr(given)}.")


def _path(name: str, given: object) -> Path | None:
    """The optional argument of this name, as a path."""
    return None if given is None else _a_path(given, f"{name} must be a path")


def _a_path(given: object, rule: str) -> Path:
    """The value as a path. `rule` begins the error message if it is none."""
    if not isinstance(given, str | os.PathLike) or given == "":
        shown = "empty" if isinstance(given, str) else f"of type {type(given).__name__}"
        raise InputError(f"{rule}, and this one is {shown}.")
    return with_home(Path(given))


def _catalog_file(name: str, given: object) -> Path | None:
    """The path of models.csv or benchmarks.csv, or None if it was left out or given as a frame."""
    if given is None or isinstance(given, pd.DataFrame):
        return None
    return _a_path(given, f"{name} must be a DataFrame or the path of a {name}.csv")
