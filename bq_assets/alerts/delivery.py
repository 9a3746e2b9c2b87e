"""Gets each digest to the log and to every destination, at least once. `run` and the sensor both call it."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from time import monotonic, time

from bq_assets.alerts import message, silences
from bq_assets.alerts.destinations import Destination, destinations
from bq_assets.alerts.outbox import LABELS, OUTBOX_FILE, REPLACED_AT, Outbox, open_outbox
from bq_assets.alerts.records import Episode, Notice, Recommended
from bq_assets.alerts.sender import SHORT_PAUSE, Sender, append_to_log
from bq_assets.config.settings import AlertSettings
from bq_assets.grouping import grouped
from bq_assets.wording import count

# The seconds that a call may take, unless its caller says otherwise. It outlasts the wait for one answer.
BUDGET = 45.0
_NO_ANSWER = "the service did not answer in time"


@dataclass(frozen=True)
class DeliveryReport:
    """What one call of `deliver` announced, sent and left waiting."""

    # The title and body of each digest that was seen for the first time.
    announced: list[str]
    sent: int
    # For each destination that is still owed something, why. Safe to show.
    undelivered: list[str]


@dataclass(frozen=True)
class Backlog:
    """The messages that one destination is still owed. Safe to show."""

    destination: str
    messages: int
    oldest_at: datetime
    reason: str

    def age(self, now: datetime) -> timedelta:
        """How long the oldest message has waited."""
        return max(now - self.oldest_at, timedelta())

    @property
    def sentence(self) -> str:
        return f"{count(self.messages, 'message')} waiting for {self.destination}: {self.reason}"


def deliver(
    directory: Path,
    notices: Sequence[Notice],
    settings: AlertSettings,
    *,
    patient: bool = False,
    episodes: Sequence[Episode] = (),
    recommended: Sequence[Recommended] = (),
    budget: float = BUDGET,
    retention_days: int | None = None,
) -> DeliveryReport:
    """Log new digests, and send every destination what it is still owed.

    Notices that were given before are recognised, so pass all there are. A `patient` caller will call again
    soon: it honours the backoff after a failure, and does not wait for another sender.

    The call returns after `budget` seconds at most, and with none it only stores. A send that is under way
    then goes on in the background. With `retention_days`, older messages that have arrived are deleted.
    """
    deadline = monotonic() + budget
    configured = destinations(settings)
    with open_outbox(directory) as outbox:
        digests = _digests([*notices, *_damage_notices(outbox)])
        # Stored before the lock is asked for, so that a notice given only once survives a busy lock.
        with outbox.transaction():
            now = time()
            outbox.write(LABELS, {each.id: each.label for each in configured})
            ids = outbox.accept(
                digests, configured, now, lambda d: silences.withhold(outbox, d, episodes, now, recommended)
            )
            if released := _digests(silences.release(outbox, episodes, now, recommended)):
                ids += outbox.accept(released, configured, now)
            new = [(digests | released)[digest_id] for digest_id in ids]
            announced = [f"{message.title(digest)}\n{message.body(digest)}" for digest in new]
            append_to_log(directory, announced, now)
            if retention_days:
                for digest_id, destination in outbox.prune(configured, digests, retention_days, now):
                    text = f"Gave up on message {digest_id}: not every recipient of {destination.label} takes it."
                    append_to_log(directory, [text], now)
        due = _due(outbox, configured, patient) if budget > 0 else []
        senders = {each: Sender(directory, each, time, deadline, patient) for each in due}
        _in_parallel(lambda destination: senders[destination].run(), due, deadline)
        sent = sum(sender.sent for sender in senders.values())
        return DeliveryReport(announced, sent, [each.sentence for each in _backlog(outbox, configured)])


def has_waiting(directory: Path, settings: AlertSettings) -> bool:
    """Whether a patient `deliver` with no new notices would try to send something now."""
    if not (directory / OUTBOX_FILE).exists():
        return False
    configured = destinations(settings)
    with open_outbox(directory) as outbox, outbox.transaction():
        # A corrected URL is owed nothing until this has addressed the waiting messages to it.
        outbox.accept({}, configured, time())
        return bool(_due(outbox, configured, patient=True))


def backlog(directory: Path, settings: AlertSettings) -> list[Backlog]:
    """What each destination is still owed, without sending or storing anything.

    The last sender's destinations count too, since this process may lack its environment variables.
    """
    if not (directory / OUTBOX_FILE).exists():
        return []
    with open_outbox(directory) as outbox:
        known = {id_: Destination(id_, label, "") for id_, label in outbox.read(LABELS).items()}
        return _backlog(outbox, list((known | {each.id: each for each in destinations(settings)}).values()))


def send_now(
    chosen: Sequence[Destination], notice: Notice, budget: float = BUDGET
) -> dict[Destination, str | None]:
    """Try each destination once, without the outbox. Returns None where the notice arrived, else why not."""
    deadline = monotonic() + budget
    reasons: dict[Destination, str | None] = dict.fromkeys(chosen, _NO_ANSWER)

    def attempt(destination: Destination) -> None:
        from bq_assets.alerts.transport import send

        reasons[destination] = destination.problem or send(destination, [notice]).reason

    _in_parallel(attempt, chosen, deadline)
    return dict(reasons)


def _damage_notices(outbox: Outbox) -> list[Notice]:
    """A notice that the outbox was damaged and replaced, if it was."""
    if not (moment := outbox.read(REPLACED_AT)):
        return []
    text = (
        "The outbox was damaged, and is made anew. Silences are lost, and so is any message that had waited "
        "for more than three days. Run bq-assets alerts list."
    )
    return [message.lone_notice("lost", moment, text, datetime.fromisoformat(moment))]


def _digests(notices: Sequence[Notice]) -> dict[str, list[Notice]]:
    """Group the notices by digest id, keeping each notice once."""
    # In the order given, and not by the clock, which may have jumped back.
    return grouped((notice.digest_id, notice) for notice in {each.id: each for each in notices}.values())


def _due(outbox: Outbox, configured: Sequence[Destination], patient: bool) -> list[Destination]:
    """The destinations that have messages waiting, and that should be tried now."""
    now = time()
    return [
        each
        for each in configured
        if outbox.is_owed(each)
        and not (patient and (outbox.is_backing_off(each, now) or outbox.held_for(each, now) > SHORT_PAUSE))
    ]


def _in_parallel(work: Callable[[Destination], None], chosen: Sequence[Destination], deadline: float) -> None:
    """Run `work` for each destination on its own thread, and wait until the deadline at most."""
    errors: list[Exception] = []

    def guarded(destination: Destination) -> None:
        try:
            work(destination)
        except Exception as error:
            errors.append(error)

    # Daemon threads, since a pool would keep the process alive for a send that never ends.
    threads = [threading.Thread(target=guarded, args=[each], daemon=True) for each in chosen]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(max(0, deadline - monotonic()))
    if errors:
        raise errors[0]


def _backlog(outbox: Outbox, configured: Sequence[Destination]) -> list[Backlog]:
    return [
        Backlog(
            destination.label,
            len(waiting),
            waiting[0][0].created_at,
            outbox.last_failure(destination) or "sending has not finished",
        )
        for destination in configured
        if (waiting := outbox.waiting(destination))
    ]
