const verdictOf = (trial) => [trial.cause ? `${trial.verdict}: ${trial.cause}` : trial.verdict, trial.reused && "reused",
  trial.redone && `redone after ${trial.redone.join(", ")}`].filter(Boolean).join(", ");

// setUpDialog keeps the dialog open while the view's state has the key, and calls show to fill it.
// show's argument tells a view that was slow to load whether it is still wanted.
function setUpDialog(dialog, key, show) {
  const close = () => viewState.set({ candidate: null, versus: null, trial: null });
  byId("candidate-close").addEventListener("click", close);
  dialog.addEventListener("close", () => dialog.open || close());
  dialog.addEventListener("mousedown", (event) => {
    const { left, right } = dialog.getBoundingClientRect();
    if (event.clientX < left || event.clientX > right) close();
  });
  let turn = 0;
  viewState.watch(async () => {
    const own = ++turn;
    if (viewState.get(key) === null) return dialog.close();
    if (!dialog.open) {
      byId("candidate-name").textContent = "Loading…";
      byId("candidate-body").replaceChildren();
      dialog.showModal();
    }
    dialog.ariaBusy = true;
    await show(() => own === turn);
    if (own === turn) dialog.ariaBusy = null;
  });
}

// A candidate's view, or two side by side: #candidate=17, with &versus=4 and &trial=203.
function setUpCandidates(dialog, ranking) {
  const FOLDED = 12;
  const body = byId("candidate-body");
  const sides = (views) => holding("div", "sides", views);
  const heading = (text) => element("h3", text);
  const scrolling = (label, head, rows) => Object.assign(
    holding("div", "scroll", holding("table", "", head && holding("thead", "", holding("tr", "", head)), holding("tbody", "", rows))),
    { tabIndex: 0, role: "region", ariaLabel: label },
  );
  const th = (text, scope, className) => Object.assign(element("th", text, className), { scope });

  // factsTable has a row for each name that any of the candidates has, and marks those in which they differ.
  const factsTable = (label, candidates, factsOf) => {
    const facts = candidates.map((candidate) => new Map(factsOf(candidate)));
    const names = [...new Set(facts.flatMap((own) => [...own.keys()]))];
    if (names.length === 0) return null;
    const head = candidates.length > 1 && [element("td", ""), ...candidates.map(({ name }) => th(name, "col"))];
    return holding("div", "facts-of", heading(label), scrolling(label, head, names.map((name) => {
      const values = facts.map((own) => own.get(name) ?? "–");
      return holding("tr", new Set(values).size > 1 ? "differs" : "", th(name, "row"), values.map((value) => element("td", value)));
    })));
  };
  const resultsOf = ({ values, control }) => [
    ...(control ? [["control", control]] : []),
    ...values.flatMap(({ text, aside, missing }, column) => {
      const title = ranking.titles[column];
      const flag = { tied: "tied with the first", Pareto: "on the Pareto front" }[text === title && title];
      if (missing || !ranking.isResult(column)) return [];
      return [flag ? [flag, "yes"] : [title, aside ? `${text} (${aside})` : text]];
    }),
  ];

  const trialsTable = (candidate, address) => {
    const { trials } = candidate;
    const rounds = trials.some((trial) => "round" in trial);
    const scenarios = trials.some((trial) => trial.scenario);
    const metrics = details.index.metrics ?? [];
    const used = [...metrics.keys()].filter((i) => trials.some((trial) => (trial.metrics?.[i] ?? "–") !== "–"));
    const row = (trial) => holding("tr", "",
      holding("th", "", Object.assign(link(trial.trial, `${address}&trial=${trial.trial}`), { id: `open-trial-${trial.trial}` })),
      rounds && element("td", trial.round, "n"),
      scenarios && element("td", trial.scenario),
      element("td", verdictOf(trial), trial.cause ? "bad verdict" : "verdict"),
      used.map((i) => element("td", trial.metrics?.[i] ?? "–", "n")));
    const first = trials.length > FOLDED + 4 ? trials.slice(0, FOLDED) : trials;
    const table = scrolling(`Trials of ${candidate.name}`, [
      th("trial", "col"), rounds && th("round", "col", "n"), scenarios && th("with", "col"), th("verdict", "col"), ...used.map((i) => th(metrics[i], "col", "n")),
    ], first.map(row));
    const more = first !== trials && holding("p", "tools", button(`Show all ${withCommas(trials.length)} trials`, () => {
      for (const trial of trials.slice(FOLDED)) table.querySelector("tbody").append(row(trial));
      table.classList.add("long");
      table.focus();
      more.remove();
    }));
    return holding("div", "", address.includes("versus") && element("p", candidate.name, "who"), table, more,
      candidate.rankedFrom > trials[0].trial && element("p", `It is ranked on the trials from ${candidate.rankedFrom} on, which have fresh seeds.`, "label"),
      candidate.moreTrials && command(`${withCommas(candidate.moreTrials)} more trials are left out. To list them all:`, "report BUNDLE -format jsonl"));
  };

  const trialView = async (candidate, trial, named) => {
    if (!trial) return holding("div", "", element("p", `${candidate.name} has no such trial.`, "label"));
    return holding("div", "trial",
      element("h4", [`Trial ${trial.trial}`, named && candidate.name, trial.scenario].filter(Boolean).join(" · ")),
      holding("p", "", element("b", verdictOf(trial), trial.cause ? "bad" : ""), trial.cause && `. ${details.index.meanings[trial.cause] ?? ""}`),
      await runViews(trial.trial, await details.runs(trial)),
      command("Run it again:", `report BUNDLE -replay -trial ${trial.trial}`));
  };

  // trialViews shows the chosen trial, and beside it the other candidate's with the same scenario and seed.
  const trialViews = async (candidates, number) => {
    const all = candidates.flatMap(({ trials }) => trials);
    const chosen = all.find(({ trial }) => String(trial) === (number ?? String(candidates[0].rankedFrom))) ?? (number === null && all[0]);
    if (!chosen) return element("p", `Trial ${number} is not in this list.`, "notice");
    const matching = ({ trials }) => (trials.includes(chosen) ? chosen : trials.find((trial) => trial.scenario === chosen.scenario));
    return sides(await Promise.all(candidates.map((candidate) => trialView(candidate, matching(candidate), candidates.length > 1))));
  };

  const codeView = async (candidates) => {
    const shared = details.index.program ?? [];
    const own = candidates.some(({ code }) => code);
    const views = (files, trial, open) => Promise.all(files.map((file, i) => fileView(file, open && i === 0, `report BUNDLE -receipt ${trial}`)));
    const each = own && await Promise.all(candidates.map(async ({ code = [], rankedFrom }) => holding("div", "", await views(code, rankedFrom, true))));
    return (own || shared.length > 0) && holding("div", "code", heading("Code"), each && sides(each),
      own && shared.length > 0 && element("p", "Every candidate runs with:", "label"), await views(shared, candidates[0].rankedFrom, !own));
  };

  const find = async (text) => {
    const number = /^\d+$/.test(text) ? Number(text) : -1;
    if (details.index && number >= 0 && number < details.index.count) {
      const candidate = await details.candidate(number);
      return { ...candidate, values: candidate.cells.map(ranking.valueOf) };
    }
    const row = ranking.rowOf(number);
    if (row) return { ...row, name: ranking.nameOf(row) };
    throw new Error(`This page has no ${details.index ? "" : "details of "}candidate ${text}.`);
  };

  const wholeView = async (candidates) => {
    const facts = holding("div", candidates.length > 1 ? "" : "pair", factsTable("Results", candidates, resultsOf),
      factsTable("Parameters", candidates, ({ params = [], labels = [] }) => [...params, ...labels.map(([name, value]) => [`${name} (label)`, value])]));
    if (!details.index) return [facts, command("This page was written without its details. For the trials, outputs and code:", "report BUNDLE -o DIR")];
    const address = `#${candidates.map(({ candidate }, i) => `${i ? "versus" : "candidate"}=${candidate}`).join("&")}`;
    return [facts, heading("Trials"), sides(candidates.map((candidate) => trialsTable(candidate, address))),
      Object.assign(element("div", ""), { id: "candidate-trial", tabIndex: -1 }), await codeView(candidates)].filter(Boolean);
  };

  const offerOthers = ([first, second]) => {
    const others = new Map(ranking.choices().map((row) => [row.candidate, ranking.nameOf(row)]));
    if (second) others.set(second.candidate, second.name);
    others.delete(first.candidate);
    byId("candidate-versus").replaceChildren(new Option("no other", ""), ...[...others].map(([number, name]) => new Option(name, number)));
    byId("candidate-versus").value = second?.candidate ?? "";
    byId("candidate-versus").parentElement.hidden = others.size === 0;
  };

  // drawn names the candidates that are on show.
  let drawn = null;
  const show = async (numbers, trial, wanted) => {
    if (body.childElementCount === 0) drawn = null;
    try {
      const candidates = await Promise.all(numbers.map(find));
      const whole = drawn !== String(numbers) && await wholeView(candidates);
      const trials = details.index && await trialViews(candidates, trial).catch((error) => element("p", error.message, "notice"));
      if (!wanted()) return;
      if (whole) {
        byId("candidate-name").textContent = candidates.length > 1 ? "Two candidates" : candidates[0].name;
        offerOthers(candidates);
        body.replaceChildren(...whole);
        dialog.scrollTop = 0;
      }
      drawn = String(numbers);
      if (trials) byId("candidate-trial").replaceChildren(trials);
      for (const opener of body.querySelectorAll("[id^=open-trial-]")) opener.ariaCurrent = opener.textContent === (trial ?? String(candidates[0].rankedFrom)) || null;
      if (trials && trial !== null && document.activeElement !== byId("candidate-versus")) byId("candidate-trial").focus();
    } catch (error) {
      if (!wanted()) return;
      drawn = null;
      byId("candidate-name").textContent = `Candidate ${numbers[0]}`;
      body.replaceChildren(element("p", error.message, "notice"));
    }
  };

  byId("candidate-versus").addEventListener("change", ({ target }) => viewState.set({ versus: target.value || null, trial: null }));
  setUpDialog(dialog, "candidate", (wanted) => show(["candidate", "versus"].map(viewState.get).filter((number) => number !== null), viewState.get("trial"), wanted));
}
