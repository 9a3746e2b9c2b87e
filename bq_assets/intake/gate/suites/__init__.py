"""The suites of expectations that a user adds to the gate."""
