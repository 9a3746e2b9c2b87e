"""The DuckDB warehouse: its schema, and all SQL that stores anything."""
