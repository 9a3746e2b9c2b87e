"""Release 0.1 loaded a zip as one drop. Its members now take that drop's place, and keep its dates."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import PurePosixPath

import numpy as np
import pyarrow as pa

from bq_assets.engine.ledger import add_facts, read_facts, read_holdings
from bq_assets.intake.discovery.contents import digest_of
from bq_assets.intake.discovery.files import Found
from bq_assets.intake.gate.admission import Accepted
from bq_assets.intake.ledger.facts import Holding, coded, joined, numbers, to_micros, with_benchmark
from bq_assets.intake.ledger.packed_facts import by_benchmark
from bq_assets.intake.ledger.row_dates import with_dates_of_unchanged_rows
from bq_assets.intake.ledger.versions import DropVersion, Ledger
from bq_assets.readers.arrays import from_numpy
from bq_assets.readers.rows import INSTANT
from bq_assets.warehouse.database import Database

_REPLACED = "It was loaded as one drop. Its members are now drops of their own, and count in its place."
_LEFT_OVER = "These are the results of the whole zip that none of its members holds. They still count."


def in_place_of_whole_archives(
    db: Database, ledger: Ledger, files: Sequence[Found], batches: Iterable[Accepted]
) -> Iterator[Accepted]:
    """Pass on a run's accepted drops, and then stop counting each whole zip whose members have been read."""
    zips = [file for file in files if file.path.lower().endswith(".zip")]
    counting = {
        path: versions
        for path in ledger.latest()
        if zips and path.lower().endswith(".zip") and (versions := ledger.current_versions(path))
    }
    if not counting:
        yield from batches
        return
    revision, first_id, holdings = ledger.revision + 1, ledger.next_id, read_holdings(db)
    unchanged = {file.path: path for file in zips if (path := _loaded_as(file, counting))}
    # By the path of each zip in the folder, the path that it was loaded under.
    sources = {file.path: file.path for file in zips if file.path in counting} | unchanged
    for batch in batches:
        redated = []
        for version, facts in batch:
            archive = _archive_of(version.path)
            is_first = all(each.added_in in (None, revision) for each in ledger.of_path(version.path))
            if archive in sources and is_first:
                old = counting[sources[archive]]
                if archive in unchanged:
                    version = ledger.put(replace(version, seen_at=old[-1].seen_at))
                facts = _with_old_dates(db, version, facts, old, holdings)
            redated.append((version, facts))
        yield redated
    members = defaultdict(list)
    for version in ledger.latest().values():
        if (archive := _archive_of(version.path)) in sources:
            members[archive].append(version)
    # An empty batch has the facts before it stored.
    yield []
    holdings = read_holdings(db)
    filtered = {file.path for file in zips if any(folder.exclude for _, folder in file.sections)}
    for archive, own in members.items():
        has_news = any(member.id >= first_id or member.added_in == revision for member in own)
        if has_news and (old := counting.pop(sources[archive], [])):
            replaced = _pairs(holdings, {member.duplicate_of or member.id for member in own})
            if archive in unchanged.keys() - filtered and all(member.status != "rejected" for member in own):
                # All its bytes were read again, so what the members lack was misread before.
                replaced |= _pairs(holdings, {old[-1].id})
            _retire(db, ledger, old, holdings, replaced, revision)


def _archive_of(path: str) -> str:
    """Return the path of the innermost zip that a path leads through, or "" if there is none."""
    return next((str(above) for above in PurePosixPath(path).parents if above.suffix.lower() == ".zip"), "")


def _loaded_as(file: Found, counting: dict[str, list[DropVersion]]) -> str | None:
    """Return the path under which a zip's present bytes were loaded whole, or None. It may have been moved since."""
    if file.path in counting and counting[file.path][-1].stamp == file.stamp:
        return file.path
    # A stamp and a digest both start with the size.
    size = file.stamp.partition(":")[0]
    alike = {own[-1].digest: path for path, own in counting.items() if own[-1].digest.startswith(f"{size}:")}
    return alike.get(digest_of(file.location)) if alike else None


def _with_old_dates(
    db: Database,
    member: DropVersion,
    facts: pa.Table,
    old: Sequence[DropVersion],
    holdings: Sequence[Holding],
) -> pa.Table:
    """Date a member's undated rows as the whole zip's same rows were, and the others by the member's load time."""
    dates = numbers(facts, "dated_at", np.int64)
    dates = np.where(numbers(facts, "undated", np.bool_), to_micros(member.seen_at), dates)
    facts = facts.set_column(
        facts.column_names.index("dated_at"), "dated_at", from_numpy(dates).view(INSTANT)
    )
    ids, parts = [version.id for version in old], []
    known = {holding.benchmark for holding in holdings if holding.drop_id in ids}
    for name, part in by_benchmark(member.id, facts):
        if name in known:
            part = with_dates_of_unchanged_rows(part, read_facts(db, [name], ids))
        parts.append(with_benchmark(part, name))
    return joined(parts).unify_dictionaries().combine_chunks()


def _pairs(holdings: Sequence[Holding], ids: set[int]) -> set[tuple[str, str]]:
    """Return the pairs of benchmark and model that these drops hold."""
    return {(each.benchmark, model) for each in holdings if each.drop_id in ids for model in each.models}


def _retire(
    db: Database,
    ledger: Ledger,
    old: Sequence[DropVersion],
    holdings: Sequence[Holding],
    replaced: set[tuple[str, str]],
    revision: int,
) -> None:
    """Stop counting these pairs in a zip's versions. Its other pairs go on counting, as those of any edited file do."""
    for version in old:
        pairs = _pairs(holdings, {version.id})
        left = pairs - replaced - _pairs(holdings, {later.id for later in old if later.id > version.id})
        if left == pairs:
            continue
        ledger.put(replace(version, status="superseded", reason=_REPLACED, removed_in=revision))
        if left:
            facts = joined([_rows_of(db, version, name, left) for name in sorted({name for name, _ in left})])
            rest = replace(version, id=ledger.next_id, status="superseded", reason=_LEFT_OVER, digest="")
            rest = ledger.put(replace(rest, n_rows=len(facts), is_present=False, added_in=revision))
            ids = from_numpy(np.full(len(facts), rest.id, np.int32))
            facts = facts.set_column(facts.column_names.index("drop_id"), "drop_id", ids)
            add_facts(db, ledger, [[(rest, facts.unify_dictionaries().combine_chunks())]])


def _rows_of(db: Database, version: DropVersion, benchmark: str, pairs: set[tuple[str, str]]) -> pa.Table:
    """Return a version's stored facts of one benchmark, for the models that are paired with it."""
    facts = read_facts(db, [benchmark], [version.id])
    codes, models = coded(facts, "model")
    facts = facts.filter(from_numpy(np.array([(benchmark, model) in pairs for model in models])[codes]))
    return with_benchmark(facts, benchmark)
