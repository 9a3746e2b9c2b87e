// The kinds of chart.
BQ.charts = (() => {
  const { svg } = BQ;
  const { known, clamp, short, text, line, widthOf, fitAll, canvas, among, responsive, scale, logScale, yAxis, xAxis, level, symbol, labelled } = BQ.plot;
  const share = (tick) => `${short(tick * 100)}%`;

  function timeScale(days, from, to) {
    const first = Date.parse(days[0]), span = Date.parse(days.at(-1)) - first;
    return (day) => Math.round(10 * (span ? from + ((Date.parse(day) - first) / span) * (to - from) : (from + to) / 2)) / 10;
  }

  // A value holds until the next day that is given, and a null breaks the line.
  const steps = (values, xs, y) =>
    values
      .map((value, i) => (known(value) ? `${known(values[i - 1]) ? "V" : `M${xs[i]} `}${y(value)}H${xs[i + 1] ?? xs[i]}` : ""))
      .join("");

  function sparkline(values, days, { threshold } = {}) {
    const numbers = values.filter(known);
    if (!numbers.length) return BQ.el("span", { class: "muted" }, "–");
    const [width, height] = [96, 26];
    const y = scale([...numbers, threshold], height - 3, 3, 8), xs = days.map(timeScale(days, 3, width - 4));
    const last = values.findLastIndex(known);
    const children = [svg("path", { d: steps(values, xs, y), class: "trace" }), svg("circle", { cx: xs[last], cy: y(values[last]), r: 2.5, class: "mark" })];
    if (known(threshold)) children.unshift(line(0, y(threshold), width, y(threshold), "threshold"));
    // A table has hundreds of sparklines, so a tip is worded only when it is shown.
    const at = (i) => ({ x: xs[i], y: known(values[i]) ? y(values[i]) : height, tip: `${days[i]}: ${BQ.number(values[i], 3)}` });
    const near = (x) => Math.max(0, xs.findLastIndex((each) => each <= x));
    const name = `From ${short(numbers[0])} to ${short(numbers.at(-1))}, since ${days[0]}`;
    return BQ.el("span", { class: "chart spark" }, canvas(name, width, height, children, { count: days.length, at, near, first: last }));
  }

  // `events` are {day, kind, tip}, each on one of the days.
  const history = ({ label, days, values, lows, highs, threshold, events }) =>
    responsive((width) => {
      const [left, right, bottom] = [40, width - 10, 160];
      const y = scale([...values, ...lows, ...highs, threshold], bottom, 28), x = timeScale(days, left + 8, right - 8);
      const xs = days.map(x), children = yAxis(y, left, right, label);
      const band = (i) => `M${xs[i]} ${y(lows[i])}H${xs[i + 1] ?? xs[i] + 6}V${y(highs[i])}H${xs[i]}z`;
      children.push(svg("path", { d: days.map((_, i) => (known(lows[i]) ? band(i) : "")).join(""), class: "band" }));
      if (known(threshold)) children.push(...level(y(threshold), left, right, `threshold ${threshold}`));
      children.push(svg("path", { d: steps(values, xs, y), class: "trace" }));
      const marks = days.map((day, i) => {
        const own = events.filter((event) => event.day === day), height = known(values[i]) ? y(values[i]) : bottom;
        if (i === days.length - 1 && known(values[i])) children.push(symbol(xs[i], height, "plain"));
        for (const { kind } of own) children.push(symbol(xs[i], kind === "cause" ? height : 21, kind));
        if (own.some(({ kind }) => kind !== "cause")) children.push(line(xs[i], 27, xs[i], bottom, "event"));
        const range = known(lows[i]) ? ` (${BQ.number(lows[i], 3)} to ${BQ.number(highs[i], 3)})` : "";
        const value = known(values[i]) ? BQ.number(values[i], 3) + range : "could not be computed";
        return { x: xs[i], y: height, tip: [`${day}: ${label} ${value}`, ...own.map(({ tip }) => tip)].join("\n") };
      });
      const middle = new Date((Date.parse(days[0]) + Date.parse(days.at(-1))) / 2).toISOString().slice(0, 10);
      children.push(text(left, bottom + 18, days[0], "start"), text(right, bottom + 18, days.at(-1), "end"));
      if (width > 380 && middle !== days[0]) children.push(text(x(middle), bottom + 18, middle));
      return canvas(`${label} from ${days[0]} to ${days.at(-1)}`, width, 186, children, { ...among(marks, 1, 0), first: days.length - 1 });
    });

  // `points` are {x, y, label, tip, isBest}, with x above 0. A staircase joins the best ones.
  const frontier = ({ points, xLabel, yLabel, isShare }) =>
    responsive((width) => {
      const height = clamp(width * 0.6, 320, 440), [left, right, top, bottom] = [40, width - 14, 44, height - 42];
      const x = logScale(points.map((point) => point.x), left, right), y = scale(points.map((point) => point.y), bottom, top, 5);
      const marks = points.map((point) => (
        { ...point, x: x(point.x), y: y(point.y), kind: point.isBest ? "frontier" : "behind", prefersAbove: point.isBest, room: clamp(width / 4, 130, 260) }
      )).sort((a, b) => a.x - b.x);
      const best = marks.filter((mark) => mark.isBest);
      const stairs = svg("path", { d: `${best.map((mark, i) => (i ? `H${mark.x}V${mark.y}` : `M${mark.x} ${mark.y}`)).join("")}H${right}`, class: "trace" });
      const children = [...yAxis(y, left, right, yLabel, isShare ? share : short), ...xAxis(x, top, bottom, xLabel, width / 2), stairs];
      const treads = best.map((mark, i) => [mark.x, best[i + 1]?.x ?? right, mark.y]);
      children.push(...labelled([...best.toReversed(), ...marks.filter((mark) => !mark.isBest)], left, width, treads));
      return canvas(`${yLabel} against ${xLabel}`, width, height, children, among(marks));
    });

  const scatter = ({ points, xLabel, yLabel, xThreshold, yThreshold }) =>
    responsive((width) => {
      const height = clamp(width * 0.6, 300, 400), [left, right, top, bottom] = [40, width - 14, 28, height - 42];
      const shown = points.filter((point) => known(point.x) && known(point.y)).sort((a, b) => a.x - b.x);
      const x = scale([0, xThreshold * 1.2, ...shown.map((point) => point.x)], left, right, width / 110);
      const y = scale([0, 1, yThreshold, ...shown.map((point) => point.y)], bottom, top, 5);
      const children = [...yAxis(y, left, right, yLabel), ...xAxis(x, top, bottom, xLabel, (left + right) / 2)];
      if (known(xThreshold)) {
        children.push(line(x(xThreshold), top, x(xThreshold), bottom, "threshold"));
        children.push(text(x(xThreshold) + 4, bottom - 6, `threshold ${xThreshold}`, "start", "halo"));
      }
      if (known(yThreshold)) children.push(...level(y(yThreshold), left, right, `threshold ${yThreshold}`));
      const marks = shown.map((point) => ({ ...point, x: x(point.x), y: y(point.y), tip: point.tip ?? point.label }));
      children.push(...labelled(marks, left, width));
      return canvas(`${yLabel} against ${xLabel}`, width, height, children, among(marks));
    });

  // Rows with a `kind` get its symbol. `joined` draws a ladder, and `domain` widens the axis.
  const intervals = ({ rows, xLabel, joined = false, domain = [], isShare = false }) =>
    responsive((width) => {
      const longest = Math.max(60, ...rows.map((row) => widthOf(row.label)));
      const left = Math.min(width * 0.45, longest + 1) + 14, right = width - 16, bottom = rows.length * 20 + 6;
      const x = scale([...domain, ...rows.flatMap((row) => [row.value, row.low, row.high])], left, right, Math.max(2, Math.min(6, (right - left) / 70)));
      const children = xAxis(x, 0, bottom, xLabel, width < 480 ? width / 2 : (left + right) / 2, isShare ? share : short);
      const marks = rows.map((row, i) => ({ x: known(row.value) ? x(row.value) : left, y: 13 + i * 20, tip: row.tip ?? row.label }));
      const names = fitAll(rows.map((row) => row.label), left - 14);
      rows.forEach((row, i) => {
        const mark = marks[i];
        children.push(text(left - 12, mark.y + 4, names[i], "end", "name"));
        if (!joined) children.push(line(left, mark.y, right, mark.y, "rule guide"));
        if (known(row.low) && known(row.high)) children.push(line(x(row.low), mark.y, x(row.high), mark.y, "whisker"));
        if (joined && i) children.push(line(marks[i - 1].x, marks[i - 1].y, mark.x, mark.y, "trace"));
      });
      rows.forEach((row, i) => known(row.value) && children.push(symbol(marks[i].x, marks[i].y, row.kind ?? "plain")));
      return canvas(xLabel, width, bottom + 42, children, among(marks, 0, 1));
    });

  // Two series over shares of a whole: `points` are {x, y, baseline, tip}.
  const curve = ({ points, xLabel, yLabel }) =>
    responsive((width) => {
      const [left, right, top, bottom] = [44, width - 18, 28, 190];
      const x = scale([0, ...points.map((point) => point.x)], left, right);
      const y = scale([1, ...points.flatMap((point) => [point.y, point.baseline])], bottom, top);
      const children = [...yAxis(y, left, right, yLabel), ...xAxis(x, top, bottom, xLabel, width / 2, share)];
      for (const [key, kind] of [["baseline", "random"], ["y", "plain"]]) {
        const own = points.filter((point) => known(point[key])).map((point) => [x(point.x), y(point[key])]);
        children.push(svg("polyline", { points: own.join(" "), class: `trace ${key}` }), ...own.map((at) => symbol(...at, kind)));
      }
      const marks = points.map((point) => ({ x: x(point.x), y: known(point.y) ? y(point.y) : bottom, tip: point.tip }));
      return canvas(`${yLabel} against ${xLabel}`, width, bottom + 42, children, among(marks, 1, 0));
    });

  // `runs` are {label, points}, and a point is {x, y, tip}. Each run's line is named at its end, as far as there is room.
  const runs = ({ runs: all, name, isShare, chance, height = 300 }) =>
    responsive((width) => {
      const room = Math.min(width * 0.3, Math.max(...all.map(({ label }) => widthOf(label))) + 8);
      const [left, right, top, bottom] = [44, width - room - 4, 28, height - 42], points = all.flatMap((run) => run.points);
      const x = scale([0, ...points.map((point) => point.x)], left, right, Math.max(3, (right - left) / 110));
      const y = scale([chance, ...points.map((point) => point.y)], bottom, top);
      const steps = new Intl.NumberFormat("en", { notation: "compact" }).format;
      const children = [...yAxis(y, left, right, "Score", isShare ? share : short), ...xAxis(x, top, bottom, "Training step", (left + right) / 2, steps)];
      if (known(chance)) children.push(line(left, y(chance), right, y(chance), "threshold"), text(right - 4, y(chance) + (y(chance) > bottom - 16 ? -5 : 14), "chance", "end", "halo"));
      const names = fitAll(all.map((run) => run.label), room - 6);
      let taken = -Infinity;
      all.toSorted((a, b) => b.points.at(-1).y - a.points.at(-1).y).forEach((run) => {
        const tint = `tint-${all.indexOf(run) % 8}`;
        children.push(svg("polyline", { points: run.points.map((point) => [x(point.x), y(point.y)]).join(" "), class: `trace ${tint}` }));
        taken = Math.max(taken + 13, y(run.points.at(-1).y) + 4);
        if (taken < height) children.push(text(right + 8, taken, names[all.indexOf(run)], "start", tint));
      });
      return canvas(name, width, height, children, among(points.map((point) => ({ x: x(point.x), y: y(point.y), tip: point.tip }))));
    });

  // Values run from -1 to 1. Cells of one shade share a path, since there can be thousands.
  const heatmap = ({ labels, value, tip }) =>
    responsive((available) => {
      const n = labels.length, edge = Math.min(Math.max(110, available * 0.25), Math.max(0, ...labels.map(widthOf)) + 9);
      // Every row keeps its name. If that makes the chart too wide, it scrolls.
      const cell = clamp((available - edge) / n, 14, 44), side = cell - 1, shades = new Map(), words = [];
      const names = fitAll(labels, edge - 8);
      labels.forEach((_, i) => {
        const middle = edge + (i + 0.5) * cell + 4;
        const column = text(8 - edge, middle, names[i], "start", "name");
        column.setAttribute("transform", "rotate(-90)");
        words.push(text(edge - 8, middle, names[i], "end", "name"), column);
        for (let j = 0; j < n; j++) {
          const own = value(i, j), shade = Math.round(own * 10);
          if (!known(own)) continue;
          shades.set(shade, `${shades.get(shade) ?? ""}M${edge + j * cell} ${edge + i * cell}h${side}v${side}h${-side}z`);
          if (cell >= 36) words.push(text(edge + (j + 0.5) * cell, middle, BQ.number(own), "middle", "name"));
        }
      });
      const cells = [...shades].map(([shade, d]) =>
        svg("path", { d, class: shade < 0 ? "negative" : "positive", "fill-opacity": 0.05 + Math.abs(shade) * 0.055 }),
      );
      const slot = (position) => clamp(Math.floor((position - edge) / cell), 0, n - 1);
      const at = (index) => {
        const [i, j] = [Math.floor(index / n), index % n];
        return { x: edge + (j + 0.5) * cell, y: edge + (i + 0.5) * cell, tip: tip(i, j) };
      };
      const stops = { count: n * n, row: n, at, near: (x, y) => slot(y) * n + slot(x) };
      return canvas(`Agreement between ${n} benchmarks`, edge + n * cell, edge + n * cell, [...cells, ...words], stops);
    });

  const legend = (entries) =>
    BQ.el("p", { class: "chart legend muted" }, ...Object.entries(entries).map(([kind, words]) =>
      BQ.el("span", {}, svg("svg", { width: 14, height: 14, "aria-hidden": "true" }, symbol(7, 7, kind)), words),
    ));

  return { sparkline, history, scatter, frontier, intervals, curve, runs, heatmap, legend };
})();
