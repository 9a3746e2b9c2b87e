"""What `explain`, `agree` and the report say of how benchmarks agree."""

from collections.abc import Sequence

from bq_assets.engine import Line
from bq_assets.features.agreement.compute import ADVISED_MODELS
from bq_assets.features.agreement.study import Study
from bq_assets.features.agreement.suite import SAME_RANKING
from bq_assets.features.agreement.tables import AGREEMENT, Agreement
from bq_assets.warehouse.database import Database
from bq_assets.wording import listing

# Some benchmark is always last. It is said to disagree only if its agreement is also clearly below this.
HIGH_AGREEMENT = 0.7


def lines(db: Database, name: str) -> list[Line]:
    row = db.one_of(AGREEMENT, name)
    if row is None or row.high is None:
        return []
    is_odd = row.agrees is False and row.n_models >= ADVISED_MODELS and row.high < HIGH_AGREEMENT
    lead = "It disagrees with the other benchmarks" if is_odd else "Agreement with the other benchmarks"
    z = "" if row.z is None else f", z {row.z:.1f}"
    figures = f"τ {row.agreement:.2f} ({row.low:.2f} to {row.high:.2f}){z}"
    details = []
    if row.top is not None:
        details.append(f"Among the top third of the models, τ is {row.top:.2f}.")
    if row.reliability is not None:
        details.append(f"Split-half reliability is {row.reliability:.2f}, which allows τ {row.ceiling:.2f}.")
    if row.redundant_with:
        details.append(f"It ranks models almost exactly as {listing(row.redundant_with, 3)}.")
    return [
        Line("agreement", f"{lead}: {figures}.", is_detail=True),
        *(Line("agreement", text, is_detail=True) for text in details),
    ]


def suite_sentences(study: Study, rows: Sequence[Agreement]) -> list[str]:
    """The redundant pairs and the smallest suite, where there are any."""
    sentences = []
    if twins := sorted({tuple(sorted((r.benchmark, other))) for r in rows for other in r.redundant_with}):
        sentences.append(f"Redundant (τ ≥ {SAME_RANKING}): {listing((' ≈ '.join(t) for t in twins), 10)}.")
    if suite := study.suite:
        names = [study.names[row] for row in suite.rows]
        sentences.append(
            f"Smallest suite found: {listing(names, len(names))}. It ranks {suite.n_covered:,} of the "
            f"{suite.n_models:,} models with two or more scores at τ {suite.tau:.2f} to the aggregate."
        )
    return sentences
