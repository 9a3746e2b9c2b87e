"""The stored notices: adding a digest, finding those that the outbox lacks, and deleting old ones."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

from bq_assets.alerts.outbox import State
from bq_assets.alerts.records import Facts, Notice
from bq_assets.config.links import report_link, run_link
from bq_assets.features.alerting.tables import NOTICES, StoredNotice
from bq_assets.features.recommendation.tables import RECOMMENDATIONS
from bq_assets.intake.project import Config, Project
from bq_assets.warehouse.database import Database

_LAST_ROW = "(SELECT max(rowid) FROM internal.notices WHERE digest_id = ?)"


@dataclass(frozen=True)
class Bookmark:
    """The last digest that the outbox has taken from the warehouse. It has all earlier ones too."""

    digest_id: str
    # Seconds since the epoch.
    created_at: float


# It is kept in the outbox, so that it is lost along with what it vouches for.
BOOKMARK: State[Bookmark | None] = State("bookmark", Bookmark | None, None)


def links_of(project: Project, run_id: str | None) -> Facts:
    settings = project.settings.alerts
    run = run_id and run_link(settings, project.warehouse_dir, run_id)
    return {"run_url": run, "report_url": report_link(settings, project.warehouse_dir)}


def completed(db: Database, config: Config, notices: Sequence[Notice]) -> list[Notice]:
    """The notices, each with the owner, the domain and the recommendation of its benchmark."""
    advised = {row.benchmark: row.recommendation for row in db.read(RECOMMENDATIONS)} if notices else {}

    def complete(notice: Notice, name: str) -> Notice:
        entry, domain = config.benchmark(name), notice.domain
        if name not in advised:
            # A benchmark that is gone has no domain, yet the route that heard of its alert must hear of the end.
            domain = domain or entry.domain or _last_domain(db, [name, *entry.aliases])
        facts = notice.facts | {"recommendation": advised.get(name)}
        return replace(notice, owner=entry.owner, domain=domain, facts=facts)

    return [complete(each, each.benchmark) if each.benchmark else each for each in notices]


def store_notices(db: Database, notices: Sequence[Notice]) -> None:
    rows: list[dict[str, Any]] = [vars(each) | {"facts": json.dumps(each.facts)} for each in notices]
    db.insert(NOTICES, [StoredNotice(**row) for row in rows])


def read_notices(db: Database, condition: str = "true", *parameters: object) -> list[Notice]:
    """The notices that meet a condition in SQL, in the order in which they were stored."""
    rows = db.read(NOTICES, f"WHERE {condition} ORDER BY rowid", *parameters)
    return [Notice(**vars(row) | {"facts": json.loads(row.facts)}) for row in rows]


def notices_after(db: Database, bookmark: Bookmark | None, remembered_from: datetime) -> list[Notice]:
    """The notices that the outbox may lack. It recognises any that it has had since `remembered_from`."""
    if bookmark is None:
        return read_notices(db)
    if (row := db.column(f"SELECT {_LAST_ROW}", bookmark.digest_id)[0]) is not None:
        return read_notices(db, "rowid > ?", row)
    # This is another warehouse, such as a backup, whose old notices must not be sent again.
    start = min(datetime.fromtimestamp(bookmark.created_at, UTC), remembered_from)
    return read_notices(db, "created_at >= ?", start)


def prune_notices(db: Database, bookmark: Bookmark, before: datetime) -> None:
    """Delete the old digests that the outbox has taken, except those that tell of an open alert."""
    db.execute(
        f"""DELETE FROM internal.notices WHERE created_at < ? AND rowid < {_LAST_ROW} AND digest_id != ?
        AND digest_id NOT IN (SELECT digest_id FROM internal.notices
            WHERE split_part(id, '/', 1) IN (SELECT id FROM alerts WHERE state = 'open'))""",
        before,
        bookmark.digest_id,
        bookmark.digest_id,
    )


def _last_domain(db: Database, names: Sequence[str]) -> str | None:
    known = read_notices(db, "domain IS NOT NULL AND benchmark IN (SELECT unnest(?))", names)
    return known[-1].domain if known else None
