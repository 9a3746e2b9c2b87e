// Each family of models on a benchmark, as a ladder from the smallest to the largest.
BQ.laddersSection = (() => {
  const LADDERS_DRAWN = 6;
  const { el, charts, folded, number, panels } = BQ;

  function ladders(row, own) {
    if (!own.ladders.length) return "Family ladders: no two ranked models are of one family and differ in size.";
    const all = BQ.leaderboard.entries(own), byIndex = new Map(all.map((each) => [each.index, each]));
    const domain = all.flatMap(({ value, low, high }) => [value, low, high]);
    const draw = ({ family, cad, models, beaten }) => {
      const winners = new Map(beaten);
      const labels = BQ.distinctParts(models.map((index) => BQ.data.models[index]));
      const rows = models.map((index, i) => {
        const rung = { ...byIndex.get(index), label: labels[i] }, winner = byIndex.get(winners.get(index));
        return winner ? { ...rung, kind: "beaten", tip: `${rung.tip}\nBelow the smaller ${winner.tip}` } : rung;
      });
      const title = el("h3", {}, family, el("span", { class: "muted" }, cad == null ? "" : ` · CAD ${number(cad, 2)}`));
      return el("div", {}, title, charts.intervals({ rows, xLabel: "Score", joined: true, domain, isShare: own.leaderboard.is_share }));
    };
    const rest = own.ladders.slice(LADDERS_DRAWN);
    return BQ.section(
      "Family ladders",
      "Each family runs from small to large, so its line should move right. CAD counts inversions item by item, and can be low even then.",
      own.inversions && el("p", {}, BQ.prose(own.inversions)),
      panels(own.ladders.slice(0, LADDERS_DRAWN).map(draw)),
      charts.legend({ plain: "In order", beaten: "Scores below a smaller sibling" }),
      ...(rest.length ? [folded(`More families (${rest.length})`, () => panels(rest.map(draw)))] : []),
    );
  }

  return ladders;
})();
