"""The lines of the table of `run` and `score`: in order of need, with a benchmark's subsets on one line."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from bq_assets.features.decisions.tables import DONE, Decided
from bq_assets.features.quality.tables import Quality
from bq_assets.features.recommendation.advice import Advice
from bq_assets.grouping import grouped

URGENT_FIRST = ("fix", "retire", "too_hard", "watch", "unknown", "keep")
# A benchmark whose decision holds needs least.
NEEDS = (*URGENT_FIRST, *DONE.values())
# A suite of this many benchmarks fits one screen as it is.
DOZEN = 12
# So many names must begin alike to be folded: as in `NAME/subject`, and with any other separator.
LEAST_SUBJECTS, LEAST_NAMESAKES = 3, 5


class Fold(NamedTuple):
    """One benchmark, or those subsets of one that have the same recommendation and decision, the worst first."""

    label: str
    # None if only the metrics were asked for.
    recommendation: str | None
    # The decision's label, if there is one.
    decision: str | None
    rows: list[Quality]


def needs(advice: Mapping[str, Advice], decided: Decided) -> dict[str, str]:
    """Each benchmark's recommendation, or in its place "accepted" or "retired" while a decision holds."""
    return {name: each.recommendation.recommendation for name, each in advice.items()} | decided.holding


def by_need(rows: Sequence[Quality], advice: Mapping[str, Advice], decided: Decided) -> list[Quality]:
    """The rows by their recommendation, the most urgent first and the decided last. Equals keep their order."""
    words = needs(advice, decided)
    return sorted(rows, key=lambda row: NEEDS.index(words.get(row.benchmark, "unknown")))


def fold(rows: Sequence[Quality], advice: Mapping[str, Advice], decided: Decided) -> list[Fold]:
    """Gather the subsets that share a recommendation and a decision, so that none hides behind another's."""
    stems = _stems([row.benchmark for row in rows])
    words = {name: each.recommendation.recommendation for name, each in advice.items()}
    labels = {name: each.label for name, each in decided.decisions.items()}
    named = ((row.benchmark, row) for row in by_need(rows, advice, decided))
    groups = grouped(
        ((name in stems, stems.get(name, name), words.get(name), labels.get(name)), row)
        for name, row in named
    )
    return [
        Fold(f"{stem}* ({len(own):,})" if len(own) > 1 else own[0].benchmark, word, label, own)
        for (_, stem, word, label), own in groups.items()
    ]


def _stems(names: Sequence[str]) -> dict[str, str]:
    """For each name that is one of a set of subsets, the beginning that the set shares."""
    stems = _shared_beginnings(names, "/", LEAST_SUBJECTS)
    others = [name for name in names if name not in stems]
    # Other separators are weak evidence, so they count only where the screen is short of room.
    if len(others) + len(set(stems.values())) > DOZEN:
        stems |= _shared_beginnings(others, "[-_: ]", LEAST_NAMESAKES)
    return stems


def _shared_beginnings(names: Sequence[str], separator: str, least: int) -> dict[str, str]:
    """For names of which at least so many have one first word, all the words that they begin with."""
    beginnings = {name: [name[: gap.end()] for gap in re.finditer(separator, name)] for name in names}
    sizes = Counter(each for own in beginnings.values() for each in own)
    return {
        name: max(own, key=lambda each: (sizes[each], len(each)))
        for name, own in beginnings.items()
        if own and sizes[own[0]] >= least
    }
