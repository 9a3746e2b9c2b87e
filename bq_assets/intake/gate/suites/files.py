"""Finding the suite files of a data directory. What they say is left until Great Expectations is needed."""

import json
import os
from pathlib import Path
from typing import NoReturn

from pydantic import BaseModel, ConfigDict

from bq_assets.config import limits
from bq_assets.errors import InputError
from bq_assets.readers.formats.bounds import read_config_bytes, within
from bq_assets.readers.formats.cells import Refusal
from bq_assets.wording import storable

SUITES_DIR = "expectations"
# A file that ends so was meant as a suite. It is refused, since someone believes that it guards the drops.
_OTHER_FORMS = (".yml", ".yaml", ".toml", ".py", ".jsonc", ".json5", ".jsonl", ".json.txt")


class SuiteFile(BaseModel):
    """One file's text, and its path relative to the data directory."""

    model_config = ConfigDict(frozen=True)

    path: str
    text: str


def read_suite_files(root: Path) -> tuple[SuiteFile, ...]:
    """Return the suite files, at any depth. One that cannot be read raises InputError, since it would check nothing."""
    files, size = [], 0
    for path in _paths(root / SUITES_DIR):
        if path.name.lower().endswith(_OTHER_FORMS):
            raise InputError(f"{path}: a suite must be JSON, and end in .json. Save it so, or move it away.")
        if path.suffix.lower() != ".json":
            continue
        try:
            content = read_config_bytes(path)
            size += len(content)
            within(limits.CONFIG_BYTES, size, "with the suites before it, it")
            text = content.decode(json.detect_encoding(content))
        except Refusal as refusal:
            raise InputError(refusal.problems[0].describe(str(path))) from None
        except UnicodeDecodeError:
            raise InputError(f"{path} is not UTF-8. Save it again in that encoding.") from None
        except OSError as error:
            _unreadable(error)
        files.append(SuiteFile(path=storable(path.relative_to(root).as_posix()), text=text))
    return tuple(files)


def _paths(folder: Path) -> list[Path]:
    """Return the files below a folder that are not hidden."""
    found = []
    for above, folders, names in os.walk(folder, onerror=_unreadable) if os.path.lexists(folder) else ():
        folders[:] = [name for name in folders if not name.startswith(".")]
        if links := [path for name in folders if (path := Path(above, name)).is_symlink()]:
            raise InputError(
                f"{links[0]} is a link to a folder, and is not followed. Link each suite's file."
            )
        found += [Path(above, name) for name in names if not name.startswith(".")]
    return sorted(found)


def _unreadable(error: OSError) -> NoReturn:
    raise InputError(
        f"{error.filename} cannot be read ({error.strerror}). Check that you may read it, or move it away."
    ) from None
