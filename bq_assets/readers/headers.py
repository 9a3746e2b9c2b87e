"""Which of a file's columns is which of ours, and so what shape the file has."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from bq_assets.readers.cells import Refusal
from bq_assets.readers.rows import HAS_COLUMNS, Problem, quoted
from bq_assets.settings import Columns
from bq_assets.wording import listing

_METRICS = "pass1 pass_at_1 correct is_correct passed acc accuracy acc_norm exact_match em f1 resolved"
# The usual names of each column. The earliest that a file has is taken.
NAMES = {
    "model": "model model_name model_id llm system",
    "benchmark": "benchmark benchmark_id benchmark_name dataset dataset_name task task_name eval eval_name",
    "item": "item item_id example_id doc_id question_id sample_id instance_id problem_id task_id qid",
    "score": f"score {_METRICS} value result",
    "evaluated_at": "evaluated_at evaluation_date eval_date run_date date timestamp datetime",
    "repeat": "repeat epoch seed trial attempt",
    "setup": "setup",
    "subject": "subject subtask subset category",
    "question": "question",
    "answer": "answer prediction pred",
    "target": "target gold gold_answer correct_answer reference",
}
# These name the item only where a model has several rows for a benchmark; elsewhere they number rows.
_PERHAPS_ITEM = "id example sample problem instance question idx index"
_NO_BENCHMARK = re.compile(
    r"|unnamed\d+|indexlevel\d+|id|idx|index|rank|average|avg|mean|overall|licen[cs]e|link|url"
    r"|notes?|comments?|remarks?"
    r"|(model)?(family|size|params|parameters)b?|organi[sz]ation|released?(date)?"
)


@dataclass(frozen=True)
class Layout:
    # The position of each of our columns.
    roles: dict[str, int]
    # The score columns of a wide leaderboard.
    benchmarks: tuple[int, ...] = ()
    perhaps_item: int | None = None
    unused: tuple[int, ...] = ()
    # Unused columns that have a score's name.
    other_scores: tuple[int, ...] = ()
    # A column that says which metric each row's score is.
    metric: int | None = None


def fold(header: str) -> str:
    """`Model Name`, `model_name` and `modelName` are one header."""
    return re.sub(r"[\s_.@()%#-]", "", header.casefold())


def find_layout(headers: Sequence[str], columns: Columns) -> Layout:
    roles = _mapped(headers, columns)
    for role, names in NAMES.items():
        free = [position for position in range(len(headers)) if position not in roles.values()]
        if role not in roles and (found := _named(headers, names, free)):
            _refuse_rivals(role, [headers[position] for position in found])
            roles[role] = found[0]
    unused = [position for position in range(len(headers)) if position not in roles.values()]

    wide = not roles.keys() & {"benchmark", "item", "score", "question", "answer", "target"}
    benchmarks = [position for position in unused if not _NO_BENCHMARK.fullmatch(fold(headers[position]))]
    required = ["model"] if wide and benchmarks else ["model", "benchmark", "score"]
    if absent := [role for role in required if role not in roles]:
        raise Refusal(*(_absent(role, headers, getattr(columns, role)) for role in absent))
    if wide:
        _refuse_repeats([headers[position] for position in benchmarks])
        return Layout(roles, tuple(benchmarks), unused=tuple(sorted({*unused} - {*benchmarks})))
    candidates = [*unused, roles["question"]] if "question" in roles else unused
    perhaps_item = [] if "item" in roles else _named(headers, _PERHAPS_ITEM, candidates)
    chosen_by_settings = "score" in _mapped(headers, columns)
    return Layout(
        roles,
        perhaps_item=next(iter(perhaps_item), None),
        unused=tuple(unused),
        other_scores=() if chosen_by_settings else tuple(_named(headers, _METRICS, unused)),
        metric=next(iter(_named(headers, "metric metric_name", unused)), None),
    )


def _mapped(headers: Sequence[str], columns: Columns) -> dict[str, int]:
    roles = {}
    for role, header in columns.model_dump(exclude_none=True).items():
        exact = [position for position, name in enumerate(headers) if name == header.strip()]
        loose = [position for position, name in enumerate(headers) if fold(name) == fold(header)]
        if found := exact or loose:
            _refuse_repeats([headers[position] for position in found])
            roles[role] = found[0]
    return roles


def _named(headers: Sequence[str], names: str, among: list[int]) -> list[int]:
    folded = {position: fold(headers[position]) for position in among}
    wanted = map(fold, names.split())
    return [position for name in wanted for position in among if folded[position] == name]


def _refuse_rivals(role: str, found: list[str]) -> None:
    """`found` is in order of precedence, but no metric has precedence over another."""
    best = {fold(found[0])}
    metrics = set(map(fold, _METRICS.split()))
    rivals = [header for header in found if fold(header) in (metrics if best <= metrics else best)]
    _refuse_repeats(rivals)
    if len(rivals) > 1:
        what = f"{listing(map(quoted, rivals))} could each be the {role}"
        cure = f'Choose one under [columns] in bq-assets.toml, such as {role} = "{rivals[0]}".'
        raise Refusal(Problem(HAS_COLUMNS, what, cure))


def _refuse_repeats(headers: list[str]) -> None:
    seen = set()
    for header in headers:
        if header.casefold() in seen:
            cure = "Rename or remove one of the columns."
            raise Refusal(Problem(HAS_COLUMNS, "the header is repeated", cure, column=header))
        seen.add(header.casefold())


def _absent(role: str, headers: Sequence[str], mapped: str | None) -> Problem:
    wanted = "" if mapped is None else f" (the settings name {quoted(mapped)})"
    what = f"there is no {role} column{wanted}; the headers are {listing(map(quoted, headers), 10)}"
    cure = f'Add a column {role!r}, or name yours under [columns] in bq-assets.toml: {role} = "your header".'
    return Problem(HAS_COLUMNS, what, cure)
