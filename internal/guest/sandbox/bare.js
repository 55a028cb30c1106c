// Runs a bare script on node or bun, in a new context with the host that engine.BareMark describes, and
// gives its exit code. Promise jobs share the queue of this realm, so none runs while a script does.
(async function (require, code, write, exit) {
  "use strict";
  const vm = require("vm"), bun = globalThis.Bun, sources = new Map(), modules = new Map();
  const pause = (milliseconds) => new Promise((resolve) => milliseconds > 0 ? setTimeout(resolve, milliseconds) : setImmediate(resolve));
  let alarm, linking;

  // V8 shows some things only to code that is compiled under a flag.
  function underFlag(flag, text) {
    const { setFlagsFromString } = require("v8");
    setFlagsFromString("--" + flag);
    const value = vm.runInNewContext(text);
    setFlagsFromString("--no-" + flag);
    return value;
  }
  // Node warns of its modules, and cannot make that warning in the context server's frozen realm.
  process.emitWarning = () => {};
  // An error in a finalizer, or a rejection, is nobody's result. In a server it may even be an earlier script's.
  for (const event of ["uncaughtException", "unhandledRejection"]) if (!process.listenerCount(event)) process.on(event, () => {});
  // Otherwise every new realm would have a global gc.
  if (!bun && globalThis.gc) require("v8").setFlagsFromString("--no-expose-gc");

  function newRealm() {
    const context = vm.createContext(vm.constants?.DONT_CONTEXTIFY ?? Object.create(null), { importModuleDynamically });
    const global = vm.runInContext("this", context), { SyntaxError } = global;
    function script(filename, text, parsed) {
      const options = { filename, displayErrors: false, importModuleDynamically };
      let compiled;
      try {
        compiled = new vm.Script(text, options);
      } catch (error) {
        throw error.name === "SyntaxError" ? new SyntaxError(error.message) : error;
      }
      parsed?.();
      return compiled.runInContext(context, options);
    }
    return { context, script, global };
  }
  const main = newRealm(), { context } = main, { JSON: { parse }, TypeError } = main.global;

  function load(specifier, type) {
    const identifier = specifier.replace(/^\.\//, ""), text = sources.get(identifier), key = `${type} ${identifier}`;
    if (text === undefined) throw new TypeError("there is no module " + identifier);
    if (modules.has(key)) return modules.get(key);
    const value = type === "json" ? parse(text) : undefined;
    const module = type === "json"
      ? new vm.SyntheticModule(["default"], () => module.setExport("default", value), { identifier, context })
      : new vm.SourceTextModule(text, { identifier, context, importModuleDynamically });
    modules.set(key, module);
    return module;
  }

  // Modules are linked one graph at a time, since node cannot join a link that has begun.
  function link(module) {
    const start = () => module.status === "unlinked" ? module.link((specifier, _, { attributes }) => load(specifier, attributes?.type)) : undefined;
    return linking = Promise.resolve(linking).then(start, start).catch((error) => {
      while (error instanceof Error && "cause" in error) error = error.cause;
      throw error;
    });
  }

  async function importModuleDynamically(specifier, _, attributes) {
    const module = load(specifier, attributes?.type);
    await link(module);
    if (module.status === "errored") throw module.error;
    await module.evaluate();
    return bun ? module.namespace : module;
  }

  async function runModule(name, ended) {
    let step = "parse";
    try {
      const module = load(name);
      step = "link";
      await link(module);
      step = "run";
      await module.evaluate();
    } catch (thrown) {
      return ended(step, thrown);
    }
    ended();
  }

  main.global.__fanseal = {
    write, exit, global: main.global, script: main.script, realm: newRealm,
    source: (name, text) => void sources.set(name, text),
    module: vm.SourceTextModule && runModule,
    later: (milliseconds, call) => void (alarm = { milliseconds, call }),
    detach: (buffer) => void structuredClone(buffer, { transfer: [buffer] }),
    collect: () => void (bun ? bun.gc(true) : (globalThis.gc ?? underFlag("expose-gc", "gc"))()),
    undetectable: bun ? undefined : () => underFlag("allow-natives-syntax", "%GetUndetectable()"),
  };
  try {
    main.script("main.js", code);
    while (alarm) {
      await pause(0);
      const { milliseconds, call } = alarm;
      alarm = undefined;
      if (milliseconds > 0) await pause(milliseconds);
      call();
    }
    return 0;
  } catch (thrown) {
    write(2, `${thrown}\n`);
    return 1;
  }
});
