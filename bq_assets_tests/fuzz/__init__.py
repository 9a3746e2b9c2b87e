"""A seeded mutation fuzzer for the parsers. See docs/reference/limits.md."""
