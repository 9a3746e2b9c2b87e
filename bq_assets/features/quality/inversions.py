"""Where a benchmark's inversions come from, and how many of them luck alone would make.

An inversion is a smaller model's lead over a larger one of its family on one item.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Literal

import numpy as np

from bq_assets.config.settings import MetricSettings
from bq_assets.grouping import grouped
from bq_assets.metrics import Benchmark, Floats, Member
from bq_assets.metrics.cad import family_pairs
from bq_assets.metrics.irt import IrtFit, fit_irt
from bq_assets.wording import listing

Verdict = Literal["noise", "fault", "unclear"]

# In standard errors.
_BEYOND_DOUBT, _SUSPICIOUS = 4.0, 2.0
# A larger model may really be a little weaker, but not by this much.
_BROKEN_GAP = 0.1
# As shares of all inversions: the least that matters, and the excess that an imperfect fit can explain.
_MATERIAL, _MISFIT = 0.1, 0.3
# An excess inversion rate too small to matter, however few the inversions are.
_NEGLIGIBLE_RATE = 0.005
# An item is sound if its results correlate with ability above this, and backward if below minus this.
_CORRELATION = 0.2
# The points from 0 to 1 at which an expected inversion is integrated.
_LEVELS = (np.arange(240) + 0.5) / 240


@dataclass(frozen=True)
class FamilyInversions:
    family: str
    cad: float
    # Of all inversions.
    share: float


@dataclass(frozen=True)
class PairInversions:
    smaller: str
    larger: str
    # The smaller model's mean lead.
    lead: float


@dataclass(frozen=True)
class InversionReport:
    """CAD beside the CAD that luck alone would give, and a verdict on the difference."""

    cad: float
    noise_cad: float
    # Both have the largest share first.
    families: tuple[FamilyInversions, ...]
    pairs: tuple[PairInversions, ...]
    # The pairs in which the larger model is too far behind for luck, the furthest first.
    broken_pairs: tuple[PairInversions, ...]
    # The items on which abler models do worse, those with the most inversions first.
    backward_items: tuple[str, ...]
    verdict: Verdict
    sentence: str
    # How a worse score stands to a better one, as they were written: "below", or "worse than".
    behind: str


@dataclass(frozen=True)
class _Tally:
    """The inversions of one pair of models, over the `compared` items that both have."""

    smaller: str
    larger: str
    compared: int
    # The smaller model's mean lead, and the same in standard errors.
    lead: float
    lead_z: float
    # Sums of inversions, observed and expected from luck: on all items, then on sound items alone.
    inverted: float
    expected: float
    inverted_on_sound: float
    expected_on_sound: float

    @property
    def is_broken(self) -> bool:
        """Whether the larger model is too far behind for luck or a real weakness to explain it."""
        return self.lead >= _BROKEN_GAP and self.lead_z >= _BEYOND_DOUBT


def inversion_report(
    benchmark: Benchmark,
    members: Mapping[str, Member],
    settings: MetricSettings,
    repeats: Floats,
    chance: float,
) -> InversionReport | None:
    """Compare the observed inversions with those that a fitted flawless benchmark would show.

    `repeats` has a count for each model, and 1 where none is known. `chance` is the guessing floor. None
    where CAD is null.
    """
    results, models = benchmark.results, benchmark.models
    seen = ~np.isnan(results)
    pairs = [(s, g) for s, g in family_pairs(models, members) if (seen[s] & seen[g]).any()]
    if benchmark.item_problem or not pairs:
        return None
    fit = fit_irt(results, chance)
    # A model's repeats tend to agree, so their number is only an upper limit on the noise averaged away.
    steadiness = np.where(repeats > 1, np.minimum(repeats, fit.effective_repeats), fit.effective_repeats)
    by_item, backward_leads = np.zeros((2, results.shape[1]))
    tallies = []
    for (smaller, larger), expected, correlation in zip(
        pairs, _expected(fit, steadiness, pairs), _correlations(results, fit.abilities, pairs), strict=True
    ):
        both = seen[smaller] & seen[larger]
        leads = np.where(both, results[smaller] - results[larger], 0)
        inverted, sound, n = np.maximum(leads, 0), both & (correlation > _CORRELATION), int(both.sum())
        by_item += inverted
        backward_leads += leads * (correlation < -_CORRELATION)
        sums = [float(x.sum()) for x in (inverted, expected[both], inverted[sound], expected[sound])]
        tallies.append(_Tally(models[smaller], models[larger], n, float(leads.sum()) / n, _z(leads), *sums))

    total, compared = math.fsum(t.inverted for t in tallies), sum(t.compared for t in tallies)
    noise = _unshared_luck(tallies) * math.fsum(t.expected for t in tallies)
    cad, noise_cad = (math.exp(-settings.lambda_ * count / compared) for count in (total, noise))
    behind = "worse than" if benchmark.lower_is_better else "below"
    verdict, why = _classify(tallies, by_item, backward_leads, noise, behind)
    tallies.sort(key=lambda t: (-t.inverted, t.smaller, t.larger))
    by_tally = {t: PairInversions(t.smaller, t.larger, t.lead) for t in tallies}
    return InversionReport(
        cad=cad,
        noise_cad=noise_cad,
        families=_by_family(tallies, members, settings.lambda_, total or 1),
        pairs=tuple(by_tally.values()),
        broken_pairs=tuple(by_tally[t] for t in sorted(tallies, key=lambda t: -t.lead) if t.is_broken),
        backward_items=tuple(
            item
            for lead, item in sorted(zip((-backward_leads).tolist(), benchmark.items, strict=True))
            if lead < 0
        ),
        verdict=verdict,
        sentence=f"CAD is {cad:.2f}, and noise alone would give about {noise_cad:.2f}. {why}",
        behind=behind,
    )


def most_inverted(benchmark: Benchmark, members: Mapping[str, Member]) -> str | None:
    """A sentence on the two pairs of models that have the most inversions. None if there are no inversions."""
    models, results = benchmark.models, benchmark.results
    sums = {
        (models[smaller], models[larger]): float(np.fmax(results[smaller] - results[larger], 0).sum())
        for smaller, larger in family_pairs(models, members)
    }
    total, first = math.fsum(sums.values()), sorted(filter(sums.get, sums), key=lambda p: (-sums[p], p))[:2]
    shares = [f"{sums[smaller, larger] / total:.0%} are {smaller} over {larger}" for smaller, larger in first]
    return f"Of all inversions, {listing(shares)}." if shares else None


def _expected(fit: IrtFit, repeats: Floats, pairs: Sequence[tuple[int, int]]) -> Iterator[Floats]:
    """For each pair, each item's expected inversion if the larger model is at least as able as the smaller."""
    p = fit.at_nodes()
    for smaller, larger in pairs:
        # The mean of max(0, X − Y) is the integral of P(X > t) × P(Y ≤ t).
        levels, shares = _distinct_levels(int(repeats[smaller]), int(repeats[larger]))
        above = 1 - _distribution(p[smaller], repeats[smaller], levels)
        below = _distribution(np.maximum(p[smaller], p[larger]), repeats[larger], levels)
        yield (fit.posterior @ ((above * below) @ shares).astype(np.float32)).astype(float)


@cache
def _distinct_levels(one: int, other: int) -> tuple[Floats, Floats]:
    """The levels that means of so many tries, or of one more, tell apart, and the share that each stands for."""
    steps = (_LEVELS[:, None] * [one, one + 1, other, other + 1]).astype(int)
    _, first, counts = np.unique(steps, axis=0, return_index=True, return_counts=True)
    return _LEVELS[first], counts / len(_LEVELS)


def _distribution(p: Floats, repeats: float, levels: Floats) -> Floats:
    """Nodes × levels: the chance that the mean of `repeats` tries is at most each level."""

    def whole(n: int) -> Floats:
        k = np.arange(n + 1)
        ways = np.array([float(math.comb(n, hits)) for hits in range(n + 1)])
        mass = ways * p[:, None] ** k * (1 - p[:, None]) ** (n - k)
        return np.cumsum(mass, axis=1)[:, (levels * n).astype(int)]

    fewer = int(repeats)
    # The mixture of the two nearest counts that has the right variance.
    weight = (1 / fewer - 1 / repeats) * fewer * (fewer + 1)
    return (1 - weight) * whole(fewer) + weight * whole(fewer + 1) if weight else whole(fewer)


def _correlations(results: Floats, abilities: Floats, pairs: Sequence[tuple[int, int]]) -> Iterator[Floats]:
    """For each pair, each item's correlation with ability. The pair is left out, so its luck has no say."""

    # The pairs come family by family, so a few models are asked for again and again.
    @lru_cache(maxsize=16)
    def moments(row: int) -> Floats:
        seen = ~np.isnan(results[row])
        x, y = np.where(seen, abilities[row], 0), np.where(seen, results[row], 0)
        return np.array([seen, x, y, x * x, y * y, x * y])

    totals = sum(map(moments, range(1, len(results))), moments(0))
    for smaller, larger in pairs:
        n, x, y, xx, yy, xy = totals - moments(smaller) - moments(larger)
        spread = np.sqrt(np.maximum(n * xx - x * x, 0) * np.maximum(n * yy - y * y, 0))
        yield np.divide(n * xy - x * y, spread, out=np.zeros_like(spread), where=spread > 1e-4)


def _unshared_luck(tallies: Sequence[_Tally]) -> float:
    """The share of the fit's expected inversions that does occur on sound items; 1 unless clearly less.

    The fit takes models as independent, but sizes of one family err alike, and so invert less often.
    """
    working = [t for t in tallies if not t.is_broken]
    expected = math.fsum(t.expected_on_sound for t in working)
    observed = math.fsum(t.inverted_on_sound for t in working)
    return observed / expected if expected - observed > _SUSPICIOUS * math.sqrt(expected) else 1.0


def _z(values: Floats) -> float:
    """How many standard errors a sum over items lies above 0."""
    return float(values.sum() / (np.sqrt(values @ values) or 1))


def _classify(
    tallies: Sequence[_Tally], by_item: Floats, backward: Floats, noise: float, behind: str
) -> tuple[Verdict, str]:
    """Say whether the inversions are noise or a fault, with a sentence that gives the reason.

    For each item, `by_item` sums its inversions, and `backward` the smaller models' leads if it is a backward
    item. `noise` is the total that luck alone would give.
    """
    total = float(by_item.sum())
    if not total:
        return "noise", "There are no inversions."
    worst = max(tallies, key=lambda t: (t.is_broken, t.lead))
    if worst.is_broken:
        return "fault", (
            f"This is a fault: {worst.larger} scores {100 * worst.lead:.0f} points {behind} the smaller "
            f"{worst.smaller}. Check both runs, and their sizes in models.csv."
        )
    if _z(backward) >= _BEYOND_DOUBT and backward.sum() >= _MATERIAL * total:
        return "fault", (
            f"This is a fault: at least {backward.sum() / total:.0%} of the inversions come from items "
            "on which abler models do worse. Check how those items are graded."
        )
    excess, error = total - noise, float(by_item.std()) * math.sqrt(len(by_item))
    suspect_items = _z(backward) >= _SUSPICIOUS and backward.sum() >= _MATERIAL / 2 * total
    suspect_pair = any(t.lead_z >= _BEYOND_DOUBT for t in tallies)
    tolerance = max(_MISFIT * total, _NEGLIGIBLE_RATE * sum(t.compared for t in tallies))
    if excess + _SUSPICIOUS * error <= tolerance and not suspect_items and not suspect_pair:
        return "noise", "Close sizes and lucky answers account for the inversions."
    return "unclear", "These results cannot tell noise from a fault."


def _by_family(
    tallies: Sequence[_Tally], members: Mapping[str, Member], lambda_: float, total: float
) -> tuple[FamilyInversions, ...]:
    """Each family's own CAD and its share of all inversions, the largest share first."""
    families = []
    for family, group in grouped((members[tally.smaller].family, tally) for tally in tallies).items():
        inverted = math.fsum(t.inverted for t in group)
        cad = math.exp(-lambda_ * inverted / sum(t.compared for t in group))
        families.append(FamilyInversions(family, cad, inverted / total))
    return tuple(sorted(families, key=lambda f: (-f.share, f.family)))
