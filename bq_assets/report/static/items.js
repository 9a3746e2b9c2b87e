// The items that deserve a look, though no review queue holds them.
BQ.itemLists = (() => {
  const { el, count, muted } = BQ;
  const LISTED = 10;
  const VERDICTS = { strongest_fail: "the strongest fail", never_solved: "never solved" };

  function listed(found, { caption, lead, option, ...table }) {
    if (!found) return null;
    const cut = found.rows.length < found.n ? ` These are the first ${found.rows.length} of ${count(found.n, "item")}: \`bq-assets items\`${option} has them all.` : "";
    return [el("h3", {}, caption), muted(lead + cut),
      BQ.table({ caption, rows: found.rows, limit: LISTED, search: found.rows.length > LISTED, stacks: true, ...table })];
  }

  const entries = ({ flaky_for: named, n_entries: n }) => named.join(", ") + (n > named.length ? ` and ${n - named.length} more` : "");

  return ({ unsolved, flaky }) => [
    listed(unsolved, {
      caption: "Items that the strongest models fail", file: "items", option: "",
      lead: "The most suspect come first. Such an item may be faulty, or only hard.",
      columns: [{ key: "item", label: "Item" }, { key: "subject", label: "Subject" },
        { key: "verdict", label: "Verdict", render: (row) => VERDICTS[row.verdict] }, { key: "evidence", label: "Evidence", wide: true }],
    }),
    listed(flaky, {
      caption: "Flaky items", file: "flaky-items", option: " with `--flaky`",
      lead: "An entry solves each of these in some trials, and fails it in others.",
      columns: [{ key: "item", label: "Item" }, { key: "n_entries", label: "Entries", numeric: true }, { key: "flaky_for", label: "Flaky for", wide: true, render: entries }],
    }),
  ];
})();
