"""What `run` and `score` print: the recommendations, with the four metrics and the status beside them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import median, median_low

from rich.text import Text

from bq_assets.cli.markdown import escaped, markdown_table
from bq_assets.cli.options import Format
from bq_assets.cli.output import console, draw_table, emit, print_data, write
from bq_assets.cli.screens.folding import DOZEN, Fold, by_need, fold, needs
from bq_assets.cli.screens.reasons import reason_lines, style_of
from bq_assets.cli.screens.remarks import Remarks
from bq_assets.features.decisions.tables import Decided
from bq_assets.features.explanation.summary import ADVICE_COLUMNS, advice_columns, as_warning
from bq_assets.features.quality.tables import QUALITY, Quality
from bq_assets.features.recommendation.advice import Advice
from bq_assets.grouping import grouped
from bq_assets.intake.project import Config
from bq_assets.metrics.quality import METRICS
from bq_assets.metrics.status import is_below
from bq_assets.wording import beside, count, listing, printable

STATUS_STYLES = {"degraded": "red", "unknown": "yellow", "partial": "yellow", "healthy": "green"}
# The lines of a first screen, with stderr's, for a dozen benchmarks. Each further one adds a line and a reason.
SCREEN_LINES, LINES_EACH = 30, 2
# Rejections and warnings about files are never cut. Rather than push the reasons out, they scroll away.
LEAST_REASON_LINES = 4
IN_MARKDOWN = "Add `--format markdown` to see all."


@dataclass(frozen=True)
class Outcome:
    """What `run` or `score` has found."""

    # The worst status first.
    rows: Sequence[Quality]
    # By benchmark. None if only the metrics were asked for.
    advice: Mapping[str, Advice] | None
    decided: Decided
    config: Config
    # From `run`: whether each breach is new, worse or steady.
    changes: Mapping[str, str] | None = None

    def recommends(self, words: Sequence[str]) -> bool:
        """Whether any benchmark has one of these recommendations, and no decision that holds."""
        return any(word in words for word in needs(self.advice or {}, self.decided).values())

    @property
    def is_degraded(self) -> bool:
        """Whether any benchmark is degraded, and has no decision that holds."""
        holding = self.decided.holding
        return any(row.status == "degraded" and row.benchmark not in holding for row in self.rows)

    @property
    def owners(self) -> dict[str, str]:
        entries = {row.benchmark: self.config.benchmark(row.benchmark) for row in self.rows}
        return {name: entry.owner for name, entry in entries.items() if entry.owner}


def print_quality(
    outcome: Outcome, output: Format, said: Remarks, to_see_all: str, empty: str = "No results yet."
) -> None:
    """Print the rows of `quality` with their advice. `to_see_all` says where to find what a screen leaves out."""
    if outcome.rows and output is Format.markdown:
        print_data(_as_markdown(outcome))
        return
    if output is not Format.table:
        # The rows have no column for these, and they explain the exit status.
        for name, decision in outcome.decided.decisions.items():
            said.say(f"Decision: {printable(name)}: {decision.summary}")
    advice, changes = outcome.advice or {}, outcome.changes or {}
    columns = [
        *QUALITY.columns,
        *([] if outcome.changes is None else ["change"]),
        *([] if outcome.advice is None else ADVICE_COLUMNS),
    ]
    plain = [
        vars(row) | {"change": changes.get(row.benchmark)} | advice_columns(advice.get(row.benchmark))
        for row in outcome.rows
    ]
    emit(plain, columns, output, lambda _: _draw(outcome, said, to_see_all), empty)


def status_cell(status: str, change: str | None = None) -> Text:
    """The status in its colour, followed by how it changed. On the first day, nothing has degraded."""
    if change == "baseline" and status == "degraded":
        return Text("below the threshold", STATUS_STYLES[status])
    return Text(f"{status}, {change}" if change not in (None, "baseline") else status, STATUS_STYLES[status])


def _headline(outcome: Outcome) -> str:
    advice = outcome.advice or {}
    need = needs(advice, outcome.decided)
    words = Counter(
        need.get(row.benchmark, row.status) for row in by_need(outcome.rows, advice, outcome.decided)
    )
    return (
        f"{count(len(outcome.rows), 'benchmark')}: {', '.join(f'{n:,} {word}' for word, n in words.items())}"
    )


def _known_metrics(rows: Sequence[Quality]) -> list[str]:
    return [metric for metric in METRICS if any(row.values[metric] is not None for row in rows)]


def _as_markdown(outcome: Outcome) -> str:
    advice, changes = outcome.advice or {}, outcome.changes or {}
    rows, metrics = by_need(outcome.rows, advice, outcome.decided), _known_metrics(outcome.rows)
    summaries = {name: each.summary for name, each in outcome.decided.decisions.items()}
    extras = {header: own for header, own in (("decision", summaries), ("owner", outcome.owners)) if own}
    cells = (
        [
            row.benchmark,
            *(advice_columns(advice[row.benchmark]).values() if advice else ()),
            status_cell(row.status, changes.get(row.benchmark)),
            *(row.values[metric] for metric in metrics),
            row.n_models,
            *(own.get(row.benchmark) for own in extras.values()),
        ]
        for row in rows
    )
    headers = [
        "benchmark",
        *(ADVICE_COLUMNS if advice else ()),
        "status",
        *map(str.upper, metrics),
        "models",
        *extras,
    ]
    pairs = (
        (note, row.benchmark)
        for row in rows
        for note in row.note_lines
        if not advice or note != as_warning(advice[row.benchmark])
    )
    notes = [
        f"- **{'All' if len(names) == len(rows) > 1 else escaped(names)}**: {escaped(note)}"
        for note, names in grouped(pairs).items()
    ]
    details = ["<details><summary>Notes, and why values are null</summary>", "\n".join(notes), "</details>"]
    return "\n\n".join(
        [f"### {_headline(outcome)}", markdown_table(headers, cells), *(details if notes else [])]
    )


def _draw(outcome: Outcome, said: Remarks, to_see_all: str) -> None:
    advice, metrics = outcome.advice or {}, _known_metrics(outcome.rows)
    folds = fold(outcome.rows, advice, outcome.decided)
    has_decisions = bool(outcome.decided.decisions)
    title = [_headline(outcome)]
    if hidden := [metric.upper() for metric in METRICS if metric not in metrics]:
        title.append(f"{listing(hidden)} {'is' if len(hidden) == 1 else 'are'} null")
    if len(folds) < len(outcome.rows):
        title.append("A * gives the median of subsets")
    headers = [
        "benchmark",
        *(["recommendation"] if advice else []),
        *(["decision"] if has_decisions else []),
        *map(str.upper, metrics),
        "models",
        "status",
    ]
    cells = [
        [
            each.label,
            *([Text(each.recommendation, style_of(each.recommendation))] if each.recommendation else []),
            *([Text(each.decision or "", style_of(each.decision or ""))] if has_decisions else []),
            *(_metric_cell(each, metric) for metric in metrics),
            median_low(row.n_models for row in each.rows),
            _status_of(each, outcome.changes or {}),
        ]
        for each in folds
    ]
    room = SCREEN_LINES + LINES_EACH * max(len(folds) - DOZEN, 0) - said.n_lines
    room -= write(f"{'. '.join(title)}.", "bold")
    room -= draw_table(
        headers, cells, whole=["recommendation", "decision", "status"], numbers=[m.upper() for m in metrics]
    )
    room = max(room - 1, LEAST_REASON_LINES)
    if lines := reason_lines(folds, advice, outcome.decided, outcome.owners, said.notes, room, to_see_all):
        console().print(Text("\n").join([Text(), *lines]))


def _metric_cell(folded: Fold, metric: str) -> Text | None:
    """The metric, in red if it is below its threshold."""
    if not (known := [value for row in folded.rows if (value := row.values[metric]) is not None]):
        return None
    value, first = median(known), folded.rows[0]
    if (threshold := {"ds": first.min_ds, "cad": first.min_cad}.get(metric)) and is_below(value, threshold):
        return Text(beside(value, threshold), STATUS_STYLES["degraded"])
    return Text(f"{value:z.2f}")


def _status_of(folded: Fold, changes: Mapping[str, str]) -> Text:
    """The status of the subset with news, else the worst, and how many have it if not all do."""
    states = [(row.status, changes.get(row.benchmark)) for row in folded.rows]
    shown = min(states, key=lambda state: state[1] not in ("new", "worse"))
    cell, n_alike = status_cell(*shown), states.count(shown)
    return cell if n_alike == len(states) else Text(f"{cell.plain} ({n_alike:,})", cell.style)
