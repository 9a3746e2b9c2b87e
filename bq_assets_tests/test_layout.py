"""The shape of the source tree, which docs/reference/architecture.md describes."""

import re
from collections import Counter
from pathlib import Path

import dagster as dg
from dagster._annotations import is_public

import bq_assets

PACKAGE = Path(bq_assets.__file__).parent
SOURCES = [path for path in PACKAGE.rglob("*.py") if path.name != "__init__.py"]


def test_no_folder_is_crowded():
    sizes = Counter(path.parent.relative_to(PACKAGE).as_posix() for path in SOURCES)
    assert {folder: size for folder, size in sizes.items() if size > 15} == {}


def test_only_one_file_reaches_past_dagsters_public_api():
    def reaches(text):
        methods = re.findall(r"\binstance\.(\w+)\(", text)
        return "dagster._" in text or not all(
            is_public(getattr(dg.DagsterInstance, name)) for name in methods
        )

    assert [path.name for path in SOURCES if reaches(path.read_text("utf-8"))] == ["internals.py"]
