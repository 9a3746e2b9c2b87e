"""Each model's score and rank, with and without the reviews."""

from bq_assets.features.rescoring.tables import Rescored
from bq_assets.metrics import ResultMatrix
from bq_assets.metrics.gaps import ranks_of


def before_and_after(
    name: str, before: ResultMatrix | None, after: ResultMatrix | None, tie: float
) -> list[Rescored]:
    """The models that count in either matrix, the best now first."""
    old, new = _standings(before, tie), _standings(after, tie)
    rows = []
    for model in dict.fromkeys([*new, *old]):
        (was, had), (now, has) = (side.get(model, (None, None)) for side in (old, new))
        rows.append(
            Rescored(
                benchmark=name,
                model=model,
                score_before=was,
                score_after=now,
                rank_before=had,
                rank_after=has,
            )
        )
    return rows


def _standings(matrix: ResultMatrix | None, tie: float) -> dict[str, tuple[float, int]]:
    """By model, its score and rank, the best first."""
    if matrix is None:
        return {}
    models, scores = matrix.benchmark.models, matrix.benchmark.scores
    ranks = ranks_of(scores, tie).tolist()
    return {
        model: (score, rank)
        for rank, model, score in sorted(zip(ranks, models, scores.tolist(), strict=True))
    }
