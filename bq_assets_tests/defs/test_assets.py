import dagster as dg
import pytest

from bq_assets.defs.assets.pages import NO_ADVICE, PARTITIONS, partition_key
from bq_assets.defs.build import build_definitions
from bq_assets.defs.runs import why_failed
from bq_assets.engine.session import Session
from bq_assets.features.recommendation.reading import read_advice
from bq_assets.features.registry import GRAPH, open_reader
from bq_assets.intake.gate.rules import RULES
from bq_assets.keys import code_version
from bq_assets_tests.defs.folder import SATURATED, pages
from bq_assets_tests.team import Team


def announced(result):
    events = (event.materialization for event in result.get_asset_materialization_events())
    return {name: event for event in events if (name := event.asset_key.path[0]) in GRAPH.assets}


def test_the_lineage_reads_from_drops_to_alerts_and_is_described(folder):
    definitions = build_definitions(folder.root)
    dg.Definitions.validate_loadable(definitions)
    graph = definitions.resolve_asset_graph()
    assert all(spec.description and spec.kinds for spec in definitions.resolve_all_asset_specs())
    upstream = dg.AssetSelection.assets("alerts").upstream().resolve(graph)
    expected = {"drops", "results", "scores", "ds", "cad", "quality", "training", "recommendation_history"}
    assert expected <= {key.path[0] for key in upstream}
    # An edge stays in its group, or leads to the one beside it or below it. None crosses a third group.
    edges = {
        (graph.get(key).group_name, node.group_name) for node in graph.asset_nodes for key in node.parent_keys
    }
    middle = ("metrics", "signals", "items")
    allowed = {
        ("metrics", "signals"),
        ("items", "signals"),
        *(("intake", each) for each in middle),
        *((each, "monitoring") for each in middle),
    }
    assert {(start, end) for start, end in edges if start != end} == allowed


def test_a_run_shows_row_counts_and_the_gates_verdicts(folder, materialise):
    (folder.root / "drops" / "bad.csv").write_text("model,benchmark,item,score\nwren-1b,sums,q1,n/a?\n")
    result = materialise()
    assert result.success
    assert set(announced(result)) == set(GRAPH.assets)
    assert announced(result)["results"].metadata["dagster/row_count"].value == 80
    checks = result.get_asset_check_evaluations()
    assert len(checks) == len(RULES) + 3
    (failed,) = [check for check in checks if not check.passed]
    assert "bad.csv" in failed.metadata["faults"].records[0].data["fault"]
    assert folder.query("select benchmark, status from quality") == [("sums", "healthy")]
    [(label,)] = folder.query("select recommendation from recommendations")
    shown = announced(result)["recommendations"].metadata
    assert (shown[label].value, shown["fix"].value) == (1, 0)
    assert shown["preview"].records[0].data["recommendation"] == label
    assert "monotonicity" not in announced(result)["training"].metadata["preview"].records[0].data


@pytest.mark.slow
def test_only_known_values_that_hold_pass_a_threshold(folder, materialise):
    def ds_check():
        checks = materialise("quality").get_asset_check_evaluations()
        return next((c.passed, c.severity.value) for c in checks if c.check_name == "ds_meets_threshold")

    first = (folder.root / "drops" / "2025-01-01.csv").rename(folder.root / "aside.csv")
    assert ds_check() == (False, "WARN")
    first.rename(folder.root / "drops" / "2025-01-01.csv")
    folder.drop("two models.csv", (4, 8), "words")
    assert ds_check() == (False, "WARN")
    folder.drop("2025-02-01.csv", SATURATED)
    assert ds_check() == (False, "ERROR")


def test_a_benchmark_exactly_on_the_threshold_is_healthy_everywhere(folder, instance, materialise):
    # These scores have a mean of 0.75 and a standard deviation of 0.15, and no two are close.
    folder.drop("2025-01-01.csv", (21, 27, 30, 33, 39), size=40)
    checks = materialise().get_asset_check_evaluations()
    [(ds, status)] = folder.query("select ds, status from quality")
    assert (ds, status) == (pytest.approx(0.2, abs=1e-15), "healthy")
    assert ds < 0.2, "The case needs a value that rounding has put just below."
    assert all(check.passed for check in checks)
    assert "passes" in pages(instance, "sums")[0]["metrics"].records[1].data["verdict"]
    assert folder.query("from alerts") == []


def test_an_asset_is_announced_only_once_its_new_rows_can_be_read(folder, instance, materialise, monkeypatch):
    materialise()
    folder.drop("2025-02-01.csv", SATURATED)
    seen, store = [], instance.event_log_storage.store_event
    kinds = (dg.DagsterEventType.ASSET_MATERIALIZATION, dg.DagsterEventType.ASSET_CHECK_EVALUATION)

    def read_at_once(entry):
        if entry.dagster_event_type in kinds:
            seen.extend(row["value"] for row in Team(folder.root).query("from ds"))
        store(entry)

    monkeypatch.setattr(instance.event_log_storage, "store_event", read_at_once)
    assert materialise().success
    assert len(seen) > len(GRAPH.assets) and set(seen) == {0}


@pytest.mark.slow
def test_each_asset_has_its_schema_versions_timing_and_a_line_in_the_log(folder, instance, materialise):
    def versions(events):
        return {name: event.tags["dagster/data_version"] for name, event in events.items()}

    result = materialise()
    first, log = announced(result), " ".join(entry.user_message for entry in instance.all_logs(result.run_id))
    for name, event in first.items():
        assert event.tags["dagster/code_version"] == code_version() and f"Computed {name} in " in log
        if name != "report":
            columns = [
                (each.name, each.type) for each in event.metadata["dagster/column_schema"].schema.columns
            ]
            stored = folder.query(
                f"select column_name, replace(column_type, 'STAMP WITH TIME ZONE', 'STAMPTZ') from (describe {name})"
            )
            assert columns == stored and event.metadata["seconds"].value >= 0
    assert versions(announced(materialise())) == versions(first)
    (folder.root / "benchmarks.csv").write_text("benchmark,min_ds\nsums,0.9\n")
    folder.drop("2025-02-01.csv", (3, 8, 12, 16))
    changed = {
        name
        for name, version in versions(announced(materialise())).items()
        if version != versions(first)[name]
    }
    assert changed == set(GRAPH.assets) - {"judge_bias", "decisions", "rescored"}


def test_the_metrics_views_equal_quality_and_give_the_reason_for_a_null(folder, materialise):
    materialise()
    for metric in ("cbrc", "ds", "cad", "bqs"):
        assert folder.query(f"select benchmark, value, low, high from {metric}") == folder.query(
            f"select benchmark, {metric}, {metric}_low, {metric}_high from quality"
        )
    assert folder.query("select reason from ds union all select reason from bqs") == [
        (None,),
        ("it needs CBRC",),
    ]


@pytest.mark.slow
def test_partitions_follow_the_benchmarks(folder, instance, materialise):
    odd = "[x](y)|a...b"
    folder.drop("odd-2025-01-01.csv", benchmark=odd)
    materialise()
    assert set(instance.get_dynamic_partitions(PARTITIONS)) == {"sums", partition_key(odd)}
    assert pages(instance, odd)[0]["benchmark"] == dg.MetadataValue.text(odd)
    materialise()
    assert len(pages(instance, "sums")) == 1

    def below(result):
        checks = {check.check_name: check for check in result.get_asset_check_evaluations()}
        return checks["ds_meets_threshold"].metadata["below"].records[0].data

    # The advice on the old numbers must not stand beside the new ones.
    folder.drop("2025-02-01.csv", SATURATED)
    assert "recommendation" not in below(materialise("quality"))
    assert pages(instance, "sums")[0]["recommendation"].value == NO_ADVICE

    breach, latest = below(materialise()), pages(instance, "sums")[0]
    with open_reader(folder.root) as reader:
        advice = read_advice(reader.db)["sums"]
    assert breach["meaning"] == advice.explaining("ds").text
    for key, words in vars(advice.recommendation).items():
        assert latest[key] == dg.MetadataValue.text(words) and breach[key] == words
    assert latest["status"].value == "degraded"
    assert (latest["DS"], latest["CBRC"]) == (dg.FloatMetadataValue(0.0), dg.FloatMetadataValue(None))
    verdicts = {record.data["metric"]: record.data["verdict"] for record in latest["metrics"].records}
    assert (verdicts["DS"], verdicts["CBRC"]) == ("fails: below 0.2", "unknown: the notes say why")
    assert "2025-02-01.csv" in [record.data["path"] for record in latest["drops"].records]

    job = build_definitions(folder.root).resolve_implicit_global_asset_job_def()
    selection = [dg.AssetKey("benchmark_quality")]
    job.execute_in_process(instance=instance, asset_selection=selection, partition_key="sums")
    assert len(pages(instance, "sums")) == 4
    assert pages(instance, "sums")[0] == latest and "history" in latest


def test_no_two_benchmarks_share_a_key():
    names = ["a|b", "a%7Cb", "a...b", "a....b", "a\nb", "a", " a", "a "]
    keys = list(map(partition_key, names))
    assert len(set(keys)) == len(names)
    dg.StaticPartitionsDefinition(keys)


def test_a_selection_computes_and_announces_what_it_needs_and_nothing_else(folder, materialise):
    assert set(announced(materialise("ds"))) == {"drops", "results", "scores", "ds"}
    assert folder.query("select (select count(*) from ds), (select count(*) from quality)") == [(1, 0)]
    assert set(announced(materialise("ds"))) == {"ds"}


def test_a_check_can_run_alone(folder, instance, materialise):
    materialise()
    ours, check = (
        build_definitions(folder.root),
        dg.AssetCheckKey(dg.AssetKey("quality"), "ds_meets_threshold"),
    )
    job = dg.define_asset_job("check", dg.AssetSelection.checks(check))
    result = (
        dg.Definitions(ours.assets, jobs=[job], resources=ours.resources)
        .resolve_job_def("check")
        .execute_in_process()
    )
    assert [each.passed for each in result.get_asset_check_evaluations()] == [True] and not announced(result)


def test_a_report_that_cannot_be_written_fails_alone(folder, instance, materialise):
    (folder.root / "warehouse" / "report.html").mkdir(parents=True)
    folder.drop("2025-02-01.csv", SATURATED)
    result = materialise()
    assert not result.success and "report.html was not updated" in why_failed(instance, result.run_id).message
    assert set(announced(result)) == set(GRAPH.assets) - {"report"}
    assert folder.query("select state from alerts") == [("open",)]


@pytest.mark.slow
def test_a_fault_in_publishing_fails_the_run_and_shows_nothing(folder, instance, materialise, monkeypatch):
    def full_disk(session):
        raise OSError("no space left")

    materialise()
    folder.drop("2025-02-01.csv", SATURATED)
    with monkeypatch.context() as patch:
        patch.setattr(Session, "publish", full_disk)
        result = materialise()
    assert not result.success
    assert "no space left" in why_failed(instance, result.run_id).message
    assert not announced(result)
    assert folder.query("select status from quality") == [("healthy",)]
    assert len(pages(instance, "sums")) == 1
    assert materialise().success
    assert folder.query("select status from quality") == [("degraded",)]
