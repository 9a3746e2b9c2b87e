"""The four metrics together. This is the one place where they are assembled."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from bq_assets.config.settings import MetricSettings
from bq_assets.metrics.bqs import measure_bqs
from bq_assets.metrics.cad import measure_cad
from bq_assets.metrics.cbrc import Peers
from bq_assets.metrics.ds import measure_ds
from bq_assets.metrics.records import Benchmark, Estimate, Member
from bq_assets.metrics.resampling import ScoreSample, sample_scores

# Each metric's value by its name, without intervals or reasons.
Values = dict[str, float | None]


class Metrics(NamedTuple):
    cbrc: Estimate
    ds: Estimate
    cad: Estimate
    bqs: Estimate

    @property
    def values(self) -> Values:
        return {metric: estimate.value for metric, estimate in self._asdict().items()}


METRICS: tuple[str, ...] = Metrics._fields
NO_VALUES: Values = dict.fromkeys(METRICS)


def assemble(cbrc: Estimate, ds: Estimate, cad: Estimate, settings: MetricSettings) -> Metrics:
    """The three measured metrics, and the BQS that follows from them."""
    return Metrics(cbrc, ds, cad, measure_bqs(cbrc, ds, cad, settings))


def measure_metrics(
    benchmark: Benchmark,
    members: Mapping[str, Member],
    peers: Peers | Sequence[ScoreSample],
    settings: MetricSettings,
) -> Metrics:
    """One benchmark's metrics beside peers that are held fixed, so CBRC and BQS get no interval."""
    sample = sample_scores(benchmark, settings)
    cbrc = Peers.of(peers).cbrc(sample, settings)
    return assemble(cbrc, measure_ds(sample, settings), measure_cad(benchmark, members, settings), settings)


def values_of(
    benchmark: Benchmark,
    members: Mapping[str, Member],
    peers: Peers | Sequence[ScoreSample],
    settings: MetricSettings,
) -> Values:
    """The metrics without intervals, which is quick enough for the many what-ifs that an analysis asks."""
    return measure_metrics(benchmark, members, peers, settings.model_copy(update={"resamples": 0})).values


def with_bqs(values: Values, settings: MetricSettings) -> Values:
    """These values, with BQS made to fit the other three."""
    cbrc, ds, cad = (Estimate(values[metric]) for metric in ("cbrc", "ds", "cad"))
    return assemble(cbrc, ds, cad, settings).values


def plain_sample(benchmark: Benchmark) -> ScoreSample:
    """The benchmark's scores, without resamples."""
    return sample_scores(benchmark, MetricSettings(resamples=0))
