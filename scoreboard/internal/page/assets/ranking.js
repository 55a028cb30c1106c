// Sorting and filtering the ranking.
function setUpRanking(figure) {
  const FOLDED = 20;
  const headers = [...figure.querySelectorAll("thead th")];
  const titles = headers.map((header) => header.textContent.toLowerCase());
  const body = figure.querySelector("tbody");
  const collator = new Intl.Collator("en", { numeric: true });

  const valueOf = (cell) => {
    const text = cell.textContent.trim().toLowerCase();
    const digits = cell.dataset.v ?? (cell.classList.contains("rank") ? text.replaceAll(",", "") : text);
    return { text, number: digits === "" ? NaN : Number(digits), missing: text === "" || text === "–" };
  };
  const rows = [...body.rows].map((row) => ({ row, values: [...row.cells].map(valueOf) }));
  let order = rows;
  let unfolded = rows.length <= FOLDED + 5;

  // A term is text to find in any cell, or a comparison with a column, such as kp>10.
  const testOf = (term) => {
    const [, name, operator, operand] = term.match(/^(.+?)(<=|>=|!=|=|<|>)(.+)$/) ?? [];
    const exact = titles.indexOf(name);
    const column = exact >= 0 ? exact : titles.findIndex((title) => title.split(" ").includes(name));
    if (column < 0) return (values) => values.some((value) => value.text.includes(term));
    const number = Number(operand);
    const equal = (value) => value.text === operand || value.number === number;
    const compare = {
      "=": equal,
      "!=": (value) => !equal(value),
      "<": (value) => value.number < number,
      ">": (value) => value.number > number,
      "<=": (value) => value.number <= number,
      ">=": (value) => value.number >= number,
    }[operator];
    return (values) => compare(values[column]);
  };

  const update = () => {
    const query = byId("filter").value.toLowerCase().replace(/\s*(<=|>=|!=|=|<|>)\s*/g, "$1");
    const tests = query.split(/,?\s+/).filter(Boolean).map(testOf);
    let matches = 0;
    for (const { row, values } of order) {
      const match = tests.every((test) => test(values));
      matches += match;
      row.hidden = !match || (!unfolded && matches > FOLDED);
    }
    const count = (n) => n.toLocaleString("en");
    byId("filtered").value = tests.length ? `${count(matches)} of ${count(rows.length)} rows match` : "";
    byId("more").textContent = `Show all ${count(matches)} rows`;
    byId("more").hidden = unfolded || matches <= FOLDED;
  };

  const sortBy = (column) => {
    const sign = headers[column].getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const header of headers) header.removeAttribute("aria-sort");
    headers[column].setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    order = [...rows].sort((first, second) => {
      const a = first.values[column];
      const b = second.values[column];
      if (a.missing || b.missing) return a.missing - b.missing;
      const kinds = Number.isNaN(a.number) - Number.isNaN(b.number);
      return sign * (kinds || (Number.isNaN(a.number) ? collator.compare(a.text, b.text) : a.number - b.number));
    });
    body.append(...order.map(({ row }) => row));
    update();
  };

  if (rows.length < 2) return;
  headers.forEach((header, column) => header.replaceChildren(button(header.textContent, () => sortBy(column))));
  if (titles[0] === "rank") headers[0].setAttribute("aria-sort", "ascending");
  byId("filter").addEventListener("input", update);
  byId("more").addEventListener("click", () => {
    unfolded = true;
    figure.querySelector(".scroll").classList.add("long");
    figure.querySelector(".scroll").focus();
    update();
  });
  figure.querySelector(".scroll").classList.remove("long");
  for (const tools of figure.querySelectorAll(".tools")) tools.hidden = false;
  update();
}

if (byId("ranking")) setUpRanking(byId("ranking"));
