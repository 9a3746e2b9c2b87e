"""The checks of health in Prometheus' text format."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from bq_assets.features.health.checks import Check, is_healthy

_ESCAPES = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n"})


def as_prometheus(checks: Sequence[Check], root: Path) -> str:
    """Gauges that are labelled with the data directory. A number that is unknown is left out, and is never 0."""
    times = {each.check: each.at.timestamp() for each in checks if each.at}
    counts = {each.check: each.n_waiting for each in checks}
    data = f'data="{str(root).translate(_ESCAPES)}"'
    gauges: list[tuple[str, str, Mapping[str, float | None]]] = [
        ("healthy", "1 if every check is ok, else 0.", {data: is_healthy(checks)}),
        (
            "check_ok",
            "1 if the check is ok, and 0 if it is failing or unknown.",
            {f'{data},check="{each.check}"': each.status == "ok" for each in checks},
        ),
        (
            "last_good_run_timestamp_seconds",
            "When the last good run ended.",
            {data: times.get("last_good_run")},
        ),
        (
            "last_failure_timestamp_seconds",
            "When a failed run was last noticed.",
            {data: times.get("last_failure")},
        ),
        (
            "waiting_drops",
            "Files that are new or changed since the last run.",
            {data: counts["waiting_drops"]},
        ),
        ("undelivered_messages", "Messages that are still owed.", {data: counts["undelivered_messages"]}),
    ]
    lines = []
    for name, meaning, samples in gauges:
        if known := {labels: int(value) for labels, value in samples.items() if value is not None}:
            lines += [f"# HELP bq_assets_{name} {meaning}", f"# TYPE bq_assets_{name} gauge"]
            lines += [f"bq_assets_{name}{{{labels}}} {value}" for labels, value in known.items()]
    return "".join(f"{line}\n" for line in lines)
