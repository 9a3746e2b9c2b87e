"""Whether the monitor itself is well."""
