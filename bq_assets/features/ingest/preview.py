"""A dry run: what would be taken from each file."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np
import pyarrow as pa

from bq_assets.assumptions import Assumption
from bq_assets.features.ingest.files import fresh_admission
from bq_assets.features.ingest.held_facts import hold_facts
from bq_assets.grouping import grouped
from bq_assets.intake.discovery.files import Found
from bq_assets.intake.gate.admission import Accepted
from bq_assets.intake.ledger.facts import numbers
from bq_assets.intake.ledger.versions import DropVersion
from bq_assets.intake.project import Config
from bq_assets.intake.results.assumed import all_assumptions
from bq_assets.readers.arrays import from_numpy
from bq_assets.readers.rows import INSTANT

NAMES = ("model", "benchmark", "metric", "setup")


@dataclass(frozen=True)
class Preview:
    """What one file holds of one model, benchmark and setup."""

    path: str
    status: str
    model: str | None = None
    benchmark: str | None = None
    metric: str | None = None
    setup: str | None = None
    n_items: int | None = None
    dated_at: datetime | None = None
    reason: str | None = None
    # Each has one on a line.
    unused_columns: str | None = None
    assumptions: str | None = None


@dataclass(frozen=True)
class DryRun:
    """What would be taken from some files, and what would be said or assumed of it."""

    # One for each file, model, benchmark and setup; one for a file that gives nothing.
    rows: list[Preview]
    assumptions: list[Assumption]
    warnings: list[str]


def preview(files: Sequence[Found], config: Config, progress: Callable[[str], None]) -> DryRun:
    """Read these files, and settle each benchmark's results without measuring them."""
    admission = fresh_admission(config, progress)
    taken: dict[int, list[Preview]] = {}

    def noted(batch: Accepted) -> Accepted:
        for version, facts in batch:
            taken[version.id] = _contents(version, facts, admission.score_headers.get(version.path))
        return batch

    store = hold_facts(admission, map(noted, admission.admit_files(files)), config)
    remarks = {name: matrix.remarks for name in store.benchmarks if (matrix := store.source(name).matrix())}
    assumptions = all_assumptions(store, remarks)
    by_place = grouped(((each.path, each.benchmark), each.describe()) for each in assumptions)
    rows = []
    for path, version in sorted(admission.ledger.latest().items()):
        unused = "\n".join(f"{name}: {why}" for name, why in admission.unused_columns.get(path, {}).items())
        for row in taken.get(version.id, [Preview(path, version.status)]):
            name = row.benchmark and config.benchmark(row.benchmark).name
            places = dict.fromkeys([(path, None), (path, name), (None, name)] if name else [])
            own = "\n".join(text for place in places for text in by_place.get(place, ()))
            row = replace(row, status=version.status, reason=version.reason)
            rows.append(replace(row, unused_columns=unused or None, assumptions=own or None))
    warnings = [f"{name}: {text}" for name, own in remarks.items() for text in own.warnings]
    return DryRun(rows, assumptions, [*admission.cautions(), *store.warnings(), *warnings])


def _contents(version: DropVersion, facts: pa.Table, score_header: str | None) -> list[Preview]:
    """A row for each model, benchmark, metric and setup in one file's facts."""
    names = [name for name in NAMES if name in facts.column_names]
    plain = pa.table(
        {name: facts[name].cast(pa.string()) for name in (*names, "item")}
        | {"dated_at": from_numpy(numbers(facts, "dated_at", np.int64)).view(INSTANT)}
        | {"undated": from_numpy(numbers(facts, "undated", np.bool_))}
    )
    groups = plain.group_by(names).aggregate(
        [("item", "count_distinct"), ("dated_at", "max"), ("undated", "all")]
    )
    return [
        Preview(
            version.path,
            version.status,
            **{"metric": score_header} | {name: row[name] for name in names},
            n_items=row["item_count_distinct"] or None,
            dated_at=None if row["undated_all"] else row["dated_at_max"],
        )
        for row in groups.sort_by([(name, "ascending") for name in names]).to_pylist()
    ]
