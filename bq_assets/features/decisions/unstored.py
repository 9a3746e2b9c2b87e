"""Setting decisions.csv against results that are held in memory, for `score`."""

from collections.abc import Callable, Mapping, Sequence
from datetime import date

from bq_assets.engine.views import AsOfView
from bq_assets.features.decisions.covered import standing_in
from bq_assets.features.decisions.judging import Cover
from bq_assets.features.decisions.states import can_worsen, decision_of, in_force, key_of
from bq_assets.features.decisions.tables import Decided
from bq_assets.features.decisions.worsening import Standing, causes_among, usual_levels, worsenings
from bq_assets.features.quality.tables import Quality
from bq_assets.features.recommendation.advice import Advice
from bq_assets.intake.project import Project
from bq_assets.intake.results.fact_store import FactStore, end_of
from bq_assets.wording import listing


def judge_scored(
    project: Project,
    store: FactStore,
    rows: Sequence[Quality],
    advice: Mapping[str, Advice],
    covers: Callable[[], Mapping[str, Cover]],
    today: date,
    *,
    are_all: bool,
) -> Decided:
    """The decision in force for each of these benchmarks. `are_all` says whether they are all the team's.

    `covers` gives what the warehouse says that each acceptance covers. Else the dates of the results say.
    """
    quality, alerts = {row.benchmark: row for row in rows}, project.settings.alerts
    found, warnings = in_force(project.decisions, quality, project.config, today, are_all=are_all)
    accepted = {name: row for name, row in found.items() if can_worsen(row, today)}
    known = covers() if accepted else {}
    worse: dict[str, dict[str, str]] = {}
    for name, row in accepted.items():
        levels, cover = usual_levels(quality[name]), known.get(name)
        if cover and cover.row_key == key_of(row):
            then, found_before = cover.standing, cover.worse
        elif row.date and (view := AsOfView(store, end_of(row.date))).matrix(name):
            then, found_before = standing_in(view, name, levels), {}
        else:
            continue
        if name in advice:
            causes = causes_among(advice[name].findings)
        else:
            causes = standing_in(AsOfView(store), name, []).causes
        worse[name] = worsenings(then, Standing(levels, causes), alerts, store.roster.canonical, found_before)
    if blind := [name for name in accepted if name not in worse]:
        warnings.append(
            f"Whether {listing(blind)} got worse since being accepted is unknown, so the decision is taken to "
            "hold. Give the decision and the results their dates, or use `bq-assets run`, which remembers."
        )
    decisions = {
        name: decision_of(name, row, today, worse.get(name, {}).values()) for name, row in found.items()
    }
    return Decided(decisions, warnings)
