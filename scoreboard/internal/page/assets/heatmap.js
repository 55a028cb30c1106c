// A cell's details also show beside the map, for a finger or the arrow keys.
for (const map of document.querySelectorAll(".map")) {
  const body = map.querySelector("tbody");
  const readout = map.querySelector(".readout");
  const cellOf = (event) => event.target.closest("td");
  let current = body.querySelector("td");
  current.tabIndex = 0;

  const moveTo = (cell) => {
    if (cell?.tagName !== "TD") return;
    current.removeAttribute("tabindex");
    current = cell;
    cell.tabIndex = 0;
    cell.focus();
  };
  for (const type of ["pointerover", "focusin"]) {
    body.addEventListener(type, (event) => {
      if (cellOf(event)) readout.textContent = cellOf(event).title;
    });
  }
  body.addEventListener("click", (event) => moveTo(cellOf(event)));
  body.addEventListener("keydown", (event) => {
    const step = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] }[event.key];
    if (!step) return;
    event.preventDefault();
    moveTo(body.rows[current.parentElement.sectionRowIndex + step[0]]?.cells[current.cellIndex + step[1]]);
  });
}

