"""What a benchmark's items show about it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bq_assets.features.items.answer_keys import LIKELY
from bq_assets.features.items.compute import audit_of
from bq_assets.features.items.subjects import clusters
from bq_assets.features.items.suspect_words import PRECISION
from bq_assets.findings import Finding, Weight, command
from bq_assets.metrics import ResultMatrix
from bq_assets.wording import count, listing

# Some items of every benchmark are suspect. Fewer than this share cannot move a ranking.
MATERIAL_SHARE = 0.01
# On a small benchmark, luck alone gives a few suspects.
LEAST_LIKELY = 5


class Doubts(NamedTuple):
    """What the audit of a benchmark's items holds against them."""

    # By item, the chance that a suspect's key is wrong.
    suspects: dict[str, float]
    # The number of other items on which weaker models do better.
    n_backward: int


def doubts_of(matrix: ResultMatrix) -> Doubts:
    """Audit the items. A run reads the same from `item_quality` instead."""
    if not (audit := audit_of(matrix)):
        return Doubts({}, 0)
    suspects = {matrix.benchmark.items[i]: float(audit.suspicion[i]) for i in np.flatnonzero(audit.suspect)}
    return Doubts(suspects, int((audit.backward & ~audit.suspect).sum()))


def item_findings(matrix: ResultMatrix, doubts: Doubts) -> Iterator[Finding]:
    """Suspects are a caution at most, since nobody has reviewed them."""
    items = matrix.benchmark.items
    material, n_items = MATERIAL_SHARE * len(items), count(len(items), "item")
    chances = np.array([doubts.suspects[item] for item in items if item in doubts.suspects])
    # Hard items that fool every model give some suspects, and most of all where models are few.
    if chances.sum() >= 1:
        is_material = (chances >= LIKELY).sum() >= max(material, LEAST_LIKELY)
        text = f"The models' answers cast doubt on the key of {len(chances):,} of its {n_items}"
        is_suspect = np.array([item in doubts.suspects for item in items])
        if found := clusters([item.subject for item in matrix.items if item.in_item_set], is_suspect):
            text += f", above all in {listing([each.subject for each in found], 3)}"
        step = f"Read the suspects with {command('review', matrix.name)}. {PRECISION}"
        yield Finding("suspect_keys", Weight.CAUTION if is_material else Weight.NOTE, f"{text}.", step)
    if n_backward := doubts.n_backward:
        yield Finding(
            "weaker_do_better",
            Weight.CAUTION if n_backward >= material else Weight.NOTE,
            f"Weaker models do better than stronger ones on {n_backward:,} of its {n_items}.",
            f"Read those items, which {command('items', matrix.name)} lists, and check how they are graded.",
        )
