"""The step that sets a reviewed benchmark's scores beside those that it would have unreviewed."""

from typing import Annotated

from bq_assets.engine import Input, Session, only_if
from bq_assets.features.ingest.inputs import Cutoff, Facts, Matrix, MetricOptions, Name
from bq_assets.features.rescoring.compute import before_and_after
from bq_assets.features.rescoring.tables import Rescored
from bq_assets.intake.results.fact_store import Source
from bq_assets.metrics import ResultMatrix


def _is_corrected(session: Session, name: str) -> bool:
    return bool(session.config.corrections(session.config.benchmark(name)))


IsCorrected = Annotated[bool, Input(_is_corrected)]


def rescored(
    name: Name,
    facts: Annotated[Source | None, only_if(IsCorrected, Facts)],
    matrix: Annotated[ResultMatrix | None, only_if(IsCorrected, Matrix)],
    cutoff: Cutoff,
    settings: MetricOptions,
) -> list[Rescored]:
    """Each model's score and rank before and after reviews.csv. It has no rows if no item is dropped or rekeyed."""
    return before_and_after(name, facts.unreviewed().matrix(cutoff), matrix, settings.tie) if facts else []
