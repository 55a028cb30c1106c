// The reader's choice of colour, axes and fixed values. The page comes with its first
// heat map, from heatmap.go and shading.go; this draws any other by the same rules.
if (byId("by-metric")) {
  const radios = { passed: byId("by-share"), metric: byId("by-metric") };
  for (const [colour, radio] of Object.entries(radios)) radio.addEventListener("change", () => viewState.set({ "map.colour": colour }));
  viewState.watch(() => {
    for (const [colour, radio] of Object.entries(radios)) {
      const wanted = viewState.get("map.colour");
      radio.checked = Object.hasOwn(radios, wanted) ? wanted === colour : radio.defaultChecked;
    }
  });
}

if (byId("heatmap-axes")) {
  const data = dataOf("heatmap-data");
  const { scales } = data;
  const DARKEST = 8;
  for (const table of [data.whole, data.apart]) if (table) table.bins = table.bins.map(atob);

  const digits = (x, n) => {
    const size = Math.abs(x);
    if (x !== 0 && (size >= 1e12 || size < 1e-4)) return (+x.toPrecision(n)).toExponential();
    return Number.isInteger(x) ? withCommas(x + 0) : (+x.toPrecision(n)).toLocaleString("en-US", { maximumFractionDigits: 12 });
  };
  const compact = (x) => {
    const size = Math.abs(x);
    return size >= 1e5 || (size < 1e-3 && size > 0) ? x.toExponential(1).replace("+", "") : digits(size >= 100 ? Math.round(x) : x, 3);
  };
  const mean = (values) => {
    const sum = values.reduce((a, b) => a + b);
    return Number.isFinite(sum) ? sum / values.length : values.reduce((a, b) => a + b / values.length, 0);
  };
  const widest = (scale) => Math.max(...scale.ticks.map((tick) => [...tick].length));

  // fixed has a bin for each scale, or -1 to pool them all.
  const fillCells = (x, y, fixed) => {
    const apart = scales.some((scale, i) => scale.scenario && (i === x || i === y || fixed[i] >= 0));
    const table = apart ? data.apart : data.whole;
    const cells = scales[y].ticks.map(() => scales[x].ticks.map(() => ({ results: 0, counts: [0, 0, 0, 0, 0], scores: [] })));
    table.candidates.forEach((candidate, at) => {
      const bin = (i) => table.bins[i].charCodeAt(at);
      const cell = cells[bin(y)]?.[bin(x)];
      if (!cell || fixed.some((wanted, i) => wanted >= 0 && bin(i) !== wanted)) return;
      cell.candidate ??= candidate;
      cell.results++;
      table.tallies[table.counts[at]].forEach((n, i) => (cell.counts[i] += n));
      if (table.scores[at] !== null) cell.scores.push(table.scores[at]);
    });
    for (const cell of cells.flat()) if (cell.scores.length) cell.metric = mean(cell.scores);
    return cells;
  };

  const shading = (cells) => {
    const values = [...new Set(cells.filter((cell) => cell.scores.length).map((cell) => cell.metric))].sort((a, b) => a - b);
    const [low, median, high] = [values[0], values[values.length >> 1], values.at(-1)];
    const linear = (x) => Math.round(DARKEST * ((x / 2 - low / 2) / (high / 2 - low / 2) || 0));
    const byOrder = values.length > 3 && linear(median) % DARKEST === 0;
    const shade = (x) => (byOrder ? Math.floor((values.indexOf(x) * DARKEST) / (values.length - 1)) : linear(x));
    const legend = values.length ? [compact(low), byOrder ? `${compact(median)} (median)` : compact(mean([low, high])), compact(high)] : [];
    return {
      of: (x) => (values.length === 1 ? DARKEST : data.minimize ? DARKEST - shade(x) : shade(x)),
      legend: data.minimize ? legend.reverse() : legend,
    };
  };

  const drawCell = (cell, position, shades, dense) => {
    if (!cell.results) return element("td", "", "empty");
    const [trials, passed, scored, incomplete, mismatched] = cell.counts;
    const td = element("td", "", scored ? `s${passed % trials ? 1 + Math.floor(((DARKEST - 1) * passed) / trials) : DARKEST * (passed / trials)}` : "unscored");
    const link = Object.assign(element("a", ""), { href: `#candidate=${cell.candidate}`, tabIndex: -1 });
    const facts = [];
    if (data.share) facts.push(`${withCommas(passed)} of ${withCommas(trials)}${data.share.slice("trials".length)}`);
    if (scored < trials && data.share !== `trials ${data.scoredWord}`) facts.push(`${withCommas(scored)} of ${withCommas(trials)} scored`);
    if (scored && data.share && !dense) link.append(element("span", trials >= 100 ? `${Math.floor((100 * passed) / trials)}%` : `${passed}/${trials}`, "share"));
    if (cell.scores.length) {
      td.classList.add(`m${shades.of(cell.metric)}`);
      td.classList.toggle("partial", scored < trials);
      facts.push(`${data.metric} ${digits(cell.metric, 6)}`);
      if (!dense) link.append(element("span", compact(cell.metric), "metric"));
    }
    if (incomplete) facts.push(`${withCommas(incomplete)} incomplete`);
    link.title = `${position}: ${facts.join(", ")}${cell.results > 1 ? ` (${withCommas(cell.results)} pooled)` : ""}`;
    if (mismatched) {
      td.classList.add("mismatch");
      link.title += `; ${withCommas(mismatched)} mismatch${mismatched > 1 ? "es" : ""}`;
    }
    td.append(link);
    return td;
  };

  const heading = (text, scope, className, colSpan = 1) => {
    const th = Object.assign(element("th", "", className), { scope, colSpan });
    th.append(element("span", text));
    return th;
  };

  const drawMap = (cells, x, y) => {
    const figure = byId("heatmap");
    const table = figure.querySelector(".heat");
    const shades = shading(cells.flat());
    const every = (scale) => (scale.ticks.length > 12 ? Math.ceil(scale.ticks.length / 6) : 1);
    const dense = x.ticks.length > 12 || (y.numeric && y.ticks.length > 25);
    const rows = cells.map((inRow, row) => {
      const tr = element("tr", "");
      tr.append(heading(y.ticks[row], "row", y.numeric && dense && row % every(y) ? "quiet" : ""));
      tr.append(...inRow.map((cell, column) => drawCell(cell, `${x.places[column]}, ${y.places[row]}`, shades, dense)));
      return tr;
    });
    table.tBodies[0].replaceChildren(...(y.numeric ? rows.reverse() : rows));
    const ticks = x.ticks.flatMap((tick, column) => {
      const span = Math.min(every(x), x.ticks.length - column);
      return column % every(x) ? [] : heading(tick, "col", span > 1 ? "spans" : "", span);
    });
    table.tFoot.rows[0].replaceChildren(element("td", ""), ...ticks);
    Object.assign(table.tFoot.querySelector(".axis"), { textContent: x.name, colSpan: x.ticks.length });
    Object.assign(table.tHead.querySelector(".axis"), { textContent: y.name, colSpan: x.ticks.length + 1 });
    table.ariaLabel = `${x.name} × ${y.name}`;
    const width = ticks.length * (widest(x) + 1);
    const named = widest(y) > 5 || (!y.numeric && y.ticks.length > 12);
    for (const [name, on] of Object.entries({ dense, named, crowded: width > 28, turned: width > 70 })) table.classList.toggle(name, on);
    figure.querySelector(".metric .ends")?.replaceChildren(...shades.legend.map((text) => element("span", text)));
    byId("heatmap-unscored").hidden = !table.querySelector(".unscored");
    byId("heatmap-partial").hidden = !table.querySelector(".partial");
    byId("heatmap-notes").textContent = table.querySelector("td a") ? `${x.note} ${y.note}`.trim() : "No candidate has these values.";
    enterAt(table.querySelector("td a"));
    figure.querySelector(".readout")?.replaceChildren();
  };

  const chosen = linkedPair(byId("heatmap-axes"), "map", scales.map((scale) => scale.name), [data.x, data.y]);
  const fixers = scales.map((scale, i) => {
    const best = scale.scenario ? -1 : data.whole.bins[i].charCodeAt(0);
    const text = (bin) => (scale.numeric && scale.note ? scale.places[bin].slice(scale.name.length + 1) : scale.ticks[bin]) + (bin === best ? " (the first’s)" : "");
    // A tick is never empty, so that value is free to mean all.
    const options = [["", "all"], ...scale.ticks.map((tick, bin) => [tick, text(bin)])];
    return linkedSelect(scale.name, `fix.${scale.name}`, options, (tick) => viewState.set({ [`fix.${scale.name}`]: tick || null }));
  });
  byId("heatmap-fixed").append(...fixers.map((select) => select.parentElement));
  byId("heatmap-fixed").hidden = false;

  let drawn = String([data.x, data.y, scales.map(() => -1)]);
  viewState.watch(() => {
    const [x, y] = chosen();
    const fixed = scales.map((scale, i) => (i === x || i === y ? -1 : scale.ticks.indexOf(viewState.get(`fix.${scale.name}`))));
    fixers.forEach((select, i) => {
      select.selectedIndex = fixed[i] + 1;
      select.parentElement.hidden = i === x || i === y;
    });
    if (drawn !== (drawn = String([x, y, fixed]))) drawMap(fillCells(x, y, fixed), scales[x], scales[y]);
  });
}
