"""Telling once of each cause for which a benchmark is to be fixed or retired."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from bq_assets.alerts.ids import stable_id
from bq_assets.alerts.recommendation_words import Occasion, RecommendationNews
from bq_assets.alerts.records import Recommended
from bq_assets.features.alerting.tables import HAS_BASELINE, TOLD, AlertMemory, Told, ToldCause, read_episodes
from bq_assets.features.alerting.upgrades import is_only_corrected
from bq_assets.features.quality.reader import WarehouseReader
from bq_assets.features.recommendation.advice import Advice
from bq_assets.features.recommendation.reading import read_advice
from bq_assets.features.recommendation.rule import DECISIVE
from bq_assets.findings import Finding, Weight
from bq_assets.intake.project import Config
from bq_assets.metrics.quality import METRICS
from bq_assets.warehouse.database import Database

# A cause that returns sooner than this after it went is told again only once it has stood for as long.
SHORT_WHILE = timedelta(days=7)


@dataclass(frozen=True)
class Comparison:
    """The recommendations that are news, and what the next run must know so that it does not repeat them."""

    news: list[RecommendationNews]
    told: dict[str, Told]


def read_recommended(db: Database, config: Config | None = None) -> dict[str, Recommended]:
    """Each benchmark's stored recommendation. Give the config if benchmarks may have been renamed since."""
    told = _read_told(db, config)
    return {
        name: Recommended(
            told[name].id if name in told else stable_id("recommendation", name),
            name,
            advice.recommendation.recommendation,
            advice.recommendation.reason,
            advice.recommendation.next_step,
            _causes(advice),
            {metric: finding for metric in METRICS if (finding := advice.explaining(metric))},
        )
        for name, advice in read_advice(db).items()
    }


def compare_recommendations(
    db: Database,
    config: Config,
    memory: AlertMemory,
    recommended: Mapping[str, Recommended],
    quoted: Collection[str],
    now: datetime,
) -> Comparison:
    """Set today's causes against those that were told.

    `quoted` holds the benchmarks whose recommendation a threshold's notice gives in this run.
    """
    reader, before = WarehouseReader(db), _read_told(db, config)
    news, told = [], {}
    alerted = {episode.benchmark for episode in read_episodes(db) if episode.state == "open"}
    for name in sorted({*before, *(name for name, each in recommended.items() if each.causes)}):
        current = recommended.get(name)
        earlier = [
            replace(each, model=reader.roster.canonical.get(each.model, each.model))
            for each in (before[name].causes if name in before else [])
        ]
        untold, causes = news_among(current, earlier, now, is_quoted=name in quoted)
        told[name] = Told(current.id if current else before[name].id, causes)
        if current and untold:
            occasion = _occasion(reader, memory, current, earlier)
            # An upgrade says nothing again about a benchmark whose alert is open and whose results are the same.
            if occasion == "upgrade" and name in alerted and is_only_corrected(reader, memory, name):
                continue
            models = list(dict.fromkeys(each.model for each in untold if each.model))
            news.append(RecommendationNews(current, reader.quality[name].domain, occasion, models))
    return Comparison(news, told)


def news_among(
    current: Recommended | None, earlier: Sequence[ToldCause], now: datetime, *, is_quoted: bool = False
) -> tuple[list[ToldCause], list[ToldCause]]:
    """One benchmark's causes that are news, and those to remember.

    If a message quotes today's recommendation, its readers learn that a cause has gone. So that cause is
    forgotten, and they hear if it returns.
    """
    standing = _each_model(current) if current else []

    def is_recent(moment: datetime) -> bool:
        return timedelta() <= now - moment < SHORT_WHILE

    known = {
        replace(each, gone_at=None, returned_at=None): each
        for each in earlier
        if each.gone_at is None or is_recent(each.gone_at)
    }
    # A benchmark that stays retired is no more so for having a new leader.
    retired = {each.kind for each in earlier if each.recommendation == "retire" and each.is_known_to_stand}
    untold, kept = [], []
    for each in standing:
        before = known.pop(each, None)
        returned_at = (now if before.gone_at else before.returned_at) if before else None
        if each.kind in retired:
            returned_at = None
        elif before is None or (returned_at and not is_recent(returned_at)):
            untold.append(each)
        kept.append(replace(each, returned_at=returned_at))
    gone = [] if is_quoted else [replace(each, gone_at=was.gone_at or now) for each, was in known.items()]
    # A message gives every cause, so none is left waiting after it.
    return untold, [*(standing if untold else kept), *gone]


def _occasion(
    reader: WarehouseReader, memory: AlertMemory, current: Recommended, earlier: Sequence[ToldCause]
) -> Occasion:
    if not HAS_BASELINE.read(reader.db):
        return "baseline"
    if TOLD.read(reader.db) is None:
        return "upgrade"
    if is_only_corrected(reader, memory, current.benchmark):
        return "correction"
    stood = any(each.recommendation == current.recommendation and each.is_known_to_stand for each in earlier)
    return "further" if stood else "change"


def _causes(advice: Advice) -> tuple[Finding, ...]:
    """The findings that would each give the benchmark its `fix` or `retire`."""
    name = advice.recommendation.recommendation
    kinds = DECISIVE[name] if name in ("fix", "retire") else ()
    return tuple(each for each in advice.findings if each.weight is Weight.DECISIVE and each.kind in kinds)


def _each_model(recommended: Recommended) -> list[ToldCause]:
    return [
        ToldCause(recommended.recommendation, finding.kind, model)
        for finding in recommended.causes
        # Mixed keys name the minority, which changes sides while a team scores its models again.
        for model in (finding.models if finding.kind != "mixed_keys" else ()) or [""]
    ]


def _read_told(db: Database, config: Config | None) -> dict[str, Told]:
    """What was told, under the names that the benchmarks have today. One that kept its name has precedence."""
    told = TOLD.read(db) or {}
    if config is None:
        return told
    renamed = {config.benchmark(name).name: each for name, each in told.items()}
    return renamed | {name: each for name, each in told.items() if name in renamed}
