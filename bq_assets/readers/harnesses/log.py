"""What a harness reader collects from one run, and how that becomes rows."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from statistics import fmean

import msgspec

from bq_assets.assumptions import Assumption
from bq_assets.grouping import grouped
from bq_assets.readers.arrays import concatenated
from bq_assets.readers.formats.cells import Refusal
from bq_assets.readers.harnesses.row_groups import RowGroup, table_of
from bq_assets.readers.options import ReadOptions
from bq_assets.readers.rows import HAS_COLUMNS, Problem, Reading
from bq_assets.wording import listing

LONGEST_TEXT = 2000
VARIANT = re.compile(r"([@+]| \()\S.*")


# Not a dataclass: there is one for each line of a log, and this is made ten times as fast.
class Sample(msgspec.Struct, frozen=True, gc=False):
    """One attempt by a model at one item."""

    id: str
    # What the harness counts it as. None where the harness leaves it out.
    score: float | None
    repeat: str | None = None
    # The item's own text, without shots or a chat template, so that it is the same for every model.
    question: str | None = None
    # The option or short answer that was given, in the same terms as `target`.
    answer: str | None = None
    target: str | None = None
    # Where one task, with one numbering, covers several subjects.
    subject: str | None = None
    # The kind of fault, if it did not run to its end. A wrong answer is no error.
    error: str | None = None
    cost: float | None = None


@dataclass(frozen=True)
class Task:
    """One model's run of a benchmark, or of one subtask of it."""

    model: str
    benchmark: str
    metric: str
    # What makes runs comparable, such as "5-shot, chat". Never the model, the subtask or a secret.
    setup: str | None = None
    subject: str | None = None
    evaluated_at: datetime | None = None
    limited: bool = False
    samples: Sequence[Sample] = ()
    # The log's own score with its standard error, and the distinct items that it says it ran.
    reported: float | None = None
    stderr: float | None = None
    n_run: int | None = None
    # Whether the harness defines that score as the plain mean over the items, so that they must add up to it.
    is_mean: bool = False
    # The metric's (min, max) and direction, where the harness defines them. An open scale has an infinite max.
    scale: tuple[float, float] | None = None
    lower_is_better: bool | None = None

    def __post_init__(self) -> None:
        if self.evaluated_at and not 1000 <= self.evaluated_at.year < 3000:
            raise ValueError(f"it is dated in the year {self.evaluated_at.year}")

    @property
    def has_all_samples(self) -> bool:
        """Whether the samples can replace the reported score: all are there, and on a scale of 0 to 1."""
        scores = scores_of(self.samples)
        in_range = self.reported is None or all(0 <= score <= 1 for score in scores)
        has_outcomes = bool(scores) or (self.reported is None and any(one.error for one in self.samples))
        return has_outcomes and in_range and len({sample.id for sample in self.samples}) >= (self.n_run or 0)


@dataclass
class Log:
    """The tasks and notes that a harness's reader has collected from one run."""

    harness: str
    # Whether its files would say so if a trial had errored.
    records_errors: bool = field(default=False, kw_only=True)
    tasks: list[Task] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    assumptions: list[Assumption] = field(default_factory=list)
    # Glob patterns, relative to the file's folder, of the other files that were read, or looked for.
    companions: list[str] = field(default_factory=list)
    # By model and benchmark, the log's own score for a whole group of subtasks.
    group_scores: dict[tuple[str, str], float] = field(default_factory=dict)
    # The standard errors of those scores, where the log states them rightly.
    group_stderrs: dict[tuple[str, str], float] = field(default_factory=dict)

    def collect(self, fill: Callable[["Log"], None], options: ReadOptions) -> Reading:
        """Let `fill` add to this log, and return its reading.

        A refusal comes back with the companions, so that the file is read again when one of them changes.
        """
        try:
            fill(self)
        except Refusal as refusal:
            return Reading(problems=refusal.problems, companions=tuple(self.companions))
        return self.reading(options)

    def reading(self, options: ReadOptions) -> Reading:
        """Return the tasks as rows, with the names that the settings give.

        A log with no usable score is ignored.
        """
        notes = list(self.notes)
        rows: list[RowGroup] = []
        for key, tasks in grouped(((task.model, task.benchmark), task) for task in self.tasks).items():
            rows += _rows_with_notes(tasks, self.group_scores.get(key), self.group_stderrs.get(key), notes)
        companions = tuple(dict.fromkeys(self.companions))
        if not rows:
            why = " ".join([f"it is a log of {self.harness} with no usable score.", *notes])
            return Reading(ignored=why, companions=companions)
        given = {**options.given, "harness": self.harness}
        if self.records_errors:
            for row in rows:
                row["records_errors"] = "item" in row or None
        if name := given.pop("model", None):
            # A revision, adapter or build in the log still makes another model.
            for row in rows:
                variant = VARIANT.search(str(row["model"]))
                row["model"] = name + variant[0] if variant and not VARIANT.search(name) else name
        assumptions = (
            replace(each, benchmark=each.benchmark and given.get("benchmark", each.benchmark))
            for each in self.assumptions
        )
        return Reading(
            table_of([row | given for row in rows]),
            notes=tuple(notes),
            assumptions=tuple(dict.fromkeys(assumptions)),
            place_unit="result",
            harness=self.harness,
            companions=companions,
        )


def collect_logs(logs: Callable[[], list[Log]], options: ReadOptions, companions: tuple[str, ...]) -> Reading:
    """Return one reading for a file that may try a task in several ways, and so gives one log or more.

    A refusal comes back with the companions, as from `Log.collect`.
    """
    try:
        readings = [log.reading(options) for log in logs()]
    except Refusal as refusal:
        return Reading(problems=refusal.problems, companions=companions)
    if not (usable := [one for one in readings if one.rows is not None]):
        return replace(readings[0], companions=companions)
    return replace(
        usable[0],
        rows=concatenated([one.rows for one in usable]),
        notes=tuple(note for one in readings for note in ([one.ignored] if one.ignored else one.notes)),
        assumptions=tuple(dict.fromkeys(each for one in usable for each in one.assumptions)),
        companions=companions,
    )


def scores_of(samples: Iterable[Sample]) -> list[float]:
    """Return the scores of the samples that have one."""
    return [sample.score for sample in samples if sample.score is not None]


def mean_of_items(scores: Iterable[tuple[object, float | None]]) -> float:
    """Average (item, score) pairs within each item, and then over items.

    Returns NaN if no score is finite.
    """
    by_item = grouped((item, score) for item, score in scores if score is not None and math.isfinite(score))
    return fmean(map(fmean, by_item.values())) if by_item else math.nan


def numbered_apart(ids: Iterable[str]) -> list[str]:
    """Make ids distinct by adding -2, -3 and so on to their later occurrences."""
    seen: Counter[str] = Counter()
    numbered = []
    for id_ in ids:
        seen[id_] += 1
        numbered.append(id_ if seen[id_] == 1 else f"{id_}-{seen[id_]}")
    return numbered


def no_model(harness: str) -> Refusal:
    """Return the refusal of a log that names no model."""
    fix = "Set `model` for its folder in the settings."
    return Refusal(Problem(HAS_COLUMNS, f"this {harness} log names no model", fix))


def _rows_with_notes(
    tasks: list[Task], group_score: float | None, group_stderr: float | None, notes: list[str]
) -> list[RowGroup]:
    """Return the rows of one model's tasks of one benchmark, and add to `notes` what was left out.

    The rows are items if every reported task has all its samples, and the log's own scores otherwise.
    """
    name = tasks[0].benchmark
    # Subtasks are one run of one benchmark, so they share a setup and a metric.
    shared: dict[str, object] = {
        "model": tasks[0].model,
        "benchmark": name,
        "setup": " / ".join(sorted({task.setup for task in tasks if task.setup})) or None,
        "metric": " / ".join(sorted({task.metric for task in tasks})),
        "limited": any(task.limited for task in tasks) or None,
    }
    if len({task.scale for task in tasks}) == 1:
        shared["scale_min"], shared["scale_max"] = tasks[0].scale or (None, None)
    if len({task.lower_is_better for task in tasks}) == 1:
        shared["lower_is_better"] = tasks[0].lower_is_better
    by_wholeness = grouped((task.has_all_samples, task) for task in tasks)
    lacking = by_wholeness.get(False, [])
    if not any(_is_number(task.reported) for task in lacking):
        if unscored := [task.subject or name for task in lacking]:
            notes.append(f"{listing(unscored)}: skipped, with neither a score nor all its samples.")
        tasks = by_wholeness.get(True, [])
        shared["total"] = total = _stated_total(tasks)
        # Where the total is the log's own score, a gap is a fault and not another way to aggregate.
        if total is None or (group_score is not None and abs(group_score - total) > 1e-3):
            _note_other_mean(tasks, group_score, notes)
        return [shared | _item_rows(task) for task in tasks]
    if any(task.samples for task in tasks):
        notes.append(
            f"{name}: its samples are incomplete or not scored from 0 to 1, so the log's own score stands."
        )
    if _is_number(group_score):
        dates = [task.evaluated_at for task in tasks if task.evaluated_at]
        stderr = group_stderr if _is_number(group_stderr) else _stderr_of_mean(tasks, group_score)
        return [shared | {"score": group_score, "stderr": stderr, "evaluated_at": max(dates, default=None)}]
    return [
        shared
        | {"score": task.reported, "subject": task.subject, "evaluated_at": task.evaluated_at}
        | {"stderr": task.stderr if _is_number(task.stderr) else None}
        for task in tasks
        if _is_number(task.reported)
    ]


def _item_rows(task: Task) -> RowGroup:
    """Return a row for each sample. A subtask's ids are prefixed with its name."""
    samples, prefix = task.samples, f"{task.subject}/"
    return {
        "item": [f"{prefix}{one.id}" for one in samples] if task.subject else [one.id for one in samples],
        "score": _numbers([one.score for one in samples]),
        "evaluated_at": task.evaluated_at,
        "subject": task.subject or [one.subject for one in samples],
        "repeat": [one.repeat for one in samples],
        "cost": _numbers([one.cost for one in samples]),
        "question": _texts([one.question for one in samples]),
        "answer": _texts([one.answer for one in samples]),
        "target": _texts([one.target for one in samples]),
        "error": _texts([one.error for one in samples]),
    }


def _stated_total(tasks: list[Task]) -> float | None:
    """Return the mean over all these tasks' items that their own scores imply, or None if they imply none."""
    if not tasks or not all(task.is_mean and _is_number(task.reported) for task in tasks):
        return None
    sizes = [len({one.id for one in task.samples if _is_number(one.score)}) for task in tasks]
    return fmean([task.reported or 0 for task in tasks], sizes) if any(sizes) else None


def _stderr_of_mean(tasks: list[Task], score: float | None) -> float | None:
    """Return the standard error of a score that is the plain mean of these tasks' own, and else None."""
    if not all(_is_number(task.reported) and _is_number(task.stderr) for task in tasks):
        return None
    if not math.isclose(fmean(task.reported or 0 for task in tasks), score or 0):
        return None
    return math.hypot(*(task.stderr or 0 for task in tasks)) / len(tasks)


def _note_other_mean(tasks: list[Task], group_score: float | None, notes: list[str]) -> None:
    """Add a note if the items do not average to the score that the log reports."""
    mean = mean_of_items(((task.subject, one.id), one.score) for task in tasks for one in task.samples)
    reported = tasks[0].reported if len(tasks) == 1 and group_score is None else group_score
    if reported is not None and abs(mean - reported) > 1e-3:
        notes.append(
            f"{tasks[0].benchmark}: its scored items average {mean:.4g}, which is what counts; "
            f"the log, which aggregates in another way, reports {reported:.4g}."
        )


def _is_number(value: float | None) -> bool:
    return value is not None and math.isfinite(value)


def _numbers(values: list[float | None]) -> list[float | None] | None:
    """Return the values, with None for each that is not finite. If all are None, return one for them all."""
    if values.count(None) == len(values):
        return None
    return [value if value is not None and math.isfinite(value) else None for value in values]


def _texts(texts: list[str | None]) -> list[str | None] | None:
    """Return each text stripped, shortened and valid as UTF-8, or None if it is blank. Likewise for them all."""
    if not any(texts):
        return None
    kept = [text.strip()[:LONGEST_TEXT] or None if text else None for text in texts]
    return [text.encode(errors="replace").decode() if text and not text.isascii() else text for text in kept]
