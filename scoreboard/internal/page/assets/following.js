// Under report -serve, the page asks for its status every second, and reloads when there is a newer version.
// This file also runs alone, on the page that stands in while there is no scoreboard.
{
  const box = document.getElementById("following");
  const PLACE = "fanseal-place";
  const LOST = { title: "This page is stale.", detail: "The command report -serve does not answer.", alarm: true };
  let edited = false;
  let pressed = false;

  // The URL has the view. This keeps the rest of the reader's place.
  const topOf = (part) => part?.getClientRects()[0]?.top;
  const reload = () => {
    const panels = [...document.querySelectorAll("details[id]")].map((panel) => [panel.id, panel.open]);
    const [nearest] = [box, ...document.querySelectorAll(":is(section, figure, details)[id]")]
      .map((part) => ({ id: part.id, top: topOf(part) }))
      .filter(({ top }) => top !== undefined)
      .sort((a, b) => Math.abs(a.top) - Math.abs(b.top));
    sessionStorage.setItem(PLACE, JSON.stringify({ panels, nearest, focus: document.activeElement.id }));
    location.reload();
  };
  const restore = () => {
    const place = JSON.parse(sessionStorage.getItem(PLACE));
    sessionStorage.removeItem(PLACE);
    if (!place) return;
    for (const [id, open] of place.panels) document.getElementById(id)?.toggleAttribute("open", open);
    document.getElementById(place.focus)?.focus({ preventScroll: true });
    // The browser scrolls back too, but may do so in a page that is half parsed, and then stops short.
    addEventListener("load", () => {
      const top = topOf(document.getElementById(place.nearest.id));
      if (top !== undefined) scrollBy(0, top - place.nearest.top);
    });
  };

  const readerIsBusy = () => edited || pressed
    || document.activeElement.matches("input:not([type=radio], [type=checkbox]), textarea, select")
    || ["candidate", "trial"].some((key) => new URLSearchParams(location.hash.slice(1)).has(key))
    || String(getSelection()) !== "";

  const follow = async () => {
    const notice = box.querySelector(".notice");
    const alert = Object.assign(document.createElement("p"), { id: "following-alert", className: "tools", role: "status", hidden: true });
    const words = document.createElement("span");
    const offer = Object.assign(document.createElement("button"), { type: "button", textContent: "Show them", onclick: reload });
    alert.append(words, offer);
    // A dialog takes a press beyond its edge as a wish to close it.
    alert.addEventListener("mousedown", (event) => event.stopPropagation());
    // Writing the same text again would have a screen reader repeat it.
    const say = (node, text) => node.textContent === text || (node.textContent = text);

    let status = { version: box.dataset.version, final: "final" in box.dataset };
    while (!status.final || status.version !== box.dataset.version) {
      await new Promise((resolve) => setTimeout(resolve, 1000));
      // Naming the version has the server keep the files that this page may still ask for.
      status = await fetch(`status?version=${box.dataset.version}`, { signal: AbortSignal.timeout(10_000) })
        .then((response) => response.json())
        .catch(() => ({ ...LOST, version: box.dataset.version }));
      const newer = status.version !== box.dataset.version;
      if (newer && !status.version) return reload(); // the scoreboard was withdrawn
      if (newer && !document.hidden && !readerIsBusy()) return reload();
      if (!newer || status.alarm) {
        notice.classList.toggle("mild", !status.alarm);
        say(notice.firstChild, status.title);
        say(notice.lastChild, status.detail);
      }
      say(words, status.alarm ? status.title : "There are newer results.");
      // Nothing outside an open dialog can be reached.
      const holder = document.querySelector("dialog[open]") ?? box;
      if (alert.parentElement !== holder) holder.append(alert);
      offer.hidden = !newer;
      alert.classList.toggle("bad", status.alarm);
      alert.hidden = !newer && !(status.alarm && box.dataset.version);
    }
  };

  if (box) {
    addEventListener("input", (event) => (edited ||= event.target.matches("textarea")));
    document.getElementById("check-reset")?.addEventListener("click", () => (edited = false));
    for (const type of ["pointerdown", "pointerup", "pointercancel"]) addEventListener(type, () => (pressed = type === "pointerdown"));
    addEventListener("DOMContentLoaded", restore);
    // A page that reloaded before it had found its place would pass on a wrong one.
    addEventListener("load", follow);
  }
}
