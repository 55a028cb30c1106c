// structuredClone, without transfers.
(function ({ define }, Failure) {
  const ERRORS = { __proto__: null, EvalError, RangeError, ReferenceError, SyntaxError, TypeError, URIError };

  function clone(value, seen) {
    const is = (type) => value instanceof type, inner = (item) => clone(item, seen);
    if (typeof value == "function" || typeof value == "symbol" || [Promise, WeakMap, WeakSet].some(is)) {
      throw new Failure(`${String(value)} could not be cloned.`, "DataCloneError");
    }
    if (!value || typeof value != "object") return value;
    if (seen.has(value)) return seen.get(value);
    const keep = (copy) => (seen.set(value, copy), copy);

    if (is(Date)) return keep(new Date(+value));
    if (is(RegExp)) return keep(new RegExp(value.source, value.flags));
    if (is(ArrayBuffer)) return keep(value.slice(0));
    if ([Number, String, Boolean, BigInt].some(is)) return keep(Object(value.valueOf()));
    if (ArrayBuffer.isView(value)) {
      return keep(new globalThis[value[Symbol.toStringTag]](inner(value.buffer), value.byteOffset, is(DataView) ? value.byteLength : value.length));
    }
    if (is(Error)) {
      const copy = keep(new (ERRORS[value.name] || Error)(value.message));
      if ("cause" in value) define({ cause: inner(value.cause) }, true, copy);
      return copy;
    }
    const copy = keep(is(Map) ? new Map() : is(Set) ? new Set() : Array.isArray(value) ? Array(value.length) : {});
    if (is(Map)) value.forEach((item, key) => copy.set(inner(key), inner(item)));
    else if (is(Set)) value.forEach((item) => copy.add(inner(item)));
    else for (const key of Object.keys(value)) {
      // An assignment would take the key __proto__ for the prototype.
      Object.defineProperty(copy, key, { value: inner(value[key]), writable: true, enumerable: true, configurable: true });
    }
    return copy;
  }
  define({ structuredClone: (value) => clone(value, new Map()) });
})($fanseal, DOMException);
