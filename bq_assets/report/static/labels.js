// The words that every page uses for metrics, recommendations and decisions.
(() => {
  const { el } = BQ;
  BQ.METRICS = ["ds", "cad", "cbrc", "bqs"];
  BQ.MEANINGS = {
    ds: "Discriminability: how well the benchmark tells models apart.",
    cad: "Capability alignment: 1 if no model ever beats a larger one of its own family on an item.",
    cbrc: "Ranking consistency: how closely it orders models as its domain's other benchmarks do, from −1 to 1.",
    bqs: "Quality score: a weighted sum of DS, CAD and CBRC.",
  };

  // A value must not round to the threshold that it breaches.
  BQ.metric = (row, metric) => {
    const threshold = BQ.data.details[row.benchmark].thresholds[metric];
    let digits = 2;
    while (row.below.includes(metric) && digits < 9 && BQ.number(row[metric], digits) === BQ.number(threshold, digits)) digits++;
    return BQ.number(row[metric], digits);
  };

  // Each recommendation's symbol, the words that follow its count, and what it means.
  BQ.RECOMMENDATIONS = {
    fix: { symbol: "✕", counted: "to fix", meaning: "some numbers are wrong, or cannot be compared" },
    retire: { symbol: "▼", counted: "to retire", meaning: "too little headroom to rank the next models" },
    too_hard: { symbol: "▲", counted: "too hard", meaning: "the models are at chance or at the floor" },
    watch: { symbol: "!", counted: "to watch", meaning: "usable, with the caution given" },
    keep: { symbol: "✓", counted: "to keep", meaning: "nothing found counts against it" },
    unknown: { symbol: "?", counted: "unknown", meaning: "too little to go on" },
  };
  // The same for a decision. While one holds, its benchmark is counted under it, and not under its recommendation.
  BQ.DECISIONS = {
    worse: { symbol: "!", meaning: "the results got worse after the decision" },
    expired: { symbol: "!", meaning: "the decision's last day has passed" },
    accepted: { symbol: "○", counted: "accepted", meaning: "the team lives with what was found", holds: true },
    retired: { symbol: "○", counted: "retired", meaning: "the team no longer uses it", holds: true },
  };
  BQ.isDecided = (row) => Boolean(BQ.DECISIONS[row.decision]?.holds);
  // A benchmark's one label: its decision while that holds, and else its recommendation.
  BQ.labelOf = (row) => (BQ.isDecided(row) ? row.decision : row.recommendation);
  BQ.NO_ADVICE = "These numbers have no recommendation yet. `bq-assets run` gives one to each benchmark.";

  const badge = (word, symbol) => el("span", { class: `badge is-${word}` }, el("span", { "aria-hidden": "true" }, `${symbol} `), word.replace("_", " "));
  BQ.recommendation = (word) => badge(word, BQ.RECOMMENDATIONS[word].symbol);
  BQ.decision = (word) => badge(word, BQ.DECISIONS[word].symbol);
  BQ.label = (word) => (Object.hasOwn(BQ.DECISIONS, word) ? BQ.decision(word) : BQ.recommendation(word));
  BQ.decisionLine = (row) => (row.decision
    ? el("p", { class: BQ.isDecided(row) ? "decision" : "decision lapsed" }, el("strong", {}, "Decision: "), row.decision_summary) : null);
  BQ.dropStatus = (word) => badge(word, { loaded: "✓", rejected: "✕" }[word] ?? "○");
  BQ.nextStep = (words) => el("p", { class: "step" }, el("strong", {}, "Next step: "), BQ.prose(words));
})();
