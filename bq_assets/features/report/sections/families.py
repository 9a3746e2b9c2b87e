"""A benchmark's families as the report draws them: ladders from the smallest model to the largest."""

from collections.abc import Mapping

from bq_assets.config.settings import MetricSettings
from bq_assets.features.quality.inversions import most_inverted
from bq_assets.features.quality.reader import WarehouseReader
from bq_assets.findings import command
from bq_assets.metrics import Member, ScoreSample
from bq_assets.metrics.cad import family_pairs, pairs_by_family
from bq_assets.warehouse.database import Row

# The pairs behind the inversions take the item results, so a large suite has them only where CAD is lowest.
MOST_BENCHMARKS, MOST_RESULTS = 15, 2_000_000


def ladders(
    sample: ScoreSample,
    cads: Mapping[str, float],
    members: Mapping[str, Member],
    model_index: Mapping[str, int],
    settings: MetricSettings,
) -> list[Row]:
    """Each family's models from small to large, the worst family first."""
    models, scores = sample.models, sample.scores.tolist()
    families = {} if sample.rank_problem else pairs_by_family(models, members)
    found: list[Row] = []
    for family, pairs in families.items():
        n_smaller = dict.fromkeys((row for pair in pairs for row in pair), 0)
        beaten_by: dict[int, int] = {}
        for smaller, larger in pairs:
            n_smaller[larger] += 1
            if scores[smaller] > scores[beaten_by.get(larger, larger)] + settings.tie:
                beaten_by[larger] = smaller
        found.append(
            {
                "family": family,
                "cad": round(cads[family], 3) if family in cads else None,
                "models": [model_index[models[row]] for row in sorted(n_smaller, key=n_smaller.__getitem__)],
                "beaten": [[model_index[models[row]] for row in pair] for pair in beaten_by.items()],
            }
        )
    return sorted(found, key=lambda each: (each["cad"] is None, each["cad"], -len(each["beaten"])))


def inversion_sources(reader: WarehouseReader) -> dict[str, str | None]:
    """For each benchmark with inversions, a sentence on the pairs of models that have the most."""
    inverted = [row for row in reader.quality.values() if row.cad is not None and row.cad < 1]
    sentences, n_left, room = {}, MOST_BENCHMARKS, MOST_RESULTS
    for row in sorted(inverted, key=lambda row: (row.cad, row.benchmark)):
        name = row.benchmark
        pairs = family_pairs(reader.samples[name].models, reader.roster.members) if n_left else []
        size = max(row.n_models, len(pairs)) * (row.n_items or 0)
        if pairs and size <= room:
            n_left, room = n_left - 1, room - size
            sentences[name] = most_inverted(reader.matrix(name).benchmark, reader.roster.members)
        else:
            sentences[name] = (
                "The page has no room for the pairs of models with the most inversions. "
                f"{command('explain', name)} names them with `--all`."
            )
    return sentences
