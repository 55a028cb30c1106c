// Formats the arguments of a console call, on one line and alike in every engine.
// describe, given for stderr alone, adds an error's frames, which engines count differently.
(function (values, describe, uncaught) {
  const DEEPEST = 32, open = [];
  const ESCAPES = { "\n": "\\n", "\r": "\\r", "\t": "\\t", "'": "\\'", "\\": "\\\\" };

  function quote(text) {
    const escape = (c) => ESCAPES[c] || "\\x" + c.charCodeAt(0).toString(16).padStart(2, "0");
    return `'${text.replace(/[\x00-\x1f'\\]/g, escape)}'`;
  }

  function show(value) {
    switch (typeof value) {
      case "string":
        return open.length ? quote(value) : value;
      case "number":
        return value === 0 && 1 / value < 0 ? "-0" : `${value}`;
      case "bigint":
        return `${value}n`;
      case "function":
        return `[Function: ${value.name || "anonymous"}]`;
      case "object":
        if (value) break;
      default:
        return String(value);
    }
    if (open.includes(value)) return "[Circular]";
    if (open.length == DEEPEST) return "[...]";
    open.push(value);
    const text = showObject(value);
    open.pop();
    return text;
  }

  function showObject(object) {
    if (object instanceof Error) {
      if (!describe || open.length > 1) return `[${object.name}: ${object.message}]`;
      const cause = object.cause;
      return describe(object) + (cause instanceof Error ? `\ncaused by ${describe(cause)}` : "");
    }
    if (object instanceof Date) return object.toJSON() || "Invalid Date";
    if (object instanceof RegExp) return `${object}`;
    const prototype = Object.getPrototypeOf(object), maker = prototype && prototype.constructor;
    const kind = maker && maker.name || "Object";
    const list = (label, left, items, right) => label + left + (items.length ? ` ${items.join(", ")} ` : "") + right;
    const shown = (items) => Array.from(items, (item) => show(item));
    if (object instanceof Number || object instanceof String || object instanceof Boolean) {
      return `[${kind}: ${show(object.valueOf())}]`;
    }
    if (Array.isArray(object)) return list("", "[", shown(object), "]");
    if (ArrayBuffer.isView(object) && "length" in object) return list(`${kind}(${object.length}) `, "[", shown(object), "]");
    if (object instanceof Set) return list(`${kind}(${object.size}) `, "{", shown(object), "}");
    if (object instanceof Map) {
      return list(`${kind}(${object.size}) `, "{", Array.from(object, (entry) => shown(entry).join(" => ")), "}");
    }
    return list(kind == "Object" ? "" : `${kind} `, "{", Object.keys(object).map((key) => showProperty(object, key)), "}");
  }

  // Printing runs no getter.
  function showProperty(object, key) {
    const property = Object.getOwnPropertyDescriptor(object, key);
    return `${/^[A-Za-z_$][\w$]*$/.test(key) ? key : quote(key)}: ${"value" in property ? show(property.value) : "[Getter]"}`;
  }

  function convert(letter, value) {
    const numeric = (parse) => show(typeof value == "bigint" ? value : typeof value == "symbol" ? NaN : parse(value));
    switch (letter) {
      case "d":
        return numeric(Number);
      case "i":
        return numeric(parseInt);
      case "f":
        return numeric(parseFloat);
      case "j":
        try {
          return `${JSON.stringify(value)}`;
        } catch {
          return show(value);
        }
      case "c":
        return "";
      case "s":
        return show(value);
    }
    return typeof value == "string" ? quote(value) : show(value);
  }

  if (uncaught) return (values[0] instanceof Error ? "" : "Uncaught ") + show(values[0]);
  let next = 1, line = values.length ? show(values[0]) : "";
  if (values.length > 1 && typeof values[0] == "string") {
    line = line.replace(/%([sdifjoOc%])/g, (all, letter) =>
      letter == "%" ? letter : next < values.length ? convert(letter, values[next++]) : all);
  }
  while (next < values.length) line += " " + show(values[next++]);
  return line;
});
