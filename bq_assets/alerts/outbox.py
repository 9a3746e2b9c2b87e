"""Which digest is owed to which destination, and which has arrived. A SQLite file."""

import json
import sqlite3
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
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

_SCHEMA = """
CREATE TABLE IF NOT EXISTS origin (id INTEGER PRIMARY KEY CHECK (id = 1), created_at REAL NOT NULL);
CREATE TABLE IF NOT EXISTS digests (
    position INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, seen_at REAL NOT NULL,
    notices TEXT  -- null for history that predates the outbox, and for what was silenced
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
        value: T = TypeAdapter(state.kind).validate_python(json.loads(row[0]) if row else state.default)
        return value

    def write(self, state: State[T], value: T) -> None:
        """Store the value, unless it is there already: a sensor's idle tick must not write."""
        if value != self.read(state):
            text = json.dumps(TypeAdapter(state.kind).dump_python(value))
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
        new = []
        for digest_id, notices in digests.items():
            if digest_id in known:
                continue
            is_fresh = seconds(notices[0].created_at) >= horizon
            stored = _dump(kept) if is_fresh and (kept := unsilenced(notices)) else None
            self._sql("INSERT INTO digests VALUES (NULL, ?, ?, ?)", [digest_id, now, stored])
            if is_fresh:
                new.append(digest_id)
        self._address(configured, now)
        for destination in configured:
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
                "UPDATE destinations SET failures = 0, failed_at = NULL, reason = NULL WHERE key = ?",
                [destination.id],
            )

    def record_failure(self, destination: Destination, reason: str, now: float) -> None:
        self._sql(
            "UPDATE destinations SET failures = failures + 1, failed_at = ?, reason = ? WHERE key = ?",
            [now, reason, destination.id],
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
