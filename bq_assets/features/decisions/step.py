"""The steps that store each decision with its state, and each benchmark's owner."""

from bq_assets.engine import Figures, Session
from bq_assets.engine.snapshots import CURRENT
from bq_assets.features.decisions.judging import COVERS, LAST_JUDGED, ApplyRules, judge
from bq_assets.features.decisions.states import in_force
from bq_assets.features.decisions.tables import DECISION_WARNINGS, DECISIONS, OWNERS, DecisionWarning, Owner


def record_decisions(apply_rules: ApplyRules, session: Session) -> Figures:
    """Store the decision in force for each benchmark, with its state."""
    db = session.db
    decided, covers = judge(db, session.project, apply_rules, session.now.date())
    COVERS.write(db, covers)
    LAST_JUDGED.write(db, CURRENT.read(db))
    db.execute(f"DELETE FROM {DECISIONS.name}")
    db.insert(DECISIONS, list(decided.decisions.values()))
    states = [each.state for each in decided.decisions.values()]
    return {state: states.count(state) for state in ("holds", "worse", "expired")}


def record_warnings(session: Session) -> Figures:
    """Say what of decisions.csv does not count, and store that for the report."""
    db, file = session.db, session.project.decisions
    _, warnings = in_force(
        file, db.column("SELECT benchmark FROM quality"), session.config, session.now.date()
    )
    session.warnings += warnings
    db.execute(f"DELETE FROM {DECISION_WARNINGS.name}")
    db.insert(DECISION_WARNINGS, [DecisionWarning(text=text) for text in warnings])
    return {}


def record_owners(session: Session) -> Figures:
    """Store the owners, which the stored config leaves out."""
    db = session.db
    owners = {
        name: session.config.benchmark(name).owner for name in db.column("SELECT benchmark FROM quality")
    }
    db.execute(f"DELETE FROM {OWNERS.name}")
    db.insert(OWNERS, [Owner(benchmark=name, owner=owner) for name, owner in owners.items() if owner])
    return {}
