// The top of the first page: what to do with each benchmark, what has changed, and what needs attention.
BQ.summary = (() => {
  const [NAMED, CHANGES_SHOWN] = [8, 4];
  const { el, data, count, named, shortList } = BQ;
  const groups = Object.entries({ ...BQ.RECOMMENDATIONS, ...BQ.DECISIONS })
    .map(([word, wording]) => ({ word, ...wording, rows: data.quality.filter((row) => BQ.labelOf(row) === word) })).filter(({ rows }) => rows.length);

  function headline() {
    if (!data.quality.length) return "No benchmark has been measured yet";
    if (!groups.length) return `${count(data.quality.length, "benchmark")}, with no recommendation yet`;
    return groups.map(({ rows, counted }, i) => [i ? ", " : "", el("span", { class: "whole" }, `${rows.length.toLocaleString("en")} ${counted}`)]);
  }

  function scope() {
    const n = data.drop_counts.rejected;
    const judged = `Which benchmarks can still be trusted to rank models, from the results of ${count(data.models.length, "model")} on ${count(data.quality.length, "benchmark")}.`;
    return [
      data.quality.length ? BQ.muted(n ? judged : `${judged} No file was rejected.`) : null,
      n ? el("p", { class: "alarm" }, el("a", { href: "#drops" }, `${count(n, "file")} ${n === 1 ? "is" : "are"} rejected`), ". A rejected version of a file counts in none of these numbers.") : null,
    ];
  }

  function names(rows) {
    const links = (some) => some.map((row, i) => [i ? ", " : "", named(row.benchmark)]), rest = rows.slice(NAMED);
    if (rest.length < 2) return el("p", {}, links(rows));
    const more = el("button", { type: "button", class: "link", onclick: () => {
      line.replaceChildren(...links(rows).flat());
      line.querySelectorAll("a")[NAMED].focus();
    } }, `${rest.length.toLocaleString("en")} more`);
    const line = el("p", {}, links(rows.slice(0, NAMED)), " and ", more);
    return line;
  }

  function verdicts() {
    if (!groups.length) return BQ.section("What to do", BQ.prose(BQ.NO_ADVICE));
    return BQ.section("What to do", null, el("dl", { class: "verdicts" }, groups.map(({ word, meaning, rows }) =>
      el("div", {}, el("dt", {}, BQ.label(word)), el("dd", {}, names(rows), el("small", { class: "muted" }, meaning))))));
  }

  function week() {
    if (!data.week) return null;
    const { since, first_day: firstDay, least_move: least, is_behind: isBehind, changes } = data.week;
    const entry = ([name, text]) => el("li", {}, name && text.startsWith(name) ? [named(name), BQ.prose(text.slice(name.length))] : BQ.prose(text));
    const quiet = firstDay === data.as_of
      ? "These are the first results, so there is no earlier day to compare them with."
      : `No recommendation has changed, and no metric has moved by ${least} or more.`;
    const behind = "The results have changed since the last run. The moves of the metrics, their history and the alerts show that after the next one.";
    return BQ.section("This week", `${since} to ${data.as_of}`, isBehind && el("p", {}, behind),
      changes.length ? shortList(changes.map(entry), "changes", CHANGES_SHOWN) : !isBehind && el("p", {}, quiet));
  }

  function decisionsToReview() {
    const lapsed = data.quality.filter((row) => row.decision && !BQ.isDecided(row))
      .map((row) => el("li", {}, el("h3", {}, named(row.benchmark)), el("p", {}, row.decision_summary)));
    const faults = data.decision_warnings.map((text) => el("li", {}, el("h3", {}, "decisions.csv"), el("p", {}, BQ.prose(text))));
    if (!lapsed.length && !faults.length) return null;
    return BQ.section("Decisions to review", BQ.prose("These hold nothing back now. To decide again, use `bq-assets decide`."), shortList([...faults, ...lapsed], "entries"));
  }

  return () => [el("h1", {}, headline()), scope(), data.quality.length ? el("div", { class: "glance" }, verdicts(), week()) : null, decisionsToReview()];
})();
