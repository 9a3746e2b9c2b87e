"""The details file of one lighteval task."""

import hashlib

import pyarrow as pa

from bq_assets.readers.formats.cells import unreadable
from bq_assets.readers.harnesses.candidate import COPY_AGAIN, Candidate
from bq_assets.readers.harnesses.log import Sample, numbered_apart
from bq_assets.readers.harnesses.model_arguments import python_literal
from bq_assets.readers.rows import JsonObject

LAYOUTS = ({"doc", "metric", "model_response"}, {"example", "full_prompt", "predictions"})
# Token ids and logits are most of a file, and are left unread.
WANTED = """doc.id doc.query doc.choices doc.gold_index metric model_response.logprobs
    example choices metrics"""


def is_details(file: Candidate) -> bool:
    if file.suffix != ".parquet":
        return False
    # Parquet's library takes 18 MB, so it is loaded only for such a file.
    import pyarrow.parquet as pq

    try:
        with file.uncompressed() as plain:
            names = set(pq.read_schema(plain).names)
    except (pa.ArrowException, OSError):
        return False
    return any(layout <= names for layout in LAYOUTS)


def records_in(file: Candidate) -> list[JsonObject]:
    """Return the file's rows in the current layout, with only the fields that are used."""
    import pyarrow.parquet as pq

    from bq_assets.readers.formats.parquet_file import check_as_objects, check_shape

    file.check_size()
    wanted = tuple(f"{name}." for name in WANTED.split())
    try:
        with file.uncompressed() as plain, pq.ParquetFile(plain) as parquet:
            check_shape(parquet.metadata, file.path.name)
            paths = (parquet.schema.column(leaf).path for leaf in range(parquet.metadata.num_columns))
            leaves = [leaf for leaf, path in enumerate(paths) if f"{path}.".startswith(wanted)]
            check_as_objects(plain, parquet.metadata, leaves, file.path.name)
            table = parquet.read(columns=WANTED.split())
        table.validate(full=True)
        rows = table.to_pylist()
    except MemoryError:
        raise
    except (pa.ArrowException, OSError):
        raise unreadable(f"{file.path.name} is not whole Parquet", COPY_AGAIN) from None
    return [row if "doc" in row else _from_flat(row) for row in rows]


def _from_flat(row: JsonObject) -> JsonObject:
    """Convert a row from the older layout, which has flat columns and may hold its metrics as Python text."""
    metrics = row.get("metrics")
    if isinstance(metrics, str):
        metrics = python_literal(metrics)
    return {"doc": {"query": row["example"], "choices": row.get("choices")}, "metric": metrics}


def metrics_in(records: list[JsonObject]) -> list[str]:
    return list(dict.fromkeys(name for record in records for name in record["metric"] or ()))


def to_samples(records: list[JsonObject], metric: str, *, several_splits: bool) -> list[Sample]:
    """Return a sample for each row that has this metric.

    If the ids are unusable, a hash of the question replaces them.
    """
    # A document has a row for each kind of request, and only one of them holds this metric.
    scored = [row for row in records if isinstance((row["metric"] or {}).get(metric), int | float)]
    ids = [str(row["doc"].get("id") or "") for row in scored]
    # Ids start again in each split, and older versions have none.
    if several_splits or not all(ids) or len(set(ids)) < len(ids):
        ids = numbered_apart(hashlib.sha256(row["doc"]["query"].encode()).hexdigest()[:12] for row in scored)
    return [_sample(item, row, metric) for item, row in zip(ids, scored, strict=True)]


def _sample(item: str, record: JsonObject, metric: str) -> Sample:
    """Build a sample. Its answer is kept only where the likelihoods account for its score."""
    doc, score = record["doc"], float(record["metric"][metric])
    choices, gold = doc.get("choices") or [], doc.get("gold_index")
    if isinstance(gold, list) and len(gold) == 1:
        gold = gold[0]
    target = str(choices[gold]) if isinstance(gold, int) and 0 <= gold < len(choices) else None
    likelihoods = (record.get("model_response") or {}).get("logprobs") or []
    answer = None
    if metric == "acc" and len(likelihoods) == len(choices) > 1:
        answer = str(choices[likelihoods.index(max(likelihoods))])
        # Some tasks normalise the likelihoods and still call the metric "acc".
        answer = answer if (answer == target) == score else None
    return Sample(item, score, question=doc["query"], answer=answer, target=target)
