"""Works through one destination's waiting digests: in order, at the service's pace, and within a deadline."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from time import monotonic, sleep

from filelock import FileLock, Timeout

from bq_assets.alerts.destinations import Destination
from bq_assets.alerts.message import marked_as_delayed
from bq_assets.alerts.outbox import Outbox, open_outbox
from bq_assets.alerts.records import Failure, Notice

# After this many refusals of one digest, it no longer holds up the later ones.
_REFUSALS = 3
# How often one call waits as a Retry-After header asks, before it leaves the rest to the next call.
_WAITS = 3
# A call waits this long for its first message even past its deadline, or a small budget would never send.
SHORT_PAUSE = 2.0
# A message that has waited for more seconds than this says so.
_DELAYED = 3600
_LOG_BYTES = 1_000_000


class _OutOfTime(Exception):
    """The next send would not end before the deadline."""


class Sender:
    """One call's work for one destination.

    It holds the destination's lock until its last send has ended and is recorded, even if the caller has stopped
    waiting. So no other sender repeats or overtakes a slow send.
    """

    def __init__(
        self,
        directory: Path,
        destination: Destination,
        clock: Callable[[], float],
        deadline: float,
        patient: bool,
    ) -> None:
        self._directory, self._destination, self._clock = directory, destination, clock
        self._deadline, self._patient = deadline, patient
        # How many digests have arrived at all their recipients.
        self.sent = 0
        self._slowest = 0.0
        self._has_delivered = False
        self._waits = 0
        # The URL's recipients, once a send has named them all.
        self._recipients: set[str] = set()
        # Why each recipient failed. It gets no later digest in this call, which keeps its own in order.
        self._failing: dict[str, str] = {}

    def run(self) -> None:
        patience = 0 if self._patient else max(0, self._deadline - monotonic()) / 3
        lock = FileLock(self._directory / "outbox.locks" / self._destination.id, timeout=patience)
        with suppress(Timeout), lock, open_outbox(self._directory) as outbox:
            # The lock's last holder may have failed just now.
            if self._patient and outbox.is_backing_off(self._destination, self._clock()):
                return
            try:
                reason, backs_off = self._destination.problem or self._drain(outbox), True
            except _OutOfTime:
                reason, backs_off = None, False
            if reason := reason or "; ".join(dict.fromkeys(self._failing.values())):
                outbox.record_failure(self._destination, reason, self._clock(), backs_off=backs_off)

    def _drain(self, outbox: Outbox) -> str | None:
        """Send the digests, oldest first. Returns why the destination as a whole failed, if it did.

        A digest that it keeps refusing is sent without its details, and is given up if that is refused too while
        a later digest gets through.
        """
        destination = self._destination
        refused: dict[str, str] = {}
        for digest in outbox.waiting(destination):
            digest_id = digest[0].digest_id
            lacking = self._recipients - outbox.reached(destination, digest_id)
            if lacking and lacking <= self._failing.keys():
                continue
            failure = self._offer(outbox, digest)
            if failure and failure.is_refusal and outbox.record_refusal(destination, digest_id) >= _REFUSALS:
                failure = self._offer(outbox, _without_details(digest))
                if failure and failure.is_refusal:
                    refused[digest_id] = failure.reason
                    continue
            if failure:
                # Later digests wait too, or a recovery could arrive before its alert.
                return failure.reason
            if self._failing.keys() <= outbox.reached(destination, digest_id):
                outbox.record_receipt(destination, digest_id, self._clock())
                self.sent += 1
            # This one arrived, so the fault lay in the refused digests and not in the URL.
            for lost in refused:
                with outbox.transaction():
                    outbox.waive(destination, lost)
                    text = f"Gave up on message {lost}: {destination.label} refuses it."
                    append_to_log(self._directory, [text], self._clock())
            refused.clear()
        return next(iter(refused.values()), None)

    def _offer(self, outbox: Outbox, digest: Sequence[Notice]) -> Failure | None:
        """Send a digest to each recipient that lacks it. Returns None if some have it, and the rest are failing."""
        from bq_assets.alerts.transport import send

        destination, digest_id = self._destination, digest[0].digest_id
        if self._clock() - (since := outbox.waiting_since(digest_id)) > _DELAYED:
            digest = marked_as_delayed(digest, datetime.fromtimestamp(since, UTC))
        failing: dict[str, str] = {}
        failure = None
        while True:
            self._wait_for_turn(outbox)
            skipped = {*outbox.reached(destination, digest_id), *self._failing, *failing}
            attempt = send(
                destination, digest, skipped, partial(outbox.record_reached, destination, digest_id)
            )
            self._slowest = max(self._slowest, attempt.seconds)
            self._has_delivered |= attempt.has_delivered
            if pause := max(attempt.pace, attempt.retry_after):
                outbox.hold(destination, pause, self._clock())
            if attempt.failure and attempt.retry_after:
                self._waits += 1
                if self._waits > _WAITS:
                    return attempt.failure
                outbox.record_failure(destination, attempt.failure.reason, self._clock(), backs_off=False)
                continue
            if attempt.failure and not attempt.failed:
                return attempt.failure
            failure = attempt.failure or failure
            failing |= attempt.failed
            # Some plugins stop at the first recipient that fails, so the rest need another attempt.
            if attempt.has_tried_all:
                break
        if failure and not outbox.reached(destination, digest_id):
            return failure
        self._recipients = set(attempt.recipients)
        self._failing |= failing
        return None

    def _wait_for_turn(self, outbox: Outbox) -> None:
        pause, left = outbox.held_for(self._destination, self._clock()), self._deadline - monotonic()
        # A send that is cut off by the end of the process would be repeated, so none is begun too late.
        if pause + 1.5 * self._slowest > left and (self._has_delivered or pause > SHORT_PAUSE):
            raise _OutOfTime
        if pause:
            sleep(pause)


def _without_details(digest: Sequence[Notice]) -> list[Notice]:
    """The same title and id, with none of the words that a service may object to."""
    text = "This service refused the details: see alerts.log."
    return [replace(notice, text=text, owner=None, facts={}) for notice in digest if notice.is_news]


def append_to_log(directory: Path, texts: Sequence[str], now: float) -> None:
    """Add to alerts.log, which becomes alerts.log.1 when it is full. Call it within an outbox transaction."""
    if not texts:
        return
    path, stamp = directory / "alerts.log", datetime.fromtimestamp(now, UTC).isoformat(timespec="seconds")
    # A log that cannot be written must not hold up the messages.
    with suppress(OSError):
        if path.stat().st_size >= _LOG_BYTES:
            path.replace(directory / "alerts.log.1")
    with suppress(OSError), path.open("a", encoding="utf-8") as log:
        log.writelines(f"{stamp} {text}\n\n" for text in texts)
