"""What a run tells the team when it ends, so that no message waits for a daemon that may not be running."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import dagster as dg

from bq_assets.defs.internals import is_interruption, will_retry
from bq_assets.defs.missing import is_present
from bq_assets.defs.resource import DataDirectory
from bq_assets.defs.runs import was_stopped
from bq_assets.engine.session import is_past
from bq_assets.features.alerting.announcements import announce_failure, announce_run


@dataclass
class Progress:
    is_published: bool = False


@contextmanager
def telling_the_team(context: dg.AssetExecutionContext, data: DataDirectory) -> Iterator[Progress]:
    """After the block, send the alerts that it published, and its failure if it fails for good.

    The sensors find the same messages later, and the outbox keeps them from being sent twice.
    """
    progress = Progress()
    # The command line sends them itself, and prints how that went.
    if data.listener:
        yield progress
        return
    try:
        yield progress
    except Exception as error:
        is_retried = will_retry(context) and getattr(error, "allow_retries", True)
        # A library can turn an interruption into an error of its own, so the run's log is asked too.
        is_stopped = is_interruption(error) or was_stopped(context.instance, context.run.run_id)
        if not (is_retried or is_stopped) and is_present(data.root()):
            text = error.description if isinstance(error, dg.Failure) else f"{type(error).__name__}: {error}"
            report = announce_failure(data.root(), context.run.run_id, text or "", progress.is_published)
            _log(context, report.announced, report.undelivered)
        raise
    if not is_past(data.day()):
        with data.project(context) as project:
            report = announce_run(project, context.run.run_id)
        _log(context, report.announced, report.undelivered)


def _log(context: dg.AssetExecutionContext, announced: list[str], undelivered: list[str]) -> None:
    for message in announced:
        context.log.warning(message)
    for fault in undelivered:
        context.log.error(fault)
