"""Faults of the machine, in words, whichever library met them."""

import re

_CURES = {
    r"No space left|disk is full|Disk quota|File too large": "The disk is full. Free some space, then run again.",
    r"Read-only file system|readonly database|Permission denied|not permitted|unable to open database": (
        "Check that this user may read and write the data directory and all in it, then run again."
    ),
    r"Input/output error|disk I/O error": "The disk is full or failing. Check it, then run again.",
    r"MemoryError|Out of Memory|Unable to allocate": "Memory ran out. Free some, then run again.",
}


def with_cure(fault: str) -> str | None:
    """The fault's first line and what to do, or None if the machine is not to blame."""
    for sign, cure in _CURES.items():
        if line := re.search(rf"^.*(?:{sign}).*$", fault, re.MULTILINE):
            return f"{line[0].strip().rstrip('.')}. {cure}"
    return None


def machine_fault(error: BaseException) -> str | None:
    """Libraries wrap such a fault in errors of their own, so its causes are read too."""
    cause: BaseException | None = error
    while cause:
        if isinstance(cause, OSError) and cause.strerror:
            text = f"{cause.filename}: {cause.strerror}" if cause.filename else cause.strerror
        else:
            text = f"{type(cause).__name__}: {cause}"
        if found := with_cure(text):
            return found
        cause = cause.__cause__ or cause.__context__
    return None
