// What all charts share: scales, axes, symbols and the tooltip.
// A chart is drawn again at its box's width, so that text keeps its size on a phone.
// It is one tab stop: arrow keys move between its marks.
BQ.plot = (() => {
  const ARROWS = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1, Home: -Infinity, End: Infinity };
  const { svg } = BQ;
  const known = (value) => Number.isFinite(value);
  const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
  const short = (value) => String(Number(value.toPrecision(4))).replace("-", "−");
  const text = (x, y, words, anchor = "middle", kind = "tick") =>
    svg("text", { x, y, "text-anchor": anchor, class: kind }, words);
  const line = (x1, y1, x2, y2, kind) => svg("line", { x1, y1, x2, y2, class: kind });

  const ruler = document.createElement("canvas").getContext("2d");
  ruler.font = `12px ${getComputedStyle(document.body).fontFamily}`;
  const widthOf = (words) => Math.ceil(ruler.measureText(words).width);

  // Names of one family differ at their ends, so the middle goes.
  function fit(words, width) {
    const letters = [...words];
    let fitted = words;
    for (let half = Math.min(letters.length >> 1, 60); half > 1 && widthOf(fitted) > width; half--) {
      fitted = `${letters.slice(0, half).join("")}…${letters.slice(-half).join("")}`;
    }
    return fitted;
  }

  // As `fit`, for the names on one axis. Those that would then read alike start at the word in which they differ.
  function fitAll(names, width) {
    const fitted = names.map((name) => fit(name, width));
    return names.map((name, at) => {
      const twins = names.filter((other, i) => fitted[i] === fitted[at] && other !== name);
      if (!twins.length) return fitted[at];
      const parts = name.split(/(?<=[-_/@ ])/);
      const own = parts.findIndex((_, i) => !twins.every((twin) => twin.startsWith(parts.slice(0, i + 1).join(""))));
      const letters = [...(own ? "…" : "") + parts.slice(own).join("")];
      while (letters.length > 3 && widthOf(letters.join("")) > width) letters.splice(-2, 2, "…");
      return letters.join("");
    });
  }

  let tooltip;
  function showTip(words, box) {
    tooltip ??= document.body.appendChild(BQ.el("div", { id: "chart-tip", role: "tooltip", "aria-live": "polite" }));
    tooltip.textContent = words;
    tooltip.hidden = false;
    const { offsetWidth: width, offsetHeight: height } = tooltip;
    const left = clamp(box.left + (box.width - width) / 2, 4, document.documentElement.clientWidth - width - 4);
    const top = box.top > height + 12 ? box.top - height - 8 : box.bottom + 8;
    Object.assign(tooltip.style, { left: `${left + scrollX}px`, top: `${top + scrollY}px` });
  }
  const hideTip = () => tooltip && (tooltip.hidden = true);
  addEventListener("hashchange", hideTip);
  addEventListener("keydown", (event) => event.key === "Escape" && hideTip());

  // `stops` has count, at(index) -> {x, y, tip, href}, near(x, y) -> index, and perhaps a row's length.
  function canvas(name, width, height, children, stops) {
    const cursor = svg("circle", { r: 7, class: "cursor", visibility: "hidden" });
    const size = { width, height, viewBox: `0 0 ${width} ${height}` };
    const root = svg("svg", { ...size, role: "img", tabindex: 0, "aria-label": name }, ...children, cursor);
    let current = stops.first ?? 0;
    // A finger cannot hover, so its first tap on a mark names it, and only a second follows its link.
    let isTouch = false, tapped = null;
    const visit = (index) => {
      if (!stops.count) return;
      current = clamp(index, 0, stops.count - 1);
      const { x, y, tip, href } = stops.at(current);
      for (const [key, value] of Object.entries({ cx: x, cy: y, visibility: "visible" })) cursor.setAttribute(key, value);
      root.classList.toggle("linked", Boolean(href));
      showTip(href && isTouch ? `${tip}\nTap again to open its page.` : tip, cursor.getBoundingClientRect());
    };
    const point = (event) => {
      const box = root.getBoundingClientRect(), zoom = width / box.width;
      isTouch = event.pointerType === "touch";
      visit(stops.near((event.clientX - box.left) * zoom, (event.clientY - box.top) * zoom));
    };
    const leave = () => {
      cursor.setAttribute("visibility", "hidden");
      tapped = null;
      hideTip();
    };
    const follow = () => {
      if (stops.count && stops.at(current).href) location.hash = stops.at(current).href;
    };
    root.addEventListener("pointermove", point);
    root.addEventListener("pointerdown", point);
    root.addEventListener("pointerleave", (event) => event.pointerType === "touch" || leave());
    root.addEventListener("click", () => {
      if (!isTouch || tapped === current) follow();
      tapped = current;
    });
    root.addEventListener("focus", () => visit(current));
    root.addEventListener("blur", leave);
    root.addEventListener("keydown", (event) => {
      if (event.key === "Enter") follow();
      if (!(event.key in ARROWS)) return;
      event.preventDefault();
      visit(current + ARROWS[event.key] * (/Up|Down/.test(event.key) ? (stops.row ?? 1) : 1));
    });
    return root;
  }

  function among(marks, xWeight = 1, yWeight = 1) {
    const near = (x, y) => {
      const distances = marks.map((mark) => Math.hypot(xWeight * (mark.x - x), yWeight * (mark.y - y)));
      return distances.indexOf(Math.min(...distances));
    };
    return { count: marks.length, at: (index) => marks[index], near };
  }

  function responsive(draw) {
    let drawn = 560;
    const box = BQ.el("div", { class: "chart" }, draw(drawn));
    new ResizeObserver(() => {
      const width = box.clientWidth;
      if (!width || width === drawn) return;
      // Not in the observer's own turn, in which a change of height is an error.
      requestAnimationFrame(() => {
        const hadFocus = box.contains(document.activeElement);
        box.replaceChildren(draw((drawn = width)));
        if (hadFocus) box.firstChild.focus({ preventScroll: true });
      });
    }).observe(box);
    return box;
  }

  function scale(values, from, to, wanted = 4) {
    const numbers = values.filter(known);
    let low = numbers.length ? Math.min(...numbers) : 0, high = numbers.length ? Math.max(...numbers) : 1;
    if (high - low < 0.02) [low, high] = [low >= 0 ? Math.max(0, low - 0.02) : low - 0.02, high + 0.02];
    const rough = (high - low) / wanted, power = 10 ** Math.floor(Math.log10(rough));
    const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough * 0.8);
    const first = Math.floor(low / step + 1e-9), steps = Math.ceil(high / step - 1e-9) - first;
    const place = (value) => Math.round((from + ((value / step - first) / steps) * (to - from)) * 10) / 10;
    place.ticks = Array.from({ length: steps + 1 }, (_, index) => (first + index) * step);
    return place;
  }

  const yAxis = (y, left, right, label, format = short) => [
    ...y.ticks.flatMap((tick) => [line(left, y(tick), right, y(tick), "rule"), text(left - 6, y(tick) + 4, format(tick), "end")]),
    text(0, 12, label, "start", "axis"),
  ];
  const xAxis = (x, top, bottom, label, middle, format = short) => [
    ...x.ticks.flatMap((tick) => [line(x(tick), top, x(tick), bottom, "rule"), text(x(tick), bottom + 16, format(tick))]),
    text(middle, bottom + 34, label, "middle", "axis"),
  ];
  const level = (y, left, right, words) => [line(left, y, right, y, "threshold"), text(left + 4, y - 5, words, "start", "halo")];

  function symbol(x, y, kind) {
    const shapes = {
      fix: "m0 -2.5l3.5 -3.5l2.5 2.5l-3.5 3.5l3.5 3.5l-2.5 2.5l-3.5 -3.5l-3.5 3.5l-2.5 -2.5l3.5 -3.5l-3.5 -3.5l2.5 -2.5z",
      retire: "m0 6l6 -11h-12z",
      too_hard: "m0 -6l6 11h-12z",
      watch: "m-4 -4h8v8h-8z",
      unknown: "m0 -5l5 5l-5 5l-5 -5z",
      beaten: "m0 6l6 -11h-12z",
      alert: "m0 6l6 -11h-12z",
      cause: "m0 -5l5 5l-5 5l-5 -5z",
      random: "m-4 -4h8v8h-8z",
      resolved: "m-4 -4h8v8h-8z",
      frontier: "m0 -6l6 6l-6 6l-6 -6z",
    };
    return Object.hasOwn(shapes, kind)
      ? svg("path", { d: `M${x} ${y}${shapes[kind]}`, class: `mark is-${kind}` })
      : svg("circle", { cx: x, cy: y, r: 4, class: `mark is-${kind}` });
  }

  // Symbols with their labels, which the first marks have the first claim to. `lines` are [from, to, y] to keep clear.
  function labelled(marks, left, width, lines = []) {
    const taken = [...lines, ...marks.map((mark) => [mark.x - 5, mark.x + 5, mark.y])];
    return marks.flatMap((mark) => {
      const drawn = symbol(mark.x, mark.y, mark.kind ?? "plain");
      // A label that would cover another, or a point, is left to the tooltip.
      const words = fit(mark.label, mark.room ?? 140), length = widthOf(words);
      const isFree = ([from, y]) =>
        from > left && from + length < width && taken.every(([a, b, row]) => Math.abs(row - y) > 12 || b < from || a > from + length);
      const beside = [[mark.x + 9, mark.y], [mark.x - 9 - length, mark.y]];
      const above = [[mark.x - length - 2, mark.y - 13], [Math.max(left + 2, mark.x - length / 2), mark.y - 13], [mark.x - 6, mark.y - 13]];
      const place = (mark.prefersAbove ? [...above, ...beside] : beside).find(isFree);
      if (!place) return [drawn];
      const [from, y] = place;
      taken.push([from, from + length, y]);
      return [drawn, from > mark.x ? text(from, y + 4, words, "start", "name halo") : text(from + length, y + 4, words, "end", "name halo")];
    });
  }

  // Ticks at 1, 2 and 5 times the powers of ten, or at fewer of them where there is no room.
  function logScale(values, from, to) {
    const [low, high] = [Math.log10(Math.min(...values) / 1.5), Math.log10(Math.max(...values) * 1.5)];
    const place = (value) => Math.round((from + ((Math.log10(value) - low) / (high - low)) * (to - from)) * 10) / 10;
    const decade = (to - from) / (high - low), stride = Math.ceil(60 / decade);
    const powers = Array.from({ length: Math.ceil(high) - Math.floor(low) + 1 }, (_, i) => Math.floor(low) + i);
    place.ticks = powers.filter((power) => power % stride === 0)
      .flatMap((power) => (decade > 130 ? [1, 2, 5] : [1]).map((factor) => factor * 10 ** power))
      .filter((tick) => place(tick) >= from && place(tick) <= to);
    return place;
  }

  return { known, clamp, short, text, line, widthOf, fitAll, canvas, among, responsive, scale, logScale, yAxis, xAxis, level, symbol, labelled };
})();
