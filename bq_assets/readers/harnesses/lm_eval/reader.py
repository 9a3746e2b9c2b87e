"""lm-evaluation-harness: a results file, and beside it a samples file for each task."""

import glob
import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from bq_assets.grouping import grouped
from bq_assets.readers.formats.cells import Refusal
from bq_assets.readers.harnesses.candidate import Candidate
from bq_assets.readers.harnesses.lm_eval import printed, samples
from bq_assets.readers.harnesses.lm_eval.metrics import metrics_of, quoted_for, scores_in
from bq_assets.readers.harnesses.lm_eval.run import HARNESS, add_run, model_of
from bq_assets.readers.harnesses.lm_eval.tasks import benchmarks_by_task
from bq_assets.readers.harnesses.log import Log, collect_logs, no_model
from bq_assets.readers.harnesses.metric_choice import choose
from bq_assets.readers.harnesses.run_files import files_in, paths_in, stamp_of, stamped_at
from bq_assets.readers.harnesses.unchanged_files import while_unchanged
from bq_assets.readers.options import ReadOptions
from bq_assets.readers.rows import HAS_COLUMNS, JsonObject, Problem, Reading, read_with, rejected

# Where the results file of a printed table may be: lm-eval makes a folder for the model in the output folder.
SAVED = ("*.json*", "*/results*.json*", "*/*/results*.json*")
SECTION = re.compile(rb'"(results|configs)"\s*:\s*\{')
OPENING = re.compile(rb'\s*\{\s*"results"\s*:\s*\{\s*"[^"|]+"\s*:\s*\{[^}]*("alias"|,none"|_stderr)')


def read(candidate: Candidate, options: ReadOptions) -> Reading | None:
    """Read a results file with its samples, or a printed table. Returns None for a file that is not lm-eval's."""
    if samples.is_samples(candidate):
        return _read_samples(candidate, options)
    if not _is_results(candidate):
        return _read_printed(candidate, options)
    log = Log(HARNESS, companions=[_samples_pattern(candidate)])
    return log.collect(partial(_collect, candidate, options), options)


def _is_results(file: Candidate) -> bool:
    if file.suffix != ".json" or not SECTION.search(file.head):
        return False
    if (run := file.document) is None:
        return bool(OPENING.match(file.head))
    return (
        isinstance(run, dict)
        and all(isinstance(run.get(section), dict) for section in ("results", "versions"))
        and "config_general" not in run
        and not any("|" in task for task in run["results"])
    )


@while_unchanged(1024)
def _holds_results(path: Path) -> bool:
    return _is_results(Candidate(path))


def _json_by_stamp(folder: Path) -> dict[str | None, list[Path]]:
    """Return the paths in a folder that may be results files, by the stamp in their names."""
    return grouped((stamp_of(path), path) for path in paths_in(folder, "*.json*", ".json"))


def _results_among(paths: Iterable[Path]) -> Iterator[Path]:
    return (path for path in paths if path.is_file() and _holds_results(path))


def _samples_pattern(results: Candidate) -> str:
    """Return the glob pattern of the files that decide how a results file is read."""
    stamp = stamp_of(results.path)
    return f"*{glob.escape(stamp)}*.jsonl*" if stamp else "*.json*"


def _samples_files(results: Candidate) -> dict[str, Candidate]:
    """Return the samples file of each task.

    A results file with no stamp takes only samples that can belong to no other run.
    """
    folder, run, stamp = results.path.parent, results.document, stamp_of(results.path)
    if run is None:
        return {}
    files = files_in(folder, _samples_pattern(results), ".jsonl")
    if files and stamp is None:
        stamps = [*map(stamp_of, _results_among(paths_in(folder, "*.json*", ".json")))]
        claimed = set(stamps) - {None}
        files = [file for file in files if stamps.count(None) == 1 and stamp_of(file.path) not in claimed]
    tasks = benchmarks_by_task(run)
    found = defaultdict(list)
    for file in files:
        words = _stem(file).split("_")
        endings = ("_".join(words[start:]) for start in range(len(words)))
        if task := next((ending for ending in endings if ending in tasks), None):
            found[task].append(file)
    # A file and its compressed copy have one name.
    return {task: same[0] for task, same in found.items() if len({file.name for file in same}) == 1}


def _samples_names(results: Path, *deciding: Path) -> frozenset[str]:
    """Return the names of a results file's samples files. `deciding` are its folder and the JSON files there."""
    return frozenset(file.name for file in _samples_files(Candidate(results)).values())


def _results_of(
    file: Candidate,
    json_by_stamp: Callable[[Path], dict[str | None, list[Path]]] = _json_by_stamp,
    samples_names: Callable[..., frozenset[str]] = _samples_names,
) -> Path | None:
    """Return the results file that a samples file belongs to, or None."""
    folder, stamp = file.path.parent, stamp_of(file.path)
    by_stamp = json_by_stamp(folder)
    if stamp and (same_stamp := next(_results_among(by_stamp.get(stamp, ())), None)):
        return same_stamp
    deciding = [folder, *(path for paths in by_stamp.values() for path in paths)]
    unstamped = _results_among(by_stamp.get(None, ()))
    return next((path for path in unstamped if file.name in samples_names(path, *deciding)), None)


_remembered_results_of = partial(
    _results_of,
    json_by_stamp=while_unchanged(64)(_json_by_stamp),
    samples_names=while_unchanged(64)(_samples_names),
)


def _stem(file: Candidate) -> str:
    """Return a samples file's name without its prefix, stamp and suffix. It ends in the task's name."""
    return file.name.removesuffix(".jsonl").partition(f"_{stamp_of(file.path)}")[0].removeprefix("samples_")


def _collect(results: Candidate, options: ReadOptions, log: Log) -> None:
    run, files = results.required_document(), _samples_files(results)
    if (model := options.given.get("model") or model_of(run)) is None:
        raise no_model(HARNESS)
    date = run.get("date")
    when = datetime.fromtimestamp(date, UTC) if isinstance(date, int | float) else stamped_at(results.path)
    add_run(log, run, model, options, when, files)


def _read_printed(file: Candidate, options: ReadOptions) -> Reading | None:
    """Read the tables that lm-eval printed, but for those whose results file is at hand and says more."""
    if not (runs := printed.runs_in(file)):
        return None
    if printed.is_lighteval(runs):
        return Reading(ignored="it is lighteval's printed table, and only its results file is read")
    saved = [other for place in SAVED for other in files_in(file.path.parent, place, ".json")]
    sources = [next((other for other in saved if _was_printed_as(other, run)), None) for run in runs]
    if all(sources) and sources[0]:
        return read_with(sources[0].path, SAVED)
    unsaved = [run for run, source in zip(runs, sources, strict=True) if source is None]
    return collect_logs(partial(printed.logs_of, file, unsaved, options), options, SAVED)


def _was_printed_as(file: Candidate, shown: JsonObject) -> bool:
    """Whether this is a results file of the printed run's model, if it names one, with all its scores."""
    if not _is_results(file) or (run := file.document) is None:
        return False
    saved, rounded = (
        {
            (key, round(score, 4))
            for result in each["results"].values()
            for key, score in scores_in(result).items()
        }
        for each in (run, shown)
    )
    return model_of(shown) in (None, model_of(run)) and rounded <= saved


def _read_samples(file: Candidate, options: ReadOptions) -> Reading:
    """Ignore a samples file whose results file is beside it, and otherwise read it alone if the settings give
    the model.
    """
    # A mounted bucket's folder may gain a file with no sign of a change, so only a find is trusted.
    if results := _remembered_results_of(file) or _results_of(file):
        return read_with(results, (glob.escape(results.name),))
    stamp = stamp_of(file.path)
    companions = ("*.json", "*.json.*")
    if "model" not in options.given:
        what = "these lm-eval samples name no model, and no results file here is surely theirs"
        fix = f"Put results{f'_{stamp}' if stamp else ''}.json beside them, or set `model` for their folder."
        return rejected(HAS_COLUMNS, what, fix, companions)
    log = Log(HARNESS, companions=list(companions))
    name, records = _stem(file), list(samples.records_in(file, "metrics", "filter"))
    if not all("metrics" in record and "filter" in record for record in records):
        what = "these lm-eval samples are too old to name their metrics and filters"
        raise Refusal(Problem(HAS_COLUMNS, what, "Put the run's results file beside them."))
    benchmark = options.given.get("benchmark", name)
    keys = [f"{metric},{record['filter']}" for record in records for metric in record["metrics"]]
    # Only the metrics' names are known, and the samples give their scores.
    run = {"results": {name: dict.fromkeys(keys, math.nan)}}
    tasks = {name: [replace(metric, score=None) for metric in metrics_of(run, name)]}
    chosen, log.assumptions = choose(benchmark, tasks, options, quoted_for(benchmark, tasks, run))
    if metric := chosen.get(name):
        task = replace(
            metric.task(options.given["model"], benchmark, name),
            evaluated_at=stamped_at(file.path),
            samples=list(samples.by_document(file, metric.name, metric.filter, {}).values()),
        )
        log.tasks.append(task)
        log.notes.append(f"{name}: with no results file, its setup and whether it ran in full are unknown.")
    return log.reading(options)
