"""Copying the report to a folder or a bucket, where colleagues can open it."""

from pathlib import Path

from bq_assets.config import addresses
from bq_assets.config.directory import REPORT_FILE, with_home
from bq_assets.config.settings import S3
from bq_assets.config.variables import conceal
from bq_assets.errors import InputError, missing_extra
from bq_assets.features.health.attempts import PUBLISHING, attempt
from bq_assets.files import write_whole
from bq_assets.intake.discovery.folders import place_of
from bq_assets.intake.project import Project

_SETTING = "report.publish_to"
_LIMITS = {"connect_timeout": 5, "read_timeout": 30, "retries": {"max_attempts": 1}}
_WATCHED = (
    f"{_SETTING} lies where drops are read, so each copy would start another run. Choose another place."
)


def publish_report(project: Project) -> str | None:
    """Copy report.html to `report.publish_to`, if that is set. Returns a warning if it fails.

    A reader gets the old page or the new, never a part.
    """
    if not project.settings.report.publish_to:
        return None
    return attempt(project.warehouse_dir, PUBLISHING, "The report was not published.", lambda: _copy(project))


def _copy(project: Project) -> None:
    settings = project.settings.report
    place = addresses.PLACE.filled(settings.publish_to, _SETTING)
    try:
        page = (project.warehouse_dir / REPORT_FILE).read_bytes()
        if place.startswith(S3):
            _to_bucket(project, f"{place.rstrip('/')}/{REPORT_FILE}", page)
        else:
            _to_folder(project, project.root / with_home(Path(place)), page)
    except OSError as error:
        why = conceal(error.strerror or error, settings.publish_to, settings.endpoint)
        fix = (
            "its endpoint and the AWS credentials"
            if place.startswith(S3)
            else "that this user may write there"
        )
        raise InputError(
            f"It cannot be copied to {settings.publish_to} ({why}). Check {_SETTING}, and {fix}."
        ) from None


def _to_folder(project: Project, folder: Path, page: bytes) -> None:
    watched = [place_of(each, project.root) for each in project.settings.folder if not each.is_remote]
    if any(folder.resolve().is_relative_to(each.resolve()) for each in (project.drops_dir, *watched)):
        raise InputError(_WATCHED)
    folder.mkdir(parents=True, exist_ok=True)
    write_whole(folder / REPORT_FILE, page)


def _to_bucket(project: Project, url: str, page: bytes) -> None:
    written = project.settings.report.endpoint
    endpoint = addresses.ENDPOINT.filled(written, "report.endpoint") if written else None
    for folder in project.settings.folder:
        is_same_store = folder.is_remote and folder.endpoint_url == endpoint
        if is_same_store and url.startswith(folder.in_store(f"{folder.path.rstrip('/')}/")):
            raise InputError(_WATCHED)
    try:
        import s3fs
        from botocore.exceptions import BotoCoreError, ClientError
    except ImportError:
        raise missing_extra("s3", _SETTING) from None
    bucket, _, key = url.removeprefix(S3).partition("/")
    headers = {"ContentType": "text/html; charset=utf-8", "CacheControl": "no-cache"}
    try:
        store = s3fs.S3FileSystem(endpoint_url=endpoint, config_kwargs=_LIMITS)
        store.call_s3("put_object", Bucket=bucket, Key=key, Body=page, **headers)
    except (BotoCoreError, ClientError) as error:
        raise OSError(str(error)) from None
