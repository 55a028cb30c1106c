// The page's scripts are joined, in the order of their names, into one module.
// Users' text reaches the document through textContent and value only.

const byId = (id) => document.getElementById(id);
const dataOf = (id) => JSON.parse(byId(id).textContent);

function element(tag, text, className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

function svgElement(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

// holding makes an element of its children, and skips those that are false, null or empty.
function holding(tag, className, ...children) {
  const made = element(tag, "", className);
  made.append(...children.flat().filter(Boolean));
  return made;
}

const link = (text, href) => Object.assign(element("a", text), { href });
const withCommas = (n) => n.toLocaleString("en");

function button(text, onClick) {
  const made = Object.assign(element("button", text), { type: "button" });
  made.addEventListener("click", onClick);
  return made;
}

// viewState keeps what the reader chose in the URL's fragment, so that a link or Back restores it.
// A plain anchor, such as #results, is the state in which nothing is chosen.
const viewState = (() => {
  const watchers = [];
  const read = () => new URLSearchParams(location.hash.includes("=") ? location.hash.slice(1) : "");
  const notify = () => watchers.forEach((watcher) => watcher());
  addEventListener("hashchange", notify);
  return {
    // get returns a key's text, or null.
    get: (key) => read().get(key),
    // set changes some keys, and removes those that are null. With replace, Back skips the state before.
    set(changes, { replace = false } = {}) {
      const state = read();
      for (const [key, value] of Object.entries(changes)) {
        if (value === null) state.delete(key);
        else state.set(key, value);
      }
      if (String(state) === String(read())) return;
      history[replace ? "replaceState" : "pushState"](null, "", `#${state}`);
      notify();
    },
    // watch calls back now, and after every change of any key.
    watch(watcher) {
      watchers.push(watcher);
      watcher();
    },
    // watchKeys is watch for some keys alone. A table that was drawn again for another would lose the focus.
    watchKeys(keys, watcher) {
      let seen;
      this.watch(() => {
        const state = JSON.stringify(keys.map(this.get));
        if (state !== seen) watcher();
        seen = state;
      });
    },
  };
})();

// A link to a candidate, or to a suite's trial, keeps the rest of the state, such as the filter.
document.addEventListener("click", (event) => {
  const href = event.target.closest?.('a[href^="#candidate="], a[href^="#trial="]')?.getAttribute("href");
  if (!href || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  viewState.set({ versus: null, trial: null, ...Object.fromEntries(new URLSearchParams(href.slice(1))) });
});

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

