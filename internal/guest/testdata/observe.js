// Prints all that a program can learn of the portable functions: how they look, how they convert
// their arguments and in what order, and the bits of their results.
const seen = [];
const noting = (name, value) => ({ valueOf: () => (seen.push(name), value) });
const ODD = [undefined, null, true, "", " 0x10 ", "-0", "1e400", "\u00a02", "x", [], [3], {}, 2n, Symbol(), Object(0.5), Object(3n), new Date(7), -0, 3,
  noting("a", 0.3), noting("b", "4"), noting("c", 1n), { valueOf: () => Math.cos(1e9) + Math.pow(3, 0.3) }, { valueOf() { throw new RangeError("own") } },
  { [Symbol.toPrimitive]: (hint) => (seen.push(hint), 0.7) }, Object.create(null)];

function outcome(call) {
  let result;
  try {
    result = call();
    result = typeof result + " " + (Object.is(result, -0) ? "-0" : String(result));
  } catch (error) {
    // goja names an object by its address.
    result = error.name + " " + error.message.replace(/0x\w+/g, "");
  }
  return result + seen.splice(0);
}

function observe(name, f, [first, second]) {
  console.log(name, String(f), JSON.stringify(Object.getOwnPropertyDescriptors(f)), outcome(() => typeof new f(1)), outcome(() => f()));
  const seconds = second ? ODD : [noting("spare", 1)];
  for (const x of ODD) console.log(name, outcome(() => f(x)), outcome(() => f(x, 1, x)), seconds.map((y) => outcome(() => f(x, y))).join());
  const xs = first(), ys = (second || first)();
  console.log(name, Array.from(xs, (x, i) => outcome(() => f(x, ys[i]))).join());
}

for (const name in ARGUMENTS) observe(name, Math[name], ARGUMENTS[name]);
observe("**", (x, y) => x ** y, ARGUMENTS.pow);
console.log(Reflect.ownKeys(globalThis).map(String).join(), Reflect.ownKeys(Math).map(String).join(), JSON.stringify(Object.getOwnPropertyDescriptors(Math)));
