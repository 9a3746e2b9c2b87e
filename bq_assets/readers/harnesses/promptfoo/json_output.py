"""promptfoo's JSON, YAML and JSON Lines, which hold the same rows."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from bq_assets.readers.file_contents import json_keys
from bq_assets.readers.formats.cells import unreadable
from bq_assets.readers.formats.encoding import as_utf8, encoding_of
from bq_assets.readers.formats.jsonl_file import parse_lines
from bq_assets.readers.formats.yaml_file import parse_yaml
from bq_assets.readers.harnesses.agents.documents import instant
from bq_assets.readers.harnesses.candidate import COPY_AGAIN, Candidate
from bq_assets.readers.harnesses.digests import digest
from bq_assets.readers.harnesses.json_lines import parse_json
from bq_assets.readers.harnesses.promptfoo.output import ERROR, Column, Output, Trial, amount
from bq_assets.readers.rows import JsonObject

# The file starts with all the keys of one of these sets. Which one depends on the version and on its texts' length.
_SIGNS = ({"evalId", "results"}, {"gradingResult"}, {"promptIdx"}, {"provider", "prompt", "raw"})
_YAML_SIGN = re.compile(r"^evalId: .*\nresults:", re.MULTILINE)
# The values of `failureReason`.
_FAILED_ASSERTION, _ERRORED = 1, 2


def read_json(file: Candidate) -> Output | None:
    """Return the run in JSON or JSON Lines, whichever its name says, or None if it is not promptfoo's."""
    if not _has_signs(file):
        return None
    with file.uncompressed() as path, as_utf8(path) as text:
        if _is_row(_first_line(text)):
            return from_document(parse_lines(text)[0])
    return from_document(file.required_document() if file.suffix == ".json" else file.document)


def read_yaml(file: Candidate) -> Output | None:
    """Return the run in a YAML file, or None if it is not promptfoo's output. Its configuration is not."""
    # The sign is ASCII, which UTF-16 writes with a zero byte beside each character.
    if not _YAML_SIGN.search(file.head.replace(b"\0", b"").decode("ascii", "ignore")):
        return None
    document = parse_yaml(file.content.decode(encoding_of(file.content)).removeprefix("\ufeff"))
    # The configuration follows the results. Without it, YAML that was cut short would pass for a shorter run.
    if "config" not in document:
        raise unreadable("promptfoo's output is cut short, and ends before its `config`", COPY_AGAIN)
    return from_document(document)


def from_document(document: Any) -> Output | None:
    """Return the run in a whole output, its summary alone or its bare rows. None if it is none of these."""
    document = document if isinstance(document, dict) else {"results": document}
    summary = document["results"] if isinstance(document.get("results"), dict) else document
    rows = summary.get("results")
    if not isinstance(rows, list) or not (_is_row(rows[0]) if rows else "evalId" in document):
        return None
    for place, row in enumerate(rows, 1):
        if not _is_row(row) or not isinstance(row["success"], bool):
            what = "this result of promptfoo lacks its provider, or a `success` that is true or false"
            raise unreadable(what, COPY_AGAIN, f"result {place}")
    # Rows are written as they finish.
    rows = sorted(rows, key=lambda row: (row.get("testIdx", 0), row.get("promptIdx", 0)))
    prompts = summary.get("prompts") or summary.get("table", {}).get("head", {}).get("prompts") or []
    templates = {_label(prompt): prompt.get("raw") for prompt in prompts}
    stamp = summary.get("timestamp")
    return Output(
        [_trial(row, templates) for row in rows],
        digest([document.get("evalId"), stamp] if stamp else rows),
        document.get("config") or {},
        instant(stamp),
    )


def _first_line(path: Path) -> Any:
    """Return the JSON value on a UTF-8 file's first line, or None if there is none."""
    lines = (line for block in Candidate(path).lines() for line in block.split(b"\r") if line.strip())
    with suppress(ValueError):
        return parse_json(next(lines, b""), path.name)
    return None


def _has_signs(file: Candidate) -> bool:
    keys = set(json_keys(file.head))
    return any(signs <= keys for signs in _SIGNS)


def _is_row(row: Any) -> bool:
    return (
        isinstance(row, dict) and isinstance(row.get("provider"), dict) and {"success", "vars"} <= row.keys()
    )


def _label(prompt: JsonObject) -> str:
    """Return a prompt's label, which early versions call its display."""
    return str(prompt.get("label") or prompt.get("display") or "")


def _trial(row: JsonObject, templates: dict[str, str | None]) -> Trial:
    provider, test, response = row["provider"], row.get("testCase") or {}, row.get("response") or {}
    label = _label(row.get("prompt") or {})
    is_cached = bool(response.get("cached"))
    # A row has a cost of 0 where its provider states none, so only the response can show that it was free.
    written = row.get("cost") or (None if is_cached else response.get("cost"))
    return Trial(
        Column(row.get("promptIdx", 0), provider.get("label") or provider["id"], label, templates.get(label)),
        description=str(test.get("description") or ""),
        # The row's own variables also hold what was added as it ran.
        variables=test.get("vars") or row["vars"] or {},
        passed=row["success"],
        score=amount(row.get("score")),
        error=None if row["success"] else _fault(row),
        assertions=[test.get("assert"), test.get("threshold")],
        cost=amount(written),
        has_odd_cost=written is not None and amount(written) is None,
        is_cached=is_cached,
    )


def _fault(row: JsonObject) -> str | None:
    """Return the kind of fault in a trial that did not pass, or None if its answer was wrong.

    The row's `error` is never kept. It can hold a key, and it also describes failed assertions.
    """
    reason, grading = row.get("failureReason"), row.get("gradingResult") or {}
    if reason == _ERRORED or (reason != _FAILED_ASSERTION and row.get("error") and not grading):
        return ERROR
    parts = [grading, *(grading.get("componentResults") or [])]
    return "grader error" if any((part.get("metadata") or {}).get("graderError") for part in parts) else None
