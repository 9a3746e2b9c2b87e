"""A benchmark's row of `quality` beside its advice, as `run`, `score`, `explain` and Python give it."""

from collections.abc import Iterable

from bq_assets.features.quality.tables import Quality
from bq_assets.features.recommendation.advice import Advice
from bq_assets.findings import NO_ACTION, Finding
from bq_assets.wording import printable

ADVICE_COLUMNS = ("recommendation", "reason", "next_step")


def advice_columns(advice: Advice | None) -> dict[str, str | None]:
    """The columns that a row of `quality` gains."""
    return {name: getattr(advice.recommendation, name) if advice else None for name in ADVICE_COLUMNS}


def with_step(finding: Finding) -> str:
    """A finding followed by its next step, if it has one."""
    return finding.text if finding.next_step == NO_ACTION else f"{finding.text} {finding.next_step}"


def with_owner(text: str, owner: str | None) -> str:
    return f"{text} Owner: {owner.removesuffix('.')}." if owner else text


def as_warning(advice: Advice) -> str:
    """The warning, and the note, that would only repeat this recommendation."""
    return printable(f"{advice.recommendation.reason} {advice.recommendation.next_step}")


def why_null(row: Quality) -> list[str]:
    """Why each metric is null, for a first screen. BQS is left out, since it only follows the others."""
    # Many teams cannot have CAD, and are advised without it, so they are not asked to supply it.
    return [
        f"{note.partition('; ')[0].removesuffix('.')}." if metric == "cad" else note
        for metric, note in row.null_notes.items()
        if metric != "bqs"
    ]


def other_notes(row: Quality, findings: Iterable[Finding]) -> list[str]:
    """The notes that neither explain a null nor repeat one of these findings."""
    told = {*row.null_notes.values(), *(printable(with_step(each)) for each in findings)}
    return [note for note in row.note_lines if note not in told]
