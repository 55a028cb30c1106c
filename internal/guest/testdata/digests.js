// Prints a hash of the bits of each function's results, and of ** and Math.random.
const results = new Float64Array(params.count), words = new Int32Array(results.buffer), imul = Math.imul;

function digest(name, f, [first, second = first]) {
  const xs = first(), ys = second(), count = params.count;
  for (let i = 0; i < count; i++) {
    const result = f(xs[i], ys[i]);
    // Engines differ on the bits of NaN.
    results[i] = result === result ? result : 12345;
  }
  let hash = 0;
  for (let i = 0; i < 2 * count; i++) hash = imul(hash ^ words[i], 0x2c1b3c6d) ^ hash >>> 15;
  console.log(name, (hash >>> 0).toString(16));
}

for (const name in ARGUMENTS) digest(name, Math[name], ARGUMENTS[name]);
digest("**", (x, y) => x ** y, ARGUMENTS.pow);
digest("random", Math.random, [real]);
