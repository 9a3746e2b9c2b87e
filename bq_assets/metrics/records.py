"""The inputs and outputs of the formulas."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Singles = NDArray[np.float32]
# For a formula that takes numbers or arrays, and returns the same kind.
Values = TypeVar("Values", float, Floats)


@dataclass(frozen=True, eq=False, kw_only=True)
class Caveats:
    """What limits the use of a benchmark's scores. Every form that the scores take carries it along."""

    # Why the scores are not fractions of a known scale, which DS needs.
    scale_problem: str | None = None
    # Why the scores do not even rank the models, which CBRC needs.
    rank_problem: str | None = None
    # Why one item id may not be the same question for every model, which CAD needs.
    item_problem: str | None = None
    # The benchmarks that it is an aggregate of. They do not count as its peers.
    parts: tuple[str, ...] = ()
    # It measures bias or safety. Its only peers are such measures that the user has put in its domain.
    measures_bias: bool = False
    # Its scores say how a model fares against the others, as a mean win rate does, so it has no floor or ceiling.
    is_relative: bool = False
    has_domain: bool = False
    # Its scores were turned round, so that higher is better here as everywhere.
    lower_is_better: bool = False
    # The min and max on which its scores were written. Set only where they are no share of items solved, as an
    # error rate or BLEU is not.
    written_bounds: tuple[float, float] | None = None

    @property
    def ability_problem(self) -> str | None:
        """Why its ranking cannot be set beside those of tests of ability."""
        return "it measures bias or safety, and not ability" if self.measures_bias else self.rank_problem

    @property
    def caveats(self) -> dict[str, Any]:
        """These fields, as the keyword arguments that hand them on to another record."""
        return {each.name: getattr(self, each.name) for each in fields(Caveats)}


@dataclass(frozen=True, eq=False)
class Benchmark(Caveats):
    """The scores and results of the models that count on one benchmark, over its item set."""

    name: str
    models: tuple[str, ...]
    # One for each model, higher is better, and from 0 to 1 unless there is a scale problem.
    scores: Floats
    items: tuple[str, ...]
    # Models × items. NaN is missing; a model known from a leaderboard alone has a row of NaN.
    results: Floats
    # The size of the test behind leaderboard scores, where it is declared.
    declared_items: int | None = None
    # Else, by model, the size that the standard error of its leaderboard score implies.
    implied_sizes: Mapping[str, int] = field(default_factory=dict)

    def listed_size(self, row: int) -> int | None:
        """The number of items behind a model's leaderboard score, if it is declared or implied."""
        return self.declared_items or self.implied_sizes.get(self.models[row])


@dataclass(frozen=True, eq=False)
class Estimate:
    """A metric with its interval, or null with the reason."""

    value: float | None
    low: float | None = None
    high: float | None = None
    # Set exactly when the value is null. A clause such as "it needs 3 models, and has 2".
    reason: str | None = None
    # Whole sentences.
    notes: tuple[str, ...] = ()
    resamples: Floats | None = field(default=None, repr=False)


@dataclass(frozen=True)
class Member:
    """A model's place in its family."""

    family: str
    params_b: float | None = None
    rank: float | None = None
