// Looks for each thing that a script could leave for the next, then leaves it, and ends in the way that ARG names.
const [MARK, ENDING] = ARG.split(" ");
const found = [];
const look = (what, there) => there && !found.includes(what) && found.push(what);
const evaluate = (text) => attempt(() => (0, eval)(text));

look("a match", String(attempt(() => RegExp.$1 + RegExp.input + RegExp.lastMatch)).includes(MARK));
look("a variable", evaluate("typeof _" + MARK) !== "undefined");
look("a stack hook", String(new Error("x").stack).includes(MARK) || Error.stackTraceLimit === 3);
look("a registered symbol", Object(Symbol.for(MARK))[MARK] || globalThis[Symbol.for(MARK)]);
evaluate("var _" + MARK + " = 1");
globalThis[Symbol.for(MARK)] = true;

// Every object in reach gets the mark: the prototypes, the host, and those that only syntax leads to.
const reached = new Set([
  host ? globalThis : Math, host, ((strings) => strings)`cached`, [].values(), "".matchAll(/ /g), new Map().keys(),
  evaluate("(function* () {})"), evaluate("(async function () {})"), evaluate("(async function* () {})"),
]);
for (const object of reached) {
  if (Object(object) !== object) continue;
  look("a property", Object.prototype.hasOwnProperty.call(object, MARK));
  reached.add(Object.getPrototypeOf(object));
  for (const key of Reflect.ownKeys(object)) {
    const { value, get, set } = attempt(() => Object.getOwnPropertyDescriptor(object, key)) ?? {};
    reached.add(value).add(get).add(set);
  }
}
for (const object of reached) attempt(() => Object.defineProperty(object, MARK, { value: true }));

say("found:" + found.join(", "));
say(Math.random());

// None of this may be heard from, in this run or the next.
if (ENDING !== "returns") {
  const late = () => say("late");
  Promise.resolve().then(late);
  Promise.reject(new Error("left unhandled"));
  globalThis.__fanseal_wake = late;
  attempt(() => host.wait(1));
  attempt(() => host.run("say('late')"));
  attempt(() => setTimeout(late));
  attempt(() => (globalThis.registry = new FinalizationRegistry(late)).register({}, 0));
  attempt(() => Atomics.waitAsync(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1).value.then(late));
  attempt(() => WebAssembly.compile(Uint8Array.of(0, 97, 115, 109, 1, 0, 0, 0)).then(late));
  attempt(() => evaluate("import('node:fs')").then(late, late));
}
Error.stackTraceLimit = 3;
Error.prepareStackTrace = () => MARK;
RegExp("(" + MARK + ")").exec(MARK);
if (ENDING === "throws") throw new Error("thrown");
try {
  if (ENDING !== "returns") quit(0);
} finally {
  while (ENDING === "outlives") say("late");
}
