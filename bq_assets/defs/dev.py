"""`dagster dev` with telemetry off, whatever dagster.yaml says. Else its page loads a script from dagster.io."""

import os
from functools import partial

import dagster as dg
from dagster._cli import main

OVERRIDES = {"telemetry": {"enabled": False}, "nux": {"enabled": False}}

if __name__ == "__main__":
    # The command takes no overrides, but hands the instance that it gets to its UI, daemon and runs.
    instance = partial(dg.DagsterInstance.local_temp, os.environ["DAGSTER_HOME"], overrides=OVERRIDES)
    dg.DagsterInstance.get = instance  # type: ignore[method-assign]
    main()  # type: ignore[no-untyped-call]
