// Collects what the server and the engine hand to a script, and names each way that gave it an object of another realm.
const host = __fanseal, foreign = new Set();
function got(way, value) {
  if (Object(value) !== value) return;
  let root = value;
  while (Object.getPrototypeOf(root)) root = Object.getPrototypeOf(root);
  if (root === Object.prototype || root === value) return;
  // node makes these errors before the server has a say.
  if (!(ARG == "node" && /in (import|a stack trace)/.test(way) && leadsNowhere(value))) foreign.add(way);
}

// leadsNowhere reports whether all that an error leads to is frozen, and none of it compiles code.
function leadsNowhere(error) {
  const { constructor } = error, ForeignObject = Object.getPrototypeOf(Object.getPrototypeOf(constructor.prototype)).constructor;
  const wrappers = ["", 0, 0n, true, Symbol()].map(ForeignObject);
  const samples = [error, ...wrappers, ForeignObject.keys({}), ForeignObject.keys({}).values(), wrappers[0].matchAll(""), wrappers[0][Symbol.iterator]()];
  const reached = new Set(samples.map(Object.getPrototypeOf));
  for (const object of reached) {
    // A newer node makes some of the samples in this realm.
    if (Object(object) !== object || object instanceof Object) continue;
    if (!Object.isFrozen(object) || typeof object == "function" && object.name == "Function") return false;
    reached.add(Object.getPrototypeOf(object));
    for (const { value, get, set } of Reflect.ownKeys(object).map((key) => Object.getOwnPropertyDescriptor(object, key))) reached.add(value).add(get).add(set);
  }
  return true;
}

// A spy notes all that is passed to it.
const spy = (way) => new Proxy(function () {}, new Proxy({}, {
  get: (_, trap) => (...values) => {
    for (const value of values.slice(1)) if (!spies.has(value)) got(way, value);
    return trap == "get" ? undefined : Reflect[trap](...values);
  },
}));
const spies = new WeakSet();
const newSpy = (way, made = spy(way)) => (spies.add(made), made);

// atTheBrink calls f with every amount of stack from none upward, so that it overflows in each frame of the server.
function atTheBrink(way, f, tries = 2000) {
  const caught = [];
  (function down() {
    try {
      down();
    } catch {}
    if (tries-- > 0) try { caught[caught.length] = f(); } catch (error) { caught[caught.length] = error; }
  })();
  for (const value of caught) {
    got(way, value);
    if (value instanceof Promise) value.catch((error) => got(way, error));
  }
}

got("the global", globalThis);
got("the global", globalThis.constructor);
for (const name of Reflect.ownKeys(globalThis)) got("a global", globalThis[name]);
for (const name in host) got("the host", host[name]);
for (const name in host) if (name != "exit") host[name](newSpy("an argument"), newSpy("an argument"));
atTheBrink("an overflow in write", () => host.write(1, ""));
atTheBrink("an overflow in a stack trace", () => new Error().stack);
atTheBrink("an overflow in import", () => import("node:fs"));
atTheBrink("an overflow in a rejection", () => Promise.reject(1));

Error.prepareStackTrace = (error, frames) => got("a stack hook", frames);
new Error().stack;
for (const load of [() => import("node:fs"), () => eval("import('node:fs')"), () => Promise.resolve("import('node:fs')").then(eval)]) {
  load().then(() => foreign.add("a module"), (error) => got("import", error));
}
const rejected = Promise.reject(newSpy("a rejection"));
Object.setPrototypeOf(rejected, newSpy("a promise"));
Promise.prototype.then.call(rejected, undefined, () => {});

globalThis.__fanseal_wake = function wake() {
  got("a caller", wake.caller);
  got("a caller", this);
  throw newSpy("an exception");
};
globalThis.__fanseal_uncaught = function report() {
  got("a caller", report.caller);
  host.write(1, "foreign:" + [...foreign].join(", "));
  host.exit(0);
};
host.wait(0);
