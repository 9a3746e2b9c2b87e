"""Where Dagster keeps its runs."""

import os
from pathlib import Path

from bq_assets.errors import InputError
from bq_assets.project import Project

# It names no path, so that the data directory can be moved.
DAGSTER_YAML = """\
telemetry:
  enabled: false
nux:
  enabled: false
run_monitoring:
  enabled: true
retention:
  sensor:
    purge_after_days:
      skipped: 1
"""


def dagster_home(project: Project) -> Path:
    """DAGSTER_HOME if it is set, else a folder beside the warehouse."""
    if chosen := os.environ.get("DAGSTER_HOME"):
        home = Path(chosen).expanduser().absolute()
        if not home.is_dir():
            raise InputError(f"DAGSTER_HOME is {home}, which is no folder. Create it, or unset the variable.")
        return home
    home = project.warehouse_dir / "dagster"
    try:
        home.mkdir(parents=True, exist_ok=True)
        if not (home / "dagster.yaml").exists():
            (home / "dagster.yaml").write_text(DAGSTER_YAML)
    except OSError as error:
        raise InputError(f"{home} cannot be written ({error.strerror}). Make the folder writable.") from None
    return home
