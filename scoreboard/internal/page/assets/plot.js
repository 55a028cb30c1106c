// readoutOf returns the line that shows a figure's details. It sticks to the foot of the screen.
function readoutOf(figure) {
  const line = element("p", "", "readout");
  line.setAttribute("aria-live", "polite");
  figure.append(line);
  const clear = () => line.replaceChildren();
  figure.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && !figure.querySelector(":focus-visible") && clear());
  figure.addEventListener("focusout", (event) => event.relatedTarget && !figure.contains(event.relatedTarget) && clear());
  return {
    clear,
    show(text, href) {
      line.replaceChildren(holding("span", "", `${text} `, Object.assign(link("Open", href), { tabIndex: -1 })));
    },
  };
}

// A mark is a cell or a dot that leads to a candidate. Each plot is one tab stop, within which the arrows move.
const MARK = ".heat td a, .dots a";

function enterAt(mark) {
  mark?.closest(".heat, .dots").querySelector('[tabindex="0"]')?.setAttribute("tabindex", -1);
  mark?.setAttribute("tabindex", 0);
}

// nextMark goes along a row or column of cells, and through dots in the order of one coordinate, so that it reaches them all.
function nextMark(mark, across, step) {
  const group = mark.closest(".heat, .dots");
  const cell = mark.closest("td");
  const place = (dot) => parseFloat(dot.firstElementChild.getAttribute(across ? "cx" : "cy"));
  const marks = [...group.querySelectorAll("a")];
  if (!cell) marks.sort((a, b) => place(a) - place(b));
  else if (!across) marks.sort((a, b) => a.parentElement.cellIndex - b.parentElement.cellIndex);
  return marks[marks.indexOf(mark) + step];
}

for (const figure of document.querySelectorAll("figure:has(.heat, .dots)")) {
  const readout = readoutOf(figure);
  const on = (type, handle) => figure.addEventListener(type, (event) => event.target.closest(MARK) && handle(event.target.closest(MARK), event));
  const show = (mark) => readout.show(mark.title || mark.textContent, mark.getAttribute("href"));
  for (const dots of figure.querySelectorAll(".dots")) enterAt(dots.lastElementChild);
  enterAt(figure.querySelector(".heat td a"));

  on("pointerover", (mark, event) => event.pointerType === "mouse" && show(mark));
  // An SVG element with a listener for focus becomes a tab stop, so these are all on the figure.
  on("focusin", (mark) => {
    enterAt(mark);
    show(mark);
  });
  // A finger cannot hover, so its first tap only shows the details.
  let finger = false;
  let tapped = null;
  on("pointerdown", (_, event) => (finger = event.pointerType === "touch"));
  on("click", (mark, event) => {
    if (finger && event.detail > 0 && mark !== tapped) {
      event.preventDefault();
      event.stopPropagation();
      mark.focus();
      show(mark);
    }
    tapped = mark;
  });
  on("keydown", (mark, event) => {
    const move = { ArrowLeft: [true, -1], ArrowRight: [true, 1], ArrowUp: [false, -1], ArrowDown: [false, 1] }[event.key];
    if (!move || event.altKey || event.metaKey) return;
    event.preventDefault();
    nextMark(mark, ...move)?.focus();
  });
}

// linkedSelect makes a menu whose choice is a key of the link. options are pairs of value and text.
function linkedSelect(prompt, key, options, onChange) {
  const label = element("label", "");
  const select = Object.assign(element("select", ""), { name: key });
  select.append(...options.map(([value, text]) => new Option(text, value)));
  select.addEventListener("change", () => onChange(select.value));
  label.append(element("span", prompt), select);
  return select;
}

// linkedPair adds the menus of two axes, which never show the same name. It returns a function that gives the indexes of both.
function linkedPair(tools, prefix, names, first) {
  const keys = [`${prefix}.x`, `${prefix}.y`];
  const chosen = () => {
    const asked = keys.map((key) => names.indexOf(viewState.get(key)));
    const x = asked[0] >= 0 ? asked[0] : first.find((index) => index !== asked[1]);
    const pair = [x, [asked[1], first[1], first[0]].find((index) => index >= 0 && index !== x)];
    selects.forEach((select, side) => (select.selectedIndex = pair[side]));
    return pair;
  };
  const selects = ["Across", "Up"].map((prompt, side) => linkedSelect(prompt, keys[side], names.map((name) => [name, name]), (name) => {
    const pair = chosen().map((index) => names[index]);
    viewState.set({ [keys[side]]: name, [keys[1 - side]]: pair[1 - side] === name ? pair[side] : pair[1 - side] });
  }));
  tools.append(...selects.map((select) => select.parentElement));
  tools.hidden = false;
  return chosen;
}

if (byId("front-axes")) {
  const names = JSON.parse(byId("front-axes").dataset.names);
  const chosen = linkedPair(byId("front-axes"), "front", names, [0, 1]);
  viewState.watch(() => {
    const [x, y] = chosen();
    // The upright axes begin with the second metric.
    for (const [selector, shown] of [[".x-axis", x], [".y-axis", (y + names.length - 1) % names.length]]) {
      for (const kind of ["g", "p"]) byId("front").querySelectorAll(kind + selector).forEach((axis, i) => axis.toggleAttribute("hidden", i !== shown));
    }
    for (const dot of byId("front").querySelectorAll("circle[data-places]")) {
      const places = dot.dataset.places.split(" ");
      dot.setAttribute("cx", `${places[x]}%`);
      dot.setAttribute("cy", `${+(100 - places[y]).toFixed(1)}%`);
    }
  });
}
