// A benchmark's review queue: one item at a time, the batches of changed keys, and saving the choices.
BQ.reviewSection = (() => {
  const { el, choices, count, list, muted, prose } = BQ;
  const file = BQ.data.reviews_file;
  const [LISTED, EXAMPLES] = [10, 5];
  const DONE = { keep: "kept", drop: "dropped", rekey: "rekeyed" };
  const warning = (words) => el("p", { class: "warning" }, prose(words));
  const button = (label, onclick, attrs) => el("button", { type: "button", onclick, ...attrs }, label);
  const inWords = (choice) => (!choice ? "" : choice.new_target ? `rekey to ${choice.new_target}` : choice.decision);
  const tally = (some) => Object.entries(DONE).map(([decision, word]) => [some.filter((each) => each.decision === decision).length, word])
    .filter(([n]) => n).map(([n, word]) => `${n.toLocaleString("en")} ${word}`).join(", ");
  // By benchmark, the place in its queue, for a reader who leaves the page and comes back.
  const places = new Map();

  const withTarget = (target) => (target ? { decision: "rekey", new_target: target } : { decision: "keep" });
  // A plain keep would take back the key that an earlier review gave the item.
  const keeping = (item) => withTarget(item.is_rekeyed && item.key);
  // To choose the key that every model is scored against already is to keep it.
  const keyed = (item, key) => (key === item.key && item.cause !== "mixed_keys" ? keeping(item) : withTarget(key));

  function field(label, name, value, attrs) {
    return el("label", { class: "field" }, label, el("input", { type: "text", name, value, autocomplete: "off", maxlength: 2000, ...attrs }));
  }
  const option = (value, label, checked) => el("label", { class: "option" }, el("input", { type: "radio", name: "option", value, checked }), el("span", {}, label));

  // `record` takes the chosen option, who and why, and the typed answer. It returns a sentence if it refuses them.
  function choiceForm({ legend, options, earlier, submit, record, others }) {
    const fault = el("p", { class: "warning", role: "alert" });
    const onsubmit = (event) => {
      event.preventDefault();
      const typed = new FormData(form), text = (name) => (typed.get(name) ?? "").replace(/\p{Cc}/gu, " ").trim();
      if (!typed.get("option")) fault.textContent = "Choose one of the options.";
      else if (!text("by")) fault.textContent = "Say who you are.";
      else fault.textContent = record(typed.get("option"), { by: text("by"), reason: text("reason") }, text("answer")) ?? "";
    };
    const form = el("form", { onsubmit }, el("fieldset", {}, el("legend", {}, legend), options),
      field("Why (optional)", "reason", earlier?.reason), field("Who", "by", earlier?.by ?? choices.by()), fault,
      el("div", { class: "tools" }, el("button", { type: "submit", class: "primary" }, submit), others));
    return form;
  }

  function votes({ answers = [], votes: numbers = [], n_other, n_unanswered }) {
    const rows = [...answers.map((answer, i) => [answer, numbers[i]]), ["(other answers)", n_other], ["(no answer)", n_unanswered]].filter(([, n]) => n);
    const total = rows.reduce((sum, [, n]) => sum + n, 0);
    return rows.length && rows.map(([answer, n]) => el("div", { class: "vote" },
      el("span", { class: "bar", style: `--share: ${(100 * n) / total}%` }),
      el("span", {}, el("strong", {}, answer), ` · ${count(n, "model")}, ${Math.round((100 * n) / total)}%`)));
  }

  function reading(item) {
    const facts = [["Key", item.key], ["Suggested", item.suggested_answer], ["Votes", votes(item)], ["Evidence", item.evidence]];
    return el("div", {},
      item.question ? el("div", { class: "question", tabindex: 0, role: "group", "aria-label": "Question", dir: "auto" }, item.question)
        : muted("The drops give no question. Look it up by its id."),
      item.may_be_cut && muted("The question is as long as the warehouse stores, so its end may be missing."),
      el("dl", {}, facts.filter(([, value]) => value).map(([term, value]) => [el("dt", {}, term), el("dd", {}, value)])));
  }

  function itemForm(name, item, onChange) {
    const earlier = choices.of(name, item.item), suggested = item.can_rekey && item.suggested_answer && keyed(item, item.suggested_answer);
    const offered = { keep: keeping(item), drop: { decision: "drop" } };
    if (suggested && inWords(suggested) !== inWords(offered.keep)) offered.suggested = suggested;
    const chosen = earlier && (Object.keys(offered).find((each) => inWords(offered[each]) === inWords(earlier)) ?? "typed");
    const labels = {
      keep: item.cause === "mixed_keys" ? "Keep it as it is. The models stay on different keys" : "Keep it as it is",
      drop: "Drop it from the benchmark", suggested: `Rekey to ${item.suggested_answer}, as suggested`, typed: "Rekey to an answer that I type",
    };
    const options = [...Object.keys(offered), ...(item.can_rekey ? ["typed"] : [])].map((each) => option(each, labels[each], each === chosen));
    const oninput = () => { form.elements.option.value = "typed"; };
    if (item.can_rekey) options.push(field("The right answer", "answer", chosen === "typed" ? earlier.new_target : null, { oninput, autocapitalize: "off", spellcheck: "false" }));

    const known = [...(item.answers ?? []), item.key, item.suggested_answer].filter(Boolean);
    let confirmed = chosen === "typed" ? earlier.new_target : null;
    function record(picked, signature, typed) {
      if (picked === "typed" && !typed) return "Type the right answer.";
      const answer = typed.length === 1 && !known.includes(typed) ? known.find((each) => each.toLowerCase() === typed.toLowerCase()) ?? typed : typed;
      const choice = offered[picked] ?? keyed(item, answer);
      if (picked === "typed" && !known.includes(answer) && confirmed !== answer) {
        confirmed = answer;
        return `“${answer}” is none of the answers shown. If it is right all the same, record it again.`;
      }
      choices.choose(name, item, { ...choice, ...signature });
      return onChange(`${item.item}: ${inWords(choice)}.`, 1);
    }
    const takeBack = () => {
      choices.clear(name, item.item);
      onChange(`${item.item}: the choice is taken back.`, 0);
    };
    const form = choiceForm({ legend: "Your choice", options, earlier, submit: "Record and go on", record, others: earlier && button("Take back", takeBack) });
    return form;
  }

  function batchBox(name, batch, onChange) {
    const { items } = batch, chosen = items.map(({ item }) => choices.of(name, item)).filter(Boolean);
    const open = items.filter(({ item }) => !choices.of(name, item));
    const offered = batch.can_rekey
      ? { old: ["Use the old keys", (each) => withTarget(each.targets[0])], new: ["Use the new keys", (each) => withTarget(each.targets[1])] }
      : { keep: ["Keep them all", (each) => withTarget(each.kept)], drop: ["Drop them all", () => ({ decision: "drop" })] };
    function record(picked, signature) {
      // Another tab may have decided some of them since this one was drawn.
      const made = items.filter(({ item }) => !choices.of(name, item)).map((each) => [each, offered[picked][1](each)]);
      for (const [each, choice] of made) choices.choose(name, each, { ...choice, ...signature });
      return onChange(`${count(made.length, "item")} recorded.`);
    }
    const takeBack = () => {
      for (const { item } of items) choices.clear(name, item);
      onChange(`${count(chosen.length, "choice")} taken back.`);
    };
    const others = chosen.length ? button(`Take back ${count(chosen.length, "choice")}`, takeBack) : null;
    const rows = items.map(({ item, keys }) => ({ item, old_key: keys[0], new_key: keys[1] }));
    const columns = [{ key: "item", label: "Item" }, { key: "old_key", label: "Old key" }, { key: "new_key", label: "New key" }];
    const options = Object.entries(offered).map(([each, [label]]) => option(each, label + (each === batch.suggested ? ", as suggested" : "")));
    const legend = chosen.length ? `For the ${count(open.length, "item")} with no choice yet` : `For all ${count(items.length, "item")}`;
    return el("div", { class: "batch" }, el("h3", { tabindex: -1 }, `The keys of ${count(items.length, "item")} changed together`),
      el("div", { class: "sides" },
        el("div", {}, el("p", {}, batch.what), el("p", {}, batch.evidence),
          BQ.table({ caption: `Changed keys. ${batch.what}`, file: "changed-keys", columns, rows, limit: EXAMPLES })),
        el("div", {}, chosen.length ? el("p", {}, el("strong", {}, `Chosen: ${tally(chosen)}.`)) : null,
          open.length ? choiceForm({ legend, options, submit: `Record for ${count(open.length, "item")}`, record, others }) : el("div", { class: "tools" }, others))));
  }

  function saving(announce) {
    const all = choices.all(), nBenchmarks = new Set(all.map(({ benchmark }) => benchmark)).size, nOutside = choices.nOutside();
    const made = `${file.made.slice(0, 10)} at ${file.made.slice(11, 16)} UTC`;
    const save = () => {
      if (choices.isOutdated()) return announce("Nothing was saved.");
      choices.save();
      return announce("reviews.csv is with your downloads. Nothing changes until it is in the data directory.");
    };
    return [
      el("h3", {}, "Save your choices"),
      el("p", {}, all.length ? `You have ${count(all.length, "choice")}${nBenchmarks > 1 ? ` on ${nBenchmarks} benchmarks` : ` on ${all[0].benchmark}`}: ${tally(all)}.` : "You have made no choice yet."),
      choices.isOutdated() && warning("This browser has opened a later report, made from another reviews.csv. Save from that one, since a file from this one could lose rows."),
      !choices.isStored() && warning("This browser does not store your choices. Save them before you reload or close the page."),
      choices.nChanged ? warning(`Discarded, since the item has changed: ${count(choices.nChanged, "earlier choice")}.`) : null,
      nOutside ? muted(`Not saved from here, since this report does not hold the item: ${count(nOutside, "earlier choice")}.`) : null,
      el("div", { class: "tools" }, button("Save reviews.csv", save, { class: "primary", disabled: !all.length || choices.isOutdated() })),
      el("ol", {}, [
        `${file.n_rows ? `The saved file has the ${count(file.n_rows, "row")} that reviews.csv had on ${made}, then your choices.` : `reviews.csv had no rows on ${made}, so the saved file has only your choices.`
        } If anyone has changed reviews.csv since, first run \`bq-assets report --questions\` again to the same file, and reload this page. Your choices stay.`,
        "Put the saved file in the data directory under the name reviews.csv, in place of the old one.",
        "Run `bq-assets run`.",
      ].map((words) => el("li", {}, prose(words)))),
    ];
  }

  function queueTable(queue, extra) {
    const columns = [
      { key: "item", label: "Item", render: extra?.link }, { key: "rank", label: "Rank", numeric: true },
      ...(extra ? [{ key: "choice", label: "Your choice", render: extra.choice }] : []),
      { key: "subject", label: "Subject" }, { key: "key", label: "Key" }, { key: "suggested_answer", label: "Suggested" }, 
      { key: "why", label: "Why it is here", wide: true, render: (row) => [row.why, !extra && row.evidence && el("small", {}, row.evidence)].filter(Boolean) },
    ];
    const fields = ["rank", "item", "subject", "why", "evidence", ...(extra ? ["choice", "question", "key", "suggested_answer"] : [])];
    const rows = extra?.rows ?? queue.items;
    return [el("h3", {}, "The queue"), BQ.table({ caption: "The queue", file: "review-queue", columns, fields, searched: fields, rows, stacks: true, limit: LISTED, search: rows.length > LISTED })];
  }

  function desk(name, queue) {
    const { items } = queue, status = el("p", { role: "status" });
    const [batches, suspect, saver] = [el("div"), el("div", { class: "suspect" }), el("div", { class: "saving" })];
    const rows = items.map((item, place) => ({ ...item, place, cell: el("span") }));
    const firstOpen = (from) => {
      const found = items.findIndex(({ item }, i) => i >= from && !choices.of(name, item));
      return found < 0 ? items.length : found;
    };

    function drawItem() {
      const place = places.get(name), item = items[place], nOpen = rows.filter((row) => !row.choice).length;
      const step = (label, to) => button(label, () => go(to), { disabled: to < 0 || to > items.length });
      const parts = item ? [
        el("h3", { tabindex: -1 }, `${(place + 1).toLocaleString("en")} of ${queue.n_items.toLocaleString("en")}: ${item.item}`, item.subject && el("span", { class: "muted" }, ` · ${item.subject}`)),
        el("p", {}, item.why),
        el("div", { class: "sides" }, reading(item), itemForm(name, item, (words, ahead) => { announce(words); go(ahead ? firstOpen(place + 1) : place); })),
        el("div", { class: "tools" }, step("Previous", place - 1), step("Next", place + 1)),
      ] : [
        el("h3", { tabindex: -1 }, "The end of the queue"),
        el("p", {}, nOpen ? `Without a choice: ${count(nOpen, "item")}.` : "Every item here has a choice. Save them below."),
        el("div", { class: "tools" }, step("Previous", place - 1), nOpen ? step("Go to the first of them", firstOpen(0)) : null),
      ];
      suspect.replaceChildren(...parts);
    }

    // The focus goes to the heading, and no option is chosen, so a key that is held down decides nothing unread.
    function go(place) {
      places.set(name, place);
      drawItem();
      suspect.querySelector("h3").focus();
    }

    function refresh() {
      for (const row of rows) row.cell.textContent = (row.choice = inWords(choices.of(name, row.item))) || "–";
      batches.replaceChildren(...queue.batches.map((batch, i) => batchBox(name, batch, (words) => {
        announce(words);
        places.set(name, firstOpen(0));
        drawItem();
        batches.children[i].querySelector("h3").focus();
      })));
      const hadFocus = saver.contains(document.activeElement);
      saver.replaceChildren(el("div", {}, saving(announce)));
      if (hadFocus) saver.querySelector("button").focus();
    }

    function announce(words) {
      refresh();
      status.textContent = words;
    }

    if (!places.has(name)) places.set(name, firstOpen(0));
    refresh();
    drawItem();
    // The page is kept, and choices may be made on another before the reader comes back.
    addEventListener("hashchange", refresh);
    const table = queueTable(queue, { rows, link: (row) => button(row.item, () => go(row.place)), choice: (row) => row.cell });
    return [batches, items.length ? suspect : null, status, saver, items.length ? table : null];
  }

  return ({ benchmark: name }, own) => {
    const { queue } = own;
    if (!queue) return "Suspect items: finding them needs a result for each item.";
    const { n_items: n, items, command } = queue;
    const notes = [...queue.lines];
    if (queue.n_settled) notes.push(`Decided since the last run, and so left out: ${count(queue.n_settled, "item")}. \`bq-assets run\` applies them.`);
    const parts = list(notes);
    if (items.length < n) parts.push(warning(`The report has room for the first ${items.length.toLocaleString("en")} of these ${count(n, "item")}. ${command} has them all.`));
    if (queue.batches.length < queue.n_batches) parts.push(warning(`Batches of changed keys that the report has no room for: ${queue.n_batches - queue.batches.length}. ${command} offers them.`));
    if (n && choices) parts.push(desk(name, queue));
    else if (n) {
      parts.push(el("p", { class: "step" }, el("strong", {}, "To review them: "), prose(
        `this copy leaves out questions and answers, so that it can be forwarded. Run \`bq-assets report --questions\` for one in which you can read each item and save your choices, or ${command} in a terminal.`)));
      if (items.length) parts.push(queueTable(queue));
    }
    parts.push(BQ.itemLists(own));
    const empty = queue.is_searched ? "No item waits for a review." : "The review queue is empty, but that does not show that the items are sound.";
    const section = BQ.section("Suspect items", n == null ? null : n ? `${count(n, "item")} ${n === 1 ? "waits" : "wait"} for a review, by rank.` : empty, parts);
    section.classList.add("review");
    return section;
  };
})();
