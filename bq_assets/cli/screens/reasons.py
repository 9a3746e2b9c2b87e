"""What stands under the table of `run` and `score`: as many reasons, next steps and notes as there is room for."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from rich.text import Text

from bq_assets.cli.output import wrapped
from bq_assets.cli.screens.folding import NEEDS, Fold
from bq_assets.features.decisions.tables import Decided
from bq_assets.features.explanation.summary import other_notes, why_null, with_owner
from bq_assets.features.recommendation.advice import Advice
from bq_assets.grouping import grouped
from bq_assets.wording import count, listing

STYLES = {"fix": "bold red", "retire": "red", "keep": "green", "note": "dim"}
STYLES |= {"worse": "bold red", "expired": "bold red", "accepted": "dim", "retired": "dim"}
LAPSED = ("worse", "expired")
NEEDS_ACTION = ("fix", "retire")
MOST_NOTES = 4


class Entry(NamedTuple):
    """One thing to say of some benchmarks."""

    # "decision", "reason", "next step" or "note".
    kind: str
    # The recommendation that it belongs to, a decision's label, or "note".
    label: str
    names: tuple[str, ...]
    text: str
    # For a reason, the next step that goes with it.
    step: str = ""


def style_of(recommendation: str) -> str:
    return STYLES.get(recommendation, "yellow")


def reason_lines(
    folds: Sequence[Fold],
    advice: Mapping[str, Advice],
    decided: Decided,
    owners: Mapping[str, str],
    warned: Collection[str],
    room: int,
    to_see_all: str,
) -> list[Text]:
    """The most pressing entries that fit in `room` lines, and a last line that counts the others.

    `warned` holds the notes that were printed as warnings.
    """
    offered, spare = _advice_entries(folds, advice, decided, owners)
    notes = _notes(folds, advice, warned)
    offered, spare = offered + notes[:MOST_NOTES], spare + notes[MOST_NOTES:]

    def lines(n_shown: int) -> list[Text]:
        left_out = Counter(each.kind for each in [*offered[n_shown:], *spare])
        rest = listing(
            count(left_out[kind], kind)
            for kind in ("decision", "reason", "next step", "note")
            if left_out[kind]
        )
        ending = wrapped(f"Not shown: {rest}. {to_see_all}") if rest else []
        return [*_paragraphs(offered[:n_shown]), *(Text(line, "dim") for line in ending)]

    if len(everything := lines(len(offered))) <= room:
        return everything
    return lines(bisect_right(range(1, len(offered)), room, key=lambda n_shown: len(lines(n_shown))))


def _advice_entries(
    folds: Sequence[Fold], advice: Mapping[str, Advice], decided: Decided, owners: Mapping[str, str]
) -> tuple[list[Entry], list[Entry]]:
    """Decisions, reasons and steps, the most pressing first; and those of folded subsets that are only counted."""
    leader = {row.benchmark: each.rows[0].benchmark for each in folds for row in each.rows}
    holding = decided.holding
    verdicts = [advice[name].recommendation for name in leader if advice and name not in holding]
    alike = grouped(
        (
            (each.recommendation, with_owner(each.reason, owners.get(each.benchmark)), each.next_step),
            each.benchmark,
        )
        for each in verdicts
        if each.recommendation != "keep"
    )
    ranked: list[tuple[int, Entry]] = []
    spare = []
    for (word, reason, step), names in alike.items():
        own = [Entry("reason", word, tuple(names), reason, step), Entry("next step", word, (), step)]
        leads = any(leader[name] == name for name in names)
        if word in NEEDS_ACTION:
            ranked += [(0 if leads else 2, each) for each in own]
        elif leads:
            ranked += zip((1, 3), own, strict=True)
        else:
            spare += own
    summaries = grouped(((each.label, each.summary), name) for name, each in decided.decisions.items())
    ranked += [
        (0 if label in LAPSED else 1, Entry("decision", label, _labels(folds, names), summary))
        for (label, summary), names in summaries.items()
    ]
    ranked += [(4, each) for each in _harmless_breaches(folds, advice) if each.names[0] not in holding]
    offered = dict.fromkeys(entry for _, entry in sorted(ranked, key=lambda pair: pair[0]))
    return list(offered), [each for each in dict.fromkeys(spare) if each not in offered]


def _harmless_breaches(folds: Sequence[Fold], advice: Mapping[str, Advice]) -> Iterator[Entry]:
    """Why a benchmark is one to keep, although it is below a threshold."""
    for each in folds:
        row = each.rows[0]
        if each.recommendation == "keep" and row.status == "degraded":
            for finding in filter(None, map(advice[row.benchmark].explaining, ("ds", "cad"))):
                yield Entry("note", "keep", (row.benchmark,), finding.text)


def _notes(folds: Sequence[Fold], advice: Mapping[str, Advice], warned: Collection[str]) -> list[Entry]:
    """Each note once, with the lines of the table that it is about. The reasons for nulls come first."""
    rows = [row for each in folds for row in each.rows]
    pairs = [(note, row.benchmark) for row in rows for note in why_null(row)]
    for row in rows:
        findings = advice[row.benchmark].findings if advice else []
        pairs += [(note, row.benchmark) for note in other_notes(row, findings) if note not in warned]
    return [Entry("note", "note", _labels(folds, names), note) for note, names in grouped(pairs).items()]


def _labels(folds: Sequence[Fold], names: Sequence[str]) -> tuple[str, ...]:
    """The names, with one label for each whole fold among them, or for the whole suite."""
    if len(names) == sum(len(each.rows) for each in folds) > 1:
        return ("All",)
    given = set(names)
    whole = (each for each in folds if all(row.benchmark in given for row in each.rows))
    labels = {row.benchmark: each.label for each in whole for row in each.rows}
    return tuple(dict.fromkeys(labels.get(name, name) for name in names))


def _paragraphs(entries: Sequence[Entry]) -> Iterator[Text]:
    """The entries in the table's order. Reasons with one next step stand together, and it follows them once."""
    steps = {(each.label, each.text) for each in entries if each.kind == "next step"}
    by_label = grouped((each.label, each) for each in entries if each.kind != "next step")
    for label in (*LAPSED, *NEEDS, "note"):
        for step, own in grouped((each.step, each) for each in by_label[label]).items():
            for each in own:
                names, text = listing(each.names, 2), each.text
                if each is own[-1] and (label, step) in steps:
                    text += f" Next{'' if len(own) == 1 else f', for these {len(own):,}'}: {step}"
                first, *others = map(Text, wrapped(f"{names}: {text}", indent=2))
                first.stylize(style_of(label), 0, len(names))
                yield from (first, *others)
