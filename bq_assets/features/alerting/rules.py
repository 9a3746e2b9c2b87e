"""The alert rules, and the value that each one sees on each benchmark."""

from collections.abc import Mapping
from dataclasses import replace

from bq_assets.alerts.records import Observation, subject
from bq_assets.config.directory import SETTINGS_FILE
from bq_assets.config.settings import Rule, Settings, matches_any, matches_domain
from bq_assets.engine import Signal
from bq_assets.errors import InputError, did_you_mean
from bq_assets.features.quality.tables import COHORT_QUALITY, QUALITY, CohortQuality, Quality
from bq_assets.intake.project import Project
from bq_assets.metrics import Estimate
from bq_assets.metrics.quality import METRICS
from bq_assets.warehouse.database import Database

Signals = Mapping[str, Signal]
Measures = Quality | CohortQuality
LOW_BQS = 0.5


def check_rules(project: Project, signals: Signals) -> None:
    """Refuse a rule that watches nothing we know: it would look like a rule that never fires."""
    known = [*METRICS, *signals]
    for number, rule in enumerate(project.settings.alerts.rule):
        if rule.metric not in known:
            raise InputError(
                f"{project.root / SETTINGS_FILE}: alerts.rule.{number}.metric: there is no metric or signal "
                f"of that name. {did_you_mean(rule.metric, known)}"
            )


def refused_cohorts(project: Project, signals: Signals) -> list[str]:
    """A warning for each rule that gives a signal a cohort. An error would stop all monitoring at an upgrade."""
    return [
        f"{project.root / SETTINGS_FILE}: alerts.rule.{number}.cohort: {rule.metric} cannot be watched for the "
        f"{rule.cohort} models alone, so this rule watches all models. Remove the cohort, or use one of "
        f"{', '.join(METRICS)}."
        for number, rule in enumerate(project.settings.alerts.rule)
        if _has_refused_cohort(rule, signals)
    ]


def _has_refused_cohort(rule: Rule, signals: Signals) -> bool:
    return rule.metric in signals and rule.cohort != "all"


def apply_rules(db: Database, settings: Settings, signals: Signals) -> list[Observation]:
    """An observation for each benchmark and each rule that covers it. Of two on one subject, the later stands."""
    defaults = (Rule(metric="ds"), Rule(metric="cad")) if settings.alerts.default_rules else ()
    # A threshold that was meant for a cohort must not replace one that was meant for all models.
    rules = sorted([*defaults, *settings.alerts.rule], key=lambda r: not _has_refused_cohort(r, signals))
    cohorts: dict[tuple[str, str], Measures] = {(r.benchmark, r.cohort): r for r in db.read(COHORT_QUALITY)}
    readings = {
        name: {row["benchmark"]: row for row in db.rows(signals[name].query)}
        for name in {rule.metric for rule in rules} & signals.keys()
    }
    observations = {}
    for quality in db.read(QUALITY):
        name, domain = quality.benchmark, quality.domain
        usual = quality.thresholds(settings.metrics.low_cbrc) | {"bqs": LOW_BQS}
        for rule in (rule for rule in rules if _covers(rule, name, domain)):
            cohort, cause, advice = rule.cohort, None, None
            if signal := signals.get(rule.metric):
                row, threshold = readings[rule.metric].get(name, {}), signal.threshold
                found = Estimate(row.get("value"), row.get("low"), row.get("high"))
                cohort, cause, advice = "all", row.get("evidence"), signal.advice
                why_null = cause or "The results no longer give what this signal needs."
            else:
                estimates = quality if cohort == "all" else cohorts.get((name, cohort))
                found = estimates.estimate(rule.metric) if estimates else Estimate(None)
                threshold, why_null = usual[rule.metric], estimates and _why_null(estimates, rule.metric)
            values = found.value, found.low, found.high, threshold if rule.below is None else rule.below
            seen = Observation(name, domain, rule.metric, cohort, *values, cause=cause, advice=advice)
            observations[subject(seen)] = replace(seen, why_null=why_null) if seen.value is None else seen
    return list(observations.values())


def _why_null(row: Measures, metric: str) -> str | None:
    """The note on a null metric. Such notes come first, in the metrics' order, unless one covers them all."""
    notes = (row.notes or "").split("\n")
    nulls = (name for name, value in row.values.items() if value is None)
    return dict(zip(nulls, notes, strict=False)).get(metric, notes[0]) or None


def _covers(rule: Rule, name: str, domain: str | None) -> bool:
    """Whether the rule holds for this benchmark. One that names no benchmark or domain holds for all."""
    is_named = matches_any(name, rule.benchmarks) or matches_domain(domain or "", rule.domains)
    return is_named or not (rule.benchmarks or rule.domains)
