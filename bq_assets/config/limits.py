"""How large a file may be, in each way that it can be large. docs/reference/limits.md lists the same figures."""

from dataclasses import dataclass

MIB, GIB = 1 << 20, 1 << 30


@dataclass
class Limit:
    """The most that is allowed of something, and the words for a file that exceeds it."""

    most: int
    # The fault, with {} for the figure.
    fault: str
    fix: str
    in_bytes: bool = False

    @property
    def figure(self) -> str:
        """The limit as messages write it, such as "32 GiB" or "200,000"."""
        if not self.in_bytes:
            return f"{self.most:,}"
        size, unit = next(
            each for each in ((GIB, "GiB"), (MIB, "MiB"), (1, "bytes")) if self.most % each[0] == 0
        )
        return f"{self.most // size:,} {unit}"

    def what(self, subject: str = "it") -> str:
        """Return the statement that `subject` exceeds the limit."""
        return f"{subject} {self.fault.format(self.figure)}"


_SPLIT = "Split it into several files."
_UNPACK = "Unpack it yourself, and keep the files that hold results."

FILE_BYTES = Limit(32 * GIB, "is larger than the limit of {} for a file", _SPLIT, in_bytes=True)
DOCUMENT_BYTES = Limit(
    4 * GIB,
    "is larger than the limit of {} for data that is parsed whole",
    "Split it, or export its results as .jsonl or .csv.",
    in_bytes=True,
)
CONFIG_BYTES = Limit(
    32 * MIB,
    "is larger than the limit of {} for a configuration file",
    "Check that it is the right file, and shorten it.",
    in_bytes=True,
)
YAML_BYTES = Limit(
    32 * MIB,
    "is larger than the limit of {} for YAML",
    "Save its results as JSON, or exclude it.",
    in_bytes=True,
)
MARKDOWN_BYTES = Limit(
    1 * MIB,
    "is larger than the limit of {} for Markdown with a table",
    "Save its results as .csv, or exclude it.",
    in_bytes=True,
)
UNPACKED_BYTES = Limit(16 * GIB, "unpacks to more than the limit of {}", _SPLIT, in_bytes=True)
WORKBOOK_BYTES = Limit(
    1 * GIB, "unpacks to more than the limit of {} for a workbook", "Save its sheets as .csv.", in_bytes=True
)
# Up to this size, data may be packed as tightly as it likes.
ANY_EXPANSION_BYTES = 256 * MIB
EXPANSION = Limit(1000, "unpacks to more than the limit of {} times its size", _UNPACK)
# For a tar too.
ZIP_MEMBERS = Limit(50_000, "holds more than the limit of {} files", _UNPACK)
RUN_SAMPLES = Limit(1_000_000, "counts more than the limit of {} samples", "Export its results as a table.")
LINE_BYTES = Limit(
    64 * MIB,
    "has a line longer than the limit of {}",
    "Write one record on each line, and leave out very long texts.",
    in_bytes=True,
)
NESTING = Limit(
    200, "is nested deeper than the limit of {} levels", "Flatten it, or remove the part that is so deep."
)
YAML_VALUES = Limit(
    1_000_000,
    "holds more than the limit of {} values, with its aliases spelled out",
    "Copy it again unedited.",
)
PATH = Limit(1000, "is longer than the limit of {} characters", "Shorten it.")
JOINED = Limit(1_000_000, "is longer than the limit of {} characters", "Join less.")
PATH_LISTS = Limit(8, "builds more than the limit of {} lists and objects", "Simplify it.")
COLUMNS = Limit(
    200_000,
    "has more than the limit of {} columns",
    "Write a row for each result, with the columns model, benchmark, item and score.",
)
ROWS = Limit(500_000_000, "has more than the limit of {} results", _SPLIT)
SCORE = Limit(
    10**15,
    "is further from zero than the limit of {}",
    "Correct it, or leave the cell empty if it stands for no result.",
)
NAME = Limit(
    1000, "is longer than the limit of {} characters", "Shorten it, or check which column holds the names."
)
GRID_CELLS = Limit(
    100_000_000,
    "spans more than the limit of {} cells, counting empty ones",
    "Remove stray cells and keys, or save the results as .csv.",
)
RANGE_CELLS = Limit(
    2_000_000,
    "has merged or linked ranges of more than the limit of {} cells",
    "Unmerge them, or save its sheets as .csv.",
)
