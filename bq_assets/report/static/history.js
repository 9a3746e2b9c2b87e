// A benchmark's past: its metrics, its recommendations, the causes of each change, and its alerts.
BQ.historySection = (() => {
  const { el, charts, folded, list, muted, METRICS } = BQ;
  const { day, figure } = BQ.columns;

  function historyChart({ history, alerts, changes, thresholds }, metric) {
    const events = changes.filter((change) => change.metric === metric)
      .map(({ as_of: day, movement, causes }) => ({ day, kind: "cause", tip: `${movement}: ${causes.join("; ")}` }));
    for (const alert of alerts.filter((each) => each.metric === metric)) {
      const among = alert.cohort && alert.cohort !== "all" ? ` among ${alert.cohort} models` : "";
      events.push({ day: alert.opened_at, kind: "alert", tip: `Alert opened${among}` });
      if (alert.resolved_at) events.push({ day: alert.resolved_at, kind: "resolved", tip: `Alert ${alert.state}${among}` });
    }
    // An event may fall on a day on which no value changed.
    const days = [...new Set([...history.days, ...events.map(({ day }) => day)])].filter((day) => day >= history.days[0]).sort();
    const held = days.map((day) => history.days.findLastIndex((each) => each <= day));
    const [values, lows, highs] = ["", "_low", "_high"].map((end) => held.map((i) => history[metric + end][i]));
    return charts.history({ label: metric.toUpperCase(), days, values, lows, highs, threshold: thresholds[metric], events });
  }

  function byDay({ history }) {
    const fields = METRICS.flatMap((metric) => [metric, `${metric}_low`, `${metric}_high`]);
    const rows = history.days.map((as_of, i) => ({ as_of, ...Object.fromEntries(fields.map((field) => [field, history[field][i]])) })).reverse();
    const columns = [day("as_of", "Day"), ...METRICS.map((metric) => figure(metric, metric.toUpperCase(), 3))];
    return BQ.table({ caption: "Metrics by day", file: "history", columns, fields: ["as_of", ...fields], rows, limit: 15 });
  }

  function changesTable({ changes, n_changes: n }) {
    const why = ({ movement, causes }) => [movement, causes.map((cause) => el("div", { class: "muted cause" }, cause))];
    return [
      BQ.titledTable({
        caption: "Changes, the largest first", file: "changes", rows: changes, limit: 5, stacks: true,
        fields: ["as_of", "metric", "value_before", "value_after", "causes"],
        columns: [day("as_of", "Day"), { key: "movement", label: "Change and cause", wide: true, render: why }],
      }),
      changes.length < n ? muted(`These are ${changes.length} of ${n} changes: each metric's largest and latest. The table \`drift\` has them all.`) : null,
    ];
  }

  const adviceTable = ({ advised }) => BQ.titledTable({
    caption: "Recommendations, the latest first", file: "recommendations", rows: advised, limit: 5, stacks: true,
    columns: [day("as_of", "From"), { key: "recommendation", label: "Recommendation", render: (row) => row.recommendation.replace("_", " ") },
      { key: "reason", label: "Reason then", wide: true, render: (row) => BQ.prose(row.reason) }],
  });

  const alertsTable = ({ alerts }) => BQ.titledTable({
    caption: "Alerts", file: "alerts", rows: alerts, limit: 5, stacks: true,
    columns: [
      day("opened_at", "Opened"), { key: "metric", label: "Watches", render: ({ metric }) => (METRICS.includes(metric) ? metric.toUpperCase() : metric) },
      { key: "cohort", label: "Models" }, figure("value", "Value"), figure("threshold", "Threshold"), { key: "state", label: "State" }, day("resolved_at", "Ended"),
    ],
  });

  return (row, own) => {
    const { history } = own;
    const drawn = history.days.length > 1 ? METRICS.filter((metric) => history[metric].some((value) => value != null)) : [];
    const parts = [
      ...list(own.outlook),
      drawn.length && [
        BQ.panels(drawn.map((metric) => historyChart(own, metric))),
        charts.legend({ cause: "Change with a known cause", alert: "Alert opened", resolved: "Alert ended" }),
        folded("The days on which a metric changed, as a table", () => byDay(own)),
      ],
      own.advised.length > 1 && adviceTable(own), own.changes.length && changesTable(own), own.alerts.length && alertsTable(own),
    ].filter(Boolean);
    if (!parts.length) return "History: a chart needs a known metric and two days.";
    const rebuilt = history.is_rebuilt ? " Some days were rebuilt later, from the dates of results or models." : "";
    return BQ.section("History", drawn.length ? `The band is the interval, and the dashed line is today's threshold.${rebuilt}` : "There is no chart yet: it needs a known metric on two days.", parts);
  };
})();
