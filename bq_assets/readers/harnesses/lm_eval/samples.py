"""The samples file of one lm-eval task."""

import hashlib
import json
from collections.abc import Iterator
from functools import lru_cache
from operator import itemgetter, truediv
from typing import Any, TypedDict

from bq_assets.readers.harnesses.candidate import Candidate
from bq_assets.readers.harnesses.log import Sample
from bq_assets.readers.rows import JsonObject

QUESTION_FIELDS = ("question", "problem", "query", "prompt", "input", "sentence", "goal", "text")
LONGEST_ANSWER = 200
MOST_GPUS = 64
_NUMBER = int, float


def is_samples(file: Candidate) -> bool:
    if file.suffix != ".jsonl" or b'"doc_id"' not in file.head[:100]:
        return False
    # One long document can push the responses beyond the head.
    return b'"doc":' in file.head[:200] and (b'"resps"' in file.head or _has_responses(file))


def _has_responses(file: Candidate) -> bool:
    return any(b'"filtered_resps"' in line for line in file.lines())


class _Request(TypedDict):
    """One request to the model, without its prompt, which is most of a file."""

    arg_1: Any


# A response is a text, or a likelihood with a flag. Python is slow to read the 17 digits of a likelihood.
_KINDS = {"arguments": dict[str, _Request] | list[Any], "filtered_resps": list[str | tuple[float, Any]]}
_second = itemgetter(1)


@lru_cache
def _shape(keys: tuple[str, ...]) -> Any:
    """Return the type of a record that has only these keys."""
    kinds = {key: _KINDS.get(key, Any) for key in keys}
    return TypedDict("Record", kinds, total=False)  # type: ignore[operator]


def records_in(file: Candidate, *keys: str) -> Iterator[JsonObject]:
    """Return the file's records, to be read one by one. They may lack any key but these."""
    # Up to 0.4.2 the file was one JSON array, despite its suffix.
    if file.head.lstrip().startswith(b"["):
        records: list[JsonObject] = file.required_document()
        return iter(records)
    return map(_second, file.records(_shape(keys)))


def task_hash(file: Candidate) -> str:
    """Return the hash that the results file has in `task_hashes` if these are all of the task's samples."""
    keys = "doc_hash", "prompt_hash", "target_hash"
    hashes = (record.get(key, "") for record in records_in(file, *keys) for key in keys)
    return hashlib.sha256("".join(hashes).encode()).hexdigest()


def by_document(file: Candidate, metric: str, filter_name: str, config: JsonObject) -> dict[Any, Sample]:
    """Return each document's sample for one metric and filter, by its id.

    Older logs do not name the filter, but write records in the order of the task's filters.
    """
    order = [entry["name"] for entry in config.get("filter_list") or [{"name": "none"}]]
    fields = (str(config.get("doc_to_text")).lower(), *QUESTION_FIELDS)
    delimiter = config.get("target_delimiter", " ")
    seen: dict[Any, int] = {}
    chosen = {}
    for record in records_in(
        file, "doc_id", "doc", "target", "arguments", "filtered_resps", "filter", metric
    ):
        doc_id = record["doc_id"]
        earlier = seen.get(doc_id, 0)
        seen[doc_id] = earlier + 1
        if record.get("filter", order[earlier % len(order)]) == filter_name:
            chosen[doc_id] = _sample(record, metric, fields, delimiter)
    return chosen


def is_in_dataset_order(ids: list[Any]) -> bool:
    """Whether the ids ascend, allowing for documents dealt in turn to several GPUs."""
    ascending = sorted(ids)
    return any(
        ids == [doc_id for gpu in range(gpus) for doc_id in ascending[gpu::gpus]]
        for gpus in range(1, MOST_GPUS + 1)
    )


def _sample(record: JsonObject, metric: str, fields: tuple[str, ...], delimiter: str) -> Sample:
    """Build a sample from a record. A value that is no number, as for BLEU, gives no score."""
    value = record.get(metric)
    # RULER scores an item -1 at every length but its own.
    score = float(value) if isinstance(value, _NUMBER) and not (value == -1 and metric.isdigit()) else None
    responses = record.get("filtered_resps") or [None]
    answer = target = None
    if isinstance(responses[0], str):
        answer = responses[0] if len(responses[0]) <= LONGEST_ANSWER else None
        target = str(record.get("target", ""))
    elif len(responses) > 1 and metric in {"acc", "acc_norm"}:
        answer, target = _options(record, responses, metric, delimiter)
    question = _question(record["doc"], fields)
    return Sample(str(record["doc_id"]), score, question=question, answer=answer, target=target)


def _question(doc: JsonObject, fields: tuple[str, ...]) -> str:
    """Return the text of the first of these fields that the document has, or else the whole document as JSON."""
    for key in _keys_for(fields, *doc.keys()):
        if isinstance(text := doc[key], str) and text:
            return text
    return json.dumps(doc, ensure_ascii=False)


@lru_cache
def _keys_for(fields: tuple[str, ...], *keys: str) -> list[str]:
    """Return the keys that are one of these fields in any case, in the order of the fields."""
    return [key for name in fields for key in reversed(keys) if key.lower() == name]


def _options(
    record: JsonObject, responses: list[Any], metric: str, delimiter: str
) -> tuple[str | None, str | None]:
    """Return the chosen option and the right one, or two Nones if they do not account for the logged score."""
    options = _distinct_options(delimiter, len(responses), *_continuations(record.get("arguments") or []))
    if options is None:
        return None, None
    likelihoods = [float(response[0]) for response in responses]
    if metric == "acc_norm":
        likelihoods = [*map(truediv, likelihoods, map(len, options))]
    chosen, score = options[likelihoods.index(max(likelihoods))], record.get(metric)
    right = None
    for option in _named(options, str(record.get("target"))):
        if (option == chosen) == score:
            if right:
                return None, None
            right = option
    return (chosen, right) if right else (None, None)


def _continuations(requests: Any) -> list[str]:
    """Return the second argument of each request. Newer logs have objects where older ones have lists."""
    if not isinstance(requests, dict):
        return [str(request[1]) for request in requests]
    try:
        # By name, since a tool that sorts keys puts the tenth request before the second.
        return [f"{requests[name]['arg_1']}" for name in _request_names(len(requests))]
    except (KeyError, TypeError):
        return [str(each["arg_1"] if "arg_1" in each else [*each.values()][1]) for each in requests.values()]


@lru_cache
def _request_names(count: int) -> list[str]:
    return [f"gen_args_{number}" for number in range(count)]


# Many tasks have the same options for every document, such as letters, so these two keep their results.
@lru_cache
def _distinct_options(delimiter: str, count: int, *continuations: str) -> tuple[str, ...] | None:
    """Return the options, or None unless there are so many different ones and none is empty."""
    options = tuple([text.removeprefix(delimiter) for text in continuations])
    return options if len(set(options)) == count and all(options) else None


@lru_cache
def _named(options: tuple[str, ...], target: str) -> list[str]:
    """Return the options that a target may mean. It is a position or a text, and the log does not say which."""
    return [option for position, option in enumerate(options) if target in (str(position), option)]
