"""The way from each released format of the warehouse to the next."""

# The SQL at position i takes format i + 1 to format i + 2. A change to the schema adds one, and edits none.
MIGRATIONS: list[str] = []


def current_format() -> int:
    return len(MIGRATIONS) + 1


def migration_script(found: int) -> str:
    stamp = f"UPDATE internal.state SET value = '{current_format()}' WHERE key = 'format_version'"
    return ";\n".join([*MIGRATIONS[found - 1 :], stamp])
