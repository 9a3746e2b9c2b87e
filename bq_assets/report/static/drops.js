// The page about where the numbers come from: the files, and what was assumed in reading them.
BQ.dropsPage = (() => {
  const { el, data, count, prose } = BQ;

  function files(total) {
    const rows = data.drops;
    const cut = total > rows.length ? ` These are ${rows.length.toLocaleString("en")} of ${total.toLocaleString("en")}: \`bq-assets drops list\` has them all.` : "";
    return BQ.section("Files", prose(`A file of results is loaded or rejected whole. Each is shown in its latest version: the rejected first, then the newest.${cut}`),
      BQ.table({
        caption: "Files", file: "drops", rows, limit: 15, search: true, stacks: true,
        columns: [{ key: "path", label: "File" }, { key: "status", label: "Status", render: (row) => BQ.dropStatus(row.status) },
          { key: "n_rows", label: "Rows", numeric: true }, BQ.columns.day("seen_at", "Seen"),
          { key: "reason", label: "Reason", wide: true, render: (row) => BQ.lines(row.reason).map((line) => el("p", {}, prose(line))) }],
      }));
  }

  function assumptions() {
    const { rows, n } = data.assumptions;
    if (!n) return BQ.section("What was assumed", "Nothing: the files and the settings state all that decides a number.");
    const where = ({ benchmarks, paths, n_paths: nPaths }) => [
      BQ.listing(benchmarks, 3) || (nPaths ? "" : "All benchmarks"), nPaths ? el("small", {}, paths[0], nPaths > 1 ? ` and ${count(nPaths - 1, "more file")}` : "") : null,
    ];
    const cut = n > rows.length ? ` These are ${rows.length.toLocaleString("en")} of ${n.toLocaleString("en")}: the table \`assumptions\` has them all.` : "";
    return BQ.section("What was assumed", prose(`Where a file leaves something open that decides a number, this is what was inferred, and how to overrule it. The unusual come first.${cut}`),
      BQ.table({
        caption: "What was assumed", file: "assumptions", limit: 15, search: rows.length > 15, stacks: true,
        rows: rows.map((row) => ({ ...row, names: row.benchmarks.join(" ") })), fields: ["benchmarks", "paths", "n_paths", "about", "text"], searched: ["names", "about", "text"],
        columns: [{ key: "names", label: "Where", render: where }, { key: "about", label: "About" }, { key: "text", label: "Assumed", wide: true, render: (row) => prose(row.text) }],
      }));
  }

  return () => {
    const heading = el("h1", {}, "Where the numbers come from"), counts = Object.entries(data.drop_counts);
    if (!counts.length) return el("div", {}, heading, BQ.section("Files", "No run has found a file in drops/ yet."));
    return el("div", {}, heading,
      el("p", { class: "tallies muted" }, counts.map(([status, n]) => el("span", {}, BQ.dropStatus(status), ` ${count(n, "file")}`))),
      files(counts.reduce((sum, [, n]) => sum + n, 0)), assumptions());
  };
})();
