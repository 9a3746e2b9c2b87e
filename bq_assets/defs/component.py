"""The Component, with which a team adds a data directory to its own Dagster project."""

from pathlib import Path
from typing import Annotated, Literal

import dagster as dg
from pydantic import BeforeValidator, Field

from bq_assets.config.directory import with_home
from bq_assets.defs.build import definitions_for
from bq_assets.defs.monitor import Monitor


def _in_capitals(status: object) -> object:
    """A status as Dagster spells it, from its enum or from text in any case."""
    return str(getattr(status, "value", status)).upper()


class BenchmarkQuality(dg.Component, dg.Model, dg.Resolvable):
    """Measures the LLM benchmarks in a data directory, and warns when one can no longer be trusted.

    It gives the assets from drops to alerts, their checks, a job, a nightly schedule and three sensors.
    """

    path: str = Field(
        description="The data directory, which holds drops/. A relative path starts at this defs.yaml's folder."
    )
    key_prefix: str | list[str] | None = Field(
        default=None,
        description="Goes before every asset key, and the name of every job, schedule, sensor and group. "
        "Each data directory in a deployment needs its own.",
        examples=["evals", "evals/chat"],
    )
    upstream: str | list[str] | None = Field(
        default=None,
        description="The keys of your own assets that write the drops. The lineage shows them before `drops`.",
        examples=[["evals/raw_results"]],
    )
    default_status: Annotated[Literal["RUNNING", "STOPPED"], BeforeValidator(_in_capitals)] = Field(
        default="RUNNING", description="Whether the schedule and the sensors start switched on."
    )

    @classmethod
    def get_spec(cls) -> dg.ComponentTypeSpec:
        return dg.ComponentTypeSpec(description=cls.__doc__, tags=["llm", "evaluation", "data-quality"])

    def build_defs(self, context: dg.ComponentLoadContext) -> dg.Definitions:
        root = (context.path / with_home(Path(self.path))).resolve()
        prefix = tuple(part for each in _as_list(self.key_prefix) for part in each.split("/") if part)
        upstream = tuple(map(dg.AssetKey.from_user_string, _as_list(self.upstream)))
        return definitions_for(Monitor(root, prefix, upstream, self.default_status == "RUNNING"))


def _as_list(given: str | list[str] | None) -> list[str]:
    return [given] if isinstance(given, str) else given or []
