"""The checks on `drops`: one for each rule of the gate, and one for the user's own suites."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import dagster as dg

from bq_assets.defs.assets.metadata import Metadata, table
from bq_assets.engine.ledger import read_ledger
from bq_assets.features.ingest.gate_record import GATE_RECORD
from bq_assets.intake.gate.breaches import GATE_SUITE, OWN_RULE, Label, Unmet
from bq_assets.intake.gate.gate_suite import gate_expectations
from bq_assets.intake.gate.rules import RULES, Rule
from bq_assets.intake.ledger.versions import DropVersion
from bq_assets.warehouse.database import Database
from bq_assets.wording import count


class _Found(NamedTuple):
    path: str
    unmet: Unmet
    message: str


def gate_specs(asset: dg.AssetKey) -> list[dg.AssetCheckSpec]:
    descriptions = {rule.name: rule.description for rule in RULES}
    descriptions[OWN_RULE] = "Every drop meets the suites in the folder expectations/ of the data directory."
    return [dg.AssetCheckSpec(name, asset=asset, description=text) for name, text in descriptions.items()]


def gate_results(db: Database, asset: dg.AssetKey) -> list[dg.AssetCheckResult]:
    """Each check fails for as long as a file in the folder breaks its rule."""
    ledger, record = read_ledger(db), GATE_RECORD.read(db)
    present = {
        path for path, each in ledger.latest().items() if each.is_present and each.status != "withdrawn"
    }
    found = [_Found(path, *each) for path, own in record.unmet.items() if path in present for each in own]
    rejected = ledger.rejected()
    return [
        *(_rule_result(asset, rule, rejected, found) for rule in RULES),
        _own_result(asset, record.own, rejected, [each for each in found if each.unmet.label.file]),
    ]


def _rule_result(
    asset: dg.AssetKey, rule: Rule, rejected: Sequence[DropVersion], found: Sequence[_Found]
) -> dg.AssetCheckResult:
    faults, metadata = _faults(rule.name, rejected)
    if rule.probes:
        types = {each["type"] for each in gate_expectations({}).values() if each["meta"]["rule"] == rule.name}
        messages = set(faults)
        metadata |= {"suite": GATE_SUITE, "expectation": ", ".join(sorted(types))}
        metadata |= _unmet([each for each in found if each.message in messages])
    return dg.AssetCheckResult(
        asset_key=asset,
        check_name=rule.name,
        passed=not faults,
        description=f"{count(len(faults), 'fault')} in rejected drops." if faults else None,
        metadata=metadata,
    )


def _own_result(
    asset: dg.AssetKey, labels: Sequence[Label], rejected: Sequence[DropVersion], found: Sequence[_Found]
) -> dg.AssetCheckResult:
    """An error if one of the user's expectations rejects a drop; else a warning if a lesser one is not met."""
    faults, metadata = _faults(OWN_RULE, rejected)
    cautions = [each.message for each in found if not each.unmet.label.rejects]
    failing = Counter(each.unmet.label for each in found)
    description = "There are no expectations of your own."
    if labels:
        description = (
            f"{count(len(labels), 'expectation')}: {count(len(faults), 'fault')} in rejected drops, "
            f"and {count(len(cautions), 'warning')}."
        )
        listed = sorted(labels, key=lambda label: -failing[label])
        metadata |= {
            "suite": ", ".join(dict.fromkeys(label.suite for label in labels)),
            "expectations": table([vars(label) | {"drops that fail": failing[label]} for label in listed]),
        }
    if cautions:
        metadata["warnings"] = table([{"warning": text} for text in cautions])
    return dg.AssetCheckResult(
        asset_key=asset,
        check_name=OWN_RULE,
        passed=not faults and not cautions,
        severity=dg.AssetCheckSeverity.WARN if cautions and not faults else dg.AssetCheckSeverity.ERROR,
        description=description,
        metadata=metadata | _unmet(found),
    )


def _faults(rule: str, rejected: Sequence[DropVersion]) -> tuple[list[str], Metadata]:
    """The messages of the drops that a rule has rejected, and the metadata that shows them."""
    faults = [(each.path, text) for each in rejected for name, text in each.problems if name == rule]
    metadata: Metadata = {"rejected drops": len(dict(faults))}
    if faults:
        metadata["faults"] = table([{"fault": text} for _, text in faults])
    return [text for _, text in faults], metadata


def _unmet(found: Sequence[_Found]) -> Metadata:
    """What Great Expectations counted or observed, for each drop and expectation that failed."""
    rows = [
        {"drop": path, **vars(unmet.label)}
        | {"unexpected_count": unmet.unexpected_count, "observed_value": unmet.observed_value}
        for path, unmet, _ in found
    ]
    total = sum(each.unmet.unexpected_count or 0 for each in found)
    return {"unexpected_count": total} | ({"results": table(rows)} if rows else {})
