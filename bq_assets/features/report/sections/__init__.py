"""The parts of the report. Each reads its tables once, for all benchmarks."""
