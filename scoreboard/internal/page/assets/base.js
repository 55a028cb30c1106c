// The page's scripts are joined, in the order of their names, into one module.
// Users' text reaches the document through textContent and value only.

const byId = (id) => document.getElementById(id);
const dataOf = (id) => JSON.parse(byId(id).textContent);

function element(tag, text, className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

function button(text, onClick) {
  const made = Object.assign(element("button", text), { type: "button" });
  made.addEventListener("click", onClick);
  return made;
}

// Long lists of trials start folded. A link to a trial unfolds and opens it.
{
  const FOLDED = 12;
  const unfolders = new Map();
  for (const list of document.querySelectorAll(".trials")) {
    const rest = [...list.children].slice(FOLDED);
    if (rest.length < 4) continue;
    const tools = element("p", "", "tools");
    const unfold = () => {
      for (const trial of rest) trial.hidden = false;
      tools.remove();
    };
    for (const trial of rest) {
      trial.hidden = true;
      unfolders.set(trial, unfold);
    }
    tools.append(button(`Show ${rest.length} more`, () => {
      unfold();
      rest[0].querySelector("summary").focus();
    }));
    list.after(tools);
  }
  const openTarget = () => {
    const trial = byId(location.hash.slice(1));
    if (!(trial instanceof HTMLDetailsElement)) return;
    unfolders.get(trial)?.();
    trial.open = true;
    trial.scrollIntoView();
  };
  addEventListener("hashchange", openTarget);
  openTarget();
}

