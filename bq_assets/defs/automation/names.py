"""The names of the schedule and the sensors, before any prefix."""

NIGHTLY = "nightly_benchmarks"
NEW_DROPS = "new_drops"
THRESHOLD_BREACHES = "threshold_breaches"
FAILED_RUNS = "failed_benchmark_runs"
SENSORS = (NEW_DROPS, THRESHOLD_BREACHES, FAILED_RUNS)
INSTIGATORS = {NIGHTLY, *SENSORS}
