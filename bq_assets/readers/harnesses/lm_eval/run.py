"""From one lm-eval run, as its results file lays it out, to the tasks of a log."""

import math
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from statistics import fmean
from typing import Any

from bq_assets.assumptions import Assumption
from bq_assets.grouping import grouped
from bq_assets.readers.harnesses.candidate import Candidate
from bq_assets.readers.harnesses.lm_eval import samples
from bq_assets.readers.harnesses.lm_eval.metrics import metrics_of, quoted_for, scores_in, stderr_in
from bq_assets.readers.harnesses.lm_eval.tasks import benchmarks_by_task
from bq_assets.readers.harnesses.log import Log, Task, scores_of
from bq_assets.readers.harnesses.metric_choice import Metric, benchmarks_in, choose, plain_mean
from bq_assets.readers.harnesses.model_arguments import first_set, model_label, parse_arguments
from bq_assets.readers.options import ReadOptions
from bq_assets.readers.rows import JsonObject
from bq_assets.wording import listing

HARNESS = "lm-eval"
EMPTY_TEMPLATE = Assumption(
    "setup",
    "the run used a chat template",
    "its log holds an empty one, as only versions 0.4.4 to 0.4.6 also do without one",
    "give its {setup} with `from_path` for its folder",
)


def add_run(
    log: Log,
    run: JsonObject,
    model: str,
    options: ReadOptions,
    when: datetime | None,
    files: Mapping[str, Candidate],
) -> None:
    """Add each task that has a headline metric, with the samples in `files`, and the scores of their groups."""
    metrics = {name: metrics_of(run, name) for name in run["results"]}
    homes = benchmarks_by_task(run)
    groups = grouped((group, (name, metrics[name])) for name, group in homes.items() if metrics[name])
    for group, members in groups.items():
        for benchmark, own in benchmarks_in(group, dict(members), options):
            chosen, assumptions = choose(benchmark, own, options, quoted_for(benchmark, own, run))
            tasks = []
            for name, metric in chosen.items():
                task = _task(run, name, metric.task(model, benchmark, name), when)
                if name in files and metric.has_item_scores:
                    task = _attach_samples(task, metric, files[name], run, log)
                tasks.append(task)
                del homes[name]
            log.tasks += tasks
            log.assumptions += assumptions
            if len({task.metric for task in tasks}) == 1:
                _add_group_score(log, run, tasks, next(iter(chosen.values())))
            if (model, benchmark) not in log.group_scores:
                log.assumptions += plain_mean(benchmark, tasks)
    if homes:
        log.notes.append(f"{listing(homes)}: skipped, with no metric that ranks models.")
    # Only later versions say which they are.
    is_unclear = run.get("chat_template") == "" and "lm_eval_version" not in run and not _is_chat_api(run)
    if is_unclear and "setup" not in options.given:
        log.assumptions.append(EMPTY_TEMPLATE)


def _task(run: JsonObject, name: str, task: Task, when: datetime | None) -> Task:
    """Return the task with its date and setup, and with how much of it was run."""
    counts = run.get("n-samples", {}).get(name, {})
    limited = counts["effective"] < counts["original"] if counts else bool(_setting(run, "limit", name))
    return replace(
        task, evaluated_at=when, setup=_setup(run, name), limited=limited, n_run=counts.get("effective")
    )


def _add_group_score(log: Log, run: JsonObject, tasks: list[Task], metric: Metric) -> None:
    """Add the score that the run gives to these tasks as a whole, if it gives one."""
    key = tasks[0].model, tasks[0].benchmark
    result = run["results"].get(tasks[0].benchmark, {})
    if tasks[0].subject is None or (score := scores_in(result).get((metric.name, metric.filter))) is None:
        return
    log.group_scores[key] = score
    # Before 0.4.2 the figure held the spread between tasks. No mean is less sure than all of its parts.
    stderr = stderr_in(result, metric.name, metric.filter)
    largest = max((task.stderr for task in tasks if task.stderr is not None), default=math.inf)
    if stderr is not None and "group_subtasks" in run and stderr <= largest:
        log.group_stderrs[key] = stderr


def _attach_samples(task: Task, metric: Metric, file: Candidate, run: JsonObject, log: Log) -> Task:
    """Return the task with its samples.

    If their ids cannot be trusted, or its score is not their mean, add a note to the log instead.
    """
    name = task.subject or task.benchmark
    config = run.get("configs", {}).get(name, {})
    # A new one, since a candidate keeps what it has read.
    file = Candidate(file.path)
    found = samples.by_document(file, metric.name, metric.filter, config)
    if len(found) < (task.n_run or 0) and samples.task_hash(file) == run.get("task_hashes", {}).get(name):
        # The file is whole: some versions count every document as run under --samples.
        task = replace(task, limited=True, n_run=len(found))
    if task.limited and not _setting(run, "limit", name) and not samples.is_in_dataset_order(list(found)):
        log.notes.append(
            f"{name}: lm-eval gives documents the wrong ids when --samples is unsorted, "
            "so the log's own score stands. Sort the list and run it again."
        )
        return task
    task = replace(task, samples=list(found.values()))
    # Whole samples that miss a mean are kept, so that the gap is reported. Older logs do not count theirs.
    must_add_up = task.is_mean and task.n_run == len(found) == len(scores_of(task.samples))
    if task.has_all_samples and task.reported is not None:
        scores = list(filter(math.isfinite, scores_of(task.samples)))
        if not scores or (abs(fmean(scores) - task.reported) > 1e-4 and not must_add_up):
            log.notes.append(f"{name}: its samples do not average to the log's own score, which stands.")
            return replace(task, samples=())
    return task


def _setting(run: JsonObject, key: str, task: str) -> Any:
    """Return a setting of the run for one task. Forks of 0.3 take a list, with a value for each task."""
    if not isinstance(value := run.get("config", {}).get(key), list):
        return value
    if len(value) == len(run["results"]):
        return value[list(run["results"]).index(task)]
    return value[0] if len(set(value)) == 1 else None


def _is_chat_api(run: JsonObject) -> bool:
    return "chat" in str(run.get("model_source"))


def model_of(run: JsonObject) -> str | None:
    """Return the model that the run names, or None."""
    config = run.get("config", {})
    arguments = parse_arguments(config.get("gen_kwargs")) | parse_arguments(config.get("model_args"))
    name = first_set(
        arguments, "pretrained", "model", "model_name", "model_id", "model_path", "path", "engine"
    )
    # `config.model` is usually the backend, such as "hf", which would make all its models one.
    backend = str(config.get("model"))
    if name is None and backend != "dummy" and "/" not in backend:
        return None
    return model_label(name or backend, arguments)


def _setup(run: JsonObject, task: str) -> str | None:
    """Describe what makes runs of a task comparable: shots, chat template, system prompt, sampling and version."""
    shots = run.get("n-shot", {}).get(task, _setting(run, "num_fewshot", task))
    version = run["versions"].get(task)
    system = run.get("system_instruction_sha")
    # An API applies a template of its own, and the log then holds an empty one.
    chat = run.get("chat_template") is not None or _is_chat_api(run)
    parts = [
        shots is not None and f"{shots}-shot",
        chat and ("multi-turn chat" if shots and run.get("fewshot_as_multiturn") else "chat"),
        system and f"system prompt {system[:6]}",
        _sampling(run.get("config", {}).get("gen_kwargs")),
        version not in (None, "Yaml", "N/A") and f"version {str(version).removesuffix('.0')}",
    ]
    return ", ".join(part for part in parts if isinstance(part, str) and part) or None


def _sampling(arguments: object) -> str:
    """Describe the generation settings that the command line overrode."""
    if not isinstance(arguments, dict):
        arguments = dict(pair.partition("=")[::2] for pair in str(arguments or "").split(","))
    return ", ".join(
        f"{key}={arguments[key]}" for key in ("temperature", "top_p", "max_gen_toks") if key in arguments
    )
