"""Guessing from names alone which files may be parts of one harness's log."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath

from bq_assets.grouping import grouped
from bq_assets.readers.file_names import (
    ARCHIVES,
    DELIMITED,
    PARQUET,
    WORKBOOKS,
    bare_name,
    is_archive,
    original_name,
)

# A folder that has two of these holds a run of lighteval, OpenCompass or EvalScope.
RUN_FOLDERS = {"results", "details", "summary", "configs", "predictions", "reports", "reviews", "logs"}
_ALONE = (*DELIMITED, *PARQUET, *WORKBOOKS, *ARCHIVES, ".eval")
_DETAILS = re.compile(r"(.*/)?details_[^/]*\.parquet(\.\w+)?")
_DATED = re.compile(r"\d{4}-\d\d-\d\dT.*")


def log_groups(paths: Sequence[str]) -> list[list[str]]:
    """Group the paths of files that must be read side by side.

    A plain table is in no group, unless it has a namesake: some tools save one run in several formats.
    """
    n_named = Counter(map(_without_format, paths))
    together = (path for path in paths if not stands_alone(path) or _has_namesake(path, n_named))
    parts = {path: tuple(path.split("/")[:-1]) for path in together}
    children: dict[tuple[str, ...], set[str]] = defaultdict(set)
    for folders in set(parts.values()):
        for depth, name in enumerate(folders):
            if name in RUN_FOLDERS:
                children[folders[:depth]].add(name)
    runs = {folders for folders, names in children.items() if len(names) > 1 or "details" in names}
    runs |= _runs_of_agents(parts)
    groups = defaultdict(list)
    for path, folders in parts.items():
        if folders and _DETAILS.fullmatch(path) and _DATED.fullmatch(folders[-1]):
            folders = folders[:-1]
        above = (folders[:depth] for depth in range(len(folders), -1, -1))
        groups[next((each for each in above if each in runs), folders)].append(path)
    return list(groups.values())


def _without_format(path: str) -> tuple[str, str]:
    return path.rpartition("/")[0], bare_name(PurePosixPath(path))


def _has_namesake(path: str, n_named: Mapping[tuple[str, str], int]) -> bool:
    return n_named[_without_format(path)] > 1 and not is_archive(PurePosixPath(path))


def _runs_of_agents(parts: Mapping[str, tuple[str, ...]]) -> set[tuple[str, ...]]:
    """Return the folders that hold a job of Harbor, or a run of Terminal-Bench or SWE-bench."""
    holding = grouped((original_name(PurePosixPath(path)).name, folders) for path, folders in parts.items())
    with_result = set(holding["result.json"])
    jobs = with_result & {folders[:-1] for folders in with_result if folders}
    graded = {folders[:-3] for folders in holding["run.json"] if folders[-3:-1] == ("logs", "run_evaluation")}
    return jobs.union(graded, holding["run_metadata.json"], holding["per_instance_details.json"])


def stands_alone(path: str) -> bool:
    """Whether the file is a plain table or an archive, so that no other file can change how it is read."""
    is_summary = path.split("/")[-2:-1] == ["summary"]
    suffix = original_name(PurePosixPath(path)).suffix.lower()
    return suffix in _ALONE and not is_summary and not _DETAILS.fullmatch(path)
