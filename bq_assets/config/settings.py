"""Every setting of bq-assets.toml, typed, with its default."""

import re
from fnmatch import fnmatchcase
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, field_validator, model_validator

from bq_assets.config import addresses, expressions
from bq_assets.config.variables import VARIABLE, expand
from bq_assets.wording import label_key

S3 = "s3://"
PATH_FIELDS = ("model", "benchmark", "setup", "subject", "repeat")


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, serialize_by_alias=True)


class Thresholds(Section):
    ds: float = Field(0.2, ge=0, description="A benchmark is degraded when its DS is below this.")
    cad: float = Field(0.6, ge=0, le=1, description="A benchmark is degraded when its CAD is below this.")


class MetricSettings(Section):
    # So that a default of 12 is the 12.0 that a stored config gives back, and both have one cache key.
    model_config = ConfigDict(validate_default=True)

    epsilon: float = Field(0.02, ge=0, lt=1, description="DS counts score gaps larger than this.")
    lambda_: float = Field(12, gt=0, alias="lambda", description="CAD is exp(-lambda × inversion rate).")
    cbrc_weight: float = Field(0.3, ge=0, description="The weight of (CBRC + 1) / 2 in BQS.")
    ds_weight: float = Field(0.3, ge=0, description="The weight of DS in BQS.")
    cad_weight: float = Field(0.4, ge=0, description="The weight of CAD in BQS.")
    resamples: int = Field(
        1000, ge=0, le=100_000, description="Bootstrap resamples for each interval; 0 skips them."
    )
    confidence: float = Field(0.95, gt=0, lt=1, description="The level of each interval.")
    min_models: int = Field(3, ge=2, description="DS needs this many models.")
    min_shared_models: int = Field(3, ge=2, description="CBRC skips a peer that shares fewer models.")
    few_shared_models: int = Field(5, ge=2, description="CBRC notes a peer that shares fewer models.")
    tie: float = Field(1e-9, ge=0, description="Scores that differ by no more than this are tied.")
    low_cbrc: float = Field(0.4, ge=-1, le=1, description="Below this, a benchmark disagrees with its peers.")
    coverage: float = Field(0.9, gt=0, le=1, description="The share of the item set that a model must have.")
    item_set_models: int = Field(3, ge=1, description="This many models must cover an item set...")
    item_set_share: float = Field(0.2, ge=0, le=1, description="...and so must this share of all models.")


class Schedule(Section):
    cron: str = Field("0 2 * * *", description="When the nightly run starts.")
    timezone: str = Field("UTC", description="The time zone of `cron`.")
    quiet_seconds: float = Field(30, ge=0, description="New drops are loaded after this long with no change.")

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise ValueError(f"{name!r} is no time zone; use a name such as 'Europe/Paris'") from None
        return name


class CohortSettings(Section):
    recent_days: int = Field(
        180, gt=0, description="Recent models are at most this much older than the newest."
    )
    frontier_models: int = Field(
        10, ge=3, description="The frontier is the top half of the models, up to this many."
    )


class HistorySettings(Section):
    replay_first_run: bool = Field(
        False, description="The first run rebuilds history from the results' dates."
    )


class SelectionSettings(Section):
    ratio: float = Field(0.35, gt=0, le=1, description="The share of its items that a selection keeps.")
    stability_ratio: float = Field(0.35, gt=0, le=1, description="Stability draws this share of the items...")
    stability_samples: int = Field(100, ge=2, description="...this many times.")
    stability_target: float = Field(0.9, gt=0, lt=1, description="The stability that `items_needed` reaches.")


def matches_any(name: str | None, patterns: tuple[str, ...]) -> bool:
    """Whether a name fits one of the patterns. An exact match counts too, since a name may hold brackets."""
    return name is not None and any(name == pattern or fnmatchcase(name, pattern) for pattern in patterns)


def matches_domain(domain: str | None, patterns: tuple[str, ...]) -> bool:
    """As `matches_any`, but whatever the letter case and separators, as domains are compared."""
    keys = tuple(map(label_key, patterns))
    return matches_any(domain, patterns) or matches_any(domain and label_key(domain), keys)


class Rule(Section):
    """Alert when a metric of a cohort is below a threshold."""

    # One of the four metrics, or a feature's signal. The alerting feature checks the name.
    metric: str
    cohort: Literal["all", "recent", "frontier"] = "all"
    # Else the metric's usual threshold for each benchmark.
    below: float | None = None
    # Patterns of names. With neither, it holds for every benchmark.
    benchmarks: tuple[str, ...] = ()
    domains: tuple[str, ...] = ()


class Route(Section):
    """Further destinations, which hear only of these benchmarks and domains."""

    urls: tuple[str, ...] = Field(min_length=1)
    benchmarks: tuple[str, ...] = ()
    domains: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _has_a_subject(self) -> Self:
        if not self.benchmarks and not self.domains:
            raise ValueError("a route needs benchmarks or domains; to hear of everything, use alerts.urls")
        return self

    def matches(self, benchmark: str | None, domain: str | None) -> bool:
        return matches_any(benchmark, self.benchmarks) or matches_domain(domain, self.domains)


class AlertSettings(Section):
    urls: tuple[str, ...] = Field((), description="Apprise URLs. ${NAME} is read from the environment.")
    default_rules: bool = Field(True, description="Watch DS and CAD over all models, beside your own rules.")
    resolve_margin: float = Field(0.02, ge=0, description="An alert resolves this far above its threshold.")
    worse_by: float = Field(
        0.05, gt=0, description="An open alert is told again when it falls this much more."
    )
    ui_url: str = Field(
        "http://127.0.0.1:3000", description="Where Dagster's UI is, for the links in messages."
    )
    report_url: str = Field(
        "", description="Where you publish report.html, for messages. Else they link to `up`, or to the file."
    )
    digest: Literal["", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"] = Field(
        "", description='The weekday of a summary of what changed and what is due, such as "monday".'
    )
    heartbeat_url: str = Field("", description="A URL that is called after each good run.")
    # By owner in benchmarks.csv, the id under which a chat service pages them.
    mentions: dict[str, str] = {}
    rule: tuple[Rule, ...] = ()
    route: tuple[Route, ...] = ()

    @field_validator("heartbeat_url")
    @classmethod
    def _a_web_address(cls, url: str) -> str:
        return url and addresses.HEARTBEAT.as_written(url)


class ReportSettings(Section):
    publish_to: str = Field(
        "", description="A folder or s3://bucket/prefix that gets a copy of report.html after each run."
    )
    endpoint: str = Field("", description="The URL of an S3-compatible store other than AWS.")

    @field_validator("publish_to")
    @classmethod
    def _a_place(cls, place: str) -> str:
        return place and addresses.PLACE.as_written(place)

    @field_validator("endpoint")
    @classmethod
    def _an_endpoint(cls, url: str) -> str:
        return url and addresses.ENDPOINT.as_written(url)


class RetentionSettings(Section):
    days: int = Field(30, ge=7, description="Records of runs and of sent messages are kept this long.")


class BenchmarkSettings(Section):
    metric: str | None = Field(
        None, description="Take this metric from logs and tables, in place of the usual one."
    )
    split_by_subject: bool = Field(False, description="Make one benchmark of each subject.")
    setup: str | None = Field(None, description="Count only the results of this setup.")
    items_from: str | None = Field(None, description="Pin the item set to the items that this model ran.")
    item_ids: tuple[str, ...] | None = Field(None, description="Pin the item set to these ids.")
    errors: Literal["fail", "skip"] | None = Field(
        None,
        description="Count every trial that errored as a failure, or leave it out, whatever its file says.",
    )

    @model_validator(mode="after")
    def _one_pin(self) -> Self:
        if self.items_from is not None and self.item_ids is not None:
            raise ValueError("items_from and item_ids both pin the item set; keep one")
        return self


class Columns(Section):
    """The header under which your files hold each of our columns."""

    model: str | None = None
    benchmark: str | None = None
    item: str | None = None
    score: str | None = None
    evaluated_at: str | None = None
    repeat: str | None = None
    setup: str | None = None
    subject: str | None = None
    question: str | None = None
    answer: str | None = None
    target: str | None = None
    item_date: str | None = None
    judge: str | None = None
    length: str | None = None
    agent: str | None = None
    stderr: str | None = None
    error: str | None = None
    cost: str | None = None


def _valid_path(path: str) -> str:
    expressions.parsed(path)
    return path


def _valid_rows(path: str) -> str:
    expressions.count_wildcards(path)
    return path


JmesPath = Annotated[str, AfterValidator(_valid_path)]


class PathMapping(Section):
    """Where a nested file holds its rows, and the path from a row to each of our columns."""

    files: tuple[str, ...] = Field(
        (), description="Patterns of the files that it is for. Else all JSON and YAML."
    )
    rows: tuple[Annotated[str, AfterValidator(_valid_rows)], ...] = Field(
        (), description="The path to the rows, or several. Else the file is a list of rows, or one row."
    )
    where: JmesPath | None = Field(None, description="Only the rows of which this is true count.")
    model: JmesPath | None = None
    agent: JmesPath | None = None
    benchmark: JmesPath | None = None
    item: JmesPath | None = None
    score: JmesPath | None = None
    scores: dict[str, JmesPath] = Field({}, description="By benchmark, its score, where a row holds several.")
    metric: JmesPath | None = None
    evaluated_at: JmesPath | None = None
    repeat: JmesPath | None = None
    setup: JmesPath | None = None
    subject: JmesPath | None = None
    question: JmesPath | None = None
    answer: JmesPath | None = None
    target: JmesPath | None = None
    item_date: JmesPath | None = None
    judge: JmesPath | None = None
    length: JmesPath | None = None
    stderr: JmesPath | None = None
    error: JmesPath | None = None
    cost: JmesPath | None = None
    limited: JmesPath | None = None
    lower_is_better: JmesPath | None = None
    optional: tuple[str, ...] = Field((), description="The keys whose paths may find nothing in a file.")

    @field_validator("files", "rows", "optional", mode="before")
    @classmethod
    def _one_or_several(cls, value: Any) -> Any:
        return (value,) if isinstance(value, str) else value

    @property
    def paths(self) -> dict[str, str]:
        """The path of each of our columns that has one."""
        return self.model_dump(exclude={"files", "rows", "where", "scores", "optional"}, exclude_none=True)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.score is None) == (not self.scores):
            raise ValueError("give either score, a path, or scores, a path for each benchmark")
        if self.benchmark and self.scores and not any("{benchmark}" in name for name in self.scores):
            raise ValueError(
                "scores names the benchmarks; remove benchmark, or put {benchmark} in those names"
            )
        paths = [*self.paths.items(), *self.scores.items(), *([("where", self.where)] if self.where else [])]
        if unknown := sorted({*self.optional} - {name for name, _ in paths}):
            raise ValueError(f"optional names {unknown[0]!r}, which has no path in this mapping")
        most = min(map(expressions.count_wildcards, self.rows), default=0)
        for name, path in paths:
            for number in expressions.numbers_used(expressions.parsed(path)):
                if number not in range(1, most + 1):
                    raise ValueError(
                        f"{name} refers to wildcard {number}, but rows has {most}; each * or [*] is one, from 1"
                    )
        return self


class Folder(Section):
    """How to read one folder. One outside drops/ is read in place."""

    path: str = Field(
        min_length=1, description="Absolute, relative to the data directory, or s3://bucket/prefix."
    )
    endpoint: str | None = Field(None, description="The URL of an S3-compatible store other than AWS.")
    exclude: tuple[str, ...] = Field((), description="Patterns of files and folders to leave out.")
    columns: Columns = Columns()
    from_path: str | None = Field(None, max_length=1000, description="Such as '{model}/{benchmark}.csv'.")
    model: str | None = Field(None, description="The model of every file here.")
    benchmark: str | None = Field(None, description="The benchmark of every file here.")
    dates: Literal["day-first", "month-first"] | None = Field(None, description="How to read 01/02/2025.")
    decimal: Literal[".", ","] | None = Field(None, description="How to read 1,234.")
    wide: Literal["benchmarks", "items", "models"] | None = Field(
        None, description="What the columns of a wide table are."
    )
    scale: Literal["fraction", "percent"] | tuple[float, float] | None = Field(
        None, description='The scale of every score here: "fraction", "percent" or [min, max].'
    )
    score_columns: dict[str, bool] = Field({}, description="By header, whether a column is a benchmark.")
    duplicates: Literal["average", "last"] | None = Field(
        None, description="What to do with a table's rows that give the same result."
    )
    plus_minus: Literal["stderr", "interval", "ignore"] | None = Field(
        None, description="Whether the number after ± is a standard error, or half a 95% interval."
    )
    error_scores: tuple[float, ...] | None = Field(
        None, description="Scores that stand for an error, such as [-1]. Those trials are left out."
    )
    mapping: tuple[PathMapping, ...] = Field(
        (), description="Where nested files hold our columns. A file takes the first that is for it."
    )

    @field_validator("mapping", mode="before")
    @classmethod
    def _one_or_several(cls, value: Any) -> Any:
        return (value,) if isinstance(value, dict) else value

    @field_validator("from_path")
    @classmethod
    def _known_fields(cls, pattern: str) -> str:
        fields = re.findall(r"\{(.*?)\}", pattern)
        if not fields or len(set(fields)) < len(fields) or set(fields) - set(PATH_FIELDS):
            raise ValueError(
                f"use one or more of {', '.join(f'{{{name}}}' for name in PATH_FIELDS)}, each once"
            )
        return pattern

    @model_validator(mode="after")
    def _valid_store(self) -> Self:
        # Whether it is a bucket must not depend on the environment.
        if VARIABLE.match(self.path):
            raise ValueError("only a bucket's path takes variables; write it as s3://${BUCKET}/prefix")
        addresses.PLACE.as_written(self.path, "path")
        if self.endpoint is not None and not self.is_remote:
            raise ValueError("endpoint is only for a path that starts with s3://")
        if self.endpoint is not None:
            addresses.ENDPOINT.as_written(self.endpoint, "endpoint")
        return self

    @model_validator(mode="after")
    def _rising_scale(self) -> Self:
        if self.bounds and self.bounds[1] <= self.bounds[0]:
            raise ValueError("scale must be [min, max], with max above min")
        return self

    @property
    def bounds(self) -> tuple[float, float] | None:
        """Its scale as (min, max), or None."""
        if isinstance(self.scale, str):
            return 0.0, 100.0 if self.scale == "percent" else 1.0
        return self.scale

    @property
    def is_remote(self) -> bool:
        return self.path.startswith(S3)

    @property
    def endpoint_url(self) -> str | None:
        """The endpoint with its variables filled in."""
        return self.endpoint and addresses.ENDPOINT.filled(self.endpoint, f"The endpoint of {self.path!r}")

    def in_store(self, url: str) -> str:
        """What the store calls a URL at or near this path.

        Everywhere else a drop keeps its variables in its name, so that it is the same in any environment.
        """
        setting = f"The folder {self.path!r}"
        addresses.PLACE.filled(self.path, setting)
        for reference in VARIABLE.finditer(self.path):
            url = url.replace(reference[0], expand(reference[0], setting).strip("/"), 1)
        return url


class ClusterSettings(Section):
    scheduler: str = Field("", description="A Dask scheduler, as tcp://host:8786. Else threads do the work.")
    dagster_postgres: str = Field(
        "", description="${NAME}, the variable with a Postgres URL for Dagster's state. Else it is in SQLite."
    )

    @field_validator("scheduler")
    @classmethod
    def _an_address(cls, address: str) -> str:
        return address and addresses.SCHEDULER.as_written(address)

    @field_validator("dagster_postgres")
    @classmethod
    def _a_variable(cls, reference: str) -> str:
        if reference and not re.fullmatch(r"\$\{[A-Za-z_]\w*\}", reference, re.ASCII):
            raise ValueError('put the URL in an environment variable, and name that here as "${NAME}"')
        return reference


class Settings(Section):
    thresholds: Thresholds = Thresholds()
    metrics: MetricSettings = MetricSettings()
    schedule: Schedule = Schedule()
    cohorts: CohortSettings = CohortSettings()
    history: HistorySettings = HistorySettings()
    selection: SelectionSettings = SelectionSettings()
    alerts: AlertSettings = AlertSettings()
    report: ReportSettings = ReportSettings()
    retention: RetentionSettings = RetentionSettings()
    cluster: ClusterSettings = ClusterSettings()
    columns: Columns = Columns()
    folder: tuple[Folder, ...] = ()
    benchmark: dict[str, BenchmarkSettings] = {}

    @field_validator("folder")
    @classmethod
    def _no_mapping_lost(cls, folders: tuple[Folder, ...]) -> tuple[Folder, ...]:
        """Join a section that only adds mappings to an earlier one for its path, which it would else replace."""
        joined: list[Folder] = []
        for folder in folders:
            same = [at for at, each in enumerate(joined) if each.path.rstrip("/") == folder.path.rstrip("/")]
            if same and folder.mapping and folder == Folder(path=folder.path, mapping=folder.mapping):
                earlier = joined[same[-1]]
                joined[same[-1]] = earlier.model_copy(update={"mapping": earlier.mapping + folder.mapping})
            else:
                joined.append(folder)
        return tuple(joined)

    def only(self, *sections: str) -> Self:
        """A copy with these sections alone. Reading any other from it raises AttributeError."""
        copy = self.model_copy()
        for name in vars(self).keys() - sections:
            del vars(copy)[name]
        return copy

    def for_benchmark(self, *names: str) -> BenchmarkSettings:
        """The section under the first of a benchmark's names that has one."""
        return next((self.benchmark[name] for name in names if name in self.benchmark), BenchmarkSettings())
