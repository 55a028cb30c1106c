// Evaluated in each new context, where it sets up the host that package engine describes. It returns
// what the server needs from inside. Only text and numbers cross ask, and nothing that it throws gets through.
(function (ask, describe) {
  "use strict";
  const global = globalThis, { Error, RangeError, SyntaxError, TypeError } = global;
  // The embedded engines lack these, and some could start work that outlives the run.
  for (const name of ["console", "Atomics", "SharedArrayBuffer", "WebAssembly", "FinalizationRegistry", "ShadowRealm", "Intl", "Temporal"]) delete global[name];
  // The server would call it, with objects of its own.
  Object.defineProperty(Error, "prepareStackTrace", { get() {}, set() {}, configurable: false });

  function call(what, number, text) {
    let goesOn;
    try {
      goesOn = ask(what, typeof number === "number" ? number : 0, text);
    } catch {
      throw new RangeError("Maximum call stack size exceeded");
    }
    if (!goesOn) throw undefined;
  }
  const write = (fd, text) => void (typeof text === "string" && call("write", fd, text));
  global.__fanseal = {
    write,
    run: (text) => void (typeof text === "string" && call("run", 0, text)),
    wait: (milliseconds) => call("wait", milliseconds),
    exit: (code) => call("exit", code),
  };
  let wake;
  return {
    wake: () => void (wake ??= global.__fanseal_wake)(),
    report: (thrown) => write(2, describe(thrown)),
    refuseImport() {
      call("import");
      throw new TypeError("this room has no modules to import");
    },
    syntaxError(message, line) {
      const error = new SyntaxError(message);
      error.stack = `SyntaxError: ${message}\n    at main.js:${line}`;
      return error;
    },
  };
});
