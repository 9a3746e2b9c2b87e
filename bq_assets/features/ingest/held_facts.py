"""Facts that are held in memory, for the commands that store nothing."""

from collections.abc import Iterable

from bq_assets.intake.gate.admission import Accepted, Admission
from bq_assets.intake.ledger.packed_facts import PackedFacts
from bq_assets.intake.project import Config
from bq_assets.intake.results.fact_store import FactStore


def hold_facts(admission: Admission, batches: Iterable[Accepted], config: Config) -> FactStore:
    """Gather the rows that an admission accepts, by benchmark."""
    packed = PackedFacts()
    holdings = [
        holding for batch in batches for drop, facts in batch for holding in packed.add(drop.id, facts)
    ]
    return FactStore(config, admission.ledger.counting_versions(), holdings, packed.facts_of)
