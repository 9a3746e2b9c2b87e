"""The step that measures each benchmark again on its recent and its top models."""

from collections.abc import Sequence

from bq_assets.analysis.cohorts import COHORTS, cohort_models
from bq_assets.analysis.values import plain_cbrc
from bq_assets.intake.roster import Roster
from bq_assets.keys import content_key
from bq_assets.metrics.bqs import measure_bqs
from bq_assets.metrics.cad import measure_cad
from bq_assets.metrics.ds import measure_ds
from bq_assets.metrics.resampling import ScoreSample, sample_scores
from bq_assets.metrics.sheet import Sheet
from bq_assets.pipeline.quality import Row, estimate_columns, null_reasons, peer_groups
from bq_assets.pipeline.session import Session, StepResult
from bq_assets.pipeline.stored import stored_corpus
from bq_assets.settings import Settings
from bq_assets.warehouse import products
from bq_assets.warehouse.sheets import read_samples, read_sheet


def cohort_rows(sheet: Sheet, peers: Sequence[ScoreSample], roster: Roster, settings: Settings) -> list[Row]:
    rows = []
    for cohort in COHORTS:
        models = cohort_models(sheet, cohort, roster.released, settings)
        benchmark = sheet.among(set(models))
        sample = sample_scores(benchmark, settings.metrics)
        cbrc, ds = plain_cbrc(sample, peers, settings.metrics), measure_ds(sample, settings.metrics)
        cad = measure_cad(benchmark, roster.members, settings.metrics)
        estimates = {"cbrc": cbrc, "ds": ds, "cad": cad, "bqs": measure_bqs(cbrc, ds, cad, settings.metrics)}
        notes = null_reasons(estimates)
        if cohort == "recent" and not models:
            notes = ["No model has a date: give `released` in models.csv, or date the drops."]
        rows.append(
            {"benchmark": sheet.name, "cohort": cohort, "n_models": len(models), "models": models}
            | estimate_columns(estimates)
            | {"notes": "\n".join(notes) or None}
        )
    return rows


def refresh_cohorts(session: Session) -> StepResult:
    db, config = session.db, session.config
    corpus = stored_corpus(db, config)
    summaries, bqs_keys = products.read_values(db, "results"), products.read_keys(db, "bqs")
    keys = {
        name: content_key(
            bqs_keys.get(name),
            config.settings.cohorts,
            [corpus.roster.released.get(m) for m in summary["models"]],
        )
        for name, summary in summaries.items()
    }
    stale, gone = products.outdated(db, "cohort_quality", keys)
    samples = read_samples(db) if stale else {}
    tasks = (
        (read_sheet(db, name), [samples[peer] for peer in peers], corpus.roster, config.settings)
        for peers in peer_groups(samples, config)
        for name in peers
        if name in stale
    )
    rows = [row for own in session.workers.map(cohort_rows, tasks) for row in own]
    db.replace("cohort_quality", "benchmark", [*stale, *gone], rows)
    products.store(db, "cohort_quality", keys, dict.fromkeys(stale), gone)
    table = db.rows("SELECT benchmark, cohort, n_models, cbrc, ds, cad, bqs FROM cohort_quality ORDER BY ALL")
    return StepResult(len(table), {"benchmarks measured again": len(stale)}, table)
