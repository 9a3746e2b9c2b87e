"""What `run` and `score` say on stderr before their rows. Above a table it is brief, and its lines are counted."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate

from bq_assets.assumptions import Assumption
from bq_assets.cli.options import Format
from bq_assets.cli.output import say, wrapped
from bq_assets.cli.screens.assumptions import assumption_remarks, brief_assumption_remarks
from bq_assets.features.explanation.summary import as_warning
from bq_assets.features.quality.tables import Quality
from bq_assets.features.recommendation.advice import Advice
from bq_assets.grouping import grouped
from bq_assets.wording import count, listing, printable

# Above a table, assumptions and benchmarks' warnings each get these lines, less one for each benchmark.
MOST_LINES, LEAST_LINES = 9, 3


class Remarks:
    """Prints the remarks on these rows, and remembers what the table below them needs to know."""

    def __init__(self, output: Format, rows: Sequence[Quality], advice: Mapping[str, Advice]) -> None:
        self._is_brief, self._rows, self._advice = output is Format.table, rows, advice
        self._room = max(MOST_LINES - len(rows), LEAST_LINES)
        # The lines that a terminal has needed so far.
        self.n_lines = 0
        # The benchmarks' notes that need not be said again.
        self.notes: set[str] = set()

    def say(self, text: str) -> None:
        say(text)
        self.n_lines += sum(len(wrapped(line)) or 1 for line in text.split("\n"))

    def warn(self, warnings: Iterable[str]) -> None:
        """Print each warning once, for all the benchmarks that share it, unless it only repeats a reason."""
        reasons = {f"{printable(name)}: {as_warning(each)}" for name, each in self._advice.items()}
        fresh = {key: text for text in warnings if (key := printable(text)) not in reasons}
        notes = {
            printable(f"{row.benchmark}: {note}"): (note, row.benchmark)
            for row in self._rows
            for note in row.note_lines
        }
        for key, text in fresh.items():
            if key not in notes:
                self.say(f"Warning: {text}")
        self._warn_of_notes(grouped(notes[key] for key in fresh if key in notes))
        self.notes |= {notes[key][0] for key in (reasons | fresh.keys()) & notes.keys()}

    def _warn_of_notes(self, names_by_note: Mapping[str, Sequence[str]]) -> None:
        """Only these warnings may be cut, since they can be read again among the benchmarks' notes."""
        texts = [f"Warning: {printable(listing(names, 3))}: {note}" for note, names in names_by_note.items()]
        ends = list(accumulate(len(wrapped(text)) for text in texts))
        if self._is_brief and len(ends) > 1 and ends[-1] > self._room:
            n_shown = max(sum(end < self._room for end in ends), 1)
            rest = list(names_by_note.values())[n_shown:]
            about = printable(listing(dict.fromkeys(name for names in rest for name in names), 1))
            texts[n_shown:] = [f"{count(len(rest), 'more warning')} about {about}: add `--format markdown`."]
        for text in texts:
            self.say(text)

    def reject(self, reasons: Iterable[str]) -> None:
        for reason in reasons:
            self.say(f"Rejected: {reason}")

    def assume(self, assumptions: Sequence[Assumption], to_see_all: str) -> None:
        for text in (
            brief_assumption_remarks(assumptions, to_see_all, self._room)
            if self._is_brief
            else assumption_remarks(assumptions, to_see_all)
        ):
            self.say(text)

    def announce(self, headline: str, digests: Sequence[str]) -> None:
        """Print the headline and the new alert messages. A first screen has room for their titles alone."""
        if self._is_brief and digests:
            # A title is the first line, and opens with the sender's name.
            titles = "; ".join(digest.partition("\n")[0].split(": ", 1)[-1] for digest in digests)
            self.say(f"{headline} Alert: {titles} (warehouse/alerts.log).")
        else:
            self.say(headline + "".join(f"\n\n{digest}\n" for digest in digests))
