// A suite's long table: its filter, and the rows that are loaded when that needs them.
function setUpSheet(figure) {
  const STEP = 500;
  const body = figure.querySelector("tbody");
  const rows = [...body.rows].map((tr) => ({ tr, kind: tr.dataset.kind, text: tr.cells[0].textContent.toLowerCase() }));
  const total = rows.length + Number(figure.querySelector("table").dataset.omitted);
  const first = rows.length;
  let limit = first;
  let loaded = total === first || !details.index;

  // drawRow does for a loaded row what suite.html does for the first ones.
  const linked = (text, href) => (href ? link(text, href) : text);
  const drawRow = ({ name, link: href, tag, note, cells }) => holding("tr", "",
    Object.assign(holding("th", "path", linked(name, href), tag && [" ", element("span", tag, "tag")], note && [" ", element("small", note)]), { scope: "row" }),
    cells.map((cell) => holding("td", cell.class, linked(cell.text, cell.link))));

  const update = async () => {
    let loadError = "";
    if (!loaded && (viewState.get("filter") || viewState.get("kind") || limit > first)) {
      const all = await details.rows().catch((error) => { loadError = ` ${error.message}`; });
      for (const row of all?.slice(rows.length) ?? []) rows.push({ ...row, text: [row.name, row.tag, row.note].join(" ").toLowerCase() });
      loaded = !!all;
    }
    const [filter, kind] = ["filter", "kind"].map((key) => viewState.get(key) ?? "");
    const words = filter.toLowerCase().split(/\s+/);
    const kept = rows.filter((row) => (!kind || row.kind === kind) && words.every((word) => row.text.includes(word)));
    body.replaceChildren(...kept.slice(0, limit).map((row) => (row.tr ??= drawRow(row))));
    if (byId("filter").value !== filter) byId("filter").value = filter;
    byId("kind").value = kind;
    byId("filtered").textContent = (filter || kind ? `${withCommas(kept.length)} of ${withCommas(rows.length)} match.` : `${withCommas(total)} in all.`) + loadError;
    const more = Math.min((loaded || filter || kind ? kept.length : total) - limit, STEP);
    byId("more").textContent = `Show ${withCommas(more)} more`;
    byId("more").parentElement.hidden = more <= 0;
  };

  byId("filter").addEventListener("input", ({ target }) => viewState.set({ filter: target.value || null }, { replace: true }));
  byId("kind").addEventListener("change", ({ target }) => viewState.set({ kind: target.value || null }));
  byId("more").addEventListener("click", () => {
    limit += STEP;
    update();
  });
  byId("folders")?.addEventListener("click", (event) => {
    if (!event.target.dataset.filter) return;
    event.preventDefault();
    viewState.set({ filter: event.target.dataset.filter, kind: null });
    byId("problems").scrollIntoView();
  });
  if (!loaded) byId("rows-omitted").textContent = `The filter covers ${details.index.rowCount < total ? "the first" : "all"} ${withCommas(details.index.rowCount)}.`;
  figure.querySelector(".tools").hidden = false;
  viewState.watchKeys(["filter", "kind"], update);
}

// The view of a cell, with one of its samples open: #trial=203.
function setUpSamples(dialog) {
  const REASONS = 6;
  const body = byId("candidate-body");
  const nameOf = (cell, i) => (cell.entrant ? `Sample ${i}` : cell.samples[i].mode ?? "Its trial");
  const stateOf = ({ verdict }) => (!verdict ? "passed" : verdict === "incomplete" ? "waiting" : "failed");
  const verifiers = { separate: "A separate verifier ran its tests, in a fresh sandbox.", shared: "Its tests ran in the attempt’s own container, which is weaker than a separate verifier." };

  const reasonsView = ({ reasons, samples, first }) => {
    const counts = reasons.map((text) => ({ text, count: 0 }));
    samples.forEach(({ reason = 0 }, i) => Object.assign(counts[reason], { count: counts[reason].count + 1, at: counts[reason].at ?? i }));
    const common = counts.slice(1).sort((a, b) => b.count - a.count);
    const row = ({ text, count, at }) => holding("tr", "", holding("th", "n", link(`${withCommas(count)} ×`, `#trial=${first + at}`)), element("td", text));
    return common.length > 0 && [element("h3", "Why they did not pass"), holding("div", "scroll", holding("table", "reasons", holding("tbody", "", common.slice(0, REASONS).map(row)))),
      common.length > REASONS && element("p", `Other reasons: ${withCommas(common.length - REASONS)}. Each sample has its own.`, "label")];
  };

  const cellView = (cell) => {
    const { samples, first, entrant } = cell;
    const passed = samples.filter(({ verdict }) => !verdict).length;
    const chip = (sample, i) => Object.assign(link(entrant ? i : nameOf(cell, i), `#trial=${first + i}`),
      { id: `open-trial-${first + i}`, className: stateOf(sample), title: sample.verdict ?? "passed", ariaLabel: `${nameOf(cell, i)}: ${sample.verdict ?? "passed"}` });
    const several = samples.length > 1;
    return holding("div", "",
      several && [element("h3", `${withCommas(passed)} of ${withCommas(samples.length)} ${entrant ? "samples" : "modes"} passed`), holding("p", "samples", samples.map(chip))],
      several && entrant && reasonsView(cell),
      Object.assign(element("div", ""), { id: "candidate-trial", tabIndex: -1 }));
  };

  const sampleView = async (cell, trial) => {
    const sample = cell.samples[trial - cell.first];
    const show = `report BUNDLE -show ${trial}`;
    const code = sample.code && (await details.content(sample.code)).text;
    const ran = sample.runs || sample.runsLeftOut;
    return holding("div", "trial",
      element("h4", `${nameOf(cell, trial - cell.first)} · trial ${trial}`),
      holding("p", "", element("b", verdictOf({ verdict: "passed", ...sample }), stateOf(sample) === "failed" ? "bad" : ""), sample.cause && `. ${details.index.meanings[sample.cause] ?? ""}`),
      sample.reason && element("p", cell.reasons[sample.reason], `why ${stateOf(sample)}`),
      ran && cell.verifier && element("p", verifiers[cell.verifier], "label"),
      code && [element("h3", "The sample"), textView(code)],
      sample.empty && element("p", "The sample is empty.", "label"),
      !code && !sample.empty && command(cell.withheld ? "The suite’s own tests and solutions are not on this page. To see it:" : "Its code was left out. To see it:", show),
      sample.runs && [element("h3", "Runs"), ...await runViews(trial, await details.runs({ trial, runs: sample.runs }))],
      sample.runsLeftOut && command("Its runs were left out. To see them:", show),
      ran && command("Run it again:", `report BUNDLE -replay -trial ${trial}`));
  };

  let drawn = null;
  setUpDialog(dialog, "trial", async (wanted) => {
    const text = viewState.get("trial");
    const trial = Number(text);
    try {
      if (!/^\d+$/.test(text) || !(trial < details.index?.count)) throw new Error(`This page has no details of trial ${text}.`);
      const cell = await details.cell(trial);
      const view = await sampleView(cell, trial);
      if (!wanted()) return;
      if (drawn !== cell || !byId("candidate-trial")) body.replaceChildren(cellView(cell));
      drawn = cell;
      byId("candidate-name").textContent = [cell.problem, cell.entrant].filter(Boolean).join(" · ");
      byId("candidate-trial").replaceChildren(view);
      for (const chip of body.querySelectorAll(".samples a")) chip.ariaCurrent = chip.id === `open-trial-${trial}` || null;
    } catch (error) {
      if (!wanted()) return;
      byId("candidate-name").textContent = `Trial ${text}`;
      body.replaceChildren(element("p", error.message, "notice"));
    }
  });
}

if (byId("sheet")) setUpSheet(byId("sheet"));
if (byId("leaderboard") || byId("conformance")) setUpSamples(byId("candidate"));
