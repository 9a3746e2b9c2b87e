"""Which digest is owed to which destination, and which has arrived. A SQLite file."""

import json
import sqlite3
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any, Generic, TypeVar

from pydantic import TypeAdapter

from bq_assets.alerts.destinations import Destination
from bq_assets.alerts.records import Notice

T = TypeVar("T")

OUTBOX_FAULTS = (OSError, sqlite3.Error)
OUTBOX_FILE = "outbox.sqlite"
_DAY = 86_400
# A new outbox cannot know what a lost one sent: it takes anything older than this as delivered.
_FRESH = 3 * _DAY
# How far back a destination is served messages that were not addressed to it at the time.
_CATCH_UP = 30 * _DAY
_FIRST_PAUSE, _LONGEST_PAUSE = 30, 900
# A digest's id outlasts its text, so that a fault that goes on is not told anew each week.
_IDS_KEPT = 90 * _DAY
_FAILED_RUNS_KEPT = 500
# The machine that dated a notice may have a clock that is this far ahead of ours.
_SKEW = 3600

_SCHEMA = """
CREATE TABLE IF NOT EXISTS origin (id INTEGER PRIMARY KEY CHECK (id = 1), created_at REAL NOT NULL);
CREATE TABLE IF NOT EXISTS digests (
    position INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, seen_at REAL NOT NULL,
    notices TEXT  -- null for history that predates the outbox, and for what was silenced or pruned
);
CREATE TABLE IF NOT EXISTS destinations (
    key TEXT PRIMARY KEY, first_position INTEGER NOT NULL,
    failures INTEGER NOT NULL DEFAULT 0, failed_at REAL, reason TEXT
);
CREATE TABLE IF NOT EXISTS deliveries (
    destination TEXT NOT NULL, position INTEGER NOT NULL, sent_at REAL,
    handed_over INTEGER NOT NULL DEFAULT 0, PRIMARY KEY (destination, position)
);
CREATE TABLE IF NOT EXISTS waived (  -- not on the destination's route, or refused by it for good
    destination TEXT NOT NULL, position INTEGER NOT NULL, PRIMARY KEY (destination, position)
);
CREATE TABLE IF NOT EXISTS reached (  -- the recipients that have a digest which others of the same URL lack
    destination TEXT NOT NULL, position INTEGER NOT NULL, recipient TEXT NOT NULL,
    PRIMARY KEY (position, destination, recipient)
);
CREATE VIEW IF NOT EXISTS owed AS
    SELECT * FROM deliveries WHERE sent_at IS NULL AND (destination, position) NOT IN (SELECT * FROM waived);
CREATE TABLE IF NOT EXISTS memory (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE INDEX IF NOT EXISTS deliveries_of_digest ON deliveries (position);
"""


@dataclass(frozen=True)
class State(Generic[T]):
    """A value that the outbox keeps between runs, as JSON: its stored name, its type and its first value."""

    name: str
    kind: Any
    default: T


# When a damaged outbox was replaced by this one, in ISO format. Empty if that never happened.
REPLACED_AT = State("replaced_at", str, "")
# By id, the labels of the destinations that the last sender had.
LABELS: State[dict[str, str]] = State("labels", dict[str, str], {})
_PRUNED_AT = State("pruned_at", float, 0.0)
# The ids of the digests up to this time have been deleted.
_FORGOTTEN_UNTIL = State("forgotten_until", float, 0.0)
# Building an adapter takes far longer than using it.
_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)
# The version of each file that this process last found sound, so that an unchanged one is not checked again.
_sound: dict[Path, tuple[int, int, int]] = {}


class Outbox:
    """The digests, their deliveries, and the state that alerting keeps between runs.

    Times are seconds since the epoch. Use one Outbox in each thread.
    """

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._sql = connection.execute

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._sql("BEGIN IMMEDIATE").connection:
            yield

    def read(self, state: State[T]) -> T:
        """The stored value, or the state's default. Changing what is returned does not change either."""
        row = self._sql("SELECT value FROM memory WHERE key = ?", [state.name]).fetchone()
        value: T = _adapter(state.kind).validate_python(json.loads(row[0]) if row else state.default)
        return value

    def write(self, state: State[T], value: T) -> None:
        """Store the value, unless it is there already: a sensor's idle tick must not write."""
        if value != self.read(state):
            text = json.dumps(_adapter(state.kind).dump_python(value))
            self._sql("INSERT OR REPLACE INTO memory VALUES (?, ?)", [state.name, text])

    def begin(self, now: float) -> None:
        """Record when the outbox began. Notices from over three days before that count as delivered.

        The earliest time given is kept, in case the clock jumps back.
        """
        self._sql(
            "INSERT INTO origin VALUES (1, ?1) ON CONFLICT (id) DO UPDATE SET created_at = ?1 WHERE created_at > ?1",
            [now],
        )

    def accept(
        self,
        digests: Mapping[str, Sequence[Notice]],
        configured: Sequence[Destination],
        now: float,
        unsilenced: Callable[[Sequence[Notice]], Sequence[Notice]] = list,
    ) -> list[str]:
        """Store the digests that are not yet known, oldest first, and address them to the destinations.

        `unsilenced` picks the notices of a digest that may be sent. Returns the ids of the new digests,
        except those so old that they count as delivered.
        """
        self.begin(now)
        horizon = self._sql("SELECT created_at FROM origin").fetchone()[0] - _FRESH
        for destination in configured:
            self._sql(
                """INSERT OR IGNORE INTO destinations (key, first_position)
                SELECT ?, coalesce(max(position), 0) + 1 FROM digests""",
                [destination.id],
            )
        known = {digest_id for (digest_id,) in self._sql("SELECT id FROM digests")}
        forgotten_until = self.read(_FORGOTTEN_UNTIL)
        new = []
        for digest_id, notices in digests.items():
            created_at = seconds(notices[0].created_at)
            # A clock that was set far back must not make today's news look like pruned history.
            is_set_back = now - _FRESH <= created_at <= now < forgotten_until
            if digest_id in known or (created_at <= forgotten_until and not is_set_back):
                continue
            is_fresh = created_at >= horizon
            stored = _dump(kept) if is_fresh and (kept := unsilenced(notices)) else None
            self._sql("INSERT INTO digests VALUES (NULL, ?, ?, ?)", [digest_id, now, stored])
            if is_fresh:
                new.append(digest_id)
        if new:
            # The pause that one recipient has earned must not delay the others' news.
            self._sql("UPDATE destinations SET failures = 0 WHERE key IN (SELECT destination FROM reached)")
        self._address(configured, now)
        for destination in (each for each in configured if each.routes):
            for digest in self._owed(destination):
                if not destination.share(digest):
                    self.waive(destination, digest[0].digest_id)
        return new

    def _address(self, configured: Sequence[Destination], now: float) -> None:
        """Record which stored digests each configured destination is owed."""
        ids = [destination.id for destination in configured]
        # A destination is owed every digest since it was first known, whichever process stored the digest.
        for id_ in ids:
            self._sql(
                """INSERT OR IGNORE INTO deliveries (destination, position)
                SELECT key, position FROM destinations JOIN digests ON position >= first_position
                WHERE key = ? AND seen_at >= ? AND notices IS NOT NULL""",
                [id_, now - _CATCH_UP],
            )
            self._sql("UPDATE deliveries SET handed_over = 0 WHERE destination = ? AND handed_over", [id_])
        # A corrected URL looks like one destination gone and another come, so unsent digests pass to the
        # current ones. They pass only once, and stay owed to the old destination in case it returns.
        debts = self._sql(
            """SELECT destination, position, coalesce(failed_at, ?) >= ?,
                EXISTS (SELECT 1 FROM deliveries WHERE position = owed.position AND sent_at IS NOT NULL)
            FROM owed JOIN destinations ON key = destination WHERE NOT handed_over""",
            [now, now - _CATCH_UP],
        ).fetchall()
        for owner, position, recent, arrived_elsewhere in debts:
            gone = owner not in ids
            if arrived_elsewhere and not (gone and recent):
                continue
            owe = "INSERT OR IGNORE INTO deliveries (destination, position) VALUES (?, ?)"
            n_added = sum(self._sql(owe, [id_, position]).rowcount for id_ in ids)
            if n_added and gone:
                self._sql(
                    "UPDATE deliveries SET handed_over = 1 WHERE destination = ? AND position = ?",
                    [owner, position],
                )

    def waiting(self, destination: Destination) -> list[list[Notice]]:
        """The digests still owed to a destination, oldest first, each cut down to what its routes cover."""
        return [share for digest in self._owed(destination) if (share := destination.share(digest))]

    def waiting_since(self, digest_id: str) -> float:
        return float(self._sql("SELECT seen_at FROM digests WHERE id = ?", [digest_id]).fetchone()[0])

    def is_owed(self, destination: Destination) -> bool:
        return bool(self._sql("SELECT 1 FROM owed WHERE destination = ?", [destination.id]).fetchone())

    def reached(self, destination: Destination, digest_id: str) -> set[str]:
        """The recipients that have a digest already, through this URL or one that it has replaced."""
        rows = self._sql(
            """SELECT recipient FROM reached JOIN digests USING (position)
            JOIN deliveries USING (destination, position) WHERE id = ? AND (destination = ? OR handed_over)""",
            [digest_id, destination.id],
        )
        return {recipient for (recipient,) in rows}

    def record_reached(self, destination: Destination, digest_id: str, recipient: str) -> None:
        self._sql(
            "INSERT OR IGNORE INTO reached SELECT ?, position, ? FROM digests WHERE id = ?",
            [destination.id, recipient, digest_id],
        )

    def waive(self, destination: Destination, digest_id: str) -> None:
        """Stop owing a digest to a destination, without having sent it."""
        for id_ in (destination.id, *destination.aliases):
            self._sql(
                "INSERT OR IGNORE INTO waived SELECT ?, position FROM digests WHERE id = ?", [id_, digest_id]
            )

    def record_refusal(self, destination: Destination, digest_id: str) -> int:
        """Note that the destination refused a digest. Returns how often it has done so."""
        refusals = State(f"refusals {destination.id} {digest_id}", int, 0)
        self.write(refusals, self.read(refusals) + 1)
        return self.read(refusals)

    def _owed(self, destination: Destination) -> list[list[Notice]]:
        rows = self._sql(
            "SELECT notices FROM owed JOIN digests USING (position) WHERE destination = ? ORDER BY position",
            [destination.id],
        )
        return [_load(notices) for (notices,) in rows]

    def record_receipt(self, destination: Destination, digest_id: str, now: float) -> None:
        """Note that a digest arrived, and clear the destination's failures."""
        with self.transaction():
            for id_ in (destination.id, *destination.aliases):
                self._sql(
                    """INSERT OR REPLACE INTO deliveries (destination, position, sent_at)
                    SELECT ?, position, ? FROM digests WHERE id = ?""",
                    [id_, now, digest_id],
                )
            self._sql(
                "DELETE FROM reached WHERE destination = ? AND position = (SELECT position FROM digests WHERE id = ?)",
                [destination.id, digest_id],
            )
            self._sql(
                "UPDATE destinations SET failures = 0, failed_at = NULL, reason = NULL WHERE key = ?",
                [destination.id],
            )

    def record_failure(
        self, destination: Destination, reason: str, now: float, *, backs_off: bool = True
    ) -> None:
        self._sql(
            "UPDATE destinations SET failures = iif(?, failures + 1, 0), failed_at = ?, reason = ? WHERE key = ?",
            [backs_off, now, reason, destination.id],
        )

    def last_failure(self, destination: Destination) -> str | None:
        row = self._sql("SELECT reason FROM destinations WHERE key = ?", [destination.id]).fetchone()
        return row[0] if row else None

    def is_backing_off(self, destination: Destination, now: float) -> bool:
        """Whether the pause after a failure still lasts. It doubles with each failure, up to 15 minutes."""
        failures, failed_at = self._sql(
            "SELECT failures, failed_at FROM destinations WHERE key = ?", [destination.id]
        ).fetchone()
        # The lower bound keeps a clock that was set back from stretching the pause.
        return bool(failures and 0 <= now - failed_at < min(_FIRST_PAUSE << (failures - 1), _LONGEST_PAUSE))

    def hold(self, destination: Destination, duration: float, now: float) -> None:
        """Note that the service takes no message for so many seconds. This binds every sender."""
        self.write(_hold(destination), (now, duration))

    def held_for(self, destination: Destination, now: float) -> float:
        """The seconds until the service takes a message again."""
        since, duration = self.read(_hold(destination))
        return max(0.0, since + duration - now) if since <= now else 0.0

    def prune(
        self, configured: Sequence[Destination], given: Collection[str], days: int, now: float
    ) -> list[tuple[str, Destination]]:
        """Once a day, delete the digests that are older than `days` and that nobody waits for.

        The ids in `given` stay known. Returns each digest and destination whose last recipients are given up.
        """
        if 0 <= now - self.read(_PRUNED_AT) < _DAY:
            return []
        self.write(_PRUNED_AT, now)
        cutoff, by_id = now - days * _DAY, {each.id: each for each in configured}
        partial = self._sql(
            """SELECT DISTINCT id, destination FROM reached JOIN owed USING (destination, position)
            JOIN digests USING (position) WHERE seen_at < ? ORDER BY position""",
            [cutoff],
        )
        given_up = [(digest_id, by_id[key]) for digest_id, key in partial if key in by_id]
        for digest_id, destination in given_up:
            self.waive(destination, digest_id)
        # A destination that is gone, and that no process tries, has no claim to what has arrived elsewhere.
        self._sql(
            """UPDATE digests SET notices = NULL WHERE seen_at < ?1 AND notices IS NOT NULL AND position NOT IN (
                SELECT position FROM owed JOIN destinations ON key = destination
                WHERE key IN (SELECT value FROM json_each(?2)) OR failed_at >= ?1 OR NOT (handed_over OR EXISTS (
                    SELECT 1 FROM deliveries WHERE position = owed.position AND sent_at IS NOT NULL)))""",
            [cutoff, json.dumps(list(by_id))],
        )
        kept = "FROM digests WHERE notices IS NOT NULL"
        for table in ("deliveries", "waived", "reached"):
            self._sql(f"DELETE FROM {table} WHERE position NOT IN (SELECT position {kept})")
        self._sql(
            f"""DELETE FROM memory WHERE key GLOB 'refusals *'
            AND NOT EXISTS (SELECT 1 {kept} AND key GLOB '* ' || id)"""
        )
        self._sql(
            """DELETE FROM memory WHERE rowid IN (
                SELECT rowid FROM memory WHERE key GLOB 'failure *' ORDER BY rowid DESC LIMIT -1 OFFSET ?)""",
            [_FAILED_RUNS_KEPT],
        )
        # The last row stays, or SQLite would give out its position again.
        forgotten = self._sql(
            """DELETE FROM digests WHERE notices IS NULL AND seen_at < ?
            AND id NOT IN (SELECT value FROM json_each(?)) AND position < (SELECT max(position) FROM digests)
            RETURNING seen_at + ?""",
            [min(cutoff, now - _IDS_KEPT), json.dumps(list(given)), _SKEW],
        ).fetchall()
        self.write(_FORGOTTEN_UNTIL, max([self.read(_FORGOTTEN_UNTIL), *(seen for (seen,) in forgotten)]))
        return given_up


def _hold(destination: Destination) -> State[tuple[float, float]]:
    """When a destination's hold began, and how many seconds it lasts."""
    return State(f"hold {destination.id}", tuple[float, float], (0.0, 0.0))


@contextmanager
def open_outbox(directory: Path) -> Iterator[Outbox]:
    """Open the outbox, creating it if need be. A damaged one is set aside as outbox.damaged and replaced."""
    directory.mkdir(parents=True, exist_ok=True)
    path = directory / OUTBOX_FILE
    try:
        connection = _connect(path)
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode not in (sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT):
            raise
        # A ruined file must not stop every later alert.
        path.replace(directory / "outbox.damaged")
        connection = _connect(path)
        Outbox(connection).write(REPLACED_AT, datetime.now(UTC).isoformat())
    with closing(connection):
        try:
            yield Outbox(connection)
        except sqlite3.DatabaseError:
            # A disk can damage a file without changing its time.
            _sound.pop(path, None)
            raise


def seconds(moment: datetime) -> float:
    """Seconds since the epoch. A time with no zone is UTC, as everywhere in the warehouse."""
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


def _connect(path: Path) -> sqlite3.Connection:
    """Connect and create any missing tables. Raises `sqlite3.DatabaseError` if the file is damaged."""
    connection = sqlite3.connect(path, timeout=10, isolation_level=None)
    stat = path.stat()
    version = (stat.st_ino, stat.st_size, stat.st_mtime_ns)
    if stat.st_size and _sound.get(path) == version:
        return connection
    try:
        connection.executescript(_SCHEMA)
        if connection.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
            error = sqlite3.DatabaseError("database disk image is malformed")
            error.sqlite_errorcode = sqlite3.SQLITE_CORRUPT
            raise error
    except sqlite3.Error:
        connection.close()
        raise
    _sound[path] = version
    return connection


def _dump(notices: Sequence[Notice]) -> str:
    return json.dumps([asdict(notice) | {"created_at": seconds(notice.created_at)} for notice in notices])


def _load(stored: str) -> list[Notice]:
    return [
        Notice(**fields | {"created_at": datetime.fromtimestamp(fields["created_at"], UTC)})
        for fields in json.loads(stored)
    ]
