"""Questions asked of the metrics. Functions on arrays, with no I/O."""
