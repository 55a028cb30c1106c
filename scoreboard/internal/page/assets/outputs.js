// What a trial's runs printed and wrote, for a candidate's view.

const command = (purpose, line) => holding("p", "label", `${purpose} `, element("code", line));

function textView({ head, omitted, tail }, className = "") {
  const pieces = (all) => (all ?? []).map((piece, i) => (i % 2 ? element("i", piece) : piece));
  const gap = omitted && element("em", `${withCommas(omitted)} bytes left out`);
  return holding("pre", className, holding("samp", "", ...pieces(head), gap, ...pieces(tail)));
}

// An SVG is painted on a canvas. As an image it could be opened or saved, and would then run its scripts.
async function pictureView(address, name) {
  const image = Object.assign(new Image(), { src: address, alt: name, className: "picture" });
  try {
    await new Promise((resolve, reject) => Object.assign(image, { onload: resolve, onerror: reject }));
  } catch {
    return element("p", "This picture cannot be drawn.", "label");
  }
  if (!address.startsWith("data:image/svg")) return image;
  const [width, height] = [image.naturalWidth || 300, image.naturalHeight || 150];
  const scale = 1600 / Math.max(width, height);
  const canvas = Object.assign(element("canvas", "", "picture"), { width: Math.ceil(width * scale), height: Math.ceil(height * scale), role: "img", ariaLabel: name });
  canvas.style.width = `${Math.max(width, 320)}px`;
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  return canvas;
}

// fileView shows a picture at once, and a text when it is opened. whole is the command that gets all of the file.
async function fileView(file, open, whole) {
  const title = [element("b", file.path), ` ${file.size}, SHA-256 ${file.sha256}…`];
  if (!file.at) return holding("p", "file", title, " (not shown)");
  const { text, image } = await details.content(file.at);
  if (image) return holding("div", "", holding("p", "file", title), await pictureView(image, file.path));
  const view = holding("details", "", holding("summary", "file", title), textView(text), text.omitted && command("To get it whole:", whole));
  return Object.assign(view, { open });
}

function curveView({ name, length, points }) {
  const values = points.map(([, y]) => y);
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const height = (y) => (high > low ? (100 * (high / 2 - y / 2)) / (high / 2 - low / 2) : 50);
  const short = (y) => String(Number(y.toPrecision(4)));
  const line = svgElement("polyline", { points: points.map(([x, y]) => `${(100 * x) / (length - 1)},${height(y)}`).join(" ") });
  const about = `${withCommas(length)} values, ending at ${short(values.at(-1))}${points.length < length ? `; ${withCommas(points.length)} are drawn` : ""}`;
  return holding("div", "curve", holding("p", "file", element("b", name), ` ${about}`),
    holding("div", "ends", element("span", short(high)), element("span", short(low))),
    svgElement("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img", "aria-label": `${name}: ${about}` }, line));
}

// runViews shows each output once, under all the runs that gave it, and a session call by call.
async function runViews(trial, runs) {
  const alike = new Map();
  const stageOf = (run) => 2 * !!run.triage + !!run.checker;
  for (const run of runs.toSorted((a, b) => stageOf(a) - stageOf(b) || (a.call ?? 0) - (b.call ?? 0))) {
    const key = JSON.stringify({ ...run, room: null, time: null, reused: null, files: run.files?.map((file) => [file.path, file.sha256]) });
    alike.set(key, [...alike.get(key) ?? [], run]);
  }
  const extract = `report BUNDLE -extract outputs -trial ${trial}`;
  const views = await Promise.all([...alike.values()].map(async (copies) => {
    const [run] = copies;
    const { outputs = [], curves = [], files = [] } = run;
    const role = [run.triage && "triage", run.checker && "checker", run.call && `call ${run.call}`, run.role].filter(Boolean).join(", ");
    return holding("div", "run",
      holding("p", "who", role && element("b", `${role}:`), copies.map((copy) => holding("span", "", element("b", copy.room), ` ${copy.ending}, ${copy.time}${copy.reused ? ", reused" : ""}`))),
      run.action && textView(run.action, "action"),
      run.unusable && element("p", `The output cannot be scored: ${run.unusable}.`, "label bad"),
      outputs.flatMap((output) => [output.name !== "stdout" && element("p", output.name, "label"), textView(output, run.role === "tests" ? "from-end" : "")]),
      !run.checker && !run.call && !run.withheld && outputs.length + files.length === 0 && element("p", "no output", "label"),
      curves.map(curveView),
      await Promise.all(files.map((file) => fileView(file, !!run.call, extract))),
      run.moreFiles && element("p", `and ${withCommas(run.moreFiles)} more files`, "label"));
  }));
  return [
    ...views,
    runs.length === 0 && element("p", "It has no runs.", "label"),
    runs.some((run) => run.checker) && element("p", `Of what a checker printed, only the numbers${byId("ranking") ? "" : " and the reason"} are shown.`, "label"),
    runs.some((run) => run.withheld) && element("p", "What the suite’s own solution ran and printed is not shown.", "label"),
    runs.some((run) => run.outputs?.some((output) => output.omitted)) && command("To get its output whole:", `report BUNDLE -receipt ${trial}`),
    runs.some((run) => run.files) && command("Get its output files:", extract),
  ];
}
