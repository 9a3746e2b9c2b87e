// The first page: each benchmark's recommendation, with its metrics beside it.
(() => {
  const { el, data, named, shortList, METRICS } = BQ;
  const details = new Map(Object.entries(data.details));

  function alsoOpen() {
    const entry = (link, lines) => el("li", {}, el("h3", {}, link), el("div", {}, lines.map((line) => el("p", {}, BQ.prose(line)))));
    const files = data.drops.filter((drop) => drop.status === "rejected")
      .map(({ path, reason }) => entry(el("a", { href: "#drops" }, path), BQ.lines(reason)));
    const alerts = data.quality.map(({ benchmark }) => [benchmark, details.get(benchmark).other_alerts])
      .filter(([, lines]) => lines.length).map(([benchmark, lines]) => entry(named(benchmark), lines));
    return [
      files.length ? BQ.section("Rejected files", "Correct a file, and the next run tries it again.", shortList(files, "entries")) : null,
      alerts.length ? BQ.section("Other alerts", null, shortList(alerts, "entries")) : null,
    ];
  }

  function decisions() {
    const entries = data.quality.filter(BQ.isDecided).map((row) => el("li", {}, el("h3", {}, named(row.benchmark)), el("p", {}, row.decision_summary)));
    return entries.length ? BQ.section("Decisions in force", null, shortList(entries, "entries")) : null;
  }

  function queues() {
    const entries = data.quality.filter(({ benchmark }) => details.get(benchmark).queue?.n_items)
      .map(({ benchmark }) => el("li", {}, el("h3", {}, named(benchmark)), el("p", {}, BQ.queueLink(benchmark))));
    return entries.length ? BQ.section("Items to review", "Questions that may be faulty, and that somebody should read.", shortList(entries, "entries")) : null;
  }

  // Benchmarks that lack a metric for the same reason share one note.
  function nullNotes() {
    const notes = METRICS.flatMap((metric) => {
      const nulls = data.quality.filter((row) => row[metric] == null), reasonOf = (row) => row.why_null[metric] ?? "it was not measured";
      return [...new Set(nulls.map(reasonOf))].map((reason) => {
        const names = nulls.filter((row) => reasonOf(row) === reason).map((row) => row.benchmark);
        const some = BQ.listing(names, 3);
        return el("li", {}, `No ${metric.toUpperCase()} for ${names.length > 1 && names.length === data.quality.length ? "any benchmark" : some}: `, BQ.prose(`${reason}.`));
      });
    });
    return notes.length ? shortList(notes, "notes muted") : null;
  }

  function sparkline(values, days, threshold) {
    const chart = BQ.charts.sparkline(values, days, { threshold });
    // Four more tab stops a row would bury the links, which lead to the same history in full.
    chart.querySelector("svg")?.setAttribute("tabindex", -1);
    return chart;
  }

  function measure(row, metric) {
    if (row[metric] == null) return el("span", { class: "muted", title: row.why_null[metric] }, "–");
    const isBelow = row.below.includes(metric);
    const [low, high, threshold] = [row[`${metric}_low`], row[`${metric}_high`], row[`min_${metric}`] ?? data.thresholds[metric]];
    const { history } = details.get(row.benchmark);
    return el("div", { class: "measure" },
      el("div", { class: isBelow ? "below" : null }, BQ.metric(row, metric),
        isBelow ? el("span", { role: "img", "aria-label": "too low" }, " ▼") : null,
        low == null ? null : el("small", {}, `${BQ.number(low)}${low < 0 ? " to " : "–"}${BQ.number(high)}`)),
      history?.days.length > 1 ? sparkline(history[metric], history.days, threshold) : null);
  }

  // A value that is marked as too low is never left unexplained, least of all beside `keep`.
  function advice(row) {
    const breaches = details.get(row.benchmark).findings.filter(({ explains }) => row.below.includes(explains));
    const reason = row.reason && el("p", { class: BQ.isDecided(row) ? "muted" : null }, BQ.prose(row.reason));
    const step = row.next_step && !BQ.isDecided(row) ? BQ.nextStep(row.next_step) : null;
    return [BQ.isDecided(row) && BQ.decisionLine(row), reason, step, breaches.map(({ text }) => el("small", {}, BQ.prose(text)))];
  }

  function benchmarks() {
    const facts = (row) => el("small", {}, [row.domain, BQ.count(row.n_models, "model")].filter(Boolean).join(" · "));
    const owner = (row) => row.owner && el("small", {}, `Owner: ${row.owner}`);
    const badges = (row) => el("div", { class: BQ.isDecided(row) ? "badges decided" : "badges" },
      BQ.recommendation(row.recommendation), row.decision && BQ.decision(row.decision));
    const urgency = (row) => data.recommendations.indexOf(row.recommendation) + (BQ.isDecided(row) ? data.recommendations.length : 0);
    const columns = [
      { key: "benchmark", label: "Benchmark", render: (row) => [named(row.benchmark), facts(row), owner(row)] },
      { key: "recommendation", label: "Recommendation", render: badges, order: urgency },
      { key: "reason", label: "Reason and next step", render: advice },
      ...METRICS.map((metric) => ({ key: metric, label: metric.toUpperCase(), render: (row) => measure(row, metric) })),
    ];
    const fields = Object.keys(data.quality[0]).filter((key) => key !== "below" && key !== "why_null");
    const searched = ["benchmark", "domain", "recommendation", "reason", "next_step", "owner", "decision", "decision_summary"];
    const known = METRICS.filter((metric) => data.quality.some((row) => row[metric] != null));
    const terms = known.map((metric) => [metric.toUpperCase(), BQ.MEANINGS[metric]]);
    return el("section", { class: "card benchmarks" },
      el("h2", { class: "unseen" }, "All benchmarks"),
      BQ.table({ caption: "All benchmarks", file: "benchmarks", columns, fields, searched, rows: data.quality, limit: 50, search: true }),
      nullNotes(),
      el("dl", { class: "meanings" }, terms.map(([term, meaning]) => el("div", {}, el("dt", {}, term), el("dd", {}, meaning)))),
      el("p", { class: "notes muted" }, "Higher is better, and ▼ marks a value below its threshold. Under a value are its interval and its history, if it has them."));
  }

  function map() {
    const placed = data.quality.filter((row) => row.ds != null && row.cad != null);
    if (placed.length < 2) return null;
    const { ds, cad } = data.thresholds;
    const missing = data.quality.length - placed.length;
    const sentence = [
      `The thresholds are ${ds} for DS and ${cad} for CAD. Point at a mark, or tap it, for its name.`,
      placed.some((row) => row.min_ds !== ds || row.min_cad !== cad) ? "Some are held to thresholds of their own, which their tooltips give." : "",
      missing ? `Not drawn, for lack of DS or CAD: ${BQ.count(missing, "benchmark")}.` : "",
    ].join(" ");
    const points = placed.map((row) => ({
      x: row.ds, y: row.cad, label: row.benchmark, href: BQ.link(row.benchmark), kind: BQ.labelOf(row),
      tip: `${[row.benchmark, BQ.labelOf(row)?.replace("_", " ")].filter(Boolean).join(": ")}\nDS ${BQ.number(row.ds)} (threshold ${row.min_ds})\nCAD ${BQ.number(row.cad)} (threshold ${row.min_cad})`,
    }));
    const drawn = [...new Set(placed.map(BQ.labelOf))].filter(Boolean);
    return BQ.section("DS against CAD", sentence, el("div", { class: "figure" },
      BQ.charts.scatter({ points, xLabel: "DS", yLabel: "CAD", xThreshold: ds, yThreshold: cad }),
      BQ.charts.legend(Object.fromEntries(drawn.map((word) => [word, word.replace("_", " ")])))));
  }

  BQ.overviewPage = () => {
    const start = () => BQ.section("To begin", null, el("p", {}, BQ.prose(
      "Put evaluation results in the data directory's `drops/` folder, then run `bq-assets run`. To see a simulated example first, run `bq-assets init demo --demo`.")));
    return el("div", {}, BQ.summary(),
      data.quality.length ? [benchmarks(), alsoOpen(), decisions(), queues(), map()] : [alsoOpen(), start()]);
  };
})();
