// Routing. The address's fragment names the page, so that each benchmark has a link of its own.
(() => {
  const { el } = BQ;
  const main = document.querySelector("main");
  const pages = new Map([
    ["#overview", ["Overview", BQ.overviewPage]], ["#suite", ["Suite", BQ.suitePage]], ["#models", ["Models", BQ.modelsPage]],
    ...(BQ.data.training.length ? [["#training", ["Training", BQ.training.page]]] : []), ["#drops", ["Sources", BQ.dropsPage]],
  ]);
  // Pages are kept, so that going back finds their tables sorted, searched and unfolded as they were left.
  const visited = new Map();
  // For each entry of the browser's history, where the reader was on leaving it.
  const places = new Map();
  // The second leads to the same page as the first, at its review queue.
  const isBenchmark = (route) => route.startsWith("#benchmark/") || route.startsWith("#review/");
  let current, entry;

  function benchmarkIn(route) {
    const encoded = route.slice(route.indexOf("/") + 1);
    try {
      return decodeURIComponent(encoded);
    } catch {
      return encoded;
    }
  }

  function built(route) {
    if (pages.has(route)) return pages.get(route)[1]();
    const name = benchmarkIn(route);
    if (Object.hasOwn(BQ.data.details, name)) return BQ.benchmarkPage(name);
    return el("div", {}, el("h1", {}, `This report has no benchmark “${name}”`),
      el("p", {}, el("a", { href: "#overview" }, "See all benchmarks")));
  }

  function pageAt(route) {
    const key = route.replace("#review/", "#benchmark/");
    if (!visited.has(key)) visited.set(key, built(route));
    return visited.get(key);
  }

  function arrive(target) {
    target.tabIndex = -1;
    target.focus({ preventScroll: true });
  }

  function show(event) {
    const { hash } = location;
    places.set(entry, { top: scrollY, focused: document.activeElement });
    if (!history.state) history.replaceState(Math.random(), "");
    entry = history.state;
    current = pages.has(hash) || isBenchmark(hash) ? hash : "#overview";
    main.replaceChildren(pageAt(current));
    for (const link of document.querySelectorAll("body > header a")) link.ariaCurrent = link.hash === current ? "page" : null;
    const heading = main.querySelector("h1"), place = places.get(entry);
    document.title = `${isBenchmark(current) ? benchmarkIn(current) : heading.textContent} · Benchmark quality`;
    const queue = current.startsWith("#review/") ? main.querySelector(".review h2") : null;
    if (place) {
      if (place.focused?.matches("main a")) place.focused.focus({ preventScroll: true });
      else arrive(heading);
      scrollTo(0, place.top);
    } else if (queue) {
      arrive(queue);
      // The charts above the queue take their height only once they have a width.
      requestAnimationFrame(() => requestAnimationFrame(() => queue.parentNode.scrollIntoView()));
    } else if (event) {
      arrive(heading);
      scrollTo(0, 0);
    }
  }

  document.querySelector("body > header nav").append(...[...pages].map(([href, [title]]) => el("a", { href }, title)));
  history.scrollRestoration = "manual";
  document.getElementById("as-of").textContent = BQ.data.as_of ? `As of ${BQ.data.as_of}` : "";
  addEventListener("hashchange", show);
  addEventListener("beforeprint", () => {
    if (current !== "#overview") return;
    for (const folded of main.querySelectorAll("details")) folded.open = true;
    for (const more of main.querySelectorAll(".more, .verdicts .link")) more.click();
  });
  show();
})();
