// The rest of the console.
(function ({ format, inspector }) {
  const counts = new Map(), starts = new Map(), now = Date.now, { log, error } = console, nothing = () => {};
  let indent = "";
  const indented = (print) => (...values) => indent ? print(indent + format(values).replace(/\n/g, "\n" + indent)) : print(...values);
  const out = indented(log), err = indented(error);

  function group(...label) {
    if (label.length) out(...label);
    indent += "  ";
  }

  // A time differs from room to room, so it is kept off stdout.
  function timeLog(label = "default", ...values) {
    if (starts.has(`${label}`)) err("%s: %dms", label, now() - starts.get(`${label}`), ...values);
  }

  function table(data, only) {
    if (!data || typeof data != "object") return out(data);
    const { inspect, width } = inspector(), isObject = (value) => Object(value) === value;
    const cell = (value) => inspect(value, {
      depth: isObject(value) && !Array.isArray(value) && Object.keys(value).length > 2 ? -1 : 0, maxArrayLength: 3, breakLength: Infinity,
    });
    let columns;
    if (data instanceof Map || data instanceof Set) {
      const values = [...data.values()].map(cell), keys = data instanceof Map ? [["Key", [...data.keys()].map(cell)]] : [];
      columns = [["(iteration index)", values.map((_, i) => `${i}`)], ...keys, ["Values", values]];
    } else {
      const rows = Object.keys(data), named = { __proto__: null }, values = [];
      rows.forEach((row, i) => {
        const item = data[row];
        if (!only && !isObject(item)) values[i] = cell(item);
        for (const key of only || (isObject(item) ? Object.keys(item) : [])) {
          (named[key] = named[key] || [])[i] = isObject(item) && Object.hasOwn(item, key) ? cell(item[key]) : "";
        }
      });
      columns = [["(index)", rows], ...Object.entries(named), ...values.length ? [["Values", values]] : []];
    }
    const widths = columns.map(([title, cells]) => cells.reduce((most, text) => Math.max(most, width(text)), width(title)));
    const rule = (left, middle, right) => left + widths.map((size) => "─".repeat(size + 2)).join(middle) + right;
    const line = (pick) => `│ ${columns.map((column) => pick(column) || "").map((text, i) => text + " ".repeat(widths[i] - width(text))).join(" │ ")} │`;
    const body = columns[0][1].map((_, row) => line(([, cells]) => cells[row]));
    out([rule("┌", "┬", "┐"), line(([title]) => title), rule("├", "┼", "┤"), ...body, rule("└", "┴", "┘")].join("\n"));
  }

  Object.assign(console, {
    log: out, info: out, debug: out, dirxml: out, error: err, warn: err,
    table, group, groupCollapsed: group, timeLog, clear: nothing, profile: nothing, profileEnd: nothing, timeStamp: nothing,
    groupEnd: () => void (indent = indent.slice(2)),
    dir: (value, options) => out(inspector().inspect(value, options)),
    trace: (...values) => err(Object.assign(new Error(format(values)), { name: "Trace" })),
    assert: (holds, ...values) => holds ? undefined : err("Assertion failed" + (values.length ? ": " + format(values) : "")),
    count: (label = "default") => out(`${label}: ${counts.set(`${label}`, (counts.get(`${label}`) || 0) + 1).get(`${label}`)}`),
    countReset: (label = "default") => void counts.delete(`${label}`),
    time: (label = "default") => void starts.set(`${label}`, now()),
    timeEnd(label = "default") {
      timeLog(label);
      starts.delete(`${label}`);
    },
  });
})($fanseal);
