"""The inputs that come from the tables of scores and quality. Any later step can name them."""

from typing import Annotated

import numpy as np

from bq_assets.engine import Scope, across, by_benchmark, derived, rows_of
from bq_assets.engine.matrices import MATRICES, read_remarks
from bq_assets.features.quality.tables import QUALITY, SCORES, Quality
from bq_assets.metrics import ScoreSample
from bq_assets.metrics.cbrc import Peers
from bq_assets.warehouse.database import Database


def read_samples(db: Database) -> dict[str, ScoreSample]:
    """Every benchmark's scores, without resamples, in order of benchmark and of model."""
    query = """SELECT benchmark, list(model ORDER BY model) AS models, list(score ORDER BY model) AS scores
        FROM scores GROUP BY benchmark"""
    stored = {row["benchmark"]: (row["models"], row["scores"]) for row in db.rows(query)}
    samples = {}
    for name, remarks in read_remarks(db).items():
        models, scores = stored.get(name, ((), ()))
        samples[name] = ScoreSample(name, tuple(models), np.array(scores, float), **remarks.caveats)
    return samples


Scores = Annotated[ScoreSample, by_benchmark(lambda session: read_samples(session.db), SCORES, MATRICES)]
# The scores of each benchmark of its domain, itself included.
DomainScores = Annotated[dict[str, ScoreSample], across(Scope.DOMAIN, Scores)]
AllScores = Annotated[dict[str, ScoreSample], across(Scope.SUITE, Scores)]


def peers_in(domain: DomainScores) -> Peers:
    return Peers.of(domain.values())


# The same scores, laid out once for the whole domain.
DomainPeers = Annotated[Peers, derived(peers_in)]
# A list of the benchmark's one row of `quality`.
OwnQuality = Annotated[list[Quality], rows_of(QUALITY)]
