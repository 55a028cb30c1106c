// Prints each function's result for every edge of its domain: exactly where the
// standard fixes it, and else to ten digits, on which any engine's own maths agrees.
const EDGES = [NaN, 0, -0, Infinity, -Infinity, 1, -1, 0.5, -0.5, 2, -2, 3, -3, 5e-324, -5e-324, 1e-300,
  1.7976931348623157e308, -1.7976931348623157e308, 9007199254740991, -9007199254740991, 709.78, 710.4, -745, 1025,
  undefined, null, "0.25", { valueOf: () => 0.75 }];
const show = (x) => Object.is(x, -0) ? "-0" : x.toExponential(9);

for (const name of Object.keys(ARGUMENTS)) {
  const seconds = ARGUMENTS[name].length == 2 ? EDGES : [0];
  EDGES.forEach((x, i) => console.log(name, i, seconds.map((y) => show(Math[name](x, y))).join(" ")));
}
EDGES.forEach((x, i) => console.log("**", i, EDGES.map((y) => show(x ** y)).join(" ")));
console.log(Math.hypot(), Math.hypot(-3), Math.hypot(1, 2, 2), Math.hypot(NaN, 1, -Infinity), Object.keys(Math).length);
