"""Signals of leakage as a caution about the models that they name."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

import numpy as np

from bq_assets.features.leakage.compute import MIN_FAMILIES
from bq_assets.features.leakage.tables import Leak
from bq_assets.findings import Finding, Weight
from bq_assets.metrics import Member, ScoreSample
from bq_assets.wording import listing

# A change of prompt or harness alone can move a score by less than this.
LEAST_LEAD = 0.1
# The test is made again on every run, so a signal that barely passes at 5% comes and goes.
MOST_P_VALUE = 0.01
_COMPARISONS = {
    "after_release": "on items from before {their} release than on later ones",
    "twin_gap": "than on its twin",
    "above_ability": "than {their} other benchmarks predict",
}


def leaked_models(leak: Leak, models: Sequence[str], members: Mapping[str, Member]) -> list[str]:
    """Those of the benchmark's models that a signal is about. Empty if it is about the average model."""
    if leak.model or not leak.family:
        return [leak.model] if leak.model else []
    return [model for model in models if model in members and members[model].family == leak.family]


def thin_leaks(
    leaks: Iterable[Leak], sample: ScoreSample, suite: Collection[ScoreSample], members: Mapping[str, Member]
) -> list[Leak]:
    """The signals that are too thin to be a caution.

    Dates and twins compare a model with itself. A lead over its other benchmarks rests on a prediction, so it
    must be large and beyond doubt, and no other benchmark may account for half of it: that would be a skill.
    """

    def is_plain(leak: Leak) -> bool:
        # Where most models have one score, as on the floor, the test sees no noise and its p-value is too small.
        is_flat = 2 * np.unique(sample.scores, return_counts=True)[1].max() > len(sample.models)
        if is_flat or leak.gap < LEAST_LEAD or leak.p_value > MOST_P_VALUE:
            return False
        named = leaked_models(leak, sample.models, members)
        others = (each for each in suite if each.name != sample.name and not each.ability_problem)
        leads = (_lead_by_rank(named, sample, other) for other in others)
        return all(lead >= leak.gap / 2 for lead in leads if lead is not None)

    return [leak for leak in leaks if leak.signal == "above_ability" and not is_plain(leak)]


def _lead_by_rank(named: Sequence[str], sample: ScoreSample, other: ScoreSample) -> float | None:
    """How far these models score above the score that goes with their rank on another benchmark.

    None if it lacks them, or shares too few other models to rank them among.
    """
    here, there = (dict(zip(each.models, each.scores.tolist(), strict=True)) for each in (sample, other))
    shared = here.keys() & there.keys()
    own, rest = sorted(shared.intersection(named)), shared.difference(named)
    ours, theirs = (np.sort([scores[model] for model in rest]) for scores in (here, there))
    if not own or len(rest) < MIN_FAMILIES or theirs[0] == theirs[-1]:
        return None
    leads = []
    for model in own:
        place = ((theirs < there[model]).sum() + (theirs <= there[model]).sum()) / 2
        # A model that beats all the others there may lead by any margin here.
        is_first = place == len(rest)
        leads.append(0 if is_first else here[model] - np.interp(place - 0.5, np.arange(len(rest)), ours))
    return float(np.mean(leads))


def leakage_findings(
    leaks: Sequence[Leak],
    models: Sequence[str],
    members: Mapping[str, Member],
    thin: Collection[Leak] = (),
    *,
    lower_is_better: bool = False,
) -> Iterator[Finding]:
    """Yield a finding for each kind of signal among one benchmark's leaks, the most telling kind first.

    The `thin` ones make a note, and only where their kind has no other.
    """
    ahead = "better" if lower_is_better else "higher"
    for signal, comparison in _COMPARISONS.items():
        own = sorted(
            (leak for leak in leaks if leak.signal == signal), key=lambda leak: (-leak.gap, leak.evidence)
        )
        if not own:
            continue
        plain = [leak for leak in own if leak not in thin]
        own = plain or own
        named = tuple(dict.fromkeys(model for leak in own for model in leaked_models(leak, models, members)))
        who, is_one = listing(named, 3) or "The average model", len(named) <= 1
        gap = f"{'' if len(own) == 1 else 'up to '}{100 * own[0].gap:.0f} points"
        comparison = comparison.format(their="its" if is_one else "their")
        seen = f"{who} {'scores' if is_one else 'score'} {gap} {ahead} {comparison}"
        if not plain:
            yield Finding("leakage", Weight.NOTE, f"{seen}, which a skill or luck can explain.", models=named)
            continue
        cause = "leakage or a specialist skill" if signal == "above_ability" else "leakage"
        step = f"Do not judge {listing(named, 3) or 'models'} by it alone. Check on newer items."
        yield Finding("leakage", Weight.CAUTION, f"{seen}, which suggests {cause}.", step, named)
