"""The tables that say how far a benchmark's numbers depend on choices of method."""

from typing import Annotated

from bq_assets.warehouse.table import BenchmarkName, Record, Table


class Sensitivity(Record):
    """One row for each benchmark and other choice of method."""

    benchmark: BenchmarkName
    choice: Annotated[str, "epsilon, lambda, weights, ordering, family, peer or setup."]
    variation: Annotated[str, "What was chosen instead."]
    cbrc: Annotated[float | None, "CBRC under it."] = None
    ds: Annotated[float | None, "DS under it."] = None
    cad: Annotated[float | None, "CAD under it."] = None
    bqs: Annotated[float | None, "BQS under it."] = None
    status: Annotated[str, "The status under it."]
    survives: Annotated[
        bool | None, "Whether it stays degraded, or stays not so. Null if a metric is lost."
    ] = None
    rank: Annotated[
        int | None, "Its place under it by BQS, or among benchmarks without one by DS; 1 is best."
    ] = None
    usual_rank: Annotated[int | None, "Its place as things are."] = None


class OwnVariation(Record):
    """A benchmark measured on other results, or with its families in another order, but without its peers."""

    benchmark: str
    choice: str
    variation: str
    ds: float | None
    cad: float | None
    # What CBRC needs of it.
    models: list[str]
    scores: list[float]
    rank_problem: str | None


OWN_VARIATIONS = Table("internal.own_variations", OwnVariation)
SENSITIVITY = Table("sensitivity", Sensitivity)
# The same rows before the benchmarks are ranked against one another.
VARIATIONS = Table("internal.variations", Sensitivity)
