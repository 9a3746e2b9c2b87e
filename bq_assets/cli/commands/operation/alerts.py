"""`bq-assets alerts`: listing, testing and silencing alerts."""

import re
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path
from typing import Annotated

import typer

from bq_assets.cli import options
from bq_assets.cli.exits import finish
from bq_assets.errors import InputError, match_name, only_one

app = typer.Typer(help="See, sum up, test and silence alerts.", no_args_is_help=True)

_USUAL_SILENCE = "7d"
_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


@app.command("list")
def list_alerts(output: options.FormatOption = options.Format.table, data: options.DataOption = None) -> None:
    """Open alerts, then past ones, and the decisions and silences that cover them."""
    from bq_assets.alerts.outbox import open_outbox
    from bq_assets.alerts.silences import follow_renames, in_force
    from bq_assets.cli.output import Rows, draw_columns, emit, say, write
    from bq_assets.features.decisions.reading import read_decisions
    from bq_assets.features.decisions.tables import DECISIONS
    from bq_assets.features.recommendation.tables import RECOMMENDATIONS
    from bq_assets.intake.project import Project
    from bq_assets.warehouse.opening import open_warehouse

    def draw(rows: Rows) -> None:
        shown = ["benchmark", "metric", "cohort", "state", "value", "threshold", "opened_at", "resolved_at"]
        draw_columns(rows, shown, whole=shown[1:])
        for name, row in {row["benchmark"]: row for row in rows if row["recommendation"]}.items():
            write(f"{name}: {row['recommendation']}. {row['reason']}")
            if name in decided:
                write(f"{name}: {decided[name].summary}")

    project = Project.open(data)
    directory = project.warehouse_dir
    with open_warehouse(directory, [RECOMMENDATIONS, DECISIONS]) as db:
        decided = read_decisions(db)
        table = db.arrow(
            "SELECT * FROM alerts ORDER BY state = 'open' DESC, opened_at DESC, value - threshold, id"
        )
        advised = {row.benchmark: vars(row) for row in db.read(RECOMMENDATIONS)}
    with open_outbox(directory) as outbox:
        follow_renames(outbox, lambda name: project.config.benchmark(name).name)
        silences = in_force(outbox, datetime.now(UTC).timestamp())
    rows, advice = table.to_pylist(), ["recommendation", "reason", "next_step"]
    for row in rows:
        ends = [each.until for each in silences if each.covers(row["benchmark"], row["metric"])]
        is_silenced = ends and row["state"] == "open"
        row["silenced_until"] = datetime.fromtimestamp(max(ends), UTC) if is_silenced else None
        # Today's recommendation says nothing of an alert that is over.
        own = advised.get(row["benchmark"], {}) if row["state"] == "open" else {}
        row |= {column: own.get(column) for column in advice}
        decision = decided.get(row["benchmark"]) if row["state"] == "open" else None
        row |= {"decision": decision and decision.decision, "decision_state": decision and decision.state}
    columns = [*table.column_names, "silenced_until", *advice, "decision", "decision_state"]
    none = "No metric has raised an alert. Any messages about recommendations are in warehouse/alerts.log."
    emit(rows, columns, output, draw, none)
    show = write if output is options.Format.table else say
    for each in silences:
        show(each.sentence)


@app.command()
def digest(
    since: Annotated[
        str, typer.Option("--since", metavar="DURATION", help="How far to look back, such as 12h, 3d or 2w.")
    ] = "7d",
    send: Annotated[bool, typer.Option("--send", help="Also send it to the destinations.")] = False,
    output: options.FormatOption = options.Format.table,
    data: options.DataOption = None,
) -> None:
    """What is due, what changed, and what is open."""
    from bq_assets.alerts.destinations import destinations
    from bq_assets.alerts.outbox import open_outbox
    from bq_assets.alerts.silences import follow_renames
    from bq_assets.cli.output import Rows, emit, say, write
    from bq_assets.features.alerting.announcements import announce
    from bq_assets.features.alerting.digest import COLUMNS, NOTHING, TABLES, digest_notices, digest_rows
    from bq_assets.features.alerting.notice_store import completed, links_of
    from bq_assets.grouping import grouped
    from bq_assets.intake.project import Project
    from bq_assets.warehouse.opening import open_warehouse
    from bq_assets.wording import count

    def draw(rows: Rows) -> None:
        for section, own in grouped((row["section"], row) for row in rows).items():
            write(f"{section.capitalize()}:")
            for row in own:
                write(f"- {row['text']}" + (f" Owner: {row['owner']}" if row["owner"] else ""))

    now = datetime.now(UTC)
    start, project = now - _duration("--since", since), Project.open(data)
    if send and not destinations(project.settings.alerts):
        raise _no_destination(project.root)
    with open_warehouse(project.warehouse_dir, TABLES) as db:
        with open_outbox(project.warehouse_dir) as outbox:
            silences = follow_renames(outbox, lambda name: project.config.benchmark(name).name)
        rows = digest_rows(db, project.config, silences, start, now)
        notices = completed(db, project.config, digest_notices(rows, start, now, links_of(project, None)))
    emit(rows, COLUMNS, output, draw, NOTHING)
    if send:
        report = announce(project, also=notices)
        say(f"Sent {count(report.sent, 'message')}.")
        for reason in report.undelivered:
            say(f"Warning: {reason}. The next run tries again.")
        finish(incomplete=bool(report.undelivered))


@app.command("test")
def send_test(
    benchmark: Annotated[
        str | None, options.text_argument("BENCHMARK", "Send only where its alerts go. Else everywhere.")
    ] = None,
    output: options.FormatOption = options.Format.table,
    data: options.DataOption = None,
) -> None:
    """Send a test message, and show which destinations took it."""
    from dataclasses import replace

    from bq_assets.alerts.delivery import send_now
    from bq_assets.alerts.destinations import destinations
    from bq_assets.alerts.message import lone_notice
    from bq_assets.cli.output import emit, say
    from bq_assets.features.alerting.announcements import known_benchmark
    from bq_assets.intake.project import Project

    project, now = Project.open(data), datetime.now(UTC)
    name, domain = known_benchmark(project, benchmark) if benchmark else (None, None)
    about = f" for {name}" if name else ""
    notice = lone_notice("test", now.isoformat(), f"This is a test. Alerts{about} will arrive here.", now)
    owner = project.config.benchmark(name).owner if name else None
    notice = replace(notice, benchmark=name, domain=domain, owner=owner)
    chosen = [each for each in destinations(project.settings.alerts) if not name or each.share([notice])]
    if not chosen:
        raise _no_destination(project.root, about)
    rows = [
        {"destination": each.label, "status": "failed" if reason else "sent", "reason": reason}
        for each, reason in send_now(chosen, notice).items()
    ]
    emit(rows, ["destination", "status", "reason"], output)
    if owner and project.settings.alerts.mentions and not chosen[0].mention(owner):
        say(f"Warning: Its owner {owner!r} is not under [alerts.mentions], so nobody is mentioned.")
    finish(incomplete=any(row["reason"] for row in rows))


@app.command()
def silence(
    benchmark: options.BenchmarkArgument,
    metric: Annotated[
        str | None,
        typer.Option("--metric", metavar="METRIC", help="Only its alerts, such as ds or cad. Else all."),
    ] = None,
    duration: Annotated[
        str | None,
        typer.Option("--for", metavar="DURATION", help=f"Such as 12h, 3d or 2w. Else {_USUAL_SILENCE}."),
    ] = None,
    until: Annotated[date | None, options.day_option("Until this day's end, in UTC.")] = None,
    reason: Annotated[
        str | None, typer.Option(metavar="TEXT", parser=options.text, help="Shown by `alerts list`.")
    ] = None,
    clear: Annotated[bool, typer.Option("--clear", help="End the silence now.")] = False,
    data: options.DataOption = None,
) -> None:
    """Hold back a benchmark's alerts for a while. Those still open at the end are then sent."""
    from bq_assets.alerts.outbox import open_outbox
    from bq_assets.alerts.silences import Silence, add_silence, clear_silences, follow_renames
    from bq_assets.cli.output import write
    from bq_assets.features.alerting.announcements import known_benchmark
    from bq_assets.features.registry import SIGNALS
    from bq_assets.intake.project import Project
    from bq_assets.metrics.quality import METRICS
    from bq_assets.wording import count

    only_one({"--for": duration is not None, "--until": until is not None, "--clear": clear})
    if metric is not None:
        metric = match_name("metric", metric, [*METRICS, *SIGNALS])
    project, now = Project.open(data), datetime.now(UTC)
    name, _ = known_benchmark(project, benchmark)
    with open_outbox(project.warehouse_dir) as outbox:
        follow_renames(outbox, lambda old: project.config.benchmark(old).name)
        if not clear:
            added = Silence(name, metric, _end(duration, until, now).timestamp(), reason or "")
            add_silence(outbox, added, now.timestamp())
            write(added.sentence)
        elif ended := clear_silences(outbox, name, metric, now.timestamp()):
            write(f"Ended {count(ended, 'silence')} of {name}.")
        else:
            raise InputError(f"{name} has no such silence. `bq-assets alerts list` shows those in force.")


def _end(duration: str | None, until: date | None, now: datetime) -> datetime:
    """When a silence ends, given --for, --until or neither."""
    if until:
        end = datetime.combine(until, time(23, 59, 59), UTC)
    else:
        end = now + _duration("--for", _USUAL_SILENCE if duration is None else duration)
    if end <= now:
        raise InputError("That silence would already be over. Give a later --until, or a longer --for.")
    return end


def _duration(flag: str, text: str) -> timedelta:
    if not (match := re.fullmatch(r"(\d{1,5})([mhdw])", text)):
        raise InputError(f"{flag} {text!r} is no duration. Write it like 30m, 12h, 3d or 2w.")
    return timedelta(**{_UNITS[match[2]]: int(match[1])})


def _no_destination(root: Path, about: str = "") -> InputError:
    from bq_assets.alerts.destinations import URLS_VARIABLE
    from bq_assets.config.directory import SETTINGS_FILE

    return InputError(
        f"There is no destination{about}. Add one to urls under [alerts] in {root / SETTINGS_FILE}, "
        f"or to {URLS_VARIABLE}."
    )
