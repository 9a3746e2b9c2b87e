"""What each alert rule sees now: a value, its cause, and whether it can be trusted to resolve."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from bq_assets.alerts.records import Episode, Observation
from bq_assets.analysis.blends import EDITS, Cause
from bq_assets.analysis.broken import broken_runs
from bq_assets.analysis.values import values_of
from bq_assets.metrics.status import is_below
from bq_assets.pipeline.causes import cause_sentence, crossing, next_step
from bq_assets.pipeline.corpus import stored_corpus
from bq_assets.project import Config
from bq_assets.settings import Rule
from bq_assets.warehouse.database import Database, Row
from bq_assets.warehouse.history import read_drift
from bq_assets.warehouse.sheets import read_samples, read_sheet
from bq_assets.wording import listing

# A shift that alone explains any breach, for a rule or a value that an edit brought into being.
ALL_OF_IT = -1000.0
LOW_BQS = 0.5


def subject(record: Observation | Episode) -> str:
    return f"{record.metric} {record.cohort} {record.benchmark}"


def observe(db: Database, config: Config, episodes: Sequence[Episode]) -> list[Observation]:
    ongoing = {subject(episode): episode for episode in episodes if episode.state == "open"}
    # As of the last run: the thresholds, the last drift event, and the event that each alert was last told at.
    memory = db.recall("alerting", {"thresholds": {}, "event": 0, "told": {}})
    known = {key.split(" ", 2)[2] for key in memory["thresholds"]}
    observations = _by_rule(db, config)
    at_stake = [o for o in observations if subject(o) in ongoing or is_below(o.value, o.threshold)]
    drift = defaultdict(list)
    for row in read_drift(db, {each.benchmark for each in at_stake}):
        drift[row["benchmark"], row["metric"], "all"].append(row)
    shifts = defaultdict(list)
    for *key, shift in db.recall("cohort_shifts", []):
        shifts[tuple(key)].append(shift)
    explained = {}
    for seen in at_stake:
        key, own = subject(seen), (seen.benchmark, seen.metric, seen.cohort)
        observed = [row for row in drift[own] if row["basis"] == "observed"]
        fresh = [row for row in observed if row["event"] > memory["event"]]
        edits = [*shifts[own], *(row["change"] for row in fresh if row["cause"] in EDITS)]
        shift = sum(change or 0 for change in edits)
        story, hold = fresh or crossing(drift[own], seen.threshold), None
        if episode := ongoing.get(key):
            story = [row for row in observed if row["event"] > memory["told"].get(key, memory["event"])]
            hold = _hold(db, config, seen, [row for row in observed if row["found_at"] > episode.opened_at])
        elif seen.benchmark in known:
            # A threshold that rose is an edit too, and so is a new rule.
            before = memory["thresholds"].get(key)
            shift += ALL_OF_IT if before is None or None in edits else before - seen.threshold
        advice = next_step(seen.benchmark, seen.metric, story)
        explained[key] = replace(
            seen, settings_shift=shift, hold=hold, cause=cause_sentence(story), advice=advice
        )
    return [explained.get(subject(seen), seen) for seen in observations]


def _by_rule(db: Database, config: Config) -> list[Observation]:
    settings = config.settings
    rules = [
        *((Rule(metric="ds"), Rule(metric="cad")) if settings.alerts.default_rules else ()),
        *settings.alerts.rule,
    ]
    cohorts = {(row["benchmark"], row["cohort"]): row for row in db.rows("SELECT * FROM cohort_quality")}
    observations = {}
    for overall in db.rows("SELECT * FROM quality"):
        name, domain = overall["benchmark"], overall["domain"]
        usual = {
            "ds": overall["min_ds"],
            "cad": overall["min_cad"],
            "cbrc": settings.metrics.low_cbrc,
            "bqs": LOW_BQS,
        }
        for rule in rules:
            if _covers(rule, name, domain):
                row = overall if rule.cohort == "all" else cohorts.get((name, rule.cohort), {})
                value, low, high = (row.get(rule.metric + end) for end in ("", "_low", "_high"))
                threshold = usual[rule.metric] if rule.below is None else rule.below
                seen = Observation(name, domain, rule.metric, rule.cohort, value, low, high, threshold)
                # Of two rules on one metric and cohort, the later stands.
                observations[subject(seen)] = seen
    return list(observations.values())


def _covers(rule: Rule, name: str, domain: str | None) -> bool:
    named = [(name, pattern) for pattern in rule.benchmarks] + [
        (domain or "", pattern) for pattern in rule.domains
    ]
    return not named or any(text == pattern or fnmatchcase(text, pattern) for text, pattern in named)


def _hold(db: Database, config: Config, seen: Observation, drift: Sequence[Row]) -> str | None:
    """Why the value would not be back above its threshold, but for broken runs or missing results."""
    if seen.value is None or is_below(seen.value, seen.threshold):
        return None
    sheet = read_sheet(db, seen.benchmark)
    goal = min(seen.value, seen.threshold + config.settings.alerts.resolve_margin)
    if broken := broken_runs(sheet):
        in_cohort = db.column(
            "SELECT unnest(models) FROM cohort_quality WHERE benchmark = ? AND cohort = ?",
            seen.benchmark,
            seen.cohort,
        )
        sound = sheet.among({*(in_cohort or sheet.benchmark.models)} - broken.keys())
        peers = [s for name, s in read_samples(db).items() if config.benchmark(name).domain == seen.domain]
        members = stored_corpus(db, config).roster.members
        value = values_of(sound, members, peers, config.settings.metrics)[seen.metric]
        if value is None or is_below(value, goal):
            return f"the run of {listing(broken)} looks broken"
    gaps = db.column("SELECT n_missing FROM quality WHERE benchmark = ?", seen.benchmark)[0]
    lifted = sum(row["change"] or 0 for row in drift if row["cause"] == Cause.MISSING)
    if (gaps or not all(run.counted for run in sheet.runs)) and is_below(seen.value - lifted, goal):
        return "results are missing"
    return None
