"""Parquet. Only the columns that are asked for are read, and text is read as dictionaries."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from bq_assets.readers.cells import Cells, Chunks, Refusal
from bq_assets.readers.rows import READABLE, Problem


def read_parquet(path: Path) -> Cells:
    try:
        with pq.ParquetFile(path) as file:
            metadata, schema = file.metadata, file.schema_arrow
    except PermissionError:
        raise
    except (pa.ArrowException, OSError) as error:
        raise _damaged(error) from None
    text = [field.name for field in schema if field.type in (pa.string(), pa.large_string())]

    def column(position: int) -> Chunks:
        name = schema.names[position]
        try:
            with pq.ParquetFile(
                path, metadata=metadata, read_dictionary=text, page_checksum_verification=True
            ) as file:
                cells = file.read([name])[name]
            cells.validate(full=True)
        except (pa.ArrowException, OSError) as error:
            raise _damaged(error) from None
        return list(cells.chunks)

    return Cells(schema.names, column, metadata.num_rows)


def _damaged(error: Exception) -> Refusal:
    detail = " ".join(str(error).split()).partition(". ")[0].rstrip(".")
    what = f"the file is truncated, damaged or not Parquet ({detail})"
    return Refusal(Problem(READABLE, what, "Copy or export it again, and let the write finish."))
