"""A benchmark's metrics under the other choices that its authors, or we, might have made."""

import math
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import datetime
from statistics import fmean

import numpy as np

from bq_assets.config.settings import MetricSettings, Thresholds
from bq_assets.features.sensitivity.tables import OwnVariation
from bq_assets.intake.results.current import resolve
from bq_assets.intake.results.fact_store import Source
from bq_assets.metrics import Benchmark, Member, ResultMatrix, ScoreSample
from bq_assets.metrics.cad import (
    inversions_by_item,
    measure_cad,
    pairs_by_family,
    rows_by_family,
)
from bq_assets.metrics.cbrc import Peers
from bq_assets.metrics.ds import discriminability, measure_ds
from bq_assets.metrics.quality import Values, values_of, with_bqs
from bq_assets.metrics.status import status_of

WEIGHTS = {
    "equal weights": (1 / 3, 1 / 3, 1 / 3),
    "half on CBRC": (0.5, 0.25, 0.25),
    "half on DS": (0.25, 0.5, 0.25),
}
MOST_SETUPS = 5
# The kind of choice, what was chosen instead, and the metrics under it.
Variation = tuple[str, str, Values]


def other_constants(sample: ScoreSample, values: Values, settings: MetricSettings) -> Iterator[Variation]:
    """With another ε, another λ, or other weights in BQS."""
    for epsilon in (settings.epsilon / 2, settings.epsilon * 2):
        ds = measure_ds(sample, settings.model_copy(update={"epsilon": epsilon})).value
        yield "epsilon", f"ε = {epsilon:g}", with_bqs(values | {"ds": ds}, settings)
    if (cad := values["cad"]) is not None:
        for factor in (2 / 3, 4 / 3):
            varied = with_bqs(values | {"cad": cad**factor}, settings)
            yield "lambda", f"λ = {settings.lambda_ * factor:g}", varied
    if values["bqs"] is not None:
        for label, weights in WEIGHTS.items():
            update = dict(zip(("cbrc_weight", "ds_weight", "cad_weight"), weights, strict=True))
            yield "weights", label, with_bqs(values, settings.model_copy(update=update))


def without_a_peer(
    sample: ScoreSample, peers: Peers, values: Values, settings: MetricSettings
) -> Iterator[Variation]:
    """Without the peer that matters most."""
    taus = peers.taus(sample, settings)
    if len(taus) > 1:
        mean = fmean(taus.values())
        # Two peers always tie. The one whose loss hurts is taken, so that names do not decide.
        peer = max(sorted(taus), key=lambda name: (round(abs(taus[name] - mean), 9), taus[name]))
        cbrc = fmean(tau for name, tau in taus.items() if name != peer)
        yield "peer", f"without the peer {peer}", with_bqs(values | {"cbrc": cbrc}, settings)


def without_a_family(
    matrix: ResultMatrix,
    members: Mapping[str, Member],
    values: Values,
    thresholds: Thresholds,
    settings: MetricSettings,
) -> Iterator[OwnVariation]:
    """Without the family that matters most: one that turns the status, else the one that moves it furthest."""
    benchmark = matrix.benchmark
    rows, pairs = rows_by_family(benchmark.models, members), pairs_by_family(benchmark.models, members)
    counts = {f: np.sum(inversions_by_item(benchmark.results, own), axis=1) for f, own in pairs.items()}
    total = sum(counts.values(), np.zeros(2))

    def effect(family: str) -> tuple[bool, float]:
        ds, cad = values["ds"], values["cad"]
        inverted, compared = total - counts.get(family, 0)
        new_cad = math.exp(-settings.lambda_ * inverted / compared) if cad is not None and compared else cad
        rest = np.delete(benchmark.scores, rows[family])
        new_ds = ds if ds is None else float(np.nan_to_num(discriminability(rest, settings.epsilon)))
        distance = abs((new_ds or 0) - (ds or 0)) + abs((new_cad or 0) - (cad or 0))
        return status_of(new_ds, new_cad, thresholds) != status_of(ds, cad, thresholds), distance

    if families := [f for f in sorted(rows) if len(benchmark.models) - len(rows[f]) >= settings.min_models]:
        family = max(families, key=effect)
        rest = matrix.among({*benchmark.models} - {benchmark.models[row] for row in rows[family]})
        yield _alone("family", f"without the family {family}", rest, values_of(rest, members, (), settings))


def ordered_by_ability(
    matrix: ResultMatrix, by_ability: Mapping[str, Member], values: Values, settings: MetricSettings
) -> Iterator[OwnVariation]:
    """With each family ordered by its models' ability, where CAD orders it by their size."""
    cad = measure_cad(matrix.benchmark, by_ability, settings.model_copy(update={"resamples": 0})).value
    if None not in (cad, values["cad"]):
        yield _alone("ordering", "families ordered by ability", matrix.benchmark, values | {"cad": cad})


def other_setups(
    matrix: ResultMatrix,
    source: Source,
    cutoff: datetime | None,
    members: Mapping[str, Member],
    settings: MetricSettings,
) -> Iterator[OwnVariation]:
    """With the benchmark pinned to each of the first few other setups that enough models ran."""
    facts, usual = source.facts(), source.interpretation.settings
    in_use = {run.setup for run in matrix.runs if run.counted}
    for setup in [each for each in facts.setups if {each} != in_use][:MOST_SETUPS]:
        pins = {matrix.name: usual.for_benchmark(matrix.name).model_copy(update={"setup": setup})}
        other = resolve(facts, usual.model_copy(update={"benchmark": pins}), cutoff)
        if other and len(other.benchmark.models) >= settings.min_models:
            values = values_of(other.benchmark, members, (), settings)
            yield _alone("setup", f"under the setup {setup}", other.benchmark, values)


def _alone(choice: str, label: str, benchmark: Benchmark, values: Values) -> OwnVariation:
    return OwnVariation(
        benchmark=benchmark.name,
        choice=choice,
        variation=label,
        ds=values["ds"],
        cad=values["cad"],
        models=list(benchmark.models),
        scores=benchmark.scores.tolist(),
        rank_problem=benchmark.rank_problem,
    )


def beside_peers(own: OwnVariation, sample: ScoreSample, peers: Peers, settings: MetricSettings) -> Variation:
    """Add CBRC and BQS to a variation of the benchmark whose usual scores are `sample`."""
    varied = replace(
        sample, models=tuple(own.models), scores=np.array(own.scores), rank_problem=own.rank_problem
    )
    values = {"cbrc": peers.cbrc(varied, settings).value, "ds": own.ds, "cad": own.cad}
    return own.choice, own.variation, with_bqs(values, settings)


class Field:
    """The benchmarks that one is ranked among: by BQS, or by DS among those that have no BQS."""

    def __init__(self, values: Mapping[str, Values]) -> None:
        self._keys = {name: _rank_key(each) for name, each in values.items()}
        self._ladders = {
            metric: sorted(value for own, value in self._keys.values() if own == metric and value is not None)
            for metric in ("ds", "bqs")
        }

    def rank(self, name: str, values: Values) -> int | None:
        """The place that a benchmark would have among the others with these values. 1 is the best."""
        metric, own = _rank_key(values)
        if own is None:
            return None
        ladder, (usual_metric, usual) = self._ladders[metric], self._keys[name]
        counts_itself = usual_metric == metric and usual is not None and usual > own + 1e-9
        return 1 + len(ladder) - bisect_right(ladder, own + 1e-9) - counts_itself


def _rank_key(values: Values) -> tuple[str, float | None]:
    metric = "ds" if values["bqs"] is None else "bqs"
    return metric, values[metric]
