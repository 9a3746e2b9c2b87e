"""Finding the data directory, and the names of the files in it."""

import os
import re
from pathlib import Path

from bq_assets.errors import InputError

SETTINGS_FILE = "bq-assets.toml"
MODELS_FILE = "models.csv"
BENCHMARKS_FILE = "benchmarks.csv"
WAREHOUSE_DIR = "warehouse"
# A folder that holds any of these is a data directory.
OWN_ENTRIES = ("drops", WAREHOUSE_DIR, SETTINGS_FILE)
# In the warehouse's folder.
REPORT_FILE = "report.html"


def with_home(path: Path) -> Path:
    """`~` spelled out. As in a shell, the home of an unknown user stays as it is written."""
    try:
        return path.expanduser()
    except RuntimeError:
        return path


def locate(directory: Path | None) -> Path:
    """The directory that is given, else BQ_ASSETS_DATA, else ./data. It need not exist."""
    return with_home(Path(directory or os.environ.get("BQ_ASSETS_DATA") or "data")).absolute()


def require_openable(root: Path) -> None:
    """Refuse a path that DuckDB or Dagster's SQLite would misread: they take it for a URL in UTF-8."""
    real = Path(os.path.realpath(root))
    if found := re.search(r"\?|%[0-9A-Fa-f]{2}|[\ud800-\udfff]", "/".join(real.parts[1:])):
        fault = f"has {found[0]} in it" if found[0].isascii() else "is not UTF-8"
        raise InputError(f"No database can be opened in {real}, since its path {fault}. Rename that folder.")


def data_directory(directory: Path | None) -> Path:
    """As `locate`, for one that must exist."""
    root = locate(directory)
    try:
        own = [root / name for name in OWN_ENTRIES if (root / name).exists()]
    except OSError as error:
        raise InputError(
            f"{root} cannot be read ({error.strerror}). Check the path, and that you may read it."
        ) from None
    for path in own:
        if path.name != SETTINGS_FILE and not path.is_dir():
            raise InputError(f"{path} must be a folder, and is a file. Move it away.")
    if own:
        require_openable(root)
        return root
    for inner in (root, *root.parents):
        if inner.name in OWN_ENTRIES and (inner.parent / "drops").is_dir():
            raise InputError(f"{root} is inside a data directory. Give --data {inner.parent} instead.")
    fault = (
        "it has no drops/ folder"
        if root.is_dir()
        else "it is a file"
        if root.exists()
        else "it does not exist"
    )
    raise InputError(
        f"{root} is not a data directory: {fault}. "
        "Name yours with --data DIR, or make one with `bq-assets init DIR`."
    )
