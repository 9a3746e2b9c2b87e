"""The steps that ask whether each benchmark's status and rank survive other choices."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated

from bq_assets.config.settings import Thresholds
from bq_assets.engine import Input, Scope, Session, across, derived, only_if, rows_of
from bq_assets.engine.matrices import MATRIX_RUNS
from bq_assets.features.capability.tables import CAPABILITY
from bq_assets.features.ingest.inputs import Cutoff, Facts, Matrix, Members, MetricOptions, has_rows
from bq_assets.features.quality.inputs import DomainPeers, OwnQuality, Scores
from bq_assets.features.quality.tables import Quality
from bq_assets.features.sensitivity import compute
from bq_assets.features.sensitivity.tables import OWN_VARIATIONS, VARIATIONS, OwnVariation, Sensitivity
from bq_assets.grouping import grouped
from bq_assets.intake.results.fact_store import Source
from bq_assets.metrics import Member
from bq_assets.metrics.quality import METRICS, Values
from bq_assets.metrics.status import status_of

# Under these, every benchmark moves, so each is ranked among the others as they would be.
SHARED_CHOICES = ("epsilon", "lambda", "weights", "ordering")


def _abilities(session: Session, _: str) -> dict[str, float]:
    return {row.model: row.ability for row in session.db.read(CAPABILITY) if row.ability is not None}


def ranked_by_ability(
    members: Members, abilities: Annotated[dict[str, float], Input(_abilities, Scope.SUITE, (CAPABILITY,))]
) -> dict[str, Member]:
    """The benchmark's models, each ranked in its family by ability. Only the order is kept, which seldom changes."""
    known = {model: member.family for model, member in members.items() if model in abilities}
    families = grouped((family, abilities[model]) for model, family in known.items())
    return {
        model: Member(family, rank=sum(other < abilities[model] for other in families[family]))
        for model, family in known.items()
    }


def own_values(rows: OwnQuality) -> tuple[Values, Thresholds]:
    """DS and CAD with their thresholds: the part of `quality` that no peer changes."""
    [usual] = rows
    return {"ds": usual.ds, "cad": usual.cad}, Thresholds(ds=usual.min_ds, cad=usual.min_cad)


def own_variations(
    usual: Annotated[tuple[Values, Thresholds], derived(own_values)],
    matrix: Matrix,
    members: Members,
    by_ability: Annotated[Mapping[str, Member], derived(ranked_by_ability)],
    # Only a benchmark whose runs name a setup is worth reading again.
    facts: Annotated[Source | None, only_if(has_rows(MATRIX_RUNS, "setup != ''"), Facts)],
    cutoff: Cutoff,
    settings: MetricOptions,
) -> list[OwnVariation]:
    """The choices that need the benchmark's results. A change in its peers does not repeat this."""
    values, thresholds = usual
    return [
        *compute.without_a_family(matrix, members, values, thresholds, settings),
        *compute.ordered_by_ability(matrix, by_ability, values, settings),
        *(compute.other_setups(matrix, facts, cutoff, members, settings) if facts else ()),
    ]


def variations(
    rows: OwnQuality,
    own: Annotated[list[OwnVariation], rows_of(OWN_VARIATIONS)],
    sample: Scores,
    peers: DomainPeers,
    settings: MetricOptions,
) -> list[Sensitivity]:
    """A benchmark's metrics and status under each other choice."""
    [usual] = rows
    values, (_, thresholds) = usual.values, own_values(rows)
    found = [
        *compute.other_constants(sample, values, settings),
        *compute.without_a_peer(sample, peers, values, settings),
        *(compute.beside_peers(each, sample, peers, settings) for each in own),
    ]
    return [_row(usual, thresholds, *variation) for variation in found]


def _row(usual: Quality, thresholds: Thresholds, choice: str, label: str, values: Values) -> Sensitivity:
    """The row for one variation. Its status is compared with the usual one only if the same metrics are known."""
    status = status_of(values["ds"], values["cad"], thresholds)
    is_comparable = status != "unknown" and all(
        (values[metric] is None) == (usual.values[metric] is None) for metric in ("ds", "cad")
    )
    row = Sensitivity(benchmark=usual.benchmark, choice=choice, variation=label, status=status)
    row = replace(row, cbrc=values["cbrc"], ds=values["ds"], cad=values["cad"], bqs=values["bqs"])
    return replace(row, survives=status == usual.status if is_comparable else None)


def sensitivity(
    quality: Annotated[dict[str, list[Quality]], across(Scope.SUITE, OwnQuality)],
    unranked: Annotated[dict[str, list[Sensitivity]], across(Scope.SUITE, rows_of(VARIATIONS))],
) -> list[Sensitivity]:
    """Each variation, with the benchmark's rank among the others under it and as things are."""
    usual = {name: row.values for name, [row] in quality.items()}
    varied = [(row, {m: getattr(row, m) for m in METRICS}) for own in unranked.values() for row in own]
    fields: dict[str, dict[str, Values]] = defaultdict(lambda: dict(usual))
    for row, values in varied:
        if row.choice in SHARED_CHOICES:
            fields[row.variation][row.benchmark] = values
    usual_field, shared = compute.Field(usual), {label: compute.Field(each) for label, each in fields.items()}
    return [
        replace(
            row,
            rank=shared.get(row.variation, usual_field).rank(row.benchmark, values),
            usual_rank=usual_field.rank(row.benchmark, usual[row.benchmark]),
        )
        for row, values in varied
    ]
