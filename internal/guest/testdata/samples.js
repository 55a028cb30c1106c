// Prints one function's arguments and results, a call to a line.
const [first, second = first] = ARGUMENTS[params.function], xs = first(), ys = second();
console.log(Array.from(xs, (x, i) => `${x} ${ys[i]} ${Math[params.function](x, ys[i])}`).join("\n"));
