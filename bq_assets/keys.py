"""Keys that stand for content, so that work is redone only when its inputs change."""

import hashlib
import json
from datetime import date
from functools import cache
from pathlib import Path

import numpy as np

from bq_assets.version import __version__

_SOURCE = (".py", ".js", ".css", ".html", ".csv")


def content_key(*parts: object) -> str:
    """A key for plain data. Some of these keys are stored in names and records, so it never changes."""
    return _digest(json.dumps(parts, sort_keys=True, default=str).encode())


def cache_key(*parts: object) -> str:
    """A key for everything in these values, arrays and records included.

    It raises TypeError for a value that it cannot see all of, such as a function.
    """
    return _digest(json.dumps(parts, default=_plain).encode())


@cache
def code_version() -> str:
    """The release's number and a digest of its source, so that no result outlives the code that gave it."""
    paths = sorted(p for p in Path(__file__).parent.rglob("*") if p.suffix in _SOURCE)
    return f"{__version__}+{_digest(b''.join(p.read_bytes() for p in paths if p.is_file()))[:12]}"


def _plain(value: object) -> object:
    if isinstance(value, np.ndarray):
        return [value.shape, value.dtype.str, _digest(value.tobytes())]
    if isinstance(value, set | frozenset):
        return sorted(value)
    if isinstance(value, date):
        return value.isoformat()
    # Only declared fields count: an instance may also hold properties that it has cached. A field that
    # pydantic excludes from a stored config decides no number.
    names = getattr(value, "__dataclass_fields__", None) or getattr(type(value), "model_fields", None)
    if names is None:
        raise TypeError(f"No cache key can be made of a {type(value).__name__}.")
    counted = {name for name, declared in names.items() if not getattr(declared, "exclude", False)}
    return {name: field for name, field in vars(value).items() if name in counted}


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:24]
