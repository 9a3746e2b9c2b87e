// The leaderboard on a benchmark's page, and its chart of score against cost.
BQ.leaderboard = (() => {
  const [DRAWN, LISTED, NAMED] = [30, 12, 12];
  const { el, charts, count, fixed, folded, list, percent, prose } = BQ;
  const scoreOf = ({ leaderboard }) => (leaderboard.is_share ? percent : (score) => (score == null ? "–" : String(Number(score.toPrecision(6))).replace("-", "−")));
  const money = (cost) => (cost == null ? "–" : cost >= 0.01 ? fixed(cost, 3) : String(Number(cost.toPrecision(2))));
  const span = ({ rank_low: low, rank_high: high }) => (low == null ? "–" : low === high ? String(low) : `${low} to ${high}`);
  const figure = (key, label, format) => ({ key, label, numeric: true, render: (row) => format(row[key], row) });
  const whole = (key, label) => ({ key, label, numeric: true });

  // A row for each entry, the best first, which a chart can draw as it is.
  const entries = (own) =>
    own.leaderboard.entries.model.map((index, i) => {
      const columns = own.leaderboard.entries, score = scoreOf(own);
      const row = Object.fromEntries(Object.entries(columns).map(([key, values]) => [key, values[i]]));
      const model = BQ.data.models[index], interval = row.low == null ? "" : ` (${score(row.low)} to ${score(row.high)})`;
      return { ...row, index, model, label: model, value: row.score, tip: `${model}: ${score(row.score)}${interval}${row.as_written ? `\nAs written: ${row.as_written}` : ""}` };
    });

  function table(rows, score) {
    const has = (key) => rows.some((row) => row[key] != null), hasErrors = rows.some((row) => row.n_errors);
    const otherWay = (way) => figure(`score_if_${way}`, `If errors ${way}`, (score, row) => (score == null ? "–" : `${percent(score)} (#${row[`rank_if_${way}`]})`));
    const columns = [
      { key: "model", label: "Entry" }, figure("score", "Score", score), { key: "as_written", label: "As written", numeric: true }, whole("rank", "Rank"), figure("rank_low", "Could be", (_, row) => span(row)),
      figure("low", "Interval", (low, row) => BQ.span(low, row.high, score)),
      ...(hasErrors ? [figure("error_rate", "Errors", percent), otherWay("failed"), otherWay("skipped")] : []),
      figure("cost", "Cost", money), BQ.columns.yesOrNo("on_frontier", "Frontier"),
      ...(has("n_flaky") ? [whole("k", "k"), figure("pass_all", "Pass all", percent), figure("pass_any", "Pass any", percent), whole("n_flaky", "Flaky")] : []),
    ];
    const meanings = [
      has("as_written") && "As written: the score as its file gave it. Score is the same on a scale on which higher is better.",
      has("rank_low") && "Could be: the ranks that hold the entry's true rank with 95% confidence. They allow for all its rivals, so `bq-assets compare` may still tell two entries apart.",
      hasErrors && "Errors: the share of all its trials that errored.",
      (has("score_if_failed") || has("score_if_skipped")) && "Counting errors another way would change the ranks, so those scores and ranks are given too.",
      has("n_flaky") && "Pass all, pass any: the chance that all of k trials of an item succeed, or at least one. Flaky: the items that it solves in some trials only.",
    ];
    const fields = ["model", "rank", "score", "as_written", "low", "high", "rank_low", "rank_high", "error_rate", "cost", "on_frontier", "k", "pass_all", "pass_any", "n_flaky",
      "score_if_failed", "rank_if_failed", "score_if_skipped", "rank_if_skipped"];
    return el("div", { class: "standings" },
      BQ.table({ caption: "Leaderboard", file: "leaderboard", columns, fields, rows, limit: LISTED, stacks: true, search: rows.length > LISTED }),
      el("p", { class: "muted" }, prose(meanings.filter(Boolean).join(" "))));
  }

  function ranking(row, own) {
    const rows = entries(own), { confidence, resolution, notes } = own.leaderboard;
    if (!rows.length) return "Leaderboard: no model counts on it.";
    const drawn = rows.slice(0, DRAWN).map((each) => (each.rank_low == null ? each : { ...each, tip: `${each.tip}\nRank ${each.rank}; could be ${span(each)}` }));
    const lead = [
      rows.length > DRAWN && `The chart has the first ${DRAWN} of ${rows.length} entries, and the table has all.`,
      rows.some(({ low }) => low != null) ? `Bars are ${Math.round(confidence * 100)}% intervals, with an item's trials as one cluster.` : "There are no error bars: the notes say why.",
    ];
    return BQ.section("Leaderboard", lead.filter(Boolean).join(" "),
      charts.intervals({ rows: drawn, xLabel: "Score", isShare: own.leaderboard.is_share }), table(rows, scoreOf(own)), list(resolution), notes.length ? [el("h3", {}, "Notes"), list(notes)] : null);
  }

  function costs(row, own) {
    const all = entries(own), rows = all.filter((each) => each.on_frontier != null);
    if (!rows.length) return "Score against cost: it needs ranked entries with a known cost.";
    const points = rows.map((each) => ({
      x: each.cost, y: each.score, label: each.model, isBest: each.on_frontier,
      tip: `${each.tip}\nCost ${money(each.cost)}${each.on_frontier ? ", on the frontier" : ""}`,
    }));
    const best = rows.filter((each) => each.on_frontier).sort((a, b) => a.cost - b.cost);
    const named = (some) => el("ul", {}, some.map((each) => el("li", {}, `${each.model}: ${scoreOf(own)(each.score)} at a cost of ${money(each.cost)}`)));
    const unknown = all.length - rows.length;
    const lead = "The cost is the mean for one trial of an item, unless the leaderboard's notes say otherwise. An entry is on the frontier if no cheaper one beats it. Point at a mark, or tap it, for its name."
      + (unknown ? ` Not drawn, since the cost is unknown or does not compare: ${unknown} of ${all.length} entries.` : "");
    return BQ.section("Score against cost", lead,
      charts.frontier({ points, xLabel: "Cost (logarithmic)", yLabel: "Score", isShare: own.leaderboard.is_share }),
      charts.legend({ frontier: "On the frontier", behind: "Beaten by a cheaper entry" }),
      el("h3", {}, "The frontier, from the cheapest"), named(best.slice(0, NAMED)),
      best.length > NAMED ? folded(count(best.length - NAMED, "dearer one"), () => named(best.slice(NAMED))) : null);
  }

  function rescored(row, own) {
    if (!own.rescored) return null;
    const { summary, entries: columns } = own.rescored, score = scoreOf(own);
    const rows = columns.model.map((model, i) => ({
      ...Object.fromEntries(Object.entries(columns).map(([key, values]) => [key, values[i]])), model: BQ.data.models[model],
    }));
    const moved = ({ rank_before: before, rank_after: after }) => (before == null || after == null || before === after
      ? null : el("small", {}, `${after < before ? "up" : "down"} ${Math.abs(after - before)}`));
    const shown = [
      { key: "model", label: "Model" }, figure("score_before", "Score before", score), figure("score_after", "Score after", score),
      whole("rank_before", "Rank before"), figure("rank_after", "Rank after", (rank, each) => [String(rank ?? "–"), moved(each)]),
    ];
    const gaps = rows.some((each) => each.score_before == null || each.score_after == null) ? " A dash marks a model that does not count on that side." : "";
    return BQ.section("Before and after the reviews", `${summary} The leaderboard and the current metrics are those after the reviews.${gaps}`,
      el("div", { class: "standings" },
        BQ.table({ caption: "Scores before and after the reviews", file: "rescored", columns: shown, rows, limit: LISTED, stacks: true, search: rows.length > LISTED })));
  }

  return { entries, scoreOf, ranking, rescored, costs };
})();
