"""A simulated year of evaluation results, with three planted faults."""
