// The page about models: two of them side by side, and all of them on one scale.
BQ.modelsPage = (() => {
  const MOST_ON_SCALE = 30;
  const { el, data, count, muted, number, span } = BQ;
  const signed = (value, digits) => `${value > 0 ? "+" : ""}${BQ.fixed(value, digits)}`;
  const points = (share) => signed(share * 100, 1);
  const toFix = new Set(data.quality.filter((row) => BQ.labelOf(row) === "fix").map((row) => row.benchmark));

  function entryOf(own, index) {
    const { model, score } = own.leaderboard.entries, place = model.indexOf(index);
    return place < 0 ? null : { index, score: score[place] };
  }

  // What may explain a gap, other than the models' ability.
  function cautions(benchmark, pair) {
    const own = data.details[benchmark], { setups = [] } = data.comparison.limits[benchmark];
    const names = pair.map((index) => data.models[index]), leaked = names.filter((name) => own.leaked.includes(name));
    const ran = pair.map((index) => setups.find(([, models]) => models.includes(index))?.[0]);
    return [
      toFix.has(benchmark) && "This benchmark is one to fix, so these numbers may be wrong.",
      leaked.length && `A leakage signal names ${BQ.listing(leaked)}, so do not judge by this benchmark alone.`,
      ran[0] !== ran[1] && `Their setups differ, which may explain a gap: ${BQ.listing(names.map((name, i) => `${ran[i] || "none named"} for ${name}`))}.`,
    ].filter(Boolean).join(" ") || null;
  }

  function measured(benchmark, first, second) {
    const own = data.details[benchmark], limits = data.comparison.limits[benchmark], [a, b] = [entryOf(own, first), entryOf(own, second)];
    if (!a || !b) return null;
    const fault = limits.fault ?? ([a, b].some(({ score }) => score < 0 || score > 1) && "its scores lie outside 0 to 1");
    const test = !fault && data.comparison.tests?.[benchmark], gap = test ? BQ.gaps.between(test, a, b) : null;
    const [scoreA = a.score, scoreB = b.score] = gap?.sharedScores ?? [];
    const notes = [
      limits.lower_is_better && "Lower is better in its files. Its scores are turned round here, so that higher is better.",
      fault && `No test: ${fault}.`,
      test && !gap && "A leaderboard's score needs a standard error, or `items` in benchmarks.csv, to be tested.",
      gap && !gap.isPaired && `Not paired: ${limits.item_problem ?? "they share no item-level results"}.`,
      gap && !gap.isPaired && test.is_implied && "The number of items is the one that their standard errors imply.",
      gap?.sharedScores?.length && `Scored on the ${count(gap.n, "item")} that both have, of ${test.n_items.toLocaleString("en")}.`,
    ];
    return {
      benchmark, score_a: scoreA, score_b: scoreB, difference: limits.is_unranked ? null : a.score - b.score, gap,
      caution: cautions(benchmark, [first, second]), notes: notes.filter(Boolean).join("\n"),
    };
  }

  function sideBySide(first, second) {
    const found = data.quality.map(({ benchmark }) => measured(benchmark, first, second)).filter(Boolean), nTests = found.filter(({ gap }) => gap).length;
    if (!found.length) return el("p", {}, "No benchmark ranks both of them.");
    const rows = found.map((row) => {
      const test = row.gap && BQ.gaps.tested(row.gap, nTests);
      const notes = test?.detectable_gap === null ? `${row.notes}\nIt has too few items to detect any gap reliably.`.trim() : row.notes;
      return { ...row, ...test, notes, verdict: !test ? "not tested" : !test.significant ? "unclear" : test.difference > 0 ? "A better" : "B better" };
    });
    const having = (verdict) => rows.filter((row) => row.verdict === verdict).length, isShare = (row) => data.details[row.benchmark].leaderboard.is_share;
    const score = (key, label) => ({ key, label, numeric: true, render: (row) => BQ.leaderboard.scoreOf(data.details[row.benchmark])(row[key]) });
    const columns = [
      BQ.columns.benchmark, { key: "verdict", label: "Verdict" }, score("score_a", "Score of A"), score("score_b", "Score of B"),
      { key: "difference", label: "A − B", numeric: true, render: (row) => (row.difference == null ? "–" : isShare(row) ? `${points(row.difference)} points` : signed(row.difference, 2)) },
      { key: "low", label: "Interval", numeric: true, render: (row) => span(row.low, row.high, points) }, { key: "n_items", label: "Items", numeric: true },
      { key: "detectable_gap", label: "Detects", numeric: true, render: (row) => (row.detectable_gap == null ? "–" : `${BQ.fixed(row.detectable_gap * 100, 1)} points`) },
      { key: "caution", label: "Caution", wide: true, render: (row) => row.caution ?? "" },
    ];
    const alone = having("A better") ? "A is better" : having("B better") ? "B is better" : "neither is clearly better";
    const headline = nTests > 1
      ? `Of ${count(nTests, "benchmark")} tested, A is better on ${having("A better")} and B on ${having("B better")}. The 95% intervals hold for all of them together.`
      : nTests ? `On the one benchmark tested, ${alone}.`
      : data.comparison.tests ? "No benchmark can test their difference." : "This suite is too large for the page to hold the tests. `bq-assets compare` makes them.";
    const notes = [
      rows.length < data.quality.length && `Left out, since they do not rank both: ${count(data.quality.length - rows.length, "benchmark")}.`,
      nTests && "Detects: the smallest true gap that a benchmark finds four times in five. `bq-assets compare` also gives the noise between repeated runs.",
      ...BQ.sharedNotes(rows),
    ];
    const fields = ["benchmark", "score_a", "score_b", "difference", "low", "high", "verdict", "n_items", "detectable_gap", "caution", "notes"];
    return [el("p", { role: "status" }, el("strong", {}, BQ.prose(headline))),
      BQ.table({ caption: "Two models side by side", file: `${data.models[first]}-against-${data.models[second]}`, columns, fields, rows, limit: 25, stacks: true }),
      BQ.shortList(notes.filter(Boolean).map((note) => el("li", {}, BQ.prose(note))), "notes muted")];
  }

  // At first, the two that beat most others over all leaderboards: strong models that have run many benchmarks.
  function firstPair() {
    const wins = new Map();
    for (const { leaderboard: { entries: { model: order } } } of Object.values(data.details)) {
      order.forEach((index, place) => wins.set(index, (wins.get(index) ?? 0) + 1 - place / order.length));
    }
    return [...wins.keys()].sort((a, b) => wins.get(b) - wins.get(a)).slice(0, 2);
  }

  function comparison() {
    const chosen = firstPair(), result = el("div");
    if (chosen.length < 2) return null;
    const draw = () => result.replaceChildren(el("div", {}, chosen[0] === chosen[1] ? el("p", {}, "Choose two different models.") : sideBySide(...chosen)));
    const picker = (label, side) => el("label", {}, label, el("select", { onchange: (event) => { chosen[side] = Number(event.target.value); draw(); } },
      data.models.map((name, index) => el("option", { value: index, selected: index === chosen[side] }, name))));
    draw();
    return BQ.section("Two models side by side", "Whether two models really differ, on each benchmark that ranks both.",
      el("div", { class: "pickers" }, picker("Model A", 0), picker("Model B", 1)), result);
  }

  function capability() {
    const rows = data.capability, placed = rows.filter((row) => row.ability != null);
    const firstNote = (some) => BQ.lines(some.find((row) => row.notes)?.notes)[0];
    const estimate = (key, label) => ({
      key, label, numeric: true, render: (row) => (row[key] == null ? el("small", { class: "reason" }, firstNote([row]) ?? "Not measured") : number(row[key])),
    });
    if (!placed.length) return BQ.section("Capability scale", BQ.prose(`No scale could be fitted. ${firstNote(data.scale) ?? "It takes several benchmarks that share models."}`));
    const chart = BQ.charts.intervals({
      xLabel: "Ability",
      rows: placed.slice(0, MOST_ON_SCALE).map((row) => ({
        label: row.model, value: row.ability, low: row.ability_low, high: row.ability_high,
        tip: `${row.model}: ${BQ.number(row.ability)} (${span(row.ability_low, row.ability_high)}), from ${BQ.count(row.n_benchmarks, "benchmark")}`,
      })),
    });
    const cut = placed.length > MOST_ON_SCALE ? ` The chart has the best ${MOST_ON_SCALE} of ${placed.length}.` : "";
    return el("div", { class: "grid" },
      BQ.section("Capability scale", `One ability for each model, fitted to all benchmarks at once, in standard deviations from the mean model, with its 95% interval.${cut}`, chart,
        el("details", {}, el("summary", {}, "As a table"), BQ.table({
          caption: "Models' abilities", file: "capability", rows, limit: 15, search: true, fields: Object.keys(rows[0]),
          columns: [{ key: "model", label: "Model" }, estimate("ability", "Ability"),
            { key: "ability_low", label: "95% interval", numeric: true, render: (row) => span(row.ability_low, row.ability_high) }],
        }))),
      BQ.section("What each benchmark can measure", "Difficulty is the ability that scores halfway from chance to full marks. Outside its range, a benchmark is too hard or too easy to tell models apart.",
        BQ.table({
          caption: "Benchmarks on the capability scale", file: "benchmark-scale", rows: data.scale, limit: 20, stacks: true,
          fields: ["benchmark", "difficulty", "range_low", "range_high", "notes"],
          columns: [BQ.columns.benchmark, estimate("difficulty", "Difficulty"),
            { key: "range_high", label: "Range", numeric: true, render: (row) => span(row.range_low, row.range_high) }],
        })));
  }

  return () => el("div", {}, el("h1", {}, "The models"),
    muted(`${count(data.models.length, "model")} on ${count(data.quality.length, "benchmark")}. Each benchmark's page has its leaderboard.`), comparison(), capability());
})();
