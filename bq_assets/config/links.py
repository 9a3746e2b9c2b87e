"""The addresses that messages and Dagster's pages link to. No fault here may cost an alert."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

from filelock import FileLock, Timeout

from bq_assets.config.directory import REPORT_FILE
from bq_assets.config.settings import AlertSettings
from bq_assets.config.variables import UnsetVariable, expand
from bq_assets.files import write_whole

# In the warehouse's folder. `up` holds the lock for as long as it runs, and writes its address beside it.
UP_LOCK, _UP_ADDRESS = "up.lock", "up.url"
_LOGIN = re.compile(r"(?<=://)[^/?#]*@")


@contextmanager
def served_at(warehouse_dir: Path, url: str) -> Iterator[None]:
    """Tell every run on this data directory, cron's too, where `up` serves. The caller holds UP_LOCK."""
    write_whole(warehouse_dir / _UP_ADDRESS, url)
    try:
        yield
    finally:
        (warehouse_dir / _UP_ADDRESS).unlink(missing_ok=True)


def run_link(settings: AlertSettings, warehouse_dir: Path, run_id: str) -> str:
    """A run's page, at the address in the settings, else where `up` serves, else at the default."""
    ui = _chosen_ui(settings) or _address_of_up(warehouse_dir) or AlertSettings().ui_url
    return f"{ui}/runs/{run_id}"


def report_link(settings: AlertSettings, warehouse_dir: Path, benchmark: str | None = None) -> str:
    """The report or a benchmark's page in it: at `report_url`, else where `up` serves it, else as a file."""
    link = _shown(settings.report_url)
    # Without `up`, `ui_url` leads to nothing or to a team's own Dagster, which serves no report.
    if not link and (served := _address_of_up(warehouse_dir)):
        link = f"{_chosen_ui(settings) or served}/{REPORT_FILE}"
    link = link or (warehouse_dir / REPORT_FILE).as_uri()
    return link if benchmark is None else f"{link.partition('#')[0]}#benchmark/{quote(benchmark, safe='')}"


def link_faults(settings: AlertSettings) -> list[str]:
    """A warning for each link that is passed over, because its variable is not set."""
    faults = []
    for name in ("ui_url", "report_url"):
        try:
            expand(getattr(settings, name), f"alerts.{name}")
        except UnsetVariable as fault:
            faults.append(str(fault))
    return faults


def _chosen_ui(settings: AlertSettings) -> str:
    return _shown(settings.ui_url).rstrip("/") if "ui_url" in settings.model_fields_set else ""


def _shown(written: str) -> str:
    """A link with its variables filled in, less any login that they hold. It is empty if one is unset."""
    try:
        link = expand(written)
    except UnsetVariable:
        return ""
    return link if link == written else _LOGIN.sub("", link, 1)


def _address_of_up(warehouse_dir: Path) -> str | None:
    """Where `up` serves, or None if it is not running. One that was killed leaves its address, but no lock."""
    with suppress(OSError, UnicodeError):
        address = (warehouse_dir / _UP_ADDRESS).read_text("utf-8")
        try:
            FileLock(warehouse_dir / UP_LOCK).acquire(blocking=False).lock.release()
        except Timeout:
            return address
    return None
