"""Gets each digest to the log and to every destination, at least once. `run` and the sensor both call it."""

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from time import monotonic, time

from filelock import FileLock, Timeout

from bq_assets.alerts import message, silences
from bq_assets.alerts.destinations import Destination, destinations
from bq_assets.alerts.outbox import LABELS, OUTBOX_FILE, REPLACED_AT, Outbox, open_outbox
from bq_assets.alerts.records import Episode, Failure, Notice, Recommended
from bq_assets.config.settings import AlertSettings
from bq_assets.grouping import grouped
from bq_assets.wording import count

# A sensor's tick is ended after 60 s. Sends start in the first half of this time, to finish within it.
_SENDING_SECONDS = 28.0
# After this many refusals of one digest, it no longer holds up the later ones.
_REFUSALS = 3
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
) -> DeliveryReport:
    """Log new digests, and send every destination what it is still owed.

    Notices that were given before are recognised, so pass all there are. A `patient` caller will call again
    soon: it honours the backoff after a failure, and does not wait for another sender.
    """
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
            _append_to_log(directory, announced)
        sent = 0
        if _due(outbox, configured, patient):
            lock = FileLock(directory / "outbox.lock", timeout=0 if patient else _SENDING_SECONDS + 2)
            with suppress(Timeout), lock:
                # Checked again, since the lock's last holder may have sent it all.
                sent = _send_waiting(directory, outbox, _due(outbox, configured, patient))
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


def send_now(chosen: Sequence[Destination], notice: Notice) -> dict[Destination, str | None]:
    """Try each destination once, without the outbox. Returns None where the notice arrived, else why not."""
    from bq_assets.alerts.transport import send

    reasons: dict[Destination, str | None] = dict.fromkeys(chosen, _NO_ANSWER)

    def attempt(destination: Destination) -> None:
        failure = Failure(destination.problem) if destination.problem else send(destination, [notice])
        reasons[destination] = failure.reason if failure else None

    _in_parallel(attempt, chosen)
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


def _append_to_log(directory: Path, texts: Sequence[str]) -> None:
    if texts:
        stamp = datetime.fromtimestamp(time(), UTC).isoformat(timespec="seconds")
        # A log that cannot be written must not hold up the messages.
        with suppress(OSError), (directory / "alerts.log").open("a", encoding="utf-8") as log:
            log.writelines(f"{stamp} {text}\n\n" for text in texts)


def _due(outbox: Outbox, configured: Sequence[Destination], patient: bool) -> list[Destination]:
    """The destinations that have messages waiting, and that should be tried now."""
    return [
        destination
        for destination in configured
        if not (patient and outbox.is_backing_off(destination, time())) and outbox.waiting(destination)
    ]


def _send_waiting(directory: Path, outbox: Outbox, due: Sequence[Destination]) -> int:
    """Send each destination its waiting digests, oldest first. Returns how many arrived.

    A failure stops that destination's queue. A digest that it keeps refusing is sent without its details, and
    is given up if that is refused too while a later digest gets through.
    """
    for destination in due:
        if destination.problem:
            outbox.record_failure(destination, destination.problem, time())
    usable = [destination for destination in due if not destination.problem]
    if not usable:
        return 0
    from bq_assets.alerts.transport import send

    last_start = monotonic() + _SENDING_SECONDS / 2
    receipts: list[str] = []

    def drain(destination: Destination) -> None:
        refused: list[str] = []
        with open_outbox(directory) as own:
            for digest in own.waiting(destination):
                if monotonic() > last_start:
                    break
                digest_id, failure = digest[0].digest_id, send(destination, digest)
                if failure and failure.is_refusal and own.record_refusal(destination, digest_id) >= _REFUSALS:
                    failure = send(destination, _without_details(digest))
                    if failure and failure.is_refusal:
                        own.record_failure(destination, failure.reason, time())
                        refused.append(digest_id)
                        continue
                if failure:
                    # Later digests wait too, or a recovery could arrive before its alert.
                    own.record_failure(destination, failure.reason, time())
                    break
                own.record_receipt(destination, digest_id, time())
                receipts.append(digest_id)
                # This one arrived, so the fault lay in the refused digests and not in the URL.
                while refused:
                    own.waive(destination, lost := refused.pop())
                    _append_to_log(directory, [f"Gave up on message {lost}: {destination.label} refuses it."])

    for destination in _in_parallel(drain, usable):
        outbox.record_failure(destination, _NO_ANSWER, time())
    return len(receipts)


def _without_details(digest: Sequence[Notice]) -> list[Notice]:
    """The same title and id, with none of the words that a service may object to."""
    text = "This service refused the details: see alerts.log."
    return [replace(notice, text=text) for notice in digest if notice.is_news]


def _in_parallel(work: Callable[[Destination], None], chosen: Sequence[Destination]) -> list[Destination]:
    """Run `work` for each destination on its own thread. Returns those that did not finish in time."""
    # Daemon threads, since a pool would keep the process alive for a send that never ends.
    threads = {each: threading.Thread(target=work, args=[each], daemon=True) for each in chosen}
    deadline = monotonic() + _SENDING_SECONDS
    for thread in threads.values():
        thread.start()
    for thread in threads.values():
        thread.join(max(0, deadline - monotonic()))
    return [destination for destination, thread in threads.items() if thread.is_alive()]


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
