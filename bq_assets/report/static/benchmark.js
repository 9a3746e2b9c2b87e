// One benchmark's page. It is built only when it is opened.
BQ.benchmarkPage = (() => {
  const PEERS_DRAWN = 16;
  // The topics of `explain` that a section quotes. Any other is under Signals.
  const PLACED = ["agreement", "capability", "saturation", "stability", "selection", "training"];
  const { el, charts, count, folded, lines, linesOf, list, muted, number, prose, METRICS } = BQ;
  const { figure } = BQ.columns;
  const capital = (words) => words.charAt(0).toUpperCase() + words.slice(1);

  function advice(row, { findings }) {
    if (!row.recommendation) return BQ.section("Recommendation", prose(BQ.NO_ADVICE), BQ.decisionLine(row));
    const finding = ({ text, next_step }) => el("li", {}, el("p", {}, prose(text)), next_step && muted(next_step));
    return el("section", { class: "card advice" },
      el("h2", {}, "Recommendation ", BQ.recommendation(row.recommendation), row.decision && [" ", BQ.decision(row.decision)]),
      BQ.decisionLine(row),
      el("p", {}, prose(row.reason)), BQ.nextStep(row.next_step),
      findings.length ? [el("h3", {}, "Other findings"), el("ul", {}, findings.map(finding))] : null);
  }

  function metrics(row, own) {
    const tiles = METRICS.filter((metric) => row[metric] != null).map((metric) => {
      const [low, high, bar] = [row[`${metric}_low`], row[`${metric}_high`], own.thresholds[metric]];
      const facts = [el("p", {}, low == null ? "No interval" : `Interval ${BQ.span(low, high)}`)];
      if (bar != null) {
        facts.push(row.below.includes(metric) ? el("p", { class: "breach" }, `▼ Below its threshold of ${bar}`) : el("p", {}, `Meets its threshold of ${bar}`));
      }
      return el("div", {}, el("h3", {}, metric.toUpperCase()), el("p", { class: "reading" }, BQ.metric(row, metric)), ...facts, muted(BQ.MEANINGS[metric]));
    });
    const nulls = METRICS.filter((metric) => row[metric] == null).map((metric) => `No ${metric.toUpperCase()}: ${row.why_null[metric] ?? "it was not measured"}.`);
    const status = `By the thresholds of DS and CAD alone, its status is ${row.status}. The default alerts watch those thresholds. The recommendation also weighs noise, headroom and faults.`;
    return BQ.section("Metrics", "Higher is better.",
      el("div", { class: "tiles" }, ...tiles), ...list([...own.falls, ...own.other_alerts, ...nulls]),
      folded("What the thresholds alone say", () => list([status, ...linesOf(own, "sensitivity")])[0]));
  }

  function peers(row, own) {
    const said = list(linesOf(own, "agreement", "capability"));
    if (!own.peers.length) {
      const none = "no benchmark of its domain can be compared with it.";
      return linesOf(own, "agreement").length ? BQ.section("Peers", capital(none), said) : ["Peers:", none, ...linesOf(own, "capability")].join(" ");
    }
    const rows = own.peers.map(([other, tau, n_models]) => ({ other, tau, n_models })), half = PEERS_DRAWN / 2;
    const drawn = (rows.length > PEERS_DRAWN ? [...rows.slice(0, half), ...rows.slice(-half)] : rows)
      .map(({ other, tau, n_models }) => ({ label: other, value: tau, tip: `${other}: τ ${number(tau)} on ${count(n_models, "shared model")}` }));
    const columns = [{ key: "other", label: "Peer", render: ({ other }) => BQ.named(other) }, figure("tau", "Rank agreement (τ)"), { key: "n_models", label: "Shared models", numeric: true }];
    const cut = drawn.length < own.n_peers ? ` The chart has the ${half} least and the ${half} most alike, of ${count(own.n_peers, "peer")}.` : "";
    return BQ.section(
      "Peers",
      `How alike it and each benchmark of its domain rank models, the least alike first: 1 is the same order, 0 no relation. CBRC is their mean.${cut}`,
      charts.intervals({ rows: drawn, xLabel: "Rank agreement (τ)", domain: [0, 1] }),
      folded(`${count(rows.length, "peer")} as a table`, () => el("div", {},
        rows.length < own.n_peers ? muted(`These are the least and the most alike of ${own.n_peers}. \`bq-assets agree --matrix\` has them all.`) : null,
        BQ.table({ caption: "Peers", file: "peers", columns, rows, limit: 25 }))),
      said,
    );
  }

  function headroom(row, own) {
    const names = { all: "All models", recent: "Recent models", frontier: "Top models" };
    const measured = own.cohorts.filter((each) => each.n_models < row.n_models && METRICS.some((metric) => each[metric] != null));
    const columns = [{ key: "cohort", label: "Cohort", render: ({ cohort }) => names[cohort] }, { key: "n_models", label: "Models", numeric: true },
      ...METRICS.map((metric) => figure(metric, metric.toUpperCase()))];
    const notes = own.cohorts.flatMap((each) => lines(each.notes).filter((note) => !lines(row.notes).includes(note)).map((note) => `${names[each.cohort]}: ${note}`));
    // The stage would be a second label beside the recommendation, so it goes with the notes.
    const isAside = (text) => /^(The stage |No (stage|age): )/.test(text);
    notes.unshift(...linesOf(own, "saturation").filter(isAside));
    const said = linesOf(own, "saturation").filter((text) => !isAside(text)).map((text) => {
      const [, stage, rest] = text.match(/^(\w+): (the best scores .*)/s) ?? [];
      if (stage) notes.unshift(`Its stage in the table \`saturation\` is “${stage.toLowerCase()}”.`);
      return stage ? capital(rest) : text;
    });
    if (!said.length && !measured.length) return notes.length ? `Headroom: ${notes[0]}` : null;
    return BQ.section("Headroom and cohorts", null, list(said),
      measured.length ? [
        BQ.table({ caption: "Metrics by cohort", file: "cohorts", columns, rows: [{ ...row, cohort: "all" }, ...measured], stacks: true }),
        muted("Top models are chosen by score, so their DS is low on any benchmark."),
      ] : null,
      notes.length ? folded("Stage and notes", () => list(notes)[0]) : null);
  }

  function signals(row, own) {
    const group = (title, sentences) => (sentences.length ? [el("h3", {}, title), BQ.shortList(sentences.map((words) => el("li", {}, prose(words))))] : []);
    const topics = [...new Set(own.lines.map(([topic]) => topic))].filter((topic) => ![...PLACED, "sensitivity"].includes(topic));
    const parts = [
      ...group("Possible leakage", own.leakage.map(({ evidence }) => evidence)),
      ...topics.flatMap((topic) => group(capital(topic), linesOf(own, topic))),
    ];
    return parts.length ? BQ.section("Signals", "A signal is a reason to look, never proof.", parts) : null;
  }

  function estimates(own) {
    const score = BQ.leaderboard.scoreOf(own), whole = (rank) => String(rank);
    return BQ.titledTable({
      caption: "Estimated full scores of the models that ran a stored selection alone", file: "estimates", rows: own.estimates, limit: 12, fields: Object.keys(own.estimates[0]),
      columns: [{ key: "model", label: "Model" }, { key: "selection", label: "Selection" },
        { key: "score", label: "Score", numeric: true, render: (each) => score(each.score) },
        { key: "low", label: "Interval", numeric: true, render: (each) => BQ.span(each.low, each.high, score) }, { key: "rank", label: "Rank", numeric: true },
        { key: "rank_low", label: "Could be", numeric: true, render: (each) => BQ.span(each.rank_low, each.rank_high, whole) }],
    });
  }

  function subset(row, own) {
    const [suggested] = own.subset, said = linesOf(own, "selection");
    if (!said.length) return `A smaller test set: ${linesOf(own, "stability").join(" ") || "it needs a result for each item."}`;
    const points = (suggested?.curve ?? []).map(({ ratio, tau, random_tau }) => (
      { x: ratio, y: tau, baseline: random_tau, tip: `${Math.round(ratio * 100)}% of the items: τ ${number(tau, 3)}; at random ${number(random_tau, 3)}` }
    ));
    if (suggested?.tau != null && row.n_items) {
      const { n_items: n, tau, random_tau: baseline } = suggested;
      points.push({ x: n / row.n_items, y: tau, baseline, tip: `The suggested ${count(n, "item")}: τ ${number(tau, 3)}; at random ${number(baseline, 3)}` });
    }
    points.sort((a, b) => a.x - b.x);
    return BQ.section("A smaller test set", "Whether fewer items would rank the models as all of them do. τ is 1 for the same order.",
      list([...said, ...linesOf(own, "stability")]),
      points.length ? [
        charts.curve({ points, xLabel: "Share of the items", yLabel: "Agreement with the full ranking (τ)" }),
        charts.legend({ plain: "Chosen items", random: "Random items" }),
      ] : null,
      own.estimates.length ? estimates(own) : null);
  }

  function sources(row, { drops, n_drops, findings }, missing) {
    const caption = drops.length < n_drops ? `The last ${drops.length} of its ${count(n_drops, "file")}, by path` : "Files";
    const table = BQ.titledTable({ caption, file: "files", columns: [{ key: "path", label: "File" }], rows: drops.map((path) => ({ path })).reverse(), limit: 5 });
    // The first notes say why each null metric is null, and others repeat a finding. The page has said both already.
    const notes = lines(row.notes).slice(METRICS.filter((metric) => row[metric] == null).length)
      .filter((note) => ![row.reason, ...findings.map(({ text }) => text)].some((told) => told && note.startsWith(told)));
    const assumed = BQ.data.assumptions.rows.filter(({ benchmarks }) => benchmarks.includes(row.benchmark));
    return BQ.section("Notes and sources", `Its results come from ${count(n_drops, "file")}.`, ...list(notes),
      assumed.length ? [el("h3", {}, "What was assumed"), BQ.shortList(assumed.map(({ text }) => el("li", {}, prose(text))))] : null,
      missing.length ? [el("h3", {}, "Not shown"), list(missing)] : null, drops.length ? table : null);
  }

  // A page is several screens long, so it starts with a way to each section.
  function contents(sections) {
    const jump = (section) => {
      const heading = section.querySelector("h2");
      const onclick = () => {
        heading.tabIndex = -1;
        heading.focus({ preventScroll: true });
        section.scrollIntoView();
      };
      return el("button", { type: "button", onclick }, heading.textContent);
    };
    return el("nav", { class: "contents", "aria-label": "Sections" }, sections.map(jump));
  }

  return (name) => {
    const row = BQ.data.quality.find((each) => each.benchmark === name), own = BQ.data.details[name];
    const facts = [row.domain, count(row.n_models, "model"), row.n_items && count(row.n_items, "item"), row.n_repeats > 1 && `${number(row.n_repeats, 1)} repeats`, row.owner && `Owner: ${row.owner}`];
    // A section with nothing to show gives a sentence that says why, or null.
    const built = [
      metrics, BQ.historySection, BQ.leaderboard.ranking, BQ.leaderboard.rescored, BQ.leaderboard.costs, BQ.training.section,
      headroom, signals, BQ.reviewSection, peers, BQ.laddersSection, subset,
    ].map((section) => section(row, own));
    const sections = [...built.filter((section) => section instanceof Node), sources(row, own, built.filter((section) => typeof section === "string"))];
    return el(
      "article",
      { class: "benchmark", "data-benchmark": name },
      el("h1", {}, name),
      el("p", { class: "muted" }, facts.filter(Boolean).join(" · "), own.queue?.n_items ? [" · ", BQ.queueLink(name)] : null),
      advice(row, own), contents(sections), sections,
    );
  };
})();
