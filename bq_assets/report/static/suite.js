// The page about all benchmarks together: how far they agree, and which of them would do alone.
BQ.suitePage = (() => {
  const { el, data, count, number, span } = BQ;
  const { figure, yesOrNo } = BQ.columns;
  const { rows, sentences, min_z: minZ, advised_models: enough, matrix: { names, tau, shared, n_paired: nPaired } } = data.agreement;
  const TAU = "Kendall's τ is 1 if two benchmarks put models in the same order, 0 if the orders are unrelated, and −1 if they are reversed.";

  function savings() {
    if (!rows.some((row) => row.agreement != null)) return null;
    const none = rows.some((row) => row.redundant_with) ? [] : ["No two benchmarks are shown to be redundant."];
    return BQ.section("Could fewer benchmarks do?", "Two benchmarks are redundant if they rank models almost exactly alike. The smallest suite ranks them as all benchmarks do together.",
      BQ.list([...none, ...sentences, ...BQ.lines(rows[0].notes).filter((note) => note.startsWith("No suite"))]));
  }

  function agreement() {
    if (!rows.some((row) => row.agreement != null)) return null;
    const verdict = (row) => (row.agrees == null ? "–" : row.agrees ? "yes" : el("span", { class: "below" }, "no ▼"));
    const odd = rows.filter((row) => row.agrees === false).map((row) => row.benchmark);
    const shown = rows.filter((row) => row.agreement != null);
    // The notes on the benchmarks that the table lacks come first.
    const notes = BQ.sharedNotes(rows.toSorted((a, b) => (a.agreement != null) - (b.agreement != null)));
    return BQ.section("Agreement with the rest", `How closely each benchmark orders models as all the others do together, the closest first. ${TAU} A benchmark agrees if z, its distance from the mean benchmark in standard deviations, is above ${number(minZ, 0)}.`,
      odd.length ? el("p", {}, `Agreeing least: ${BQ.listing(odd.reverse(), 8)}.`) : null,
      BQ.table({
        caption: "Agreement with the rest", file: "agreement", rows: shown, limit: 20, search: rows.length > 15, fields: Object.keys(rows[0]), stacks: true,
        columns: [BQ.columns.benchmark, figure("agreement", "Agreement (τ)"),
          { key: "low", label: "95% interval", numeric: true, render: (row) => span(row.low, row.high) }, figure("z", "z", 1),
          { key: "agrees", label: "Agrees", render: verdict }, { key: "n_models", label: "Models", numeric: true }, figure("reliability", "Reliability"),
          yesOrNo("in_smallest_suite", "In smallest suite"),
          { key: "redundant_with", label: "Redundant with" }],
      }),
      BQ.shortList(notes.map((note) => el("li", {}, BQ.prose(note))), "notes muted", 3));
  }

  function pairsTable() {
    const pairs = names.flatMap((benchmark, i) => names.slice(0, i).map((other, j) => ({ benchmark, other, tau: tau[i][j], n_models: shared[i][j] })))
      .filter((pair) => pair.tau != null).sort((a, b) => (b.n_models >= enough) - (a.n_models >= enough) || b.tau - a.tau);
    const both = (pair) => [BQ.named(pair.benchmark), " and ", BQ.named(pair.other)];
    const caution = pairs.some((pair) => pair.n_models < enough) ? BQ.muted(`Pairs that share fewer than ${enough} models come last, since their τ may be luck.`) : null;
    return [BQ.titledTable({
      caption: "Pairs, the most alike first", file: "agreement-pairs", rows: pairs, limit: 10, search: pairs.length > 10,
      fields: ["benchmark", "other", "tau", "n_models"], searched: ["benchmark", "other"], stacks: true,
      columns: [{ key: "benchmark", label: "Pair", render: both }, figure("tau", "τ"), { key: "n_models", label: "Shared models", numeric: true }],
    }), caution];
  }

  function matrix() {
    const title = "Agreement between benchmarks";
    if (!names.length) return BQ.section(title, "Nothing to compare yet: it takes two benchmarks that rank at least five of the same models.");
    const tip = (i, j) => {
      if (i === j) return names[i];
      const reading = tau[i][j] == null ? "no τ: too few shared models, or all are tied" : `τ ${number(tau[i][j])} over ${count(shared[i][j], "model")}`;
      return `${names[i]} and ${names[j]}: ${reading}`;
    };
    const unpaired = data.quality.filter(({ benchmark }) => !names.includes(benchmark)).map(({ benchmark }) => benchmark);
    const cut = names.length < nPaired
      ? ` The chart and the table have the ${names.length} benchmarks that agree least, of ${data.quality.length.toLocaleString("en")}. \`bq-assets agree --matrix\` has them all.`
      : unpaired.length ? ` Left out, since no pair with them has a τ: ${BQ.listing(unpaired)}.` : "";
    return BQ.section(title, BQ.prose(`Each cell is the τ of two benchmarks. Blue is above 0 and red below, and a stronger shade is further from 0. A blank cell has too few shared models. Point at a cell, or tap it, for its value. On a narrow screen, the chart scrolls sideways.${cut}`),
      el("div", { class: "matrix" }, BQ.charts.heatmap({ labels: names, value: (i, j) => (i === j ? 1 : tau[i][j]), tip })), pairsTable());
  }

  return () => el("div", {}, el("h1", {}, "The suite as a whole"),
    BQ.muted(`${count(data.quality.length, "benchmark")} and ${count(data.models.length, "model")}.`), savings(), agreement(), matrix());
})();
