// The context server, for node and bun: runs each script from stdin in a new context, as an embedded
// engine would (see package engine). Arguments: the bytes of garbage that it may keep, and the token.
//
// contexts.go has its marks, and fills in the names in capitals. Strict mode keeps a stack trace from handing out these functions.
(function () {
  "use strict";
  const { readFileSync, readSync, writeSync } = require("fs"), vm = require("vm");
  const token = process.argv.pop(), garbageBytes = Number(process.argv.pop());
  const bun = globalThis.Bun, collect = bun ? () => bun.gc(true) : globalThis.gc;
  const plainGlobal = vm.constants?.DONT_CONTEXTIFY;
  const nothing = new vm.Script(""), sleeper = new Int32Array(new SharedArrayBuffer(4));
  const sleep = (milliseconds) => Atomics.wait(sleeper, 0, 0, milliseconds);

  function write(fd, text) {
    const bytes = Buffer.from(text);
    for (let done = 0; done < bytes.length; ) {
      try {
        done += writeSync(fd, bytes, done);
      } catch (error) {
        if (error.code !== "EAGAIN") throw error;
        sleep(1);
      }
    }
  }
  const mark = (words) => `\x1e${token}:${words}\n`;

  function read(size) {
    const data = Buffer.allocUnsafe(size);
    for (let have = 0; have < size; ) {
      const got = readSync(0, data, have, size - have, null);
      if (got === 0) process.exit(0);
      have += got;
    }
    return data.toString();
  }

  const setUp = new vm.Script(CONTEXT_JS, { filename: "host:context" });
  const runBare = vm.runInThisContext(BARE_JS, { filename: "host:bare" });
  const describe = new vm.Script(UNCAUGHT_JS, { filename: "host:uncaught" });

  // bun, and a node without plain globals, look a global up many times more slowly than a variable.
  // So each of these gets a variable, to which the global's property leads. A script that could
  // tell, since it may declare, delete or redefine the name, gets none.
  const HOT = "Math|Number|Array|Object|String|BigInt|Map|Set|(?:Float|Int|Uint)(?:8|16|32|64)Array|isNaN|isFinite|parseInt|parseFloat|params";
  const HOT_USE = RegExp(`(["'\`]|(?:var|let|const|class|function)\\s+|delete\\s+[\\w$.]*)?\\b(${HOT})\\b(\\\\*["'\`]|:)?`, "g");
  const SEES_GLOBALS = /globalThis\s*\[|\$fanseal\.program\(/;
  const bindings = new Map();
  function bindGlobals(context, code) {
    if (!bun && plainGlobal || SEES_GLOBALS.test(code)) return;
    const safe = new Map();
    for (const [, before, name, after] of code.matchAll(HOT_USE)) {
      const redefined = before?.length > 1 || after === ":" || before && after;
      safe.set(name, safe.get(name) !== false && !redefined);
    }
    // The runtime has yet to set this one.
    if (!code.includes(".params=")) safe.delete("params");
    const text = [...safe].filter(([, is]) => is).map(([name]) => `let ${name} = this.${name}; Reflect.defineProperty(this, "${name}",
      { get: () => ${name}, set(value) { ${name} = value; }, enumerable: ${name === "params"}, configurable: true });`).join("");
    if (!bindings.has(text)) bindings.set(text, new vm.Script(text, { filename: "host:globals" }));
    bindings.get(text).runInContext(context);
  }

  // No value of a script is ever looked into here: that would run its code, with this realm's objects.
  class Run {
    over = false;
    imported = false;
    // script and alarm are what it has asked for, and thrown holds its first uncaught value.
    script;
    alarm;
    thrown;

    constructor() {
      // The context has its own queue of promise jobs, which goes with it. bun's contexts refuse an import by themselves.
      const importModuleDynamically = bun ? undefined : () => this.inside.refuseImport();
      this.context = vm.createContext(plainGlobal ?? Object.create(null), { microtaskMode: "afterEvaluate", importModuleDynamically });
      this.inside = setUp.runInContext(this.context)((...request) => this.ask(...request), describe.runInContext(this.context));
      this.options = { filename: "main.js", displayErrors: false, importModuleDynamically: this.inside.refuseImport };
    }

    // ask reports whether the script may go on.
    ask(what, number, text) {
      if (this.over) return false;
      if (what === "exit") this.end(number & 255);
      else if (what === "wait") this.alarm = number;
      else if (what === "import") this.imported = true;
      else if (what === "run") this.script = text;
      else if (number === 1 || number === 2) write(number, text);
      return !this.over;
    }

    end(code, next = "") {
      if (this.over) return;
      this.over = true;
      const { user, system } = process.cpuUsage(this.cpuBefore);
      write(2, mark(`end ${code} exit`));
      write(1, mark(`took ${user + system}us`) + mark(`end ${code} exit`) + next);
    }

    compile(code) {
      try {
        return new vm.Script(code, this.options);
      } catch (error) {
        throw this.inside.syntaxError(`${error.message}`, /main\.js:(\d+)/.exec(error.stack)?.[1] ?? "1");
      }
    }

    // evaluate runs a script and those that it gives to run. The promise jobs must wait for the last.
    evaluate(code) {
      bindGlobals(this.context, code);
      for (this.script = code; this.script !== undefined && !this.over; ) {
        const script = this.compile(this.script);
        this.script = undefined;
        script.runInContext(this.context, this.options);
      }
    }

    // turn runs a task and then, unless that throws, the promise jobs.
    async turn(task) {
      try {
        task();
        do {
          this.imported = false;
          if (!this.over) nothing.runInContext(this.context);
          await new Promise(setImmediate); // the engine tells of unhandled rejections
        } while (this.imported);
      } catch (value) {
        this.thrown = { value };
      }
    }

    // complete returns the script's exit code, unless it has given one itself.
    async complete(code) {
      this.cpuBefore = process.cpuUsage();
      write(2, mark("start"));
      write(1, mark("start"));
      if (code.startsWith(BARE_MARK)) return runBare(require, code, (fd, text) => this.ask("write", fd, text), (exitCode) => this.ask("exit", exitCode));
      await this.turn(() => this.evaluate(code));
      while (!this.over && !this.thrown && this.alarm !== undefined) {
        if (this.alarm > 0) sleep(this.alarm);
        this.alarm = undefined;
        await this.turn(this.inside.wake);
      }
      if (!this.over && this.thrown) {
        try {
          this.inside.report(this.thrown.value);
        } catch {
          this.ask("write", 2, "an exception that cannot be printed\n");
        }
      }
      if (this.thrown) await new Promise(setImmediate); // its rejections are not the next run's
      return this.thrown ? 1 : 0;
    }
  }

  // A script that overflows its stack inside one of node's own callbacks, as that of import(), gets an
  // error of this realm. So all that such an object leads to is frozen, and compiles no code.
  function lockRealm() {
    const makers = [function () {}, function* () {}, async function () {}, async function* () {}];
    for (const maker of makers) Object.defineProperty(Object.getPrototypeOf(maker), "constructor", { value: undefined });
    const iterators = [[].values(), ""[Symbol.iterator](), "".matchAll(/ /g), [].values().map?.(String)];
    const reached = new Set([
      Object, Array, String, Number, Boolean, Symbol, BigInt, Promise, RegExp, Map, new Map().keys(), new Error(),
      AggregateError, EvalError, RangeError, ReferenceError, SyntaxError, TypeError, URIError, globalThis.SuppressedError,
      globalThis.Iterator?.from({ next() {} }), ...makers, ...iterators,
    ]);
    // These would still take a value.
    for (const name of ["prepareStackTrace", "stackTraceLimit", "captureStackTrace", "appendStackTrace"]) delete Error[name];
    for (const object of reached) {
      if (Object(object) !== object) continue;
      reached.add(Object.getPrototypeOf(Object.freeze(object)));
      for (const key of Reflect.ownKeys(object)) {
        const { value, get, set } = Object.getOwnPropertyDescriptor(object, key);
        reached.add(value).add(get).add(set);
      }
    }
  }

  // As outside, the engine's own code is left out. gVisor gives only the total.
  const weight = () => /\nRssAnon:\s*(\d+)/.exec(readFileSync("/proc/self/status", "latin1"))?.[1] * 1024 || process.memoryUsage.rss();

  let run;
  process.on("unhandledRejection", (value) => void (run.thrown ??= { value }));
  process.on("rejectionHandled", () => {});

  async function serve() {
    run = new Run();
    await new Promise(setImmediate);
    lockRealm();
    const heaviest = weight() + garbageBytes, heavy = () => weight() > heaviest;
    for (;;) {
      const exitCode = await run.complete(read(parseInt(read(8), 16)));
      if (!run.over && !heavy()) {
        run.end(exitCode, mark("ready"));
      } else {
        run.end(exitCode);
        run = undefined;
        if (heavy()) collect();
        if (heavy()) break;
        write(1, mark("ready"));
      }
      run = new Run();
    }
    write(1, mark("spent"));
    read(1);
  }
  // A fault of the server is no program's result.
  serve().catch(() => process.kill(process.pid, "SIGKILL"));
})();
