"""The steps from findings to recommendations."""

from collections.abc import Iterable
from typing import Annotated

from bq_assets.engine import Session, by_benchmark, derived, rows_of
from bq_assets.features.agreement.findings import redundancy_findings
from bq_assets.features.agreement.tables import AGREEMENT, Agreement
from bq_assets.features.ingest.findings import OwnOrphans, orphan_findings
from bq_assets.features.ingest.inputs import Matrix, Members, MetricOptions
from bq_assets.features.items.findings import Doubts
from bq_assets.features.items.tables import ITEM_QUALITY
from bq_assets.features.leakage.tables import LEAKAGE, Leak
from bq_assets.features.quality.compute import breaches_of
from bq_assets.features.quality.inputs import AllScores, DomainScores, OwnQuality, Scores
from bq_assets.features.recommendation.compute import Corroboration, Examination, advise, corroborate, examine
from bq_assets.features.recommendation.tables import (
    MERITS,
    OWN_FINDINGS,
    Merit,
    Recommendation,
    StoredFinding,
)
from bq_assets.findings import Finding, Weight
from bq_assets.grouping import grouped


def own_breaches(quality: OwnQuality) -> dict[str, float]:
    [row] = quality
    return breaches_of(row.ds, row.cad, row.min_ds, row.min_cad)


def _doubts(session: Session) -> dict[str, Doubts]:
    """What `item_quality` holds against each benchmark's items, which spares a second audit."""
    clauses = "WHERE verdict IN ('suspect_key', 'weaker_do_better') ORDER BY benchmark, item"
    doubts = {}
    for name, rows in grouped((row.benchmark, row) for row in session.db.read(ITEM_QUALITY, clauses)).items():
        suspects = {row.item: row.suspicion or 0 for row in rows if row.verdict == "suspect_key"}
        doubts[name] = Doubts(suspects, len(rows) - len(suspects))
    return doubts


def own_findings(
    matrix: Matrix,
    breaches: Annotated[dict[str, float], derived(own_breaches)],
    members: Members,
    settings: MetricOptions,
    doubts: Annotated[Doubts | None, by_benchmark(_doubts, ITEM_QUALITY)],
) -> list[StoredFinding | Merit]:
    """What the benchmark's own results show. A change in its peers does not repeat this."""
    found = examine(matrix, breaches, members, settings, doubts or Doubts({}, 0))
    return [Merit(benchmark=matrix.name, text=found.merit), *_stored(matrix.name, found.findings)]


def corroboration(
    quality: OwnQuality,
    leaks: Annotated[list[Leak], rows_of(LEAKAGE)],
    suite: AllScores,
    domain: DomainScores,
    members: Members,
    settings: MetricOptions,
) -> Corroboration:
    return corroborate(quality[0], leaks, suite, domain, members, settings)


def recommendations(
    own: Annotated[list[StoredFinding], rows_of(OWN_FINDINGS)],
    merits: Annotated[list[Merit], rows_of(MERITS)],
    quality: OwnQuality,
    leaks: Annotated[list[Leak], rows_of(LEAKAGE)],
    agreement: Annotated[list[Agreement], rows_of(AGREEMENT)],
    orphans: OwnOrphans,
    sample: Scores,
    members: Members,
    settings: MetricOptions,
    support: Annotated[Corroboration, derived(corroboration)],
) -> list[Recommendation | StoredFinding]:
    """The benchmark's recommendation and all its findings."""
    examination = Examination(list(map(as_finding, own)), merits[0].text)
    advice = advise(examination, quality[0], leaks, sample.models, members, settings, support)
    # These are notes, which change no recommendation, so `score` can do without them.
    is_in_use = advice.recommendation.recommendation in ("keep", "watch")
    notes = [*redundancy_findings(agreement if is_in_use else ()), *orphan_findings(orphans or ())]
    return [advice.recommendation, *_stored(sample.name, [*advice.findings, *notes])]


def as_finding(row: StoredFinding) -> Finding:
    return Finding(row.kind, Weight(row.weight), row.text, row.next_step, tuple(row.models), row.explains)


def _stored(name: str, findings: Iterable[Finding]) -> list[StoredFinding]:
    return [StoredFinding(benchmark=name, **vars(each)) for each in findings]
