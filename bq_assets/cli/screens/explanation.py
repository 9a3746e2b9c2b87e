"""The screen that `explain` prints."""

from collections.abc import Sequence

from bq_assets.cli.output import NULL, draw_table, write
from bq_assets.engine.feature import Line
from bq_assets.features.explanation.explanation import RECOMMENDATION, STATUS, Explanation
from bq_assets.features.quality.tables import CohortQuality, Estimates, Quality
from bq_assets.metrics.quality import METRICS
from bq_assets.wording import count

MARGIN = 12


def draw_explanation(explanation: Explanation, shown: Sequence[Line], n_hidden: int) -> None:
    """Print the lines under their topics, with the metrics of each cohort above the status."""
    topic = None
    for line in shown:
        if line.topic == RECOMMENDATION:
            decided = explanation.decision
            held = f" ({decided.label})" if decided and decided.holds else ""
            write(f"{explanation.name}: {line.text}{held}", "bold")
            continue
        if line.topic == STATUS:
            _draw_metrics(explanation)
        label = line.topic.capitalize() if line.topic != topic else ""
        topic = line.topic
        write(f"{label:{MARGIN}}{line.text}", indent=MARGIN)
    if n_hidden:
        write(f"{'':{MARGIN}}{count(n_hidden, 'more line')} with --all.", "dim")


def _draw_metrics(explanation: Explanation) -> None:
    """The table of the metrics, without the columns and the cohorts that would be empty or say nothing new."""
    whole = explanation.row
    cohorts = [row for row in explanation.cohorts if row.n_models < whole.n_models]
    rows: list[Quality | CohortQuality] = [whole, *cohorts]
    rows = [row for row in rows if any(value is not None for value in row.values.values())]
    write()
    if rows:
        metrics = [m for m in METRICS if any(row.values[m] is not None for row in rows)]
        cells = [
            [getattr(row, "cohort", "all"), row.n_models, *(_cell(row, m) for m in metrics)] for row in rows
        ]
        draw_table(["models", "", *map(str.upper, metrics)], cells)
        write()


def _cell(row: Estimates, metric: str) -> str:
    """A metric's value, followed by its interval if it has one."""
    found = row.estimate(metric)
    interval = "" if found.low is None else f" ({found.low:.2f}, {found.high:.2f})"
    return NULL if found.value is None else f"{found.value:.3f}{interval}"
