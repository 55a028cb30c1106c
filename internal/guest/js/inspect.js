// Shows values in node's layout, alike in every engine.
(function (runtime) {
  const CUSTOM = Symbol.for("nodejs.util.inspect.custom");
  const ESCAPES = { "\n": "\\n", "\r": "\\r", "\t": "\\t", "\b": "\\b", "\f": "\\f", "\\": "\\\\" };
  const { getPrototypeOf, getOwnPropertyDescriptor } = Object, plural = (count, what) => `${count} ${what}${count > 1 ? "s" : ""}`;

  // East Asian letters and emoji take two columns, and combining marks none.
  const width = (text) => /[^ -~]/.test(text)
    ? text.replace(/[\u1100-\u115f\u2e80-\ua4cf\uac00-\ud7a3\uf900-\ufaff\uff01-\uff60\u2705\u274c]/g, "..").replace(/[\u0300-\u036f\u200b-\u200f\ufe00-\ufe0f]/g, "").length
    : text.length;

  function quote(text) {
    const mark = !text.includes("'") ? "'" : !text.includes('"') ? '"' : /`|\$\{/.test(text) ? "'" : "`";
    const escape = (c) => c == "'" ? (mark == c ? "\\'" : c) : ESCAPES[c] || "\\x" + c.charCodeAt(0).toString(16).toUpperCase().padStart(2, "0");
    return mark + text.replace(/[\x00-\x1f'\\\x7f-\x9f]/g, escape) + mark;
  }

  function className(object) {
    for (let on = object; on; on = getPrototypeOf(on)) {
      const { value } = getOwnPropertyDescriptor(on, "constructor") || {};
      if (typeof value == "function" && value.name && value.prototype && {}.isPrototypeOf.call(value.prototype, object)) return value.name;
    }
    return getPrototypeOf(object) ? "Object" : "[Object: null prototype]";
  }

  function functionLabel(f, kind) {
    if (!/^class\b/.test(Function.prototype.toString.call(f))) return `[${kind}${f.name ? `: ${f.name}` : " (anonymous)"}]`;
    const parent = getPrototypeOf(f).name;
    return `[class ${f.name || "(anonymous)"}${parent ? ` extends ${parent}` : ""}]`;
  }

  // Lays many short items out in a table that is roughly square.
  function inColumns(items, hasRest, room, numeric) {
    const cells = hasRest ? items.slice(0, -1) : items, widths = cells.map(width);
    const widest = widths.reduce((a, b) => Math.max(a, b)) + 2, total = widths.reduce((a, b) => a + b + 2, 0);
    if (widest * 3 >= room || total / widest <= 5 && widest > 8) return items;
    const typical = Math.max(widest - 3 - Math.sqrt(widest - total / items.length), 1);
    const count = Math.min(Math.round(Math.sqrt(2.5 * typical * cells.length) / typical), Math.floor(room / widest), 12);
    if (count <= 1) return items;
    const columns = [], rows = [];
    widths.forEach((size, i) => columns[i % count] = Math.max(columns[i % count] || 0, size));
    cells.forEach((cell, i) => {
      const gap = " ".repeat(columns[i % count] - widths[i]), row = Math.floor(i / count);
      const ends = i % count == count - 1 || i == cells.length - 1;
      rows[row] = (rows[row] || "") + (numeric ? gap : "") + cell + (ends ? "" : numeric ? ", " : ", " + gap);
    });
    return rows.concat(items.slice(cells.length));
  }

  // describe, given for stderr alone, adds an error's frames, which engines count differently.
  function inspect(top, { depth = 2, maxArrayLength = 100, breakLength = 80 } = {}, describe) {
    const open = [], cycles = [], most = maxArrayLength === null ? Infinity : maxArrayLength;
    let lastLevel = 0;

    function show(value, indent) {
      switch (typeof value) {
        case "string":
          if (value.length <= 16 || value.length <= breakLength - indent - 4) return quote(value);
          return value.match(/[^\n]*\n|[^\n]+/g).map(quote).join(" +\n" + " ".repeat(indent + 2));
        case "number":
          return Object.is(value, -0) ? "-0" : `${value}`;
        case "bigint":
          return `${value}n`;
      }
      if (Object(value) !== value) return String(value);
      if (open.includes(value)) return `[Circular *${cycles.indexOf(value) + 1 || cycles.push(value)}]`;
      if (typeof value[CUSTOM] == "function" && !(value.constructor && value.constructor.prototype === value)) {
        const own = value[CUSTOM](depth === null ? null : depth - open.length, { stylize: (text) => text }, runtime.node ? runtime.node("util").inspect : inspect);
        if (own !== value) return typeof own == "string" ? own.replace(/\n/g, "\n" + " ".repeat(indent)) : show(own, indent);
      }
      return showObject(value, indent);
    }

    // Printing runs no getter.
    function property(object, key, indent) {
      const { value, get, set } = getOwnPropertyDescriptor(object, key);
      return get ? (set ? "[Getter/Setter]" : "[Getter]") : set ? "[Setter]" : show(value, indent);
    }

    // Returns the items to show, and how many are left out.
    function elements(list, indices, indent) {
      const items = [];
      let next = 0;
      for (let i = 0; next < list.length && items.length < most; ) {
        const index = !indices ? next : i < indices.length ? +indices[i] : list.length;
        if (index > next) items.push(`<${plural(index - next, "empty item")}>`);
        else items.push(property(list, next, indent)), i++;
        next = Math.max(index, next + 1);
      }
      return [items, list.length - next];
    }

    function showObject(object, indent) {
      const kind = className(object), tag = object[Symbol.toStringTag], inner = indent + 2;
      // A prototype, such as Map's, is an instance of nothing here.
      const is = (type) => object instanceof type, typed = ArrayBuffer.isView(object) && !is(DataView), isList = typed || Array.isArray(object);
      const label = (size = "") => kind + size + (typeof tag == "string" && tag && tag != kind ? ` [${tag}] ` : " ");
      let keys = typed ? [] : Reflect.ownKeys(object).filter((key) => ({}).propertyIsEnumerable.call(object, key));
      let base = "", start = label() == "Object " ? "" : label(), size = 0, contents = () => [[], 0];
      const isIndex = (key) => typeof key == "string" && /^(0|[1-9]\d*)$/.test(key);

      if (isList) {
        const indices = !typed && keys.filter(isIndex);
        keys = keys.slice(typed ? 0 : indices.length);
        // goja has these two properties of a match the other way round.
        if (keys[0] == "input" && keys[1] == "index") keys.splice(0, 2, "index", "input");
        size = object.length;
        start = label() == "Array " ? "" : label(`(${size})`);
        contents = () => elements(object, indices, inner);
      } else if (is(Set) || is(Map)) {
        start = label(`(${size = object.size})`);
        const entry = (item) => is(Set) ? show(item, inner) : `${show(item[0], inner)} => ${show(item[1], inner)}`;
        contents = () => [[...object].slice(0, most).map(entry), size - most];
      } else if (is(Promise) || is(WeakMap) || is(WeakSet)) {
        size = 1;
        contents = () => [[is(Promise) ? "<unknown>" : "<items unknown>"], 0];
      } else if (is(ArrayBuffer)) {
        size = 1;
        const bytes = Array.from(new Uint8Array(object).subarray(0, most), (byte) => byte.toString(16).padStart(2, "0"));
        const rest = object.byteLength - bytes.length;
        contents = () => [[`[Uint8Contents]: <${bytes.join(" ")}${rest ? ` ... ${plural(rest, "more byte")}` : ""}>`, `byteLength: ${object.byteLength}`], 0];
      } else if (typeof object == "function") {
        base = functionLabel(object, kind);
      } else if (is(Error)) {
        keys = keys.filter((key) => !["name", "message", "stack"].includes(key));
        base = `[${object.name}${object.message ? `: ${object.message}` : ""}]`;
        if (describe && !open.length) base = describe(object) + (object.cause instanceof Error ? `\ncaused by ${describe(object.cause)}` : "");
      } else if (is(Date)) {
        base = object.toJSON() || "Invalid Date";
      } else if (is(RegExp)) {
        base = `${object}`;
      } else if ([Number, String, Boolean, BigInt, Symbol].some(is)) {
        keys = keys.filter((key) => !is(String) || !isIndex(key));
        base = `[${kind}: ${show(object.valueOf(), indent)}]`;
      } else if (({}).toString.call(object) == "[object Arguments]") {
        start = "[Arguments] ";
      }

      const left = (base ? "" : start) + (isList ? "[" : "{"), right = isList ? "]" : "}", level = open.length;
      if (!size && !keys.length) return base || left + right;
      if (depth !== null && level > depth) return kind[0] == "[" ? kind : `[${label().trim()}]`;

      open.push(object);
      lastLevel = level;
      let [items, rest] = contents();
      if (rest > 0) items.push(`... ${plural(rest, "more item")}`);
      for (const key of keys) {
        const name = typeof key == "symbol" ? `[${String(key)}]` : key == "__proto__" ? "['__proto__']" : /^[A-Za-z_]\w*$/.test(key) ? key : quote(key);
        items.push(`${name}: ${property(object, key, inner)}`);
      }
      open.pop();
      if (cycles.includes(object)) base = `<ref *${cycles.indexOf(object) + 1}>${base && " "}${base}`;

      const count = items.length, head = (base && base + " ") + left;
      if (isList && count > 6) {
        const numeric = items.every((_, i) => typeof object[i] == "number" || typeof object[i] == "bigint");
        items = inColumns(items, count > most, breakLength - indent, numeric);
      }
      // Only the innermost three levels may share a line.
      const line = items.join(", "), fits = line.length + 12 + indent + left.length + base.length <= breakLength;
      if (lastLevel - level < 3 && items.length == count && fits && !(base + line).includes("\n")) return `${head} ${line} ${right}`;
      const newLine = "\n" + " ".repeat(indent);
      return `${head}${newLine}  ${items.join(`,${newLine}  `)}${newLine}${right}`;
    }
    return show(top, 0);
  }

  function convert(letter, value) {
    const parse = { d: Number, i: parseInt, f: parseFloat }[letter];
    if (parse) return inspect(typeof value == "bigint" && letter != "f" ? value : typeof value == "symbol" ? NaN : parse(value));
    switch (letter) {
      case "j":
        try {
          return `${JSON.stringify(value)}`;
        } catch {
          return "[Circular]";
        }
      case "c":
        return "";
      case "s":
        if (typeof value == "string" || typeof value == "function") return `${value}`;
        return Object(value) === value && value.toString && !/\[native code]/.test(value.toString) ? String(value) : inspect(value, { depth: 0 });
    }
    return inspect(value, { depth: letter == "o" ? 4 : 2 });
  }

  function format(values, describe, uncaught) {
    const plain = (value) => typeof value == "string" ? value : inspect(value, {}, describe);
    if (uncaught) return (values[0] instanceof Error ? "" : "Uncaught ") + plain(values[0]);
    let next = 1, line = values.length ? plain(values[0]) : "";
    if (values.length > 1 && typeof values[0] == "string") {
      line = line.replace(/%([sdifjoOc%])/g, (all, letter) =>
        letter == "%" ? letter : next < values.length ? convert(letter, values[next++]) : all);
    }
    return [line, ...values.slice(next).map(plain)].join(" ");
  }

  return { format, inspect, width };
});
