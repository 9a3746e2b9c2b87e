// Which benchmarks can be followed during a training run: a page for all, and a section for one.
BQ.training = (() => {
  const MOST_DRAWN = 40;
  const { el, data, count, list, muted } = BQ;
  const { figure } = BQ.columns;
  const MEANINGS = "Monotonicity is 1 if the score rises at every checkpoint. Signal to noise (snr) is the gap between the runs' final scores over the noise of their last checkpoints. Ordering is 1 if the runs keep their order from step to step.";
  const drawable = (row) => row.curves.filter(({ points }) => points.length);
  const verdict = ({ usable }) => ({ true: "usable", false: "not usable" })[usable] ?? "not judged";

  function chart(row, height) {
    const own = data.details[row.benchmark], score = BQ.leaderboard.scoreOf(own);
    const labels = BQ.distinctParts(drawable(row).map(({ run }) => run));
    const runs = drawable(row).map(({ run, points }, i) => ({
      label: labels[i], points: points.map(([x, y]) => ({ x, y, tip: `The run of ${run}\nStep ${x.toLocaleString("en")}: ${score(y)}` })),
    }));
    return BQ.charts.runs({ runs, name: `${row.benchmark} during training`, isShare: own.leaderboard.is_share, chance: row.chance || null, height });
  }

  const leftOut = (rows) => [
    "Each line is one run, without its warm-up.",
    rows.some(({ curves }) => curves.some((curve) => curve.has_stages)) ? "Steps count on from one stage to the next." : "",
    rows.some(({ curves }) => curves.some((curve) => curve.has_final)) ? "A final model whose name gives no step is on the leaderboard, and not drawn." : "",
  ].join(" ");

  function section({ benchmark }, own) {
    const row = data.training.find((each) => each.benchmark === benchmark);
    if (!row) return null;
    const said = BQ.linesOf(own, "training");
    return BQ.section("During training", drawable(row).length ? leftOut([row]) : null, drawable(row).length ? chart(row) : null,
      list(said.length ? said : BQ.lines(row.notes)), muted(MEANINGS));
  }

  function page() {
    const rows = data.training, judged = rows.filter((row) => row.usable != null), curved = rows.filter((row) => drawable(row).length);
    const title = judged.length
      ? `Usable during training: ${judged.filter((row) => row.usable).length} of ${count(judged.length, "benchmark")} judged` : "No benchmark could be judged during training";
    const columns = [BQ.columns.benchmark, { key: "usable", label: "Verdict", render: verdict }, figure("monotonicity", "Monotonicity"), figure("snr", "Signal to noise", 1),
      { key: "first_step_above_chance", label: "Above chance from step", numeric: true }, figure("ordering", "Ordering")];
    const panel = (row) => el("div", {}, el("h3", {}, BQ.named(row.benchmark), el("span", { class: "muted" }, ` · ${verdict(row)}`)), chart(row, 220));
    const cut = curved.length > MOST_DRAWN ? ` These are the first ${MOST_DRAWN} of ${curved.length}. Each benchmark's page has its own.` : "";
    return el("div", {}, el("h1", {}, title),
      muted("A usable benchmark's score rises steadily, clears chance, and tells the runs apart."),
      BQ.section("Signal during training", MEANINGS,
        BQ.table({ caption: "Signal during training", file: "training", columns, fields: [...columns.map(({ key }) => key), "notes"], rows, limit: 15, stacks: true, search: rows.length > 15 }),
        BQ.shortList(BQ.sharedNotes(rows).map((note) => el("li", {}, BQ.prose(note))), "notes muted")),
      curved.length ? BQ.section("Curves", leftOut(curved) + cut, BQ.panels(curved.slice(0, MOST_DRAWN).map(panel))) : null);
  }

  return { section, page };
})();
