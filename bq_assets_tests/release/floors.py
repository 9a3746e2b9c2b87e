"""The lowest versions that pyproject.toml allows. Run as a module, it prints them if they are the installed ones."""

import sys
import tomllib
from importlib.metadata import version
from pathlib import Path

from packaging.requirements import Requirement
from packaging.version import Version

ROOT = Path(__file__).parents[2]


def declared_floors():
    """The floor of each dependency that a user can get, or None where it has none."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    extras = [own for name, own in project["optional-dependencies"].items() if name != "dev"]
    return {
        each.name: next((bound.version for bound in each.specifier if bound.operator == ">="), None)
        for own in [project["dependencies"], *extras]
        for each in map(Requirement, own)
    }


if __name__ == "__main__":
    floors = declared_floors()
    unreached = [
        f"The lowest {name} that can be installed is {version(name)}. Make that its floor in pyproject.toml."
        for name, floor in floors.items()
        if floor is None or Version(floor) != Version(version(name))
    ]
    if unreached:
        sys.exit("\n".join(unreached))
    print(*(f"{name}=={floor}" for name, floor in sorted(floors.items())), sep="\n")
