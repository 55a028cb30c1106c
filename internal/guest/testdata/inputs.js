// Seeded arguments for each function, made with exact operations alone.
// It runs as a candidate, before the program that uses it.
let state = 0x2545f491;
function next() {
  state ^= state << 13;
  state ^= state >>> 17;
  return state ^= state << 5;
}
const view = new DataView(new ArrayBuffer(8));

// Any sign and mantissa, with a binary exponent from least to most; -1023 is subnormal.
function anyDouble(least, most) {
  view.setInt32(0, next() & 0x800fffff | (1023 + least + (next() >>> 1) % (most - least + 1)) << 20);
  view.setInt32(4, next());
  return view.getFloat64(0);
}
const within = (bound) => (next() + next() / 4294967296) / 2147483648 * bound;
const nearOne = () => 1 - Math.abs(anyDouble(-54, -2));

function pool(...makers) {
  let values;
  return () => values = values || Float64Array.from({ length: params.count }, (_, i) => makers[i % makers.length](i));
}

const real = pool(() => within(1), () => within(4), () => within(50), () => within(750), () => anyDouble(-60, 24),
  () => within(2), () => (next() >> 13) * 1.5707963267948966, () => anyDouble(-1023, 1023));
const unit = pool(() => within(1), () => anyDouble(-60, -1), nearOne, () => -nearOne(), () => within(1), () => anyDouble(-1023, -1));
const positive = pool((i) => Math.abs(real()[i]), nearOne, () => 1 / nearOne(), () => Math.abs(anyDouble(-1023, 1023)), () => 2 + within(2));
const fromOne = pool((i) => 1 + positive()[i], () => 1 / nearOne());
const aboveMinusOne = pool((i) => unit()[i], (i) => positive()[i], () => within(1), (i) => -nearOne(), () => anyDouble(-56, -50));
const alongside = pool((i) => real()[i] * within(4), () => within(10), () => anyDouble(-1023, 1023));

// Exponents that spread the results over the whole range, where the logarithm's error tells most.
const bases = pool(() => 1.0607 + within(0.3535), () => 5 + within(5), (i) => positive()[i], () => within(20), () => Math.abs(anyDouble(-1023, 1023)));
const exponents = pool((i) => within(740) * (bases()[i] + 1) / (bases()[i] - 1) / 2, () => within(30), () => within(3),
  (i) => next() >> (i & 1 ? 28 : 23), () => within(1.1));

const ARGUMENTS = {
  sin: [real], cos: [real], tan: [real], asin: [unit], acos: [unit], atan: [real], atan2: [real, alongside],
  sinh: [real], cosh: [real], tanh: [real], asinh: [real], acosh: [fromOne], atanh: [unit],
  exp: [real], expm1: [real], log: [positive], log1p: [aboveMinusOne], log2: [positive], log10: [positive],
  pow: [bases, exponents], cbrt: [real], hypot: [real, alongside],
};
