"""Taking a file's results out again."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from bq_assets.engine.ledger import read_holdings, read_ledger, save_ledger
from bq_assets.errors import InputError, did_you_mean, match_name
from bq_assets.intake.catalog.roster import build_roster
from bq_assets.intake.gate.admission import Accepted, Admission
from bq_assets.intake.ledger.facts import Holding
from bq_assets.intake.ledger.versions import DropVersion, Ledger
from bq_assets.intake.ledger.whereabouts import Whereabouts
from bq_assets.intake.ledger.withdrawals import WITHDRAWN, versions_at
from bq_assets.intake.project import Config, Project
from bq_assets.warehouse.database import Database
from bq_assets.warehouse.opening import has_warehouse, open_warehouse
from bq_assets.wording import listing


class Part(NamedTuple):
    """Some of a file's results, by names as a user types them. To name no model, or no benchmark, is to mean all."""

    models: Sequence[str] = ()
    benchmarks: Sequence[str] = ()


def mark_withdrawn(db: Database, project: Project, paths: set[str], part: Part | None = None) -> list[str]:
    """Withdraw every version of these files and their copies, or a part of each.

    Returns the paths from which it was not withdrawn already.
    """
    ledger, listed = read_ledger(db), {file.path for file in project.find_drops()}

    def is_present(path: str) -> bool:
        """Whether a path is in the folder now, or the archive that holds it is."""
        is_member = any(str(above) in listed for above in PurePosixPath(path).parents)
        return path in listed or (is_member and ledger.of_path(path)[-1].is_present)

    revision, places = ledger.revision + 1, Whereabouts(ledger, is_present)
    if part:
        # A part is withdrawn from the rows that count, though the path be that of a copy.
        originals = {
            newest.path
            for newest in map(places.newest_of_file_at, paths)
            if newest and places.holders(newest) & paths
        }
        versions = [each for each in versions_at(ledger, places, paths) if each.counts_in(revision)]
        versions = versions or [
            each for each in versions_at(ledger, places, originals) if each.counts_in(revision)
        ]
        changed = (
            _without_part(versions, part, read_holdings(db), project.config, revision) if versions else []
        )
    else:
        changed = [
            replace(
                version,
                status="withdrawn",
                reason=WITHDRAWN,
                removed_in=version.removed_in or (revision if version.added_in else None),
            )
            for version in versions_at(ledger, places, paths)
        ]
    for version in changed:
        ledger.put(version)
    save_ledger(db, ledger)
    return sorted({version.path for version in changed})


def without_withdrawn(
    admission: Admission, batches: Iterable[Accepted], directory: Path
) -> Iterator[Accepted]:
    """Pass on a fresh admission's batches, then repeat in its ledger the withdrawals of this warehouse.

    Only a run can follow a file that has moved or changed, so for those it warns.
    """
    yield from batches
    if not has_warehouse(directory):
        return
    try:
        with open_warehouse(directory) as db:
            stored = read_ledger(db)
    except InputError:
        admission.warnings.append("The warehouse cannot be read, so any withdrawn results count here.")
        return
    fresh, left_out, changed = admission.ledger, [], []
    has_new_files = any(each.n_rows and not stored.last_of(path) for path, each in fresh.latest().items())
    for path, old in sorted(stored.latest().items()):
        # A copy or a moved file has the rows of a loaded version. To withdraw a copy leaves that one counting.
        loaded = [each for each in stored.having("content", old.content) if each.status == "loaded"]
        is_whole = old.status == "withdrawn" and not loaded
        pairs = {pair for each in loaded for pair in each.withdrawn_pairs}
        if not (old.is_present and (is_whole or pairs)):
            continue
        new = fresh.last_of(path)
        if not (new and old.has_bytes(new.digest, new.companion_digests)):
            changed += [path] if new or has_new_files else []
            continue
        # Of several copies, the two ledgers need not have loaded the same one.
        new = fresh.versions[new.duplicate_of or new.id]
        if new.n_rows:
            left_out.append(path)
            revision = admission.revision
            fresh.put(replace(new, removed_in=revision) if is_whole else new.without(pairs, revision))
    if left_out:
        admission.warnings.append(f"What was withdrawn from {listing(left_out, 3)} is left out.")
    if changed:
        admission.warnings.append(
            f"What was withdrawn from {listing(changed, 3)} may count here, since files have changed or moved. "
            "Run `bq-assets run` first."
        )


def paths_meant(ledger: Ledger, typed: str, drops_dir: Path) -> set[str]:
    """The drops that a user means by the path of a file or of a folder."""
    known = ledger.latest()
    spellings = [Path(typed).as_posix(), Path(typed).as_posix().removeprefix("drops/")]
    # Unlike Path.resolve, this survives a loop of links.
    real, real_drops = Path(os.path.realpath(typed)), os.path.realpath(drops_dir)
    if real.is_relative_to(real_drops):
        spellings.append(real.relative_to(real_drops).as_posix())
    for spelling in spellings:
        if paths := {path for path in known if path == spelling or path.startswith(spelling + "/")}:
            return paths
    raise InputError(f"There is no drop {typed!r}. {did_you_mean(typed, known)} See `bq-assets drops list`.")


def _without_part(
    versions: Sequence[DropVersion], part: Part, holdings: Sequence[Holding], config: Config, revision: int
) -> list[DropVersion]:
    """Those of the versions that lose results by it, each without the part. Raises InputError if none has it."""
    pairs: dict[int, set[tuple[str, str]]] = {version.id: set() for version in versions}
    for holding in (each for each in holdings if each.drop_id in pairs):
        pairs[holding.drop_id] |= {(holding.benchmark, model) for model in holding.models}
    held = set().union(*pairs.values())
    everyone = {model for holding in holdings for model in holding.models}
    names = build_roster(everyone | {*part.models}, config.catalog).canonical
    shown = build_roster(everyone, config.catalog).canonical
    models = _written("model", part.models, {model for _, model in held}, names, shown)
    own_names = {
        name: config.benchmark(name).name for name in [*part.benchmarks, *(name for name, _ in held)]
    }
    benchmarks = _written("benchmark", part.benchmarks, {name for name, _ in held}, own_names, own_names)
    if not (meant := {(name, model) for name, model in held if name in benchmarks and model in models}):
        raise InputError(
            f"That drop has no results of {listing(part.models)} on {listing(part.benchmarks)}. They are on "
            f"{listing(sorted({name for name, model in held if model in models}))}."
        )
    return [
        version.without(meant & pairs[version.id], revision)
        for version in versions
        if (meant & pairs[version.id]) - version.withdrawn_pairs
    ]


def _written(
    noun: str, typed: Sequence[str], written: set[str], own_names: Mapping[str, str], shown: Mapping[str, str]
) -> set[str]:
    """The names as written that the typed ones mean, or all if none is typed.

    `own_names` leads every spelling of one model or benchmark to one name. `shown` has the names in the tables.
    """
    meant = set()
    for name in typed:
        if own_names.get(name, name) not in {own_names.get(each, each) for each in written}:
            name = match_name(
                f"{noun} in that drop called", name, written | {shown.get(each, each) for each in written}
            )
        meant.add(own_names.get(name, name))
    return {each for each in written if not typed or own_names.get(each, each) in meant}
