"""Gets each digest to the log and to every destination, at least once. `run` and the sensor both call it."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from time import monotonic, time

from filelock import FileLock, Timeout

from bq_assets.alerts import message
from bq_assets.alerts.destinations import Destination, destinations
from bq_assets.alerts.outbox import Outbox, open_outbox, seconds
from bq_assets.alerts.records import Notice
from bq_assets.settings import AlertSettings
from bq_assets.wording import count

# A sensor's tick is ended after 60 s. Sends start in the first half of this time, to finish within it.
_SENDING_SECONDS = 28.0


@dataclass(frozen=True)
class DeliveryReport:
    # The title and body of each digest that was seen for the first time.
    announced: list[str]
    sent: int
    # For each destination that is still owed something, why. Safe to show.
    undelivered: list[str]


def deliver(
    directory: Path, notices: Sequence[Notice], settings: AlertSettings, *, patient: bool = False
) -> DeliveryReport:
    """Send what is owed. Notices that were given before are recognised, so pass all there are.

    A patient caller will call again soon: it honours the backoff, and does not wait for another sender.
    """
    directory.mkdir(parents=True, exist_ok=True)
    configured = destinations(settings)
    digests = _digests(notices)
    with open_outbox(directory) as outbox:
        # Stored before the lock is asked for, so that a notice given only once survives a busy lock.
        with outbox.transaction():
            new = [digests[digest_id] for digest_id in outbox.accept(digests, configured, time())]
            announced = [f"{message.title(digest)}\n{message.body(digest)}" for digest in new]
            _append_to_log(directory, announced)
        sent = 0
        if _due(outbox, configured, patient):
            try:
                with FileLock(directory / "outbox.lock", timeout=0 if patient else _SENDING_SECONDS + 2):
                    # Asked again: the lock's last holder may have sent it all.
                    sent = _send_side_by_side(directory, outbox, _due(outbox, configured, patient))
            except Timeout:
                pass
        return DeliveryReport(announced, sent, _undelivered(outbox, configured))


def _digests(notices: Sequence[Notice]) -> dict[str, list[Notice]]:
    digests: dict[str, list[Notice]] = {}
    for notice in sorted({n.id: n for n in notices}.values(), key=lambda n: seconds(n.created_at)):
        digests.setdefault(notice.digest_id, []).append(notice)
    return digests


def _append_to_log(directory: Path, texts: Sequence[str]) -> None:
    if texts:
        stamp = datetime.fromtimestamp(time(), UTC).isoformat(timespec="seconds")
        with (directory / "alerts.log").open("a", encoding="utf-8") as log:
            log.writelines(f"{stamp} {text}\n\n" for text in texts)


def _due(outbox: Outbox, configured: Sequence[Destination], patient: bool) -> list[Destination]:
    return [
        destination
        for destination in configured
        if not (patient and outbox.is_backing_off(destination, time())) and outbox.waiting(destination)
    ]


def _send_side_by_side(directory: Path, outbox: Outbox, due: Sequence[Destination]) -> int:
    for destination in due:
        if destination.problem:
            outbox.record_failure(destination, destination.problem, time())
    usable = [destination for destination in due if not destination.problem]
    if not usable:
        return 0
    from bq_assets.alerts.transport import send

    start = monotonic()
    receipts: list[str] = []

    def drain(destination: Destination) -> None:
        with open_outbox(directory) as own:
            for digest in own.waiting(destination):
                if monotonic() > start + _SENDING_SECONDS / 2:
                    return
                if reason := send(destination, digest):
                    # Later digests wait too, or a recovery could arrive before its alert.
                    own.record_failure(destination, reason, time())
                    return
                own.record_receipt(destination, digest[0].digest_id, time())
                receipts.append(digest[0].digest_id)

    # Daemon threads, since a pool would keep the process alive for a send that never ends.
    threads = {each: threading.Thread(target=drain, args=[each], daemon=True) for each in usable}
    for thread in threads.values():
        thread.start()
    for destination, thread in threads.items():
        thread.join(max(0, start + _SENDING_SECONDS - monotonic()))
        if thread.is_alive():
            outbox.record_failure(destination, "the service did not answer in time", time())
    return len(receipts)


def _undelivered(outbox: Outbox, configured: Sequence[Destination]) -> list[str]:
    return [
        f"{count(len(waiting), 'message')} waiting for {destination.label}: "
        f"{outbox.last_failure(destination) or 'sending has not finished'}"
        for destination in configured
        if (waiting := outbox.waiting(destination))
    ]
