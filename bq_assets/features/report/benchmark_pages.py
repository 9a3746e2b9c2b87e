"""What the report shows on each benchmark's own page."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence

from bq_assets.engine import Feature
from bq_assets.features.quality.reader import WarehouseReader
from bq_assets.features.quality.tables import FAMILY_CADS
from bq_assets.features.recommendation.advice import Advice
from bq_assets.features.report.sections import history
from bq_assets.features.report.sections.families import inversion_sources, ladders
from bq_assets.features.report.sections.items import flaky_items, unsolved_items
from bq_assets.features.report.sections.leaderboards import leaderboards, rescored_board
from bq_assets.features.report.sections.open_alerts import other_alerts
from bq_assets.features.report.sections.queues import queues
from bq_assets.findings import NO_ACTION, Weight
from bq_assets.grouping import grouped
from bq_assets.intake.project import Project
from bq_assets.metrics.status import ROUNDING_ERROR
from bq_assets.warehouse.database import Database, Row

DROPS_KEPT = 50
# The page has all that these features' lines say, and more. Of any other, it quotes the lines.
DRAWN = {"items", "rescoring", "review", "leaderboard", "leakage"}
QUERIES = {
    "alerts": """SELECT benchmark, metric, cohort, state, value, threshold, opened_at::DATE::VARCHAR AS opened_at,
        resolved_at::DATE::VARCHAR AS resolved_at FROM alerts ORDER BY alerts.opened_at DESC, id""",
    "cohorts": """SELECT benchmark, cohort, n_models, ds, cad, cbrc, bqs, notes FROM cohort_quality
        ORDER BY cohort DESC""",
    "advised": """SELECT benchmark, as_of, recommendation, reason FROM recommendation_history
        QUALIFY recommendation IS DISTINCT FROM lag(recommendation) OVER (PARTITION BY benchmark ORDER BY as_of)
        ORDER BY as_of DESC""",
    "leakage": "SELECT benchmark, evidence FROM leakage ORDER BY p_value, evidence",
    "subset": "SELECT benchmark, n_items, tau, random_tau, curve FROM selective_benchmarks WHERE NOT is_stored",
    "estimates": "FROM estimates ORDER BY selection, score DESC, model",
}


def benchmark_sections(
    reader: WarehouseReader,
    features: Mapping[str, Feature],
    advice: Mapping[str, Advice],
    model_index: Mapping[str, int],
    feeding: Mapping[str, Sequence[str]],
    project: Project | None,
) -> dict[str, Row]:
    """For each benchmark, the JSON behind its page. A model is given as its number in `model_index`."""
    db, settings = reader.db, reader.config.settings.metrics
    tables = {key: _by_benchmark(db, sql) for key, sql in QUERIES.items()}
    waiting = queues(reader, project)
    unsolved, flaky = (
        unsolved_items(db, len(waiting), is_private=bool(project)),
        flaky_items(db, len(waiting)),
    )
    boards = leaderboards(reader, model_index)
    past, outlooks, n_changes = history.histories(db), history.outlooks(reader), history.change_counts(db)
    drift = history.notable_changes(db, settings.low_cbrc, ROUNDING_ERROR)
    family_cads = _by_benchmark(db, f"FROM {FAMILY_CADS.name}")
    alerts, inversions = other_alerts(reader), inversion_sources(reader)
    quoted = [feature for folder, feature in features.items() if folder not in DRAWN]
    sections = {}
    for name, row in reader.quality.items():
        breached, drops = row.breaches(settings.low_cbrc), feeding.get(name, [])
        cads = {each["family"]: each["cad"] for each in family_cads[name]}
        section: Row = {key: table[name] for key, table in tables.items()}
        for subset in section["subset"]:
            subset["curve"] = json.loads(subset["curve"] or "[]")
        sections[name] = section | {
            "thresholds": row.thresholds(settings.low_cbrc),
            "findings": _other_findings(advice[name]) if name in advice else [],
            "leaked": _leaked(advice[name]) if name in advice else [],
            "lines": [(line.topic, line.text) for feature in quoted for line in feature.lines(db, name)],
            "falls": [fall for each in breached.items() if (fall := history.fall(drift[name], *each))],
            "outlook": outlooks[name],
            "other_alerts": alerts[name],
            "history": history.in_steps(past.get(name, history.NO_HISTORY)),
            "changes": history.in_words(drift[name]),
            "n_changes": n_changes.get(name, 0),
            "queue": waiting.get(name),
            "unsolved": unsolved.get(name),
            "flaky": flaky.get(name),
            "leaderboard": boards[name],
            "rescored": rescored_board(db, name, model_index),
            "ladders": ladders(reader.samples[name], cads, reader.roster.members, model_index, settings),
            "inversions": inversions.get(name),
            "drops": drops[-DROPS_KEPT:],
            "n_drops": len(drops),
        }
    return sections


def _by_benchmark(db: Database, sql: str) -> defaultdict[str, list[Row]]:
    """The query's rows under their benchmark's name, without that column."""
    return grouped((row.pop("benchmark"), row) for row in db.rows(sql))


def _other_findings(advice: Advice) -> list[Row]:
    """Every finding but the one that is the recommendation's reason. No next step is given twice."""
    given, found = {NO_ACTION, advice.recommendation.next_step}, []
    for each in advice.findings:
        if each.text != advice.recommendation.reason:
            step = None if each.next_step in given else each.next_step
            found.append({"text": each.text, "next_step": step, "explains": each.explains})
            given.add(each.next_step)
    return found


def _leaked(advice: Advice) -> list[str]:
    """The models that a caution of leakage names."""
    cautions = [each for each in advice.findings if each.kind == "leakage" and each.weight is Weight.CAUTION]
    return [model for each in cautions for model in each.models]
