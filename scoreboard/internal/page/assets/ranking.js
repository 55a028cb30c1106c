// The ranking's table: its order and its filter, and the rows that are loaded when either needs them.
function setUpRanking(figure) {
  const FOLDED = 20;
  const STEP = 1000;
  const collator = new Intl.Collator("en", { numeric: true });
  const headers = [...figure.querySelectorAll("thead th")];
  const titles = headers.map((header) => header.textContent);
  const body = figure.querySelector("tbody");
  const scroller = figure.querySelector(".scroll");
  const ofKind = (kind) => headers.flatMap((header, column) => (header.classList.contains(kind) ? [column] : []));
  const [parameters, metrics] = [ofKind("parameter"), ofKind("metric")];

  const valueOf = ({ text = "", value, aside, notes }) => {
    const whole = notes?.map((note) => note.text).join(", ") ?? text;
    return { text: whole, aside, lower: whole.toLowerCase(), number: numberIn(value ?? whole), missing: whole === "" || whole === "–" };
  };
  const rows = [...body.rows].map((tr) => ({
    tr,
    candidate: Number(tr.id.split("=")[1]),
    values: [...tr.cells].map((td) => {
      const aside = td.querySelector("small")?.textContent;
      return valueOf({ text: td.textContent.slice(0, td.textContent.length - (aside?.length ?? 0)), value: td.dataset.v, aside });
    }),
  }));
  const total = rows.length + Number(figure.querySelector("table").dataset.omitted);

  // drawRow does for a loaded row what ranking.html does for the first ones.
  const drawRow = ({ candidate, cells }) => Object.assign(holding("tr", "", cells.map((cell, column) => holding(
    "td", headers[column].className,
    cell.bar && svgElement("svg", { class: "range", "aria-hidden": true, "data-bar": JSON.stringify(cell.bar) },
      svgElement("line", { y1: "50%", y2: "50%" }), svgElement("circle", { cy: "50%", r: 3 })),
    column === parameters[0] ? link(cell.text, `#candidate=${candidate}`) : cell.text,
    cell.aside && element("small", cell.aside),
    cell.notes?.flatMap((note, i) => [i > 0 && ", ", link(note.text, note.link)]),
  ))), { id: `candidate=${candidate}` });

  // The bars share a scale that fits the rows on show. A wild candidate would flatten the rest, so its bar stops at the edge.
  const scaleBars = () => {
    const bars = [...body.querySelectorAll(".range")].map((svg) => ({ svg, ends: JSON.parse(svg.dataset.bar).map((x) => x / 2) }));
    const all = bars.flatMap(({ ends }) => ends).sort((a, b) => a - b);
    const [lower, upper] = [all[all.length >> 2], all[(3 * all.length) >> 2]];
    const reach = 3 * (upper - lower) || Infinity;
    const [low, high] = [Math.max(all[0], lower - reach), Math.min(all.at(-1), upper + reach)];
    for (const { svg, ends } of bars) {
      const [x1, cx, x2] = ends.map((x) => `${high > low ? Math.min(Math.max((x - low) / (high - low), 0), 1) * 100 : 50}%`);
      svg.firstChild.setAttribute("x1", x1);
      svg.firstChild.setAttribute("x2", x2);
      svg.lastChild.setAttribute("cx", cx);
    }
  };

  let rest = total > rows.length && details.index ? "unloaded" : "none";
  let loadError = "";
  const loadRest = async () => {
    rest = "loading";
    try {
      for (const row of (await details.rows()).slice(rows.length)) rows.push({ ...row, values: row.cells.map(valueOf) });
    } catch (error) {
      loadError = error.message;
    }
    rest = "none";
    update();
  };

  const sorted = (column, sign) => rows.toSorted((first, second) => {
    const [a, b] = [first.values[column], second.values[column]];
    if (a.missing || b.missing) return a.missing - b.missing;
    const kinds = Number.isNaN(a.number) - Number.isNaN(b.number);
    return sign * (kinds || (Number.isNaN(a.number) ? collator.compare(a.text, b.text) : a.number - b.number));
  });

  // In the order of a metric each row gets a place, which equal ones share.
  const placesIn = (order, column) => {
    const places = new Map();
    order.forEach((row, i) => {
      const { missing, number } = row.values[column];
      places.set(row, missing ? "–" : number === order[i - 1]?.values[column].number ? places.get(order[i - 1]) : withCommas(i + 1));
    });
    return places;
  };

  const explainOrder = (column, descending) => {
    const byMetric = metrics.includes(column);
    byId("rank-by").value = byMetric ? `${descending ? "desc" : "asc"} ${titles[column]}` : "";
    byId("unplanned").hidden = !byMetric;
    if (!byMetric) return;
    byId("unplanned").replaceChildren(
      element("strong", "This is not the planned rule."),
      ` The places go by ${titles[column]} alone, ${descending ? "highest" : "lowest"} first, however many trials scored. `,
      "Ranks and ties have not changed. To work those out for this metric:",
      element("code", `report BUNDLE -metric ${headers[column].dataset.word} -goal ${descending ? "maximize" : "minimize"}`),
    );
  };

  let limit = rows.length <= FOLDED + 5 ? rows.length : FOLDED;
  let shown = [];
  function update() {
    const query = viewState.get("filter") ?? "";
    const column = titles.indexOf(viewState.get("sort"));
    const descending = column >= 0 && viewState.get("order") === "desc";
    if (byId("filter").value !== query) byId("filter").value = query;
    if (rest === "unloaded" && (query || column >= 0 || limit > rows.length)) loadRest();

    headers.forEach((header, i) => {
      const leads = i === column || (column < 0 && header.classList.contains("rank"));
      header.ariaSort = leads ? (descending ? "descending" : "ascending") : null;
    });
    explainOrder(column, descending);
    const order = column < 0 ? rows : sorted(column, descending ? -1 : 1);
    const { tests, hints } = parseFilter(query, titles, (at, text) => rows.some((row) => row.values[at]?.lower === text));
    const matches = order.filter((row) => tests.every((test) => test(row.values)));
    shown = matches.slice(0, limit);

    for (const cell of figure.querySelectorAll(".place")) cell.remove();
    body.replaceChildren();
    for (const row of shown) body.append(row.tr ??= drawRow(row));
    if (metrics.includes(column)) {
      const places = placesIn(order, column);
      headers[0].before(Object.assign(element("th", "place", "n place"), { scope: "col" }));
      for (const row of shown) row.tr.prepend(element("td", places.get(row), "n place"));
    }
    scaleBars();

    const asked = tests.length > 0 || column >= 0;
    byId("filtered").value = [
      rest === "loading" ? "Loading the other rows…" : tests.length > 0 && `${withCommas(matches.length)} of ${withCommas(rows.length)} rows match.`,
      ...hints,
      asked && rest === "none" && rows.length < total
        && `${withCommas(total - rows.length)} more candidates are not in this table; report BUNDLE -format csv lists them all.`,
      loadError,
    ].filter(Boolean).join(" ");
    const all = rest === "none" ? matches.length : total;
    byId("more").textContent = all <= STEP ? `Show all ${withCommas(all)} rows` : `Show ${withCommas(Math.min(STEP, all - limit))} more of ${withCommas(all)} rows`;
    byId("more").hidden = all <= limit;
  }

  body.addEventListener("click", (event) => {
    if (event.target.closest("a") || !getSelection().isCollapsed) return;
    const opener = event.target.closest("tr")?.querySelector(".parameter a");
    opener?.focus({ preventScroll: true });
    opener?.click();
  });
  const nameOf = (row) => parameters.map((column) => (parameters.length > 1 ? `${titles[column]}=` : "") + row.values[column].text).join(", ");
  const table = {
    titles,
    isResult: (column) => !headers[column].matches(".parameter, .label, .marks"),
    valueOf,
    nameOf,
    rowOf: (candidate) => rows.find((row) => row.candidate === candidate),
    // choices are the first candidate, and those that the reader has in view.
    choices: () => [...new Set([...rows.slice(0, 1), ...shown])],
  };
  if (total < 2) return table;

  headers.forEach((header, column) => header.replaceChildren(button(titles[column], () => {
    const descending = header.ariaSort === "ascending";
    viewState.set({ sort: header.classList.contains("rank") && !descending ? null : titles[column], order: descending ? "desc" : null });
  })));
  for (const title of metrics.map((column) => titles[column])) {
    byId("rank-by").append(new Option(`${title}, lowest first`, `asc ${title}`), new Option(`${title}, highest first`, `desc ${title}`));
  }
  byId("rank-by").parentElement.hidden = metrics.length === 0;
  byId("rank-by").addEventListener("change", ({ target }) => {
    const [, order, title = null] = target.value.match(/^(\w+) (.*)$/) ?? [];
    viewState.set({ sort: title, order: order === "desc" ? order : null });
  });
  // Typing a filter is one step of the history.
  byId("filter").addEventListener("input", ({ target }) => {
    viewState.set({ filter: target.value || null }, { replace: viewState.get("filter") !== null });
  });
  byId("more").addEventListener("click", () => {
    limit += STEP;
    scroller.classList.add("long");
    scroller.focus();
    update();
  });
  const reach = details.index?.rowCount;
  if (rest === "unloaded") byId("rows-omitted").textContent = `The filter and the order cover ${reach < total ? "the best" : "all"} ${withCommas(reach)} candidates.`;
  scroller.classList.remove("long");
  for (const tools of figure.querySelectorAll(".tools")) tools.hidden = false;
  viewState.watchKeys(["filter", "sort", "order"], update);
  return table;
}

if (byId("ranking")) setUpCandidates(byId("candidate"), setUpRanking(byId("ranking")));
