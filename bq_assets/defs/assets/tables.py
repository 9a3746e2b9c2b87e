"""Every feature's assets, as one multi-asset. A run can select any of them.

One op computes them all on a copy of the warehouse and publishes it. Only then does it announce each asset,
so whatever Dagster starts on that event reads the new rows.
"""

from collections import Counter
from collections.abc import Iterator

import dagster as dg

from bq_assets.config.links import link_faults
from bq_assets.defs.assets.charts import quality_chart
from bq_assets.defs.assets.checks import check_specs, evaluate_checks
from bq_assets.defs.assets.metadata import Metadata, column_schema, source_link, table_metadata
from bq_assets.defs.assets.pages import changed_pages
from bq_assets.defs.assets.telling import Progress, telling_the_team
from bq_assets.defs.good_runs import end_good_run
from bq_assets.defs.internals import DATA_VERSION_TAG
from bq_assets.defs.monitor import Monitor
from bq_assets.defs.resource import RESOURCE, DataDirectory, data_of
from bq_assets.defs.retention import apply_retention
from bq_assets.defs.runs import TABLES_OP
from bq_assets.engine import Asset, Session
from bq_assets.engine.session import AssetRun, is_past
from bq_assets.errors import InputError
from bq_assets.faults import machine_fault
from bq_assets.features.operations import materialise
from bq_assets.features.quality.tables import QUALITY
from bq_assets.features.recommendation import rule
from bq_assets.features.recommendation.tables import RECOMMENDATIONS
from bq_assets.features.registry import GRAPH
from bq_assets.features.report.publishing import publish_report
from bq_assets.keys import code_version
from bq_assets.warehouse.database import Database
from bq_assets.warehouse.opening import open_warehouse

Outcome = dg.MaterializeResult[None] | dg.AssetMaterialization | dg.AssetCheckResult


def _spec(monitor: Monitor, asset: Asset) -> dg.AssetSpec:
    code = (
        asset.export.write
        if asset.export
        else next(each for each in reversed(asset.steps) if each.writes).function
    )
    return dg.AssetSpec(
        monitor.key(asset.name),
        deps=[*map(monitor.key, GRAPH.parents(asset.name))] or monitor.upstream,
        description=asset.description or (asset.table.comment if asset.table else None),
        group_name=monitor.name(asset.group),
        kinds={"python", "duckdb"},
        code_version=code_version(),
        metadata={**source_link(code), **column_schema(asset)},
        skippable=True,
    )


def table_assets(monitor: Monitor) -> dg.AssetsDefinition:
    @dg.multi_asset(
        name=monitor.name(TABLES_OP),
        specs=[_spec(monitor, asset) for asset in GRAPH.assets.values()],
        check_specs=check_specs(monitor),
        can_subset=True,
        op_tags=monitor.tags,
        required_resource_keys={monitor.name(RESOURCE)},
    )
    def tables(context: dg.AssetExecutionContext) -> Iterator[Outcome]:
        data = data_of(context, monitor)
        if not context.selected_asset_keys:
            with data.warehouse(context) as db:
                checks = evaluate_checks(db, monitor, context.selected_asset_check_keys)
            yield from checks
            return
        with telling_the_team(context, data) as progress:
            outcomes, faults, computed = _publish(context, monitor, data, progress)
            yield from outcomes
            apply_retention(context, monitor)
            with data.warehouse(context) as db:
                pages = changed_pages(context.instance, monitor, db)
            yield from pages
            if faults:
                raise dg.Failure(" ".join(faults.values()))
        if "alerts" in computed:
            with data.project(context) as project:
                data.warn(context, end_good_run(project))

    return tables


def _publish(
    context: dg.AssetExecutionContext, monitor: Monitor, data: DataDirectory, progress: Progress
) -> tuple[list[Outcome], dict[str, str], set[str]]:
    """Publish the selected assets.

    Returns what to announce, the fault of each file that was not written, and the assets that were computed.
    """
    selected = {key.path[-1] for key in context.selected_asset_keys}
    outcomes: list[Outcome] = []
    with data.session(context) as session:
        runs, folder = _compute(context, data, session, selected), session.project.warehouse_dir
        progress.is_published = True
        # The lock is still held, so this is the warehouse that was just published.
        with open_warehouse(folder, GRAPH.tables) as db:
            versions = GRAPH.data_versions(db)
            faults = _export(db, session, runs, versions)
            if "report" in runs and "report" not in faults:
                session.warnings += link_faults(session.project.settings.alerts)
                session.warnings += filter(None, [publish_report(session.project)])
            for name in (name for name in GRAPH.assets if name in {*runs, *selected} and name not in faults):
                key, version = monitor.key(name), versions[name]
                metadata = table_metadata(db, GRAPH.assets[name], runs.get(name), session.project)
                metadata |= _summary(db, name)
                if name in selected:
                    outcomes.append(
                        dg.MaterializeResult(
                            asset_key=key, metadata=metadata, data_version=dg.DataVersion(version)
                        )
                    )
                elif version != _announced_version(context.instance, key):
                    # It was not asked for, but a selected asset needed it, and it has changed.
                    tags = {DATA_VERSION_TAG: version}
                    outcomes.append(dg.AssetMaterialization(key, metadata=metadata, tags=tags))
            if not is_past(session.as_of, session.now):
                outcomes += evaluate_checks(db, monitor, context.selected_asset_check_keys)
    return outcomes, faults, set(runs)


def _summary(db: Database, name: str) -> Metadata:
    """What an asset shows beside its rows. Dagster plots the numbers over time."""
    if name == RECOMMENDATIONS.name:
        counts = Counter(row.recommendation for row in db.read(RECOMMENDATIONS))
        return {label: counts[label] for label in rule.RECOMMENDATIONS}
    return quality_chart(db.read(QUALITY)) if name == QUALITY.name else {}


def _compute(
    context: dg.AssetExecutionContext, data: DataDirectory, session: Session, selected: set[str]
) -> dict[str, AssetRun]:
    """Compute and publish the selected assets, with a line in the run's log for each."""
    runs, started = {}, []

    def on_start(name: str) -> None:
        started.append(name)
        if data.listener:
            data.listener.on_step(name)

    def on_end(run: AssetRun) -> None:
        runs[run.asset.name] = run
        figures = "".join(f", {label}: {number:,}" for label, number in run.figures.items())
        context.log.info(f"Computed {run.asset.name} in {run.seconds:.2f} s{figures}.")

    try:
        materialise(session, selected, on_start, on_end)
    except Exception as error:
        if isinstance(error, InputError) or machine_fault(error):
            raise
        place = f"The step {started[-1]}" if len(started) > len(runs) else "Publishing"
        raise dg.Failure(f"{place} failed. {type(error).__name__}: {error}") from error
    return runs


def _export(
    db: Database, session: Session, runs: dict[str, AssetRun], versions: dict[str, str]
) -> dict[str, str]:
    """Write the assets that are files. Returns a message for each that fails, which costs the others nothing."""
    faults = {}
    for name, run in runs.items():
        if export := run.asset.export:
            path = session.project.warehouse_dir / export.file_name
            try:
                export.write(db, path, versions[name])
            except Exception as error:
                faults[name] = f"The {name} {path} was not updated ({type(error).__name__}: {error})."
    return faults


def _announced_version(instance: dg.DagsterInstance, key: dg.AssetKey) -> str | None:
    event = instance.get_latest_materialization_event(key)
    latest = event and event.asset_materialization
    return (latest.tags or {}).get(DATA_VERSION_TAG) if latest else None
