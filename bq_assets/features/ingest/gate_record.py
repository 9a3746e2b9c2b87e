"""What the expectations found in each file when it was last checked, for the asset checks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from bq_assets.intake.gate.breaches import Breach, Label, Unmet
from bq_assets.intake.gate.suites.checking import OwnSuites
from bq_assets.intake.gate.suites.files import SuiteFile
from bq_assets.keys import content_key
from bq_assets.warehouse.database import Database
from bq_assets.warehouse.state import State
from bq_assets.wording import storable


@dataclass(frozen=True)
class GateRecord:
    """It has one entry for each path with a fault, however many runs there have been."""

    # Stands for the suite files that `own` was read from.
    suites_key: str = ""
    own: list[Label] = field(default_factory=list)
    # By path: each expectation that the file does not meet, with the message.
    unmet: dict[str, list[tuple[Unmet, str]]] = field(default_factory=dict)


GATE_RECORD: State[GateRecord] = State("gate", GateRecord, "{}")


def note_suites(db: Database, files: Sequence[SuiteFile]) -> None:
    """List the user's expectations if their files have changed. So a faulty file stops even a run with no new drop."""
    record, key = GATE_RECORD.read(db), content_key(files)
    if key != record.suites_key:
        labels = [each.label for each in OwnSuites(files).expectations]
        GATE_RECORD.write(db, GateRecord(key, labels, record.unmet))


def note_breaches(db: Database, breaches: Mapping[str, Sequence[Breach]]) -> None:
    """Store what was found in the files that have just been checked.

    What was found in a file that has left is kept, since it is not read again if it comes back untouched.
    """
    record = GATE_RECORD.read(db)
    unmet = record.unmet | {
        path: list({each.unmet: storable(each.describe(path)) for each in reversed(own)}.items())[::-1]
        for path, own in breaches.items()
    }
    unmet = {path: own for path, own in unmet.items() if own}
    if unmet != record.unmet:
        GATE_RECORD.write(db, GateRecord(record.suites_key, record.own, unmet))
