"""What the alerts know that a benchmark's four metrics do not show."""

from bq_assets.alerts.records import Episode, subject_of
from bq_assets.features.alerting.tables import MEMORY, read_episodes
from bq_assets.features.quality.reader import WarehouseReader
from bq_assets.grouping import grouped
from bq_assets.metrics.quality import METRICS
from bq_assets.wording import beside


def other_alerts(reader: WarehouseReader) -> dict[str, list[str]]:
    """By benchmark, a line for each watched metric that was lost, and for each open alert that is no breach."""
    low_cbrc = reader.config.settings.metrics.low_cbrc
    alerts = grouped((each.benchmark, each) for each in read_episodes(reader.db) if each.state == "open")
    was_known = MEMORY.read(reader.db).last_known
    return {
        name: [
            *(
                f"{metric.upper()} can no longer be computed, so no alert can watch it."
                for metric in row.null_notes
                if subject_of(metric, "all", name) in was_known
            ),
            *(
                _in_words(alert)
                for alert in alerts[name]
                if alert.cohort != "all" or alert.metric not in row.breaches(low_cbrc)
            ),
        ]
        for name, row in reader.quality.items()
    }


def _in_words(alert: Episode) -> str:
    metric = alert.metric.upper() if alert.metric in METRICS else alert.metric
    among = "" if alert.cohort == "all" else f" among {alert.cohort} models"
    value = beside(alert.value, alert.threshold)
    return (
        f"An alert on {metric}{among} has been open since {alert.opened_at:%Y-%m-%d}: "
        f"last {value}, against a threshold of {alert.threshold:g}."
    )
