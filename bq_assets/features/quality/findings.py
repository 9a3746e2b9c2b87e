"""What broken runs, inversions and the ranks of its peers show about a benchmark."""

import math
import shlex
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from bq_assets.config.settings import MetricSettings
from bq_assets.features.quality.broken_runs import Sign, signs_of_breakage
from bq_assets.features.quality.inversions import InversionReport, inversion_report
from bq_assets.features.quality.tables import Quality
from bq_assets.findings import Finding, Weight, command
from bq_assets.metrics import Member, ResultMatrix
from bq_assets.metrics.cbrc import PeerTau
from bq_assets.metrics.irt import guessing_floor
from bq_assets.metrics.status import is_below
from bq_assets.wording import beside, listing

# A model that scores this much is far from zero.
FAR_ABOVE = 0.2
# Under this many shared models, Kendall's τ is too coarse for its normal approximation.
LEAST_SHARED = 5
# One-sided, at 5%.
_Z = 1.645


def broken_run_findings(matrix: ResultMatrix, members: Mapping[str, Member]) -> Iterator[Finding]:
    """A run that looks broken is decisive only where a weak model could not score as it does."""
    if not (broken := signs_of_breakage(matrix)):
        return
    benchmark = matrix.benchmark
    is_broken = np.array([model in broken for model in benchmark.models])
    others = benchmark.scores[~is_broken]
    has_items = np.asarray(~np.isnan(benchmark.results).all(axis=1))
    # However weak a model is, it can guess. But a leaderboard may have taken chance off its scores.
    could_guess = guessing_floor(matrix, matrix.remarks.chance) > 0 and has_items[is_broken].any()
    stands_alone = len(others) > 0 and others.min() >= FAR_ABOVE
    able = [
        model for model, score in zip(benchmark.models, benchmark.scores, strict=True) if score >= FAR_ABOVE
    ]

    def is_plain(model: str) -> bool:
        row, signs = benchmark.models.index(model), broken[model]
        if could_guess or {Sign.NEAR_ZERO, Sign.EMPTY} <= {*signs}:
            return True
        if Sign.NEAR_ZERO in signs and any(_is_smaller(members.get(m), members.get(model)) for m in able):
            return True
        # A weak model does score next to nothing, but seldom fails every single item.
        return stands_alone and (signs != [Sign.NEAR_ZERO] or (has_items[row] and benchmark.scores[row] == 0))

    plain = {*filter(is_plain, broken)}
    for weight, named in ((Weight.DECISIVE, plain), (Weight.CAUTION, broken.keys() - plain)):
        if not (models := tuple(sorted(named))):
            continue
        looks = "looks" if weight is Weight.DECISIVE else "may be"
        text = f"The run of {models[0]} {looks} broken, since {broken[models[0]][0].clause(benchmark)}"
        if models[1:]:
            text += f", and so {'may' if looks == 'may be' else 'do' if models[2:] else 'does'}"
            text += f" {'those' if models[2:] else 'that'} of {listing(models[1:], 2)}"
        step = (
            f"Check how the results of {listing(models, 3)} were parsed, scored or copied, and correct any fault. "
            "If a score is real, set that model's `include` to false in models.csv, or take out that one result "
            "with the `--model` and `--benchmark` of `drops withdraw`."
        )
        if len(others) < len(models):
            step = "Most models share the fault, so check how answers are parsed and graded."
        yield Finding("broken_run", weight, f"{text}.", step, models)


def _is_smaller(one: Member | None, other: Member | None) -> bool:
    """Whether the first is a smaller model of the second's family."""
    if not (one and other and one.params_b and other.params_b):
        return False
    return one.family == other.family and one.params_b < other.params_b


def inversions_of(
    matrix: ResultMatrix, members: Mapping[str, Member], settings: MetricSettings
) -> InversionReport | None:
    """Where the benchmark's inversions come from. None if CAD is null."""
    repeats = np.array([run.repeats for run in matrix.runs if run.counted])
    chance = guessing_floor(matrix, matrix.remarks.chance)
    return inversion_report(matrix.benchmark, members, settings, repeats, chance)


def inversion_finding(name: str, report: InversionReport, *, has_answers: bool) -> Finding:
    """What a CAD below its threshold means. It is a fault only beyond noise, and on more than one pair."""
    cad, noise = f"CAD is {report.cad:.2f}", f"{report.noise_cad:.2f}"
    expected = (
        "near what noise alone would give"
        if noise == f"{report.cad:.2f}"
        else f"where noise alone would give {noise}"
    )
    if report.verdict == "noise":
        return Finding("noisy", Weight.NOTE, f"{cad}, as noise alone would give.", explains="cad")
    if report.verdict == "unclear":
        return Finding(
            "noisy",
            Weight.NOTE,
            f"{cad}, {expected}, and its inversions show no clear fault.",
            explains="cad",
        )
    if pairs := report.broken_pairs:
        worst = pairs[0]
        gap = f"{100 * worst.lead:.0f} points {report.behind}"
        text = f"{worst.larger} scores {gap} the smaller {worst.smaller}, and {cad}."
        # One small model that beats its larger siblings may be unusually good, with no number wrong.
        is_one_model = len({pair.smaller for pair in pairs}) == 1
        models = tuple(dict.fromkeys(pair.larger for pair in pairs))
        models = (worst.smaller,) if is_one_model and len(pairs) > 1 else models
        step = (
            f"Check the run of {listing(models, 3)}, and the family and size that models.csv gives it. "
            f"`bq-assets compare {shlex.join([worst.smaller, worst.larger])}` shows if other benchmarks agree."
        )
        return Finding(
            "inverted", Weight.CAUTION if is_one_model else Weight.DECISIVE, text, step, models, "cad"
        )
    text = f"Abler models do worse on some of its items, so that {cad} {expected}."
    step = f"Check the grading of {listing(report.backward_items[:3])}, and of the "
    if has_answers:
        step += f"items that {command('review', name)} shows. Correct them there, or score every model again."
    else:
        # Without answers, few of these items are sure enough to be queued.
        step += (
            f"other items whose discrimination is negative in `bq-assets items {shlex.quote(name)} --format csv`. "
            "Then score every model again, or drop the faulty items in reviews.csv."
        )
    weight = Weight.DECISIVE if len(report.pairs) > 1 else Weight.CAUTION
    return Finding("inverted", weight, text, step, explains="cad")


def peer_findings(row: Quality, low_cbrc: float, taus: Sequence[PeerTau] = ()) -> Iterator[Finding]:
    """What a low CBRC means, given the τ with each peer.

    It is a caution only if most peers' τ is below the threshold by more than the choice of models can explain.
    So one odd peer does not count against the benchmarks that it disagrees with.
    """
    if row.cbrc is None or not is_below(row.cbrc, low_cbrc):
        return
    cbrc, peers = beside(row.cbrc, low_cbrc), [each for each in taus if each.tau is not None]
    at_odds = [each.peer for each in peers if _is_clearly_below(each, low_cbrc)]
    if 2 * len(at_odds) > len(peers):
        text = f"It ranks models unlike {listing(sorted(at_odds), 3)}, with a CBRC of {cbrc}."
        step = (
            "Do not rank by it alone. If it measures another skill, give it its own domain in benchmarks.csv."
        )
        yield Finding("disagrees", Weight.CAUTION, text, step, explains="cbrc")
    elif at_odds:
        text = f"CBRC is {cbrc}, but among its peers it clearly disagrees only with {listing(sorted(at_odds), 3)}."
        yield Finding("disagrees", Weight.NOTE, text, explains="cbrc")
    else:
        text = (
            f"CBRC is {cbrc}, but too few shared models lie behind it to show that it is below {low_cbrc:g}."
        )
        yield Finding("disagrees", Weight.NOTE, text, explains="cbrc")


def _is_clearly_below(peer: PeerTau, threshold: float) -> bool:
    n = peer.shared_models
    if peer.tau is None or n < LEAST_SHARED:
        return False
    # The standard error of τ between unrelated rankings of n models.
    return peer.tau + _Z * math.sqrt(2 * (2 * n + 5) / (9 * n * (n - 1))) < threshold
