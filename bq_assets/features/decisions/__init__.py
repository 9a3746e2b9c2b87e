"""What a team has decided about its benchmarks, and whether that still holds."""
