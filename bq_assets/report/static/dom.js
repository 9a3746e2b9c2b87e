// Building blocks of every page. Text reaches the document as text nodes only, never as markup.
"use strict";
const BQ = { data: JSON.parse(document.getElementById("data").textContent) };

(() => {
  // A history's values come as steps, in thousandths.
  for (const { history } of Object.values(BQ.data.details)) {
    for (const [name, steps] of Object.entries(history.steps)) {
      let sum = 0;
      history[name] = steps.map((step) => (step == null ? null : (sum += step) / 1000));
    }
  }

  function fill(node, attrs, children) {
    for (const [name, value] of Object.entries(attrs || {})) {
      if (value == null || value === false) continue;
      if (typeof value === "function") node.addEventListener(name.slice(2).toLowerCase(), value);
      // The page's security policy forbids style attributes, but allows the style object.
      else if (name === "style") node.style.cssText = value;
      else node.setAttribute(name, value === true && !name.startsWith("aria-") ? "" : value);
    }
    for (const child of children.flat(Infinity)) if (child != null && child !== false) node.append(child);
    return node;
  }
  const el = (tag, attrs, ...children) => fill(document.createElement(tag), attrs, children);
  BQ.el = el;
  BQ.svg = (tag, attrs, ...children) =>
    fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attrs, children);

  BQ.link = (name) => `#benchmark/${encodeURIComponent(name)}`;
  BQ.named = (name) => (Object.hasOwn(BQ.data.details, name) ? el("a", { href: BQ.link(name) }, name) : name);
  BQ.queueLink = (name) =>
    el("a", { href: `#review/${encodeURIComponent(name)}` }, `${BQ.count(BQ.data.details[name].queue.n_items, "item")} to review`);
  BQ.number = (value, digits = 2) =>
    value == null ? "–" : value.toFixed(digits).replace(/^-(?=[0.]*$)/, "").replace("-", "−");
  // As in the terminal, a half is rounded away from 0, whatever floating point made of it.
  BQ.fixed = (value, digits) => BQ.number(value == null ? value : value + Math.sign(value) * 1e-9, digits);
  BQ.percent = (share) => (share == null ? "–" : `${BQ.fixed(share * 100, 1)}%`);
  BQ.span = (low, high, format = BQ.number) => (low == null ? "–" : `${format(low)} to ${format(high)}`);
  BQ.lines = (notes) => (notes ?? "").split("\n").filter(Boolean);
  BQ.listing = (names, most = 5) => {
    const shown = names.length > most + 1 ? [...names.slice(0, most), `${(names.length - most).toLocaleString("en")} more`] : names;
    return [shown.slice(0, -1).join(", "), shown.at(-1)].filter(Boolean).join(" and ");
  };
  // Of names that stand together, only what sets each apart.
  BQ.distinctParts = (names) => {
    const words = names.map((name) => name.split(/[-_ /@]/));
    return words.map((own, i) => own.filter((word) => !words.every((other) => other.includes(word))).join("-") || names[i]);
  };
  BQ.count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;

  BQ.section = (title, sentence, ...children) =>
    el("section", { class: "card" }, el("h2", {}, title), sentence ? el("p", { class: "muted lead" }, sentence) : null, children);

  BQ.list = (sentences) => (sentences.length ? [el("ul", {}, ...sentences.map((words) => el("li", {}, ...BQ.prose(words))))] : []);

  // Its contents are built when it is first opened.
  BQ.folded = (summary, build) => {
    const box = el("details", {}, el("summary", {}, summary));
    box.addEventListener("toggle", () => box.append(build()), { once: true });
    return box;
  };

  // Backticks in advice mark a command. One inside a name is part of that name.
  BQ.prose = (text) => text.split(/(?<![^\s(])`(.+?)`(?![^\s.,;:)])/).map((part, i) => (i % 2 ? el("code", {}, part) : part));

  BQ.muted = (words) => el("p", { class: "muted" }, BQ.prose(words));
  BQ.panels = (children) => el("div", { class: "panels" }, children);

  // The first few entries of a list, and the rest behind a fold that counts them.
  BQ.shortList = (entries, kind, unfolded = 6) => {
    const list = (some) => el("ul", { class: kind }, some), rest = entries.slice(unfolded);
    return [list(entries.slice(0, unfolded)), rest.length ? el("details", {}, el("summary", {}, `${rest.length} more`), list(rest)) : null];
  };

  // What `explain` says of a benchmark under these topics.
  BQ.linesOf = (own, ...topics) => own.lines.filter(([topic]) => topics.includes(topic)).map(([, text]) => text);

  // Each note once, after the benchmarks that have it.
  BQ.sharedNotes = (rows) => {
    const having = new Map();
    for (const { benchmark, notes } of rows) {
      for (const note of BQ.lines(notes)) (having.get(note) ?? having.set(note, []).get(note)).push(benchmark);
    }
    return [...having].map(([note, names]) => `${names.length > 1 && names.length === rows.length ? "All" : BQ.listing(names, 3)}: ${note}`);
  };
})();
