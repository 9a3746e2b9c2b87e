"""The models and benchmarks of a data directory, whether or not their drops have been loaded."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from bq_assets.engine.ledger import read_holdings, read_ledger
from bq_assets.features.ingest.files import Progress, fresh_admission
from bq_assets.grouping import grouped
from bq_assets.intake.catalog.entries import Catalog
from bq_assets.intake.catalog.families import infer_entries
from bq_assets.intake.catalog.identities import CELLS, merge
from bq_assets.intake.catalog.models_file import ModelRow
from bq_assets.intake.catalog.roster import build_roster
from bq_assets.intake.catalog.suggestions import similar_benchmarks, similar_models
from bq_assets.intake.ledger.facts import counted
from bq_assets.intake.ledger.packed_facts import PackedFacts
from bq_assets.intake.project import Project
from bq_assets.known.benchmarks import known_benchmark
from bq_assets.warehouse.opening import has_warehouse, open_warehouse
from bq_assets.wording import count, listing

MOST_SUGGESTIONS = 10


@dataclass(frozen=True)
class Listing:
    """What `bq-assets models` prints."""

    rows: list[ModelRow]
    suggestions: list[str]
    rejections: list[str]


def list_models(project: Project, progress: Progress = lambda text: None) -> Listing:
    """The models of the loaded drops and of those that wait, with suggestions for the two catalog files."""
    admission, holdings = fresh_admission(project.config, progress), []
    if has_warehouse(project.warehouse_dir):
        with open_warehouse(project.warehouse_dir) as db:
            admission, holdings = replace(admission, ledger=read_ledger(db)), read_holdings(db)
    for batch in replace(admission, follows_parts=False).admit_files(project.find_drops()):
        holdings += [holding for drop, facts in batch for holding in PackedFacts().add(drop.id, facts)]
    counting = admission.ledger.counting_versions()
    holdings = list(counted(holdings, counting))
    catalog = project.config.catalog
    rows = model_rows({name for holding in holdings for name in holding.models}, catalog)
    return Listing(
        rows,
        [*_model_suggestions(rows), *_benchmark_suggestions((h.benchmark for h in holdings), catalog)],
        [version.reason or version.path for version in admission.ledger.rejected()],
    )


def model_rows(written: set[str], catalog: Catalog) -> list[ModelRow]:
    """A row for each model that these spellings name, in order of name."""
    known = merge(written, catalog.models)
    entries, checkpoints = infer_entries(known), build_roster(written, catalog).checkpoints
    models = sorted((model for model in known if model.written), key=lambda model: model.name.casefold())
    similar = similar_models([model for model in models if model.declared.include is not False])
    rows = []
    for model in models:
        cells = {cell: getattr(entries[model.name], cell) for cell in CELLS}
        aliases = [name for name in model.names[1:] if "|" not in name]
        rows.append(
            ModelRow(
                model.name,
                list(model.written),
                **{cell: value for cell, value in cells.items() if cell != "include"},
                include=model.declared.include is not False,
                declared_include=model.declared.include,
                aliases="|".join(aliases) or None,
                is_checkpoint=model.name in checkpoints,
                inferred=list(model.inferred_cells(entries[model.name])),
                maybe_same_as=similar.get(model.name, []),
            )
        )
    return rows


def _model_suggestions(rows: list[ModelRow]) -> list[str]:
    """A line for each group of names that may be one model."""
    groups = sorted({tuple(sorted([r.model, *r.maybe_same_as])) for r in rows if r.maybe_same_as})
    lines = [f"{listing(map(repr, group))} may be one model." for group in groups[:MOST_SUGGESTIONS]]
    if len(groups) > MOST_SUGGESTIONS:
        lines.append(f"`--format json` shows {count(len(groups) - MOST_SUGGESTIONS, 'more such group')}.")
    return [*lines, "To merge models, give them one row with aliases in models.csv."] if lines else []


def _benchmark_suggestions(written: Iterable[str], catalog: Catalog) -> list[str]:
    """Lines on names that may be one benchmark, and on domains for benchmarks that have none."""
    names = sorted({catalog.benchmark(name).name for name in written})
    unplaced = (name for name in names if not catalog.benchmark(name).domain)
    known = ((known_benchmark(name), name) for name in unplaced)
    domains = grouped((facts.domain, name) for facts, name in known if facts and facts.domain)
    return similar_benchmarks(names, catalog) + [
        f"In benchmarks.csv, the domain {domain!r} would suit {listing(map(repr, members), 20)}."
        for domain, members in sorted(domains.items())
    ]
