"""The logs of evaluation harnesses, one file for each."""
