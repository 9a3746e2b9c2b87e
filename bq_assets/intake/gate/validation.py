"""Calling Great Expectations, which takes seconds to import. Only these functions set it up."""

import os
import warnings
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from bq_assets.readers.rows import JsonObject


def quiet_context(**config: Any) -> Any:
    """Return a context that keeps its stores in memory, prints nothing and sends nothing."""
    os.environ["GX_ANALYTICS_ENABLED"] = "false"
    from great_expectations.data_context.data_context.context_factory import get_context
    from great_expectations.data_context.types.base import (
        DataContextConfig,
        InMemoryStoreBackendDefaults,
        ProgressBarsConfig,
    )

    project = DataContextConfig(
        store_backend_defaults=InMemoryStoreBackendDefaults(init_temp_docs_sites=False),
        analytics_enabled=False,
        progress_bars=ProgressBarsConfig(globally=False),
        **config,
    )
    return get_context(project_config=project, mode="ephemeral")


def suite_of(name: str, expectations: Sequence[JsonObject], notes: str | None = None) -> Any:
    """Return an ExpectationSuite of expectations that are given as its JSON has them."""
    from great_expectations.core import ExpectationSuite

    # Conditions written as text are deprecated, and still work.
    with warnings.catch_warnings(action="ignore"):
        suite = ExpectationSuite(name, expectations, notes=notes)
    # It leaves out what it cannot build, and only logs that.
    if len(suite.expectations) != len(expectations):
        raise RuntimeError(f"Great Expectations left an expectation out of the suite {name}.")
    return suite


class Frames:
    """Validates DataFrames, in a context that is made when the first one comes."""

    @cached_property
    def _batches(self) -> Any:
        # It is declared in one call, since the context saves its whole configuration after each.
        asset = {"name": "rows", "type": "dataframe", "batch_definitions": [{"name": "drop"}]}
        source = quiet_context().data_sources.add_pandas("drops", assets=[asset])
        return source.get_asset("rows").get_batch_definition("drop")

    def validate(self, frame: Any, expectation_or_suite: Any, **result_format: object) -> Any:
        batch = self._batches.get_batch({"dataframe": frame})
        # What pandas says of a regex with groups, for one, is of no use to whoever reads a run's output.
        with warnings.catch_warnings(action="ignore"):
            return batch.validate(expectation_or_suite, result_format=result_format)
