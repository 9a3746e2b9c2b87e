"""How much of a benchmark is left to win, and whether it still separates the best models."""

from dataclasses import dataclass, replace

from bq_assets.features.saturation.tables import Saturation
from bq_assets.metrics import Benchmark
from bq_assets.metrics.gaps import critical_z, gaps_between, scale_fault, size_behind
from bq_assets.metrics.intervals import wilson_bound

MIN_MODELS = 3
# Each stage holds up to this headroom.
STAGES = {"solved": 0.2, "saturating": 0.35, "useful": 0.9, "too hard to rank": 1.0}
# If suspect keys take this much of the headroom, which is a whole stage, their repair decides the stage.
LOST_TO_KEYS = 0.15


@dataclass(frozen=True)
class Ceiling:
    """What a flawless model would score, with its interval."""

    value: float = 1.0
    low: float = 1.0
    high: float = 1.0


def stage_at(headroom: float) -> str:
    return next(stage for stage, most in STAGES.items() if headroom <= most + 1e-9)


def ranked(benchmark: Benchmark) -> list[int]:
    """The positions of its models, the best first."""
    return sorted(range(len(benchmark.models)), key=lambda i: (-benchmark.scores[i], benchmark.models[i]))


def assess(benchmark: Benchmark, chance: float, ceiling: Ceiling) -> Saturation:
    """The headroom that the best model leaves between chance and the ceiling, and the models that tie with it."""
    row = Saturation(benchmark=benchmark.name)
    if not benchmark.models or benchmark.rank_problem:
        return replace(row, notes=f"No stage: {benchmark.rank_problem or 'no model counts'}.")
    order = ranked(benchmark)
    best, leader = float(benchmark.scores[order[0]]), benchmark.models[order[0]]
    row = replace(row, best=best, best_model=leader)
    if fault := scale_fault(benchmark):
        return replace(row, notes=f"No stage, headroom or ties: {fault}.")
    if benchmark.is_relative:
        return replace(row, notes="No stage, headroom or ties: its scores are relative to the other models.")

    notes = []
    tied = tied_with_best(benchmark, order)
    if best > ceiling.value or ceiling.low <= chance:
        notes.append("The estimated ceiling does not fit the best score or chance, so 1 stands in for it.")
        ceiling = Ceiling()
    headroom = _headroom(best, chance, ceiling.value)
    stage: str | None = stage_at(headroom)
    low = high = None
    repaired = _headroom(best, chance, 1.0)
    awaits_keys = repaired - headroom > LOST_TO_KEYS and stage_at(repaired) != stage
    if size := size_behind(benchmark, order[0]):
        # The best of several near-equal models was probably lucky, so its lower bound is the wider one.
        least = float(wilson_bound(best, size, -critical_z(len(tied or order))))
        low = _headroom(float(wilson_bound(best, size, critical_z(1))), chance, ceiling.low)
        high = _headroom(least, chance, ceiling.high)
        first, last = (list(STAGES).index(stage_at(end)) for end in (low, high))
        if high - low > (0.3 if last - first > 1 else 0.5):
            stage = None
            notes.append("No stage: it has too few items to tell.")
        elif last != first and not awaits_keys:
            notes.append(f"The stage is borderline: from {stage_at(high)} to {stage_at(low)}.")
    if awaits_keys:
        stage = None
        notes.append(
            f"No stage: suspect keys hold its ceiling down to {ceiling.value:.0%}. Review those first."
        )
    if tied is None or not size:
        notes.append("Ties and intervals need the size of the test: give `items` in benchmarks.csv.")
    if len(order) < MIN_MODELS:
        stage = None
        notes.append(f"No stage: it needs {MIN_MODELS} models, and has {len(order)}.")
    row = replace(row, stage=stage, chance=chance, ceiling=ceiling.value, notes="\n".join(notes) or None)
    row = replace(row, headroom=headroom, headroom_low=low, headroom_high=high)
    return replace(row, n_tied=len(tied) if tied else None, tied_models=tied)


def tied_with_best(benchmark: Benchmark, order: list[int]) -> list[str] | None:
    """The best model and those that it does not clearly beat. None where a gap cannot be tested."""
    tied = [benchmark.models[order[0]]]
    gaps = gaps_between(benchmark, [(order[0], row) for row in order[1:]])
    for row, gap in zip(order[1:], gaps, strict=True):
        if gap is None:
            return None
        if gap.mean <= 0 or not gap.is_real(len(order) - 1):
            tied.append(benchmark.models[row])
    return tied


def _headroom(score: float, chance: float, ceiling: float) -> float:
    """The share of the way from chance to the ceiling that lies above this score."""
    return min(1.0, max(0.0, (ceiling - score) / (ceiling - chance)))
