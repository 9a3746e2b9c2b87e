"""The fast parser of logs gives what a plain `json.loads` of each line gives."""

import json
import random
from typing import Any, TypedDict

import pytest

from bq_assets.config import limits
from bq_assets.readers.formats.bounds import PastLimit
from bq_assets.readers.harnesses.candidate import Candidate
from bq_assets.readers.harnesses.json_lines import BROKEN, lines_in, values_in
from bq_assets.readers.harnesses.lm_eval.samples import by_document

VALUES = (
    b"NaN|-Infinity|1e999|-0|-0.0|1E2|0.1234567890123456789|5e-324|18446744073709551616|-9223372036854775809|01|1.|"
    b'null|true|True|[]|[1,]|{"a":1,"a":2}|"\\ud800"|"\\udc00\\ud800"|"\\ud83d\\ude00"|"\xed\xa0\x80"|"\xff"|"\xc3"|'
    b'"\xc3\xa9"|"\t"|"\\x"|"\\u12"|"\\u0000"|"\\\\"|"[{\\"}"|"\x7f"|123456789012345678901234567890|1e|-'
).split(b"|")


class Kept(TypedDict, total=False):
    kept: Any


def line_of(rng):
    line = b'{"skipped": [%s], "kept": %s}' % (rng.choice([b"0", *rng.choices(VALUES)]), rng.choice(VALUES))
    at = rng.randrange(len(line))
    damaged = [line[:at], line[:at] + bytes([rng.randrange(256)]) + line[at + 1 :], line + line, b" ", b""]
    saved = [
        line + b"\r",
        b"\xef\xbb\xbf" + line,
        line.decode("latin-1").encode("utf-16"),
        rng.choice(VALUES),
    ]
    return rng.choice([line] * 9 + damaged + saved)


def plainly(content):
    for number, line in enumerate(content.split(b"\n"), 1):
        if line.strip():
            try:
                yield number, json.loads(line)
            except ValueError:
                yield number, BROKEN


@pytest.mark.parametrize("shape", [Any, Kept])
def test_any_lines_in_any_blocks_give_the_values_of_json_loads(shape):
    def shown(values):
        is_cut = shape is Kept
        return [(n, repr(v.get("kept", ...) if is_cut and isinstance(v, dict) else v)) for n, v in values]

    rng = random.Random(0)
    for _ in range(400):
        content, size = b"\n".join(line_of(rng) for _ in range(rng.randrange(8))), rng.choice([7, 60, 1000])
        blocks = [content[start : start + size] for start in range(0, len(content), size)]
        assert shown(values_in(blocks, "a", shape)) == shown(plainly(content)), content
        assert list(lines_in(blocks, "a")) == content.split(b"\n")


def test_the_limit_on_nesting_holds_in_what_is_skipped_and_brackets_in_text_do_not_count():
    def second(inner):
        return list(values_in([b'{}\n{"skipped": %s, "kept": 1}\n' % inner], "a", Kept))[1]

    most = limits.NESTING.most
    assert second(b'"%s"' % (b"[" * 999)) == second(b"[" * (most - 1) + b"]" * (most - 1)) == (2, {"kept": 1})
    with pytest.raises(PastLimit) as caught:
        second(b"[" * most + b"]" * most)
    assert caught.value.problems[0].what.startswith("line 2 of a is nested deeper")


def record_of(rng, doc_id):
    options = rng.sample([" A", " B", "0", " 1", " long one", " A", " "], rng.randint(2, 4))
    requests = [["the prompt", option] for option in options]
    named = {f"gen_args_{n}": {"arg_0": each[0], "arg_1": each[1]} for n, each in enumerate(requests)}
    likelihoods = [rng.choice([-rng.random(), -1, float("-inf")]) for _ in options]
    texts = ["", "one", "two", 3]
    return {
        "doc_id": doc_id,
        "doc": {key: rng.choice(texts) for key in rng.sample(["text", "Question", "question", "id"], 3)},
        "target": rng.choice([0, "1", "A", "long one"]),
        "arguments": rng.choice([requests, named]),
        "filtered_resps": [[rng.choice([each, str(each)]), "False"] for each in likelihoods],
        "acc": rng.choice([0, 1.0, True]),
        "acc_norm": rng.choice([0.0, 1.0, None]),
    }


def plain_sample(record, metric):
    texts = {key.lower(): text for key, text in record["doc"].items() if text and isinstance(text, str)}
    question = texts.get("question") or texts.get("text") or json.dumps(record["doc"])
    requests = record["arguments"]
    pairs = [[*each.values()] for each in requests.values()] if isinstance(requests, dict) else requests
    options = [option.removeprefix(" ") for _, option in pairs]
    if len(set(options)) < len(options) or "" in options:
        return record[metric], question, None, None
    weighed = {
        option: float(response[0]) / (len(option) if metric == "acc_norm" else 1)
        for option, response in zip(options, record["filtered_resps"], strict=True)
    }
    chosen = max(weighed, key=weighed.get)
    named = [option for n, option in enumerate(options) if str(record["target"]) in (str(n), option)]
    right = [option for option in named if (option == chosen) == record[metric]]
    return record[metric], question, *((chosen, right[0]) if len(right) == 1 else (None, None))


@pytest.mark.parametrize("metric", ["acc", "acc_norm"])
def test_lm_eval_samples_are_those_of_whole_records(tmp_path, metric):
    rng, path = random.Random(metric), tmp_path / "samples.jsonl"
    records = [record_of(rng, doc_id) for doc_id in range(1000)]
    path.write_text("".join(f"{json.dumps(record)}\n" for record in records))
    found = by_document(Candidate(path), metric, "none", {}).values()
    expected = [plain_sample(record, metric) for record in records]
    assert [(one.score, one.question, one.answer, one.target) for one in found] == expected
    assert sum(one.answer is not None for one in found) > 50


def test_the_order_of_keys_does_not_change_which_option_was_chosen(tmp_path):
    record = {
        "doc_id": 0,
        "doc": {},
        "target": "2",
        "arguments": {f"gen_args_{n}": {"arg_0": "?", "arg_1": text} for n, text in enumerate("ABCDEFGHIJK")},
        "filtered_resps": [[-abs(n - 2), False] for n in range(11)],
        "acc": 1,
    }
    (path := tmp_path / "samples.jsonl").write_text(json.dumps(record, sort_keys=True))
    [sample] = by_document(Candidate(path), "acc", "none", {}).values()
    assert (sample.answer, sample.target) == ("C", "C")


@pytest.mark.parametrize("metric", ["précision", "准确率"])
@pytest.mark.parametrize("is_escaped", [False, True])
def test_a_metric_whose_name_is_not_ascii_keeps_its_scores(tmp_path, metric, is_escaped):
    record = {"doc_id": 0, "doc": {}, "filtered_resps": ["A"], metric: 0.5}
    (path := tmp_path / "samples.jsonl").write_bytes(json.dumps(record, ensure_ascii=is_escaped).encode())
    assert by_document(Candidate(path), metric, "none", {})[0].score == 0.5
