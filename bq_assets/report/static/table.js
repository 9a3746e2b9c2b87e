// Tables that sort, search and download as CSV.
(() => {
  const { el } = BQ;

  BQ.saveCsv = (name, text) => {
    // Excel needs the byte order mark to read UTF-8.
    const href = URL.createObjectURL(new Blob(["\ufeff", text], { type: "text/csv" }));
    el("a", { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 10000);
  };

  function csvCell(value) {
    if (value == null) return "";
    if (typeof value === "number" || typeof value === "boolean") return String(value);
    const text = Array.isArray(value) ? value.join("; ") : String(value);
    // A spreadsheet would run text that starts like a formula.
    const safe = /^(\s*[=+\-@]|[\t\r\n])/.test(text) ? `'${text}` : text;
    return `"${safe.replaceAll('"', '""')}"`;
  }

  // On a benchmark's page, the file and each of its rows name that benchmark.
  function download(file, keys, rows, benchmark) {
    const lines = [keys, ...rows.map((row) => keys.map((key) => row[key]))]
      .map((cells, i) => (benchmark == null ? cells : [i ? benchmark : "benchmark", ...cells]));
    const name = [benchmark?.slice(0, 100), file].filter(Boolean).join("-").replaceAll("+", "-plus").replace(/[^\p{L}\p{N}._]+/gu, "-");
    BQ.saveCsv(`${name.replace(/^[-.]+/, "")}.csv`, lines.map((cells) => `${cells.map(csvCell).join(",")}\r\n`).join(""));
  }

  const collator = new Intl.Collator("en", { numeric: true });
  function sorted(rows, column, sign) {
    const valueOf = column.order || ((row) => row[column.key]);
    return [...rows].sort((first, second) => {
      const [a, b] = [valueOf(first), valueOf(second)];
      if (a == null || b == null) return (a == null) - (b == null);
      return sign * (typeof a === "string" ? collator.compare(a, b) : a - b);
    });
  }

  function cell(column, row) {
    const value = row[column.key];
    const plain = () => {
      if (typeof value !== "number") return value == null ? "–" : String(value);
      return Number.isInteger(value) ? value.toLocaleString("en") : BQ.number(value);
    };
    return el("td", { class: [column.numeric && "numeric", column.wide && "wide", value == null && "empty"].filter(Boolean).join(" ") || null, "data-key": column.key, "data-label": column.label }, column.render ? column.render(row) : plain());
  }

  // A column is {key, label, numeric, wide, render(row), order(row)}, and is hidden if it is null in every row.
  // `fields` are the CSV's keys, and `searched` those that the search reads, if not the columns'.
  // With `stacks`, each row is a card on a phone, so that its sentences can be read without scrolling sideways.
  BQ.table = ({ caption, file, columns: offered, rows, limit = Infinity, search, fields, searched, stacks }) => {
    const view = { column: null, sign: 1, words: [], limit };
    const keys = offered.map((column) => column.key);
    const columns = offered.filter(({ key }) => rows.some((row) => row[key] != null));
    const body = el("tbody");
    const tally = el("span", { class: "muted", "aria-live": "polite" });
    const more = el("button", { type: "button", class: "more", onclick: () => update({ limit: Infinity }) }, "Show all");
    const drawn = new Map();

    function matching() {
      const found = rows.filter((row) =>
        view.words.every((word) => (searched ?? keys).some((key) => typeof row[key] === "string" && row[key].toLowerCase().includes(word))));
      return view.column ? sorted(found, view.column, view.sign) : found;
    }

    function update(change) {
      Object.assign(view, change);
      const found = matching();
      const shown = found.slice(0, view.limit);
      for (const row of shown) if (!drawn.has(row)) drawn.set(row, el("tr", {}, columns.map((column) => cell(column, row))));
      body.replaceChildren(...shown.map((row) => drawn.get(row)));
      more.hidden = shown.length === found.length;
      tally.textContent = shown.length === rows.length ? "" : `${shown.length} of ${BQ.count(rows.length, "row")}`;
      headers.forEach((header, i) => {
        if (columns[i] === view.column) header.setAttribute("aria-sort", view.sign > 0 ? "ascending" : "descending");
        else header.removeAttribute("aria-sort");
      });
    }

    const headers = columns.map((column) => {
      const sort = () => update({ column, sign: view.column === column ? -view.sign : 1 });
      const label = el("button", { type: "button", onclick: sort }, column.label);
      return el("th", { scope: "col", class: column.numeric ? "numeric" : null }, label);
    });
    const finder = search ? el("input", {
      type: "search", placeholder: "Search", "aria-label": `Search: ${caption}`,
      oninput: (event) => update({ words: event.target.value.toLowerCase().split(/\s+/).filter(Boolean) }),
    }) : null;
    const save = el("button", {
      type: "button", class: "save", "aria-label": `Download CSV: ${caption}`,
      onclick: () => download(file, fields ?? keys, matching(), save.closest("[data-benchmark]")?.dataset.benchmark),
    }, "Download CSV");
    update({});
    const table = el("table", {}, el("caption", { class: "unseen" }, caption), el("thead", {}, el("tr", {}, headers)), body);
    const frame = el("div", { class: "scroll", tabindex: 0, role: "group", "aria-label": caption }, table);
    const tools = el("div", { class: "tools" }, finder, tally, more, save);
    return el("div", { class: stacks ? "table stacks" : "table" }, search ? [tools, frame] : [frame, tools]);
  };

  BQ.titledTable = (table) => el("div", {}, el("h3", {}, table.caption), BQ.table(table));
  BQ.columns = {
    benchmark: { key: "benchmark", label: "Benchmark", render: (row) => BQ.named(row.benchmark) },
    figure: (key, label, digits = 2) => ({ key, label, numeric: true, render: (row) => BQ.number(row[key], digits) }),
    day: (key, label) => ({ key, label, render: (row) => (row[key] ? el("time", {}, row[key]) : "–") }),
    yesOrNo: (key, label) => ({ key, label, render: (row) => ({ true: "yes", false: "no" })[row[key]] ?? "–" }),
  };
})();
